"""Small controls. A click never gives one the keyboard, so the arrow keys stay with the stage; Tab reaches them all."""

import html
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionComboBox,
    QWidget,
)

from upright.agents.support.systems import with_own_keys

from .layout import column, row
from .theme import set_glyph, sized

TAB_ONLY = Qt.FocusPolicy.TabFocus


def tip(text: str) -> str:
    """A tooltip that wraps, and in which nobody's text becomes markup."""
    return f"<p>{html.escape(text)}</p>".replace("\n", "<br>") if text else ""


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


def heading(text: str) -> QLabel:
    return label(text.upper(), "heading")


class Line(QLabel):
    """One line of plain text that takes the room it is given, so that a change never moves its neighbours."""

    def __init__(self, role: str = "", align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, alignment=align | Qt.AlignmentFlag.AlignVCenter)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def shown_text(self) -> str:
        """The text as it is shortened to fit."""
        return self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self.shown_text())


def button(
    text: str = "", act: Callable[[], Any] | None = None, glyph: str = "", role: str = "", hint: str = ""
) -> QPushButton:
    """A push button. `glyph` names its icon, `role` its style in the style sheet, and `hint` is its tooltip."""
    made = QPushButton(text.replace("&", "&&"), autoDefault=False)
    made.setProperty("role", role)
    made.setFocusPolicy(TAB_ONLY)
    made.setToolTip(tip(with_own_keys(hint)))
    made.setAccessibleName(text or hint)
    if glyph:
        set_glyph(sized(made, iconSize=18), glyph)
    if act is not None:
        made.clicked.connect(lambda: act())
    return made


def checkbox(text: str, act: Callable[[bool], Any] | None = None, hint: str = "") -> QCheckBox:
    made = QCheckBox(text.replace("&", "&&"))
    made.setFocusPolicy(TAB_ONLY)
    made.setToolTip(tip(hint))
    if act is not None:
        made.clicked.connect(lambda: act(made.isChecked()))
    return made


class Segments(QWidget):
    """One of a few choices, all in view. `chosen` is emitted for the user's choice only."""

    chosen = Signal(str)

    def __init__(
        self, titles: Mapping[str, str], hints: Mapping[str, str] | None = None, role: str = "segment", columns: int = 0
    ) -> None:
        super().__init__()
        self.buttons = {key: button(text, role=role, hint=(hints or {}).get(key, "")) for key, text in titles.items()}
        for key, one in self.buttons.items():
            one.setCheckable(True)
            one.clicked.connect(lambda *_, key=key: self._pick(key))
        buttons = list(self.buttons.values())
        width = columns or len(titles)
        self.setLayout(
            column(*(row(*buttons[at : at + width], spacing=3) for at in range(0, len(buttons), width)), spacing=3)
        )
        self.set(next(iter(titles)))

    def _pick(self, key: str) -> None:
        self.set(key)
        self.chosen.emit(key)

    def set(self, key: str) -> None:
        """Choose a key. An unknown one, such as a damaged settings file gives, changes nothing."""
        if key in self.buttons:
            self.value = key
            for name, one in self.buttons.items():
                one.setChecked(name == key)


class Choice(QComboBox):
    """One of many choices, each with a key. `chosen` is emitted for the user's choice only."""

    chosen = Signal(str)

    def __init__(self, titles: Mapping[str, str] | None = None, hint: str = "", fitted: bool = False) -> None:
        """A `fitted` one is as wide as its longest choice; any other takes the room it is given."""
        super().__init__(maxVisibleItems=20, minimumContentsLength=0 if fitted else 4)
        self.setFocusPolicy(TAB_ONLY)
        policy = QComboBox.SizeAdjustPolicy
        self.setSizeAdjustPolicy(policy.AdjustToContents if fitted else policy.AdjustToMinimumContentsLengthWithIcon)
        self.setToolTip(tip(hint))
        self.setAccessibleName(hint)
        self.fill(titles or {})
        self.activated.connect(lambda: self.chosen.emit(self.value))

    @property
    def value(self) -> str:
        return str(self.currentData() or "")

    def fill(self, titles: Mapping[str, str]) -> None:
        """Replace the choices, keeping the present one if it is still there."""
        before = self.value
        self.clear()
        for key, text in titles.items():
            self.addItem(text, key)
        self.set(before)

    def set(self, key: str) -> None:
        if (index := self.findData(key)) >= 0:
            self.setCurrentIndex(index)

    def disable(self, reasons: Mapping[str, str]) -> None:
        """Grey out each choice that has a reason against it, which becomes its tooltip."""
        model: Any = self.model()
        for index in range(self.count()):
            model.item(index).setEnabled(not (reason := reasons.get(self.itemData(index), "")))
            self.setItemData(index, tip(reason), Qt.ItemDataRole.ToolTipRole)

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        """Elide a long choice, which Qt would cut off in the middle of a letter."""
        super().initStyleOption(option)
        field = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(*field, self).width()
        option.currentText = self.fontMetrics().elidedText(option.currentText, Qt.TextElideMode.ElideRight, room)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the panel, and never changes a setting in passing


class Slider(QSlider):
    """A slider that jumps to where it is clicked. `moved` is emitted for the user's moves only."""

    moved = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(1000)
        self.setSingleStep(10)
        self.setFocusPolicy(TAB_ONLY)
        self.setAccessibleName(name)
        self.actionTriggered.connect(lambda: self.moved.emit(self.sliderPosition()))

    def mousePressEvent(self, event: Any) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:
        if self.isSliderDown():
            x = round(event.position().x()) - 6
            self.setSliderPosition(QStyle.sliderValueFromPosition(0, self.maximum(), x, self.width() - 12))

    def mouseReleaseEvent(self, event: Any) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def progress_bar() -> QProgressBar:
    return QProgressBar(maximum=1000, value=0, textVisible=False)


class Fold(QPushButton):
    """A button that shows and hides a section below it."""

    def __init__(self, text: str, show: Callable[[bool], Any]) -> None:
        super().__init__(text, autoDefault=False)
        self.setProperty("role", "fold")
        self.setFocusPolicy(TAB_ONLY)
        self._open = False
        self._show = show
        set_glyph(self, "chevron-right")
        self.clicked.connect(self._flip)

    def _flip(self) -> None:
        self._open = not self._open
        set_glyph(self, "chevron-down" if self._open else "chevron-right")
        self._show(self._open)
