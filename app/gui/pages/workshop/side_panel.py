"""The panel beside the design: the chosen part, and the world that the rig lives in."""

from functools import partial

from upright.agents.algorithms.views.terms import counted
from upright.app.gui.widgets.controls import Fold, button, checkbox, heading, label
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import Panel, column, holder, row, scrolling
from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.editor import Editor
from upright.sim.rigs.design import FLAT, MAX_PARTS
from upright.sim.rigs.rig_file import SETTING_KEYS
from upright.sim.rigs.settings import RigSettings

from .part_panel import PartPanel


def _kilograms(mass: float) -> str:
    return f"{mass:.3g} kg" if mass < 100 else f"{mass:,.0f} kg"


class SidePanel(Panel):
    """Shows the editor's draft as forms."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self.part = PartPanel(editor)
        self._no_part = label(role="note", wrap=True)
        edit = editor.apply_to_selected
        self.mirror = button(
            "Mirror", partial(edit, part_edits.mirror), role="segment", hint="Add its mirror image (M)"
        )
        self.copy = button(
            "Copy", partial(edit, part_edits.duplicate), role="segment", hint="Add a twin in the same place (C)"
        )
        self.delete = button(
            "Delete",
            partial(edit, part_edits.remove),
            role="segment",
            hint="Remove it and all that it carries (Delete)",
        )
        self._actions = holder(row(self.mirror, self.copy, self.delete, spacing=3))

        self.ground = checkbox("Ground", lambda on: editor.apply(world_edits.set_ground, FLAT if on else ()))
        self.flatten = button("Flatten", partial(editor.apply, world_edits.set_ground, FLAT), role="segment")
        self.settings = SettingsForm(RigSettings(), SETTING_KEYS)
        self.settings.unfold(True)
        self.settings.changed.connect(lambda: editor.apply(Draft.with_settings, self.settings.values))
        world = holder(column(row(self.ground, None, self.flatten), self.settings))
        world.hide()
        self.world = Fold("World", world.setVisible)
        self._world_box = holder(column(self.world, world))
        self._totals = label(role="note", wrap=True)
        sections = column(heading("Part"), self._no_part, self._actions, self.part, self._world_box, None, spacing=8)
        self.setLayout(column(area := scrolling(sections), self._totals, margin=10, grow=area))

    def refresh(self) -> None:
        editor = self._editor
        design = editor.draft.design
        self.part.refresh()
        self._no_part.setText("Click a part to change it." if design.parts else "There are no parts yet.")
        self._no_part.setVisible(editor.selected is None)
        self._actions.setVisible(editor.selected is not None)
        self.copy.setEnabled(editor.selected != 0)
        self._world_box.setVisible(editor.rules is None)
        self.ground.setChecked(bool(design.ground))
        self.flatten.setEnabled(design.ground not in (FLAT, ()))
        self.settings.load(RigSettings().replace(**editor.draft.settings), SETTING_KEYS)
        most = MAX_PARTS if editor.rules is None else editor.rules.mission.max_parts
        totals = [f"{len(design.parts)} of {most} parts"]
        if design.parts:
            totals += [counted(len(design.actuators), "action"), _kilograms(design.mass), f"{design.size:.3g} m"]
        self._totals.setText(" · ".join(total.replace(" ", "\N{NO-BREAK SPACE}") for total in totals))
