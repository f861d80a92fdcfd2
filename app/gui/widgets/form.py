"""A form made from a declaration of settings."""

import re
from bisect import bisect_left
from collections.abc import Collection
from typing import Any

from PySide6.QtCore import QLocale, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from upright.app.course.glossary import term_for
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Declared, Settings

from .controls import Choice, Slider, checkbox, heading, label, tip
from .layout import column, holder, row
from .theme import sized

_REWARD_NOTE = "The agent learns from your reward. Every score stays the true one."
_WIDEST_SLIDER = 2000  # a linear slider over a wider range could not be aimed


def spell(value: Any) -> str:
    """A value as the user's locale writes it."""
    if type(value) is int and value >= 10_000:
        return QLocale().toString(value)
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return f"{value:.12g}".replace(".", QLocale().decimalPoint()) if isinstance(value, float) else str(value)


def read(text: str, kind: type) -> Any:
    """Typed text as `Settings` takes it. A point is always understood, and so is a comma where the locale uses one."""
    locale = QLocale()
    text = text.strip()
    if kind is int:  # 100,000 or 100.000 or 100 000
        number, understood = locale.toLongLong(text.replace(" ", locale.groupSeparator()))
        return number if understood else text.replace(locale.decimalPoint(), ".")
    return text.replace(locale.decimalPoint(), ".") if kind is float else text


def read_several(text: str, kind: type) -> list[Any]:
    """Typed values with spaces between them. Commas serve too, unless they may be part of a value."""
    lists_by_comma = QLocale().decimalPoint() != "," and kind is float
    typed = re.split(r",?[\s;]+|," if lists_by_comma else r",?[\s;]+", text)
    return [read(value, kind) for value in typed if value]


def _value_at(d: Declared, share: float) -> float:
    """A round value, `share` of the way along a slider. Where the usual values are small, they get more room."""
    low, high = d.low or 0, d.high or 0
    if d.log and low > 0:
        value = float(f"{low * (high / low) ** share:.2g}")
    elif low < 0 < high <= 10:
        value = round((2 * share - 1) ** 2 * (high if share > 0.5 else low), 1)
    elif d.default - low < (high - low) / 10:
        value = float(f"{low + (high - low) * share**3:.2g}")
    else:
        value = float(f"{low + (high - low) * share:.3g}")
    value = min(max(value, low), high)
    return round(value) if d.kind is int else value


class _Field(QWidget):
    """One setting's control. `entered` carries an unchecked value, and False while a slider is being dragged."""

    entered = Signal(object, bool)

    def __init__(self, declared: Declared, explained: bool) -> None:
        super().__init__()
        self.declared = d = declared
        live = "\nIt can change during a run." if d.live else ""
        meaning = f"\n\n{term}" if (term := term_for(d.name)) else ""
        self.setToolTip(tip(f"{d.help}\nValues: {d.span}.{live}{meaning}"))
        name = label(d.label, "field")
        sized(name, width=106)
        self.edit: QLineEdit | None = None
        self.slider: Slider | None = None
        if d.kind is bool:
            self.box = checkbox(d.label, lambda on: self.entered.emit(on, True))
            self.box.setMinimumHeight(20)
            controls = row(self.box)
        elif d.choices:
            self.choice = Choice({one: one for one in d.choices}, d.help)
            self.choice.chosen.connect(lambda key: self.entered.emit(key, True))
            controls = row(name, self.choice, grow=self.choice, spacing=4)
        else:
            self.edit = edit = QLineEdit(maxLength=200, alignment=Qt.AlignmentFlag.AlignRight)
            edit.setAccessibleName(d.label)
            edit.setPlaceholderText("none" if d.kind is tuple or d.imperfect else "")
            edit.editingFinished.connect(self.commit)
            controls = row(name, *self._slider(d, edit), edit, spacing=4)
        self.setLayout(column(controls, label(d.help, "note", wrap=True), spacing=0) if explained else controls)

    def _slider(self, d: Declared, edit: QLineEdit) -> list[Slider]:
        if d.low is None or d.high is None or not ((d.log and d.low > 0) or d.high - d.low <= _WIDEST_SLIDER):
            return []
        self.slider = slider = Slider(d.label)
        slider.moved.connect(lambda: self._slide(not slider.isSliderDown()))
        slider.sliderReleased.connect(lambda: self._slide(True))
        sized(edit, width=58)
        return [slider]

    def _slide(self, final: bool) -> None:
        assert self.slider is not None
        self.entered.emit(_value_at(self.declared, self.slider.sliderPosition() / self.slider.maximum()), final)

    def commit(self) -> None:
        if self.edit is not None and self.edit.isModified():
            self.entered.emit(read(self.edit.text(), self.declared.kind), True)

    def display(self, value: Any, move_slider: bool = True) -> None:
        self.mark(False)
        if self.edit is not None:
            self.edit.setText(spell(value))
        elif self.declared.choices:
            self.choice.set(value)
        else:
            self.box.setChecked(value)
        if self.slider is not None and move_slider:
            steps = self.slider.maximum()
            self.slider.setValue(bisect_left(range(steps), value, key=lambda n: _value_at(self.declared, n / steps)))

    def mark(self, wrong: bool) -> None:
        if self.edit is not None and bool(self.edit.property("wrong")) != wrong:
            self.edit.setProperty("wrong", wrong)
            self.edit.style().polish(self.edit)


