"""The form that makes a search's plan."""

from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from upright.agents.algorithms.catalogue import ALGORITHMS, able_to_learn
from upright.agents.search.plan import SearchOptions, SearchPlan
from upright.agents.search.space import searchable, usual_names
from upright.agents.training.config import PRESETS, RunConfig, resolve
from upright.app.gui.pages.task_picker import TaskPicker
from upright.app.gui.widgets.controls import Choice, Fold, Segments, checkbox, heading, label
from upright.app.gui.widgets.layout import column, row
from upright.app.model.training.choices import edited_labels
from upright.app.report.search.words import GOALS
from upright.sim.core.task import Task

TIMES = {
    "15": "15 seconds",
    "30": "30 seconds",
    "60": "1 minute",
    "120": "2 minutes",
    "300": "5 minutes",
    "900": "15 minutes",
    "3600": "1 hour",
    "28800": "8 hours",
}
_NO_SOLVED_LINE = "This task has no solved line."


class SearchBuilder(QWidget):
    """The task and the algorithm, the aim and the time, and the settings to vary."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.tasks = TaskPicker()
        self.algorithms = Choice(hint="The algorithm")
        self.presets = Segments({name: name.capitalize() for name in PRESETS})
        self.goal = Choice(
            {str(goal): text for goal, text in GOALS.items()}, "What makes one trial better than another"
        )
        self.time = Choice(TIMES, "The time for the whole search, on every core")
        self.time.set("60")
        self.start_note = label(role="note", wrap=True)
        self.boxes: dict[str, QCheckBox] = {}
        self._usual = QGridLayout()
        self._others = QGridLayout()
        self._folded = QWidget()
        self._folded.setLayout(self._others)
        self._folded.hide()
        for grid in (self._usual, self._others):
            grid.setContentsMargins(0, 0, 0, 0)
            grid.setSpacing(4)
            grid.setColumnStretch(0, 1)
            grid.setColumnStretch(1, 1)
        self.tasks.chosen.connect(self._load_preset)
        for choice in (self.algorithms, self.presets):
            choice.chosen.connect(lambda _: self._load_preset(self.config.task))
        sections = column(
            *(self.tasks, self.algorithms, row(heading("Start from"), None, self.presets), self.start_note),
            *(heading("Aim and time"), self.goal, self.time),
            *(heading("Settings to vary"), self._usual, Fold("More settings", self._folded.setVisible), self._folded),
        )
        self.setLayout(sections)
        self._load_preset(task)

    def _load_preset(self, task: Task) -> None:
        able = able_to_learn(task)
        usual = "q-learning" if task.finite else "ppo"
        algorithm = next(name for name in (self.algorithms.value, usual, *able) if name in able)
        self.load(resolve(task, algorithm, preset=self.presets.value))

    def list_algorithms(self) -> None:
        task = self.config.task
        self.algorithms.fill({name: one.title for name, one in ALGORITHMS.items()})
        self.algorithms.disable({name: one.unsupported_reason(task) for name, one in ALGORITHMS.items()})

    def load(self, config: RunConfig) -> None:
        """Start from this run's settings, with the usual ones ticked."""
        self.config = config
        task = config.task
        self.tasks.set(task)
        self.list_algorithms()
        self.algorithms.set(config.algorithm.name)
        self.presets.set(config.preset)
        preset = resolve(task, config.algorithm.name, preset=config.preset)
        edited = edited_labels(task, config.settings, config.options, preset)
        self.start_note.setText(f"With your changes to: {', '.join(edited).lower()}")
        self.start_note.setVisible(bool(edited))
        self.goal.disable(dict.fromkeys(("seconds", "steps"), _NO_SOLVED_LINE) if task.solved_score is None else {})
        if task.solved_score is None:
            self.goal.set("score")
        self._list_settings()

    def _list_settings(self) -> None:
        for box in self.boxes.values():
            self._usual.removeWidget(box)
            self._others.removeWidget(box)
            box.hide()
            box.deleteLater()
        usual = usual_names(self.config)
        self.boxes = {}
        for one in searchable(self.config):
            self.boxes[one.name] = box = checkbox(one.label, hint=f"{one.label}. {one.help}")
            box.setChecked(one.name in usual)
            box.setMinimumWidth(1)  # a long name is cut short, and does not widen the panel
            grid = self._usual if one.name in usual else self._others
            grid.addWidget(box, *divmod(grid.count(), 2))

    def options(self) -> SearchOptions:
        return SearchOptions.parse({"seconds": self.time.value, "by": self.goal.value})

    def plan(self) -> SearchPlan:
        ticked = [name for name, box in self.boxes.items() if box.isChecked()]
        return SearchPlan.of(self.config, ticked, self.options().by)
