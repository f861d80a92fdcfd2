"""The left of the Train page: the task, the algorithm and every setting of a run."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...agents.algorithms.catalogue import ALGORITHMS
from ...agents.training.config import PRESETS, RunConfig, resolve
from ...agents.training.expectations import expectation
from ...sim.catalogue import get_task
from ...sim.task import Task
from ..palette import algorithm_colour
from .desk import Desk
from .form import SettingsForm
from .task_tiles import TaskTiles
from .theme import dot
from .widgets import Choice, Fold, Segments, checkbox, column, heading, holder, label, row, scrolling

_PRESET_HINTS = {"tuned": "Whatever learns best.", "textbook": "As the papers describe it, for 1,000 episodes."}


class TrainSetup(QWidget):
    task_changed = Signal()
    live_change = Signal(str, object)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.task = desk, desk.task
        self._locked = False
        self.tiles = TaskTiles()
        self.algorithms = Choice(hint="The algorithm")
        self.list_algorithms()
        self.algorithms.set("ppo")
        self.algorithms.set(desk.recall("algorithm"))
        self.presets = Segments({name: name.capitalize() for name in PRESETS}, _PRESET_HINTS)
        self.presets.set(desk.recall("preset"))
        self._idea, self.forecast = label(role="note", wrap=True), label(role="good", wrap=True)
        self.settings, self.options, self.params = SettingsForm(), SettingsForm(), SettingsForm()
        self.params.unfold(True)
        self.tensorboard = checkbox("Log to TensorBoard", hint="Write TensorBoard events into the run's folder.")
        self._rest = holder(column(self.tensorboard, heading("Task settings"), self.params))
        self._rest.hide()

        self.tiles.chosen.connect(self.set_task)
        self.algorithms.chosen.connect(self.load_preset)
        self.presets.chosen.connect(self.load_preset)
        self.settings.changed.connect(self._setting_changed)
        self.params.changed.connect(self._params_changed)
        sections = column(
            *(heading("Task"), self.tiles),
            *(heading("Algorithm"), self.algorithms, self._idea, self.forecast),
            *(row(heading("Settings"), None, self.presets), self.settings, self.options),
            *(Fold("More settings", self._unfold), self._rest, None),
        )
        self.setLayout(column(scrolling(sections)))
        self.load_preset()

    def list_algorithms(self) -> None:
        self.algorithms.fill({name: one.title for name, one in ALGORITHMS.items()})
        for index, name in enumerate(ALGORITHMS):
            self.algorithms.setItemIcon(index, dot(algorithm_colour(name)))

    def set_task(self, task: Task) -> None:
        self.desk.task = self.task = task
        self.load_preset()
        self.task_changed.emit()

    def load_preset(self) -> None:
        seed = {"seed": self.options.values.seed} if self.options.values else {}
        self.display(resolve(self.task, self.algorithms.value, seed, preset=self.presets.value))
        self.desk.remember("algorithm", self.algorithms.value)
        self.desk.remember("preset", self.presets.value)

    def display(self, config: RunConfig, settings: Any = None) -> None:
        """Show a run's every choice; `settings` if some have changed since its start."""
        self.task = config.task
        self.tiles.set(config.task)
        self.algorithms.set(config.algorithm.name)
        self.presets.set(config.preset)
        self._idea.setText(config.algorithm.idea)
        self.settings.load(settings or config.settings)
        self.options.load(config.options)
        self.params.load(config.task.params)
        self._foretell()

    def config(self) -> RunConfig:
        options = self.options.checked().model_dump()
        if options["device"] != "cpu" or options["network"] != "mlp":
            options["engine"] = "torch"
        layers = self.params.checked().model_dump(), self.settings.checked().model_dump(), options
        return resolve(self.task, self.algorithms.value, *layers, preset=self.presets.value)

    def lock(self, locked: bool) -> None:
        self._locked = locked
        for control in (self.tiles, self.algorithms, self.presets, self.tensorboard):
            control.setEnabled(not locked)
        for form in (self.settings, self.options, self.params):
            form.lock(locked)

    def _unfold(self, unfolded: bool) -> None:
        self.settings.unfold(unfolded)
        self.options.unfold(unfolded)
        self._rest.setVisible(unfolded)

    def _setting_changed(self, name: str) -> None:
        if self._locked:
            self.live_change.emit(name, getattr(self.settings.values, name))
        self._foretell()

    def _params_changed(self) -> None:
        self.desk.task = self.task = self.task.configured(self.params.values.model_dump())
        self._foretell()
        self.task_changed.emit()

    def _foretell(self) -> None:
        """The measurements hold for the tuned preset on the standard task, and are not stretched to anything else."""
        usual, measured = (
            expectation(self.task.name, self.algorithms.value),
            resolve(get_task(self.task.name), self.algorithms.value),
        )
        same = (self.settings.values, self.task.params) == (measured.settings, measured.task.params)
        if usual is None:
            self.forecast.setText("Not measured on this task.")
        else:
            self.forecast.setText(usual.sentence if same else f"With the tuned settings: {usual.sentence.lower()}")
