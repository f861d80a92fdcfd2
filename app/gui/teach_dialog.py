"""Teach an agent from the player's replays."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from ...agents.files import library
from ...agents.files.replay import load_replay
from ...agents.policy import Policy
from ...agents.training.teach import Taught, teach
from ...sim.errors import UserError
from ..report.words import task_title
from .desk import Desk
from .dialogs import Dialog
from .widgets import checkbox, label, row

_LISTED = 200  # the best, and those that the user picked
_TICKED = 20  # the best few, when the user has picked none


class TeachDialog(Dialog):
    def __init__(self, desk: Desk, task: str, picked: Collection[Path] = (), pupil: Policy | None = None) -> None:
        mine = desk.library.listing.on_task(task, "replay")
        mine[_LISTED:] = [entry for entry in mine[_LISTED:] if entry.path in picked]
        if not mine:
            raise UserError(
                f"You have no replays of {task_title(task)} yet. Play a few episodes, or take over from an agent."
            )
        super().__init__(desk.window, f"Teach it: {task_title(task)}")
        self._desk, self._pupil = desk, pupil if pupil is not None and pupil.task_name == task else None
        fair = [entry.path for entry in mine[:_TICKED] if (entry.score or 0) >= (mine[(len(mine) - 1) // 2].score or 0)]
        self.list = QTreeWidget()
        self.list.setRootIsDecorated(False)
        self.list.setHeaderLabels(["Replay", "Score", ""])
        self.list.setColumnWidth(0, 240)
        self.list.setColumnWidth(1, 60)
        self.list.setMinimumHeight(220)
        self._items = {}
        for entry in mine:
            self._items[entry.path] = item = QTreeWidgetItem(
                self.list, [entry.name, f"{entry.score:z.0f}", entry.marks]
            )
            item.setCheckState(0, Qt.CheckState.Checked if entry.path in (picked or fair) else Qt.CheckState.Unchecked)
        self.correct = checkbox("Correct the agent last watched, and keep the rest of what it knows")
        self.correct.setVisible(self._pupil is not None)
        self.correct.setChecked(
            self._pupil is not None
            and any(e.marks in ("assisted", "rewound") for e in mine if e.path in (picked or fair))
        )
        advice = label(
            "It copies every step that you flew, mistakes too, so tick your good flights.", "note", wrap=True
        )
        self.go = self.answer("Teach", self._teach, main=True)
        self.list.itemChanged.connect(lambda: self.go.setEnabled(bool(self._ticked())))
        self.present(advice, self.list, self.correct, row(None, self.answer("Cancel"), self.go))

    def _ticked(self) -> list[Path]:
        return [path for path, item in self._items.items() if item.checkState(0) == Qt.CheckState.Checked]

    def _teach(self) -> None:
        desk, replays = self._desk, [load_replay(path) for path in self._ticked()]
        pupil = self._pupil if self.correct.isChecked() else None
        desk.wait_for(
            "Teaching…", lambda worker: teach(replays, pupil, progress=worker.report), lambda t: _offer(desk, t)
        )


def _offer(desk: Desk, taught: Taught) -> None:
    path = library.keep_policy(taught.policy, f"taught {taught.policy.task_name}")
    desk.library.refresh()
    dialog = Dialog(desk.window, f"From {taught.before:z.0f} to {taught.after:z.0f}")
    dialog.present(
        label(f"{taught.summary} It is in your library as '{path.stem}'.", wrap=True),
        row(
            None,
            dialog.answer("Close"),
            dialog.answer("Watch it", lambda: desk.open_path.emit(path)),
            dialog.answer("Go on with PPO", lambda: desk.train_from.emit(taught.policy), main=True),
        ),
    )
