"""The form for the chosen part: its joint, what drives it, and its numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from upright.app.gui.widgets.controls import Choice, Fold, Segments, button, checkbox, label, tip
from upright.app.gui.widgets.form import read, spell
from upright.app.gui.widgets.layout import column, holder, row
from upright.app.gui.widgets.theme import dot, sized
from upright.app.model.workshop import part_edits
from upright.app.model.workshop.editor import Editor
from upright.app.model.workshop.part_numbers import NUMBERS, numbers_of, set_number
from upright.sim.rigs.design import Part

_JOINTS = {"free": "Free", "hinge": "Hinge", "slide": "Slider", "weld": "Weld"}
_JOINT_HINTS = {
    "free": "The rig can move about",
    "hinge": "It turns about its start. A first part is then fixed to the world",
    "slide": "It slides left and right. A first part then runs on a rail",
    "weld": "It is fixed where it starts",
}
_SWITCHES = {
    "motor": ("Motor", "The agent can drive this joint."),
    "spring": ("Spring", "It pulls the joint back to how you drew it."),
    "range": ("Limits", "The joint can move only so far. Drag the blue dots to say how far."),
    "thrust": ("Thruster", "The agent can push along this rod."),
}
_FLAGS = {
    "one_way": ("The thruster only pushes", "It then pushes from the rod's start towards its end, and never pulls."),
    "fragile": ("Must not touch the ground", "The episode ends if it does."),
}
_COLOURS = {
    "": "Usual colour",
    "#f0596c": "Red",
    "#e8842b": "Orange",
    "#e9c53a": "Yellow",
    "#1fb583": "Green",
    "#4f9dff": "Blue",
    "#a37bff": "Violet",
    "#c9cfdf": "Grey",
}


def text_field(name: str, entered: Callable[[str], Any]) -> QLineEdit:
    """A field that passes on what was typed into it, once the typing is over."""
    field = QLineEdit(maxLength=200)
    field.setAccessibleName(name)

    def finish() -> None:
        if field.isModified():
            field.setModified(False)
            entered(field.text())

    field.editingFinished.connect(finish)
    return field


class _NumberField(QWidget):
    """One number of a part, with a button that lets it follow the design again."""

    def __init__(self, editor: Editor, name: str) -> None:
        super().__init__()
        number = NUMBERS[name]
        self.edit = text_field(
            number.label, lambda typed: editor.apply_to_selected(set_number, name, read(typed, float))
        )
        self.edit.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.unit = sized(label(role="note"), width=58)
        again = partial(editor.apply_to_selected, part_edits.derive_again, number.key)
        self.derive = sized(
            button("", again, "restore", "quiet", "Let it follow the design again"), width=24, height=22
        )
        policy = self.derive.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.derive.setSizePolicy(policy)
        self.setToolTip(tip(number.help))
        self.setLayout(row(sized(label(number.label, "field"), width=68), self.edit, self.unit, self.derive, spacing=3))


class PartPanel(QWidget):
    """Shows the editor's chosen part, and edits it."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        edit = editor.apply_to_selected
        self.name = text_field("The part's name", partial(edit, part_edits.rename))
        self.colour = Choice(_COLOURS, "The part's colour")
        for index, colour in enumerate(_COLOURS):
            if colour:
                self.colour.setItemIcon(index, dot(colour))
        self.colour.chosen.connect(partial(edit, part_edits.set_value, "colour"))
        self._joined = label(role="note", wrap=True)
        self.joints = Segments(_JOINTS, _JOINT_HINTS)
        self.joints.chosen.connect(partial(edit, part_edits.set_joint))
        self.switches = {
            key: checkbox(words, partial(edit, part_edits.switch, key), hint)
            for key, (words, hint) in _SWITCHES.items()
        }
        self.flags = {
            key: checkbox(words, partial(edit, part_edits.set_value, key), hint)
            for key, (words, hint) in _FLAGS.items()
        }
        switches = QGridLayout()
        for place, box in enumerate(self.switches.values()):
            switches.addWidget(box, *divmod(place, 2))
        self.numbers = {name: _NumberField(editor, name) for name in NUMBERS}
        self._about_numbers = label("They follow the design until you set them.", "note", wrap=True)
        numbers = holder(column(self._about_numbers, *self.numbers.values(), self.colour, spacing=3))
        numbers.hide()
        self.more = Fold("Numbers and colour", numbers.setVisible)
        flags = self.flags.values()
        self.setLayout(column(self.name, self._joined, self.joints, switches, *flags, self.more, numbers, spacing=7))

    def refresh(self) -> None:
        editor = self._editor
        self.setVisible(editor.selected is not None)
        if editor.selected is None:
            return
        part = editor.draft.parts[editor.selected]
        self.name.setText(part.name)
        self.colour.setPlaceholderText(part.colour)
        self.colour.setCurrentIndex(self.colour.findData(part.colour))
        self._show_joint(part)
        self._show_numbers(part)

    def _show_joint(self, part: Part) -> None:
        in_mission = self._editor.rules is not None
        if part.parent is not None:
            self._joined.setText(f"Joined to {self._editor.draft.parts[part.parent].name} by:")
        else:
            self._joined.setText(
                "The first part." if in_mission else "The first part. It is free, or fixed to the world by:"
            )
        self.joints.set(part.joint)
        self.joints.buttons["free"].setVisible(part.parent is None)
        self.joints.setVisible(part.parent is not None or not in_mission)
        for key, box in (self.switches | self.flags).items():
            box.setChecked(bool(getattr(part, key)))
        for key in ("motor", "spring", "range"):
            self.switches[key].setVisible(part.joint in ("hinge", "slide"))
        self.switches["range"].setEnabled(self._editor.lets_set(part, "range"))
        self.switches["thrust"].setVisible(part.end is not None and not in_mission)
        self.flags["one_way"].setVisible(bool(part.thrust) and not in_mission)

    def _show_numbers(self, part: Part) -> None:
        shown = numbers_of(part)
        self._about_numbers.setVisible(self._editor.rules is None)
        for name, field in self.numbers.items():
            key = NUMBERS[name].key
            field.setVisible(name in shown)
            field.setEnabled(self._editor.lets_set(part, key))
            if name in shown:
                value, unit = shown[name]
                field.edit.setText(spell(value))
                field.unit.setText(unit)
                field.derive.setVisible((part.name, key) in self._editor.draft.kept)
