"""Make or choose a data set, and hand the Train page a run that learns from it alone."""

from pathlib import Path

from upright.agents.files.data_set import DataSet, keep_data, load_data, replay_data
from upright.agents.files.policy_file import check_fit
from upright.agents.files.replay import load_replay
from upright.agents.training.collect import CollectOptions, collect_data
from upright.agents.training.config import resolve
from upright.agents.training.offline import usual_algorithm, why_no_data
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.controls import heading, label
from upright.app.gui.widgets.form import SettingsForm
from upright.sim.core.task import GENTLE, Task, score_text

from .from_policy import FromPolicyPage

_REPLAYS, _FILE = "replays", "file"
_IDLE_WORDS = {_REPLAYS: "Every step of your replays is the data", _FILE: "Choose an .npz file with D4RL's keys"}
_NOTE = "Then the Train page learns from these steps, and takes none of its own except to evaluate."


class DataPage(FromPolicyPage):
    """Asks whose steps to learn from: a policy's, the player's, or those in a file."""

    way = "teach from data"
    caption = "the source of the data, without its random actions"

    def __init__(self, context: AppContext) -> None:
        super().__init__(context, "Whose steps to learn from")
        self.form = SettingsForm(CollectOptions(epsilon=0.2), {"steps", "epsilon"}, explained=True)
        self.form.unfold(True)
        self.note = label(role="note", wrap=True)
        self.arrange_way(heading("Steps from"), self.source, self.form, None, self.note, centre=self.centre)
        self.list_sources()

    def _replays(self) -> list[Path]:
        """The player's replays of the task. Those on the gentle level have other physics."""
        mine = self.context.library.listing.on_task(self.task.name, "replay")
        return [entry.path for entry in mine if entry.level != GENTLE]

    def other_sources(self) -> dict[str, str]:
        count = len(self._replays())
        return ({_REPLAYS: f"Your replays ({count:,})"} if count else {}) | {_FILE: "A file"}

    def idle_words(self) -> str:
        return _IDLE_WORDS.get(self.source.value, "")

    def source_changed(self) -> None:
        super().source_changed()
        reason = why_no_data(self.task)
        self.note.setText(reason or _NOTE)
        self.form.setVisible(self.source.value not in _IDLE_WORDS)
        self.go.setText("Choose a file…" if self.source.value == _FILE else "Collect")
        self.go.setEnabled(not reason)

    def main_action(self) -> None:
        task = self.task.quick
        if why_no_data(task):
            return
        if self.source.value == _FILE:
            kinds = "Data sets (*.npz)"
            dialogs.choose_file(self.window(), "Choose a data set", kinds, lambda path: self._read(task, path))
            return
        policy = self.chosen_policy()
        options = self.form.checked()
        replays = self._replays()

        def collect(worker: Worker) -> tuple[Path, DataSet]:
            if policy is None:
                data = replay_data([load_replay(path) for path in replays])
            else:
                check_fit(policy, task)
                data = collect_data(policy, task, options, worker.report)
            return keep_data(data, task.name), data

        self.context.wait_for("Collecting…", collect, lambda found: self._hand_over(task, *found))

    def _read(self, task: Task, path: Path) -> None:
        self.context.wait_for(
            "Reading…", lambda _: load_data(str(path), task), lambda data: self._hand_over(task, path, data)
        )

    def _hand_over(self, task: Task, path: Path, data: DataSet) -> None:
        self.context.train_like.emit(resolve(task, usual_algorithm(task), {"run.data": str(path)}))
        self.context.said.emit(
            f"{data.steps:,} steps, with a mean return of {score_text(data.mean_return)}. Press Train."
        )
