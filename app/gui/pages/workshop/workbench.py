"""The tools, the sheet that they draw on, and the stage on which the design is tried by hand."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QLineEdit, QStackedWidget, QWidget

from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import Line, Segments, button, tip
from upright.app.gui.widgets.layout import Panel, column, holder, row
from upright.app.gui.widgets.theme import set_glyph, sized
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.warm_up import ready
from upright.app.model.workshop import part_edits, world_edits
from upright.app.model.workshop.advice import advice
from upright.app.model.workshop.editor import Editor
from upright.app.model.workshop.feasibility import Feasibility
from upright.app.model.workshop.rig_tasks import task_of, task_to_try
from upright.app.model.workshop.tools import Tool, Tools
from upright.app.model.workshop.try_out import TryOut
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task
from upright.sim.rigs.tasks import RIGS

from .design_canvas import DesignCanvas
from .side_panel import SidePanel

Key = Qt.Key
_TOOLS = {  # each one's icon, key and tooltip
    "move": ("cursor-default-outline", Key.Key_V, "Move and resize parts (V)"),
    "rod": ("vector-line", Key.Key_R, "Draw rods (R)"),
    "wheel": ("tire", Key.Key_W, "Draw wheels (W)"),
    "ground": ("terrain", Key.Key_G, "Draw the ground (G)"),
    "target": ("flag-outline", Key.Key_T, "Place the pad to land on (T)"),
}


def _finish_typing() -> None:
    """Accept any text that is being typed. A click on a button does not, since buttons take no focus."""
    if isinstance(field := QApplication.focusWidget(), QLineEdit) and field.isModified():
        field.editingFinished.emit()


class Workbench(QWidget):
    """Edits one draft. A page places it, its `side_panel` and its `flip` button."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.editor = editor = Editor(context.said.emit)
        self.tools = Tools(editor)
        self.canvas = DesignCanvas(self.tools)
        self.side_panel = SidePanel(editor)
        self._context = context
        self._design = editor.draft.design  # as it was last shown
        self._asked: Task | None = None  # the design that the planner is trying
        self.player = PlayerPanel(context, HandPlay(RIGS[0], context.keys))
        self.flip = button("Try it", self.toggle_trying, "gamepad-variant", hint="Try it by hand, or go back (Space)")

        titles = {name: name.capitalize() for name in _TOOLS}
        self.tool_buttons = Segments(titles, {name: hint for name, (_, _, hint) in _TOOLS.items()})
        for name, one in self.tool_buttons.buttons.items():
            set_glyph(sized(one, iconSize=16, minimumHeight=28), _TOOLS[name][0])
        self.tool_buttons.chosen.connect(self.choose_tool)
        self.undo = button("", partial(self._travel, editor.undo), "undo", "quiet", "Undo (Ctrl+Z)")
        self.redo = button("", partial(self._travel, editor.redo), "redo", "quiet", "Redo (Ctrl+Shift+Z)")
        QShortcut(QKeySequence("Ctrl+Z"), self, self.undo.click)
        for keys in ("Ctrl+Shift+Z", "Ctrl+Y"):
            QShortcut(QKeySequence(keys), self, self.redo.click)
        self.snap = button("", self._toggle_snapping, "magnet", "quiet", "Snap to the grid and to other parts (S)")
        self.snap.setCheckable(True)
        lower = button("", self._lower, "arrow-collapse-down", "quiet", "Put it on the ground (L)")
        fit = button("", self.canvas.fit_next, "fit-to-screen-outline", "quiet", "Show the rig, or its whole world (F)")
        bar = Panel(row(self.tool_buttons, None, self.undo, self.redo, self.snap, lower, fit, margin=5, spacing=2))
        self.advice = sized(Line(), height=22)

        hint = "A planner that knows the physics tries it at once, with no training (A)"
        self.ask = button("Can it do it at all?", self.ask_the_planner, "head-question-outline", "quiet", hint)
        self.verdict = sized(Line(), height=22)

        below = row(self.advice, self.ask, grow=self.advice)
        self._sheet = holder(column(bar, self.canvas, below, grow=self.canvas, spacing=6))
        self._stack = QStackedWidget()
        self._stack.addWidget(self._sheet)
        self._stack.addWidget(self.player)
        self.setLayout(column(self._stack, self.verdict, grow=self._stack, spacing=6))
        self.verdict.hide()
        editor.finish_typing = _finish_typing
        editor.listeners.append(self._refresh)
        self.canvas.pointed.connect(self._advise)
        self._refresh()

    def opened(self) -> None:
        """Begin afresh, now that the editor has another draft."""
        ready(RIGS[0])  # the solver is compiled while the user draws
        self.stop_trying()
        self.choose_tool("move" if self.editor.draft.parts else "rod")
        self.canvas.fit()

    def _refresh(self) -> None:
        editor = self.editor
        self.stop_trying()
        self.side_panel.refresh()
        self.undo.setEnabled(editor.can_undo)
        self.redo.setEnabled(editor.can_redo)
        self.snap.setChecked(self.tools.snapping.on)
        for name in ("ground", "target"):
            self.tool_buttons.buttons[name].setVisible(editor.rules is None)
        if not editor.draft.parts and self.tools.tool == "move":
            self.tools.tool = "rod"
        self.tool_buttons.set(self.tools.tool)
        design = editor.draft.design
        view = self.canvas.view
        is_new_goal = design.goal != self._design.goal  # which may raise or lower the rig
        if (is_new_goal or view.shows(self._design)) and not view.shows(design):
            self.canvas.fit(with_world=design.goal == "land")
        self._design = design
        self._advise()
        self.canvas.update()

    def _advise(self) -> None:
        words = advice(self.tools)
        if words != self.advice.text():
            self.advice.setText(words)
            self.advice.setToolTip(tip(words))
            self.canvas.setAccessibleDescription(words)

    # Editing.

    def choose_tool(self, name: str) -> None:
        if self.editor.rules is None or name not in ("ground", "target"):
            self.tools.cancel()
            self.tools.tool = cast(Tool, name)
            self._refresh()

    def _travel(self, undo_or_redo: Callable[[], None]) -> None:
        self.tools.cancel()
        undo_or_redo()

    def _toggle_snapping(self) -> None:
        self.tools.snapping.on = not self.tools.snapping.on
        self._refresh()

    def _lower(self) -> None:
        self.editor.apply(world_edits.stand)

    def _choose_next_part(self, step: int) -> None:
        self.editor.select_next(step)
        if self.editor.selected is not None:
            self.canvas.move_cursor_to(self.editor.draft.parts[self.editor.selected].ends[1])

    def commit(self) -> None:
        """Accept any text that is being typed, and give the keyboard to the sheet or the stage."""
        (self.player.stage if self.trying else self.canvas).setFocus()

    # Trying it by hand.

    @property
    def trying(self) -> bool:
        return self._stack.currentWidget() is self.player

    def toggle_trying(self) -> None:
        self.commit()
        self.tools.cancel()
        if self.trying:
            self.stop_trying()
            return
        try:
            task = task_to_try(self.editor.draft)
        except UserError as error:
            self._context.said.emit(str(error))
            return
        self.player.set_playback(HandPlay(task, self._context.keys))
        self._show(self.player, "Edit", "pencil")

    def ask_the_planner(self) -> None:
        """Put a planner on the stage, to see whether the design can reach its goal at all."""
        self.commit()
        self.tools.cancel()
        draft = self.editor.draft
        try:
            self._asked = task_of(world_edits.at_starting_height(draft) if self.editor.can_undo else draft)
        except UserError as error:
            self._context.said.emit(str(error))
            return
        self.player.set_playback(HandPlay(self._asked, self._context.keys))  # until the solver is compiled
        self._show(self.player, "Edit", "pencil")

    def stop_trying(self) -> None:
        if self.trying:
            self.player.rest()
            self._asked = None
            self.verdict.hide()
            self._show(self._sheet, "Try it", "gamepad-variant")

    def _show(self, widget: QWidget, flip_words: str, flip_glyph: str) -> None:
        self._stack.setCurrentWidget(widget)
        self.flip.setText(flip_words)
        self.flip.setAccessibleName(flip_words)
        set_glyph(self.flip, flip_glyph)
        self.commit()

    def tick(self, seconds: float, frame: int) -> None:
        if not self.trying:
            return
        player = self.player
        if not ready(player.playback.task):
            player.stage.present(None, idle="Preparing…")
            return
        if self._asked is not None:
            self._show_verdict(self._asked)
        elif player.sandbox_model is None:
            player.sandbox_model = TryOut(player.playback.task, self._context.keys)
        player.tick(seconds, frame)

    def _show_verdict(self, task: Task) -> None:
        if not isinstance(playback := self.player.playback, Feasibility):
            self.player.set_playback(playback := Feasibility(task, self._context.keys))
        self.verdict.setText(playback.verdict)
        self.verdict.show()

    # Keys.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Key.Key_Escape and self.trying:
            self.stop_trying()
        else:
            event.ignore()

    def key_down(self, event: QKeyEvent) -> bool:
        """Handle a key with no Ctrl or Alt, and return whether it was one of the workbench's."""
        edit = self.editor.apply_to_selected
        acts: dict[int, Callable[[], Any]] = {Key.Key_Space: self.toggle_trying}
        if self._asked is not None or (self.trying and event.key() not in acts):  # with a planner, Space takes over
            return self.player.key_down(event)
        acts |= {key: partial(self.choose_tool, name) for name, (_, key, _) in _TOOLS.items()}
        acts |= dict.fromkeys((Key.Key_Delete, Key.Key_Backspace), self.tools.delete)
        acts |= {
            Key.Key_M: partial(edit, part_edits.mirror),
            Key.Key_C: partial(edit, part_edits.duplicate),
            Key.Key_A: self.ask_the_planner,
            Key.Key_S: self._toggle_snapping,
            Key.Key_L: self._lower,
            Key.Key_F: self.canvas.fit_next,
            Key.Key_N: partial(self._choose_next_part, 1),
            Key.Key_P: partial(self._choose_next_part, -1),
        }
        if event.key() in acts and not event.isAutoRepeat():
            if event.key() != Key.Key_S:  # any other edit would be lost when the drag ended
                self.tools.cancel()
            acts[event.key()]()
        return event.key() in acts
