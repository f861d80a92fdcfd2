"""Teach an agent from the player's replays."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from upright.agents.files import library
from upright.agents.files.replay import load_replay
from upright.agents.policies.policy import Policy
from upright.agents.training.teach import Taught, teach
from upright.app.gui.pages.page import STAGE
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.stage import Stage
from upright.app.gui.widgets.controls import checkbox, label
from upright.app.gui.widgets.dialogs import Dialog
from upright.app.gui.widgets.layout import row
from upright.app.gui.widgets.panes import Pane
from upright.app.model.stage.replayer import Loop
from upright.app.model.warm_up import ready
from upright.sim.core.task import GENTLE, Task, score_text

from .page import TeachPage

_LISTED = 200  # the best, and those that the user picked
_TICKED = 20  # the best few, when the user has picked none


class ReplaysPage(TeachPage):
    """Lists the player's replays beside a stage, and clones a policy from those that are ticked."""

    way = "teach"

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._picked: Collection[Path] = ()
        self._base: Policy | None = None
        self._items: dict[Path, QTreeWidgetItem] = {}
        self._shown: Path | None = None
        self._loop: Loop | None = None
        self.stage = Stage()
        self.list = QTreeWidget()
        self.list.setAccessibleName("Your replays")
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Replay", "Score"])
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.list.itemChanged.connect(self._show_action)
        hint = "Keep the rest of what it knows, and let your steps overrule it"
        self.correct = checkbox("Correct the agent last watched", hint=hint)
        self.arrange_way(self.list, self.correct, centre=Pane(STAGE, self.stage, 78), grow=self.list)
        self._list_replays()

    def enter(self) -> None:
        super().enter()
        self.context.library.refresh(self._list_replays)

    def leave(self) -> None:
        self.stage.release()

    def set_task(self, task: Task) -> None:
        super().set_task(task)
        self._picked = ()
        self._base = None
        self._list_replays()

    def offer(self, task: Task, picked: Collection[Path], base: Policy | None) -> None:
        """Show a task with these replays ticked. `base` is an agent that they may be corrections of."""
        self.set_task(task)
        self._picked = picked
        self._base = base if base is not None and base.task_name == task.name else None
        self._list_replays()

    def _list_replays(self) -> None:
        mine = self.context.library.listing.on_task(self.task.name, "replay")
        mine[_LISTED:] = [entry for entry in mine[_LISTED:] if entry.path in self._picked]
        alike = [entry for entry in mine if entry.level != GENTLE] or mine  # the gentle level has other physics
        median = (alike[(len(alike) - 1) // 2].score or 0) if alike else 0
        ticked = self._picked or [entry.path for entry in alike[:_TICKED] if (entry.score or 0) >= median]
        self._items = {}
        self.list.clear()
        for entry in mine:
            item = QTreeWidgetItem(self.list, [entry.name, f"{score_text(entry.score or 0)} {entry.marks}".strip()])
            item.setCheckState(0, Qt.CheckState.Checked if entry.path in ticked else Qt.CheckState.Unchecked)
            self._items[entry.path] = item
        if first := next(iter(self._ticked()), None):
            self.list.setCurrentItem(self._items[first])
        corrections = any(entry.marks in ("assisted", "rewound") for entry in mine if entry.path in ticked)
        self.correct.setVisible(self._base is not None)
        self.correct.setChecked(self._base is not None and corrections)
        self._show_action()

    def _ticked(self) -> list[Path]:
        return [path for path, item in self._items.items() if item.checkState(0) == Qt.CheckState.Checked]

    def _show_action(self) -> None:
        self.go.setText("Teach" if self._items else "Play first")
        self.list.setHeaderHidden(not self._items)
        self.go.setEnabled(not self._items or bool(self._ticked()))

    def main_action(self) -> None:
        if not self._items:
            self.context.go_to.emit("play")
        elif replays := [load_replay(path) for path in self._ticked()]:
            base = self._base if self.correct.isChecked() else None
            done = partial(offer_taught, self.context)
            self.context.wait_for("Teaching…", lambda worker: teach(replays, base, progress=worker.report), done)

    def tick(self, seconds: float, frame: int) -> None:
        """Play the replay that is selected in the list."""
        selected = next((path for path, item in self._items.items() if item is self.list.currentItem()), None)
        if selected != self._shown and ready(self.task):
            self._shown = selected
            self._loop = None
            if selected is not None:
                replay = load_replay(selected)
                self._loop = Loop(replay.get_task(), replay.seed, replay.actions, "you")
        self.play(self._loop, seconds, "" if self._items else "Play first, and then teach from your replays")


def offer_taught(context: AppContext, taught: Taught) -> None:
    """Save a cloned policy, and ask what to do with it."""
    path = library.keep_policy(taught.policy, f"taught {taught.policy.task_name}")
    context.library.refresh()
    dialog = Dialog(context.window, f"Its score went from {score_text(taught.before)} to {score_text(taught.after)}")
    dialog.present(
        label(f"{taught.summary} It is in your library as '{path.stem}'.", wrap=True),
        row(
            None,
            dialog.answer("Close"),
            dialog.answer("Watch it", lambda: context.open_path.emit(path)),
            dialog.answer("Continue with PPO", lambda: context.train_from.emit(taught.policy), main=True),
        ),
    )