class SettingsForm(QWidget):
    """A field for each setting. An `explained` form shows the help under each field, except the reward weights.

    `values` is always valid. `moved` names any change, and `changed` one that the user has finished with.
    """

    changed = Signal(str)
    moved = Signal(str)

    def __init__(
        self, values: Settings | None = None, only: Collection[str] | None = None, explained: bool = False
    ) -> None:
        super().__init__()
        self._explained = explained
        self.fields: dict[str, _Field] = {}
        self.values: Any = None
        self._unfolded = False
        self._locked = False
        self._only: Collection[str] | None = None
        self._problems: dict[str, str] = {}
        self._complaint = label(role="bad", wrap=True)
        self._reward = holder(column(heading("Design the reward"), label(_REWARD_NOTE, "note", wrap=True), spacing=2))
        self._imperfect = holder(column(heading("An imperfect world"), spacing=2))
        self._rows = column(self._imperfect, self._reward, spacing=3)
        self._imperfect.hide()
        self._reward.hide()
        self.setLayout(column(holder(self._rows), self._complaint, spacing=3))
        self._complaint.hide()
        if values is not None:
            self.load(values, only)

    def load(self, values: Settings, only: Collection[str] | None = None) -> None:
        if type(values) is not type(self.values) or only != self._only:
            for field in self.fields.values():
                field.blockSignals(True)
                field.hide()
                field.deleteLater()
            self.fields = {
                d.name: _Field(d, self._explained and not d.reward)
                for d in values.declared()
                if not d.drawn and (only is None or d.name in only)
            }
            for name, field in self.fields.items():
                field.entered.connect(lambda value, final, name=name: self._enter(name, value, final))
                self._rows.addWidget(field)
            self._put_above(self._imperfect, [field for field in self.fields.values() if field.declared.imperfect])
            self._put_above(self._reward, [field for field in self.fields.values() if field.declared.reward])
        self.values = values
        self._only = only
        self._problems = {}
        for name, field in self.fields.items():
            field.display(getattr(values, name))
        self._arrange()

    def _put_above(self, title: QWidget, group: list[_Field]) -> None:
        """Show a heading above a group of fields, or hide it if there are none."""
        self._rows.removeWidget(title)
        self._rows.insertWidget(self._rows.indexOf(group[0]) if group else -1, title)
        title.setVisible(bool(group))

    def unfold(self, unfolded: bool) -> None:
        """Show every setting, or only the main ones."""
        self._unfolded = unfolded
        self._arrange()

    def lock(self, locked: bool) -> None:
        """Disable the settings that cannot change during a run, or enable them again."""
        self._locked = locked
        self._arrange()

    def commit(self) -> None:
        for field in list(self.fields.values()):
            field.commit()

    def checked(self) -> Any:
        """The values, with whatever is still being typed. Raises `UserError` if a field is wrong."""
        self.commit()
        if self._problems:
            raise UserError(next(iter(self._problems.values())))
        return self.values

    def _arrange(self) -> None:
        for name, field in self.fields.items():
            field.setVisible(self._unfolded or field.declared.main or name in self._problems)
            field.setEnabled(field.declared.live or not self._locked)
        self._complaint.setText("\n".join(self._problems.values()))
        self._complaint.setVisible(bool(self._problems))

    def _enter(self, name: str, value: Any, final: bool) -> None:
        field = self.fields[name]
        try:
            self.values = self.values.replace(**{name: value})
        except UserError as error:
            self._problems[name] = str(error)
            field.mark(True)
            self._arrange()
            return
        if self._problems.pop(name, None):
            self._arrange()
        field.display(getattr(self.values, name), move_slider=field.edit is not None and field.edit.isModified())
        self.moved.emit(name)
        if final:
            self.changed.emit(name)
