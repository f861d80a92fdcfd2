"""Workshop: build a rig, try it by hand, and send it to Train."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QKeyEvent

from upright.agents.files.policy_file import SUFFIX as POLICY_SUFFIX
from upright.agents.support.disk import write_atomically
from upright.app.gui.pages.page import STAGE, Page
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import Segments, button, label
from upright.app.gui.widgets.layout import holder, row
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.theme import sized
from upright.app.model.workshop import world_edits
from upright.app.model.workshop.design_folder import designs_folder, new_draft, read_draft, saved_designs
from upright.app.model.workshop.draft import Draft
from upright.app.model.workshop.rig_tasks import obstacle, task_of
from upright.sim.core.task import Task
from upright.sim.rigs.tasks import RIG_SUFFIX

from .designs_dialog import DesignsDialog
from .part_panel import text_field
from .workbench import Workbench

PART = "Part and world"
_GOALS = {
    "run": ("Run", "Go as far to the right as it can"),
    "jump": ("Jump", "Get as high off the ground as it can"),
    "balance": ("Balance", "Stay up for as long as it can"),
    "swing-up": ("Swing up", "Swing every rod upright, and hold it still"),
    "land": ("Land", "Come down gently on the pad"),
}


class WorkshopPage(Page):
    """The Workshop page. It opens on the design that was changed last."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.bench = Workbench(context)
        self.editor = editor = self.bench.editor
        self.player = self.bench.player
        self._last_sent: Draft | None = None  # to Train, of the design that is open

        self.title = sized(text_field("The design's title", partial(editor.apply, world_edits.set_title)), height=30)
        sized(self.title, minimumWidth=80, maximumWidth=200)
        self.new = button("New", self.start_new, "file-outline", hint="Start another design. This one is kept")
        self.designs = button("Open…", self.ask_to_open, "folder-open", hint="Your designs, and the built-in rigs")
        self.save = button("Save as…", self.ask_to_save, "content-save", hint="Save a .rig file to share (Ctrl+S)")
        self.goals = Segments(
            {goal: words for goal, (words, _) in _GOALS.items()}, {goal: hint for goal, (_, hint) in _GOALS.items()}
        )
        self.goals.chosen.connect(partial(editor.apply, world_edits.set_goal))
        self.go = sized(button("Learn", self.main_action, "play", "main", "Watch it learn (Ctrl+Return)"), width=108)
        flip = sized(self.bench.flip, width=92, height=36)
        files = self.title, self.new, self.designs, self.save
        bar = holder(row(*files, None, label("Goal", "note"), self.goals, flip, self.go, grow=self.title))
        side = Pane(PART, sized(self.bench.side_panel, minimumWidth=276), 22, rank=1, most=360)
        self.lay_out("workshop", [Pane(STAGE, self.bench, 78), side], bar)

        editor.listeners.append(self._refresh)
        latest = saved_designs(designs_folder(), 1)
        path = next(iter(latest), None)
        self.open(new_draft(designs_folder()) if path is None else latest[path], path)

    def _refresh(self) -> None:
        self.title.setText(self.editor.draft.design.title)
        self.title.setCursorPosition(0)
        self.goals.set(self.editor.draft.design.goal)

    # Opening and saving.

    def open(self, draft: Draft, path: Path | None = None) -> None:
        self.focus_stage()
        self.editor.open(draft, designs_folder(), path)
        self._last_sent = None
        self.bench.opened()

    def start_new(self) -> None:
        self.focus_stage()
        if self.editor.path is not None:
            self.context.said.emit(f"'{self.editor.draft.design.title}' is kept under Open.")
        self.open(new_draft(designs_folder()))

    def open_file(self, path: Path) -> None:
        """Open a `.rig` file, or the rig inside a policy or a run."""
        self.open(read_draft(path), path)

    def open_task(self, task: Task) -> None:
        self.open_from_another_page(Draft.from_task(task))

    def open_from_another_page(self, draft: Draft) -> None:
        """Open a draft. If it is the open design as that was last sent to Train, work goes on where it was."""
        if draft not in (self.editor.draft, self._last_sent):
            same = (path for path, saved in saved_designs(designs_folder()).items() if saved == draft)
            self.open(draft, next(same, None))

    def ask_to_open(self) -> None:
        self.focus_stage()
        kinds = f"Rigs and policies (*{RIG_SUFFIX} *{POLICY_SUFFIX})"
        browse = partial(dialogs.choose_file, self.window(), "Open a design", kinds, self.open_file)
        DesignsDialog(self.window(), self.editor.path, self.open, browse)

    def ask_to_save(self) -> None:
        self.focus_stage()
        draft = self.editor.draft

        def write(path: Path) -> None:
            write_atomically(path, draft.text)
            self.context.said.emit(f"Saved {path.name}. It is a task on the command line too.")

        dialogs.choose_target(self.window(), "Save the design", draft.design.title, {RIG_SUFFIX: "Rig"}, write)

    def save_own_work(self) -> bool:
        self.ask_to_save()
        return True

    # Learning.

    def main_action(self) -> None:
        """Train the design. One that has just been drawn in mid-air is first put where its goal needs it."""
        self.focus_stage()
        self.bench.tools.cancel()
        if reason := obstacle(self.editor.draft.design):
            dialogs.tell(self.window(), "It cannot learn yet", reason)
            return
        if self.editor.can_undo:
            self.editor.apply(world_edits.at_starting_height)
        task = task_of(self.editor.draft)
        self._last_sent = Draft.from_task(task)
        self.context.learn_task.emit(task)

    # What the window asks of a page.

    def enter(self) -> None:
        if not self.bench.canvas.view.shows(self.editor.draft.design):
            self.bench.canvas.fit()

    def leave(self) -> None:
        self.focus_stage()
        self.bench.stop_trying()
        self.editor.save()

    def tick(self, seconds: float, frame: int) -> None:
        self.bench.tick(seconds, frame)

    def focus_stage(self) -> None:
        self.bench.commit()

    def key_down(self, event: QKeyEvent) -> bool:
        return self.bench.key_down(event)
