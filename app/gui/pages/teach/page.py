"""What the pages of the Teach tab share: the switch between them, the task, and the layout of the side panel."""

from typing import NamedTuple

from PySide6.QtWidgets import QPushButton

from upright.app.gui.pages.page import Page
from upright.app.gui.pages.task_picker import TaskPicker
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.stage import Stage
from upright.app.gui.widgets.controls import Segments, button, label
from upright.app.gui.widgets.layout import Item, Panel, column
from upright.app.gui.widgets.panes import Pane, Split
from upright.app.model.stage.frame import FrameSource
from upright.app.model.stage.replayer import Still
from upright.app.model.warm_up import ready
from upright.sim.core.task import Task

SIDE = "How to teach"


class Way(NamedTuple):
    """One way of teaching."""

    title: str
    idea: str


# By the name of each way's page in `pages/catalogue.py`.
WAYS = {
    "teach": Way("Show it", "The agent copies every step that you played, mistakes too, so tick your good attempts."),
    "teach by choices": Way(
        "Choose", "Think of a trick, and pick whichever of two clips is nearer to it. The agent learns what you like."
    ),
    "teach by expert": Way("An expert", "Another policy says what to do at each step, and the agent copies that."),
    "teach from data": Way("From data", "The agent learns from recorded steps and their rewards, and never plays."),
}


class TeachPage(Page):
    """The base of the Teach tab's pages. A subclass names its `way`, and calls `arrange_way`."""

    tab = "teach"
    way: str
    go: QPushButton
    stage: Stage

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.task = context.task
        self._still: Still | None = None
        self.tiles = TaskPicker()
        self.tiles.set(self.task)
        self.tiles.chosen.connect(self.set_task)
        self.go = button("Teach", self.main_action, "school", "main")
        titles = {key: way.title for key, way in WAYS.items()}
        self.ways = Segments(titles, {key: way.idea for key, way in WAYS.items()}, columns=2)
        self.ways.set(self.way)
        self.ways.chosen.connect(lambda _: self.ways.set(self.way))
        self.ways.chosen.connect(context.go_to)

    def arrange_way(self, *controls: Item, centre: Pane | Split, grow: Item = None) -> None:
        """Lay out the side panel, with `controls` above the main button. One of them should be None, or `grow`."""
        idea = label(WAYS[self.way].idea, "note", wrap=True)
        side = column(self.ways, idea, self.tiles, *controls, self.go, margin=10, spacing=9, grow=grow)
        self.arrange(self.way, (SIDE, Panel(side)), centre)

    def play(self, source: FrameSource | None, seconds: float, idle_words: str = "") -> None:
        """Play a source on the stage. With none, show the task at its start under `idle_words`."""
        if source is None and self._still is None and ready(self.task.quick):
            self._still = Still(self.task.quick)
        if self._still is not None:
            self._still.words = idle_words
        self.stage.present(source or self._still, seconds, idle_words)

    def enter(self) -> None:
        """Take up the task that the other pages are on, unless the picker is disabled because work is under way."""
        if self.tiles.isEnabled() and self.context.task != self.task:
            self.set_task(self.context.task)

    def set_task(self, task: Task) -> None:
        """Teach another task. A subclass extends this."""
        self.task = self.context.task = task
        self._still = None
        self.tiles.set(task)
