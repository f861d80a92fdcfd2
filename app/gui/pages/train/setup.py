"""The Train page's form: the task, the algorithm and every setting of a run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN
from upright.agents.plugins import PROBLEMS
from upright.agents.support.plugin_names import file_of
from upright.agents.training.config import PRESETS, RunConfig, resolve
from upright.agents.training.expectations import Expectation, expectation
from upright.app.gui.pages.task_picker import TaskPicker
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Choice, Fold, Line, Segments, button, checkbox, heading, label, tip
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import column, holder, row, scrolling
from upright.app.gui.widgets.theme import dot, sized
from upright.app.model.training.choices import Group, TrainChoices, edited_labels, unedited
from upright.app.palette import algorithm_colour
from upright.sim.catalogue import TASKS, standard
from upright.sim.core.errors import UserError
from upright.sim.core.task import Task

from .grid_editor import editable

_USUAL = {False: "ppo", True: "q-learning"}  # by whether the states can be counted
_SOURCE_BUTTON = {  # by whether the algorithm is built in
    True: ("Copy as a plugin", "Write this algorithm's code to a file of your own, to change as you like"),
    False: ("Show its file", "Where this plugin's code is. It is loaded again whenever you save it"),
}
_PRESET_HINTS = {"tuned": "Whatever learns best.", "textbook": "As the papers describe it."}


def _forecast_role(usual: Expectation | None) -> str:
    """The forecast's colour. Only good news is green."""
    if usual is None:
        return "note"
    return "good" if usual.usually_solves else "warning"


class TrainSetup(QWidget):
    """The form from which a run's config is made. The page places its `tiles` and `algorithms` in its own bar."""

    task_changed = Signal()
    live_change = Signal(str, object)
    world_edited = Signal()  # a setting of the same task has changed

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.context = context
        self.task = context.task
        self.locked = False
        self.edit_count = 0
        self._choices = TrainChoices()
        self.tiles = TaskPicker()
        self.algorithms = Choice(hint="The algorithm")
        self._fill_algorithms()
        self.algorithms.set(_USUAL[self.task.finite])
        self.algorithms.set(context.recall("algorithm"))
        self.presets = Segments({name: name.capitalize() for name in PRESETS}, _PRESET_HINTS)
        self.presets.set(context.recall("preset"))
        self.idea = label(role="note", wrap=True)
        self.source = button("", lambda: context.change_algorithm.emit(self.algorithms.value), role="segment")
        self.forecast = label(role="good", wrap=True)
        self.settings = SettingsForm()
        self.options = SettingsForm()
        self.params = SettingsForm()
        self.params.unfold(True)
        self.tensorboard = checkbox("Log to TensorBoard", hint="Write TensorBoard events into the run's folder.")
        for folded in (self.tensorboard, self.params):
            folded.hide()
        self.find_settings = button(
            "Find good settings",
            lambda: context.search_from.emit(self.config()),
            "magnify",
            hint="Search for better settings than these, on every core",
        )
        self.edits = Line("note")
        self.reset = button("Reset", self._reset, role="segment", hint="Go back to the preset's values")
        edits_row = sized(holder(row(self.edits, self.reset, grow=self.edits)), height=24)
        sized(self.forecast, minimumHeight=30)  # room for its longer form, so that an edit never moves the fields

        self.tiles.chosen.connect(self._pick_task)
        self.algorithms.chosen.connect(self.load_preset)
        self.presets.chosen.connect(self.load_preset)
        self.settings.changed.connect(self._setting_changed)
        self.options.changed.connect(lambda name: self._edited("options", name, self.options))
        self.params.changed.connect(self._params_changed)
        sections = column(
            *(row(heading("Algorithm"), None, self.source), self.idea, self.forecast),
            *(row(heading("Settings"), None, self.presets), edits_row, self.settings, self.options),
            *(Fold("More settings", self._unfold), self.tensorboard),
            *(Fold("Task settings and reward", self.params.setVisible), self.params),
            *(self.find_settings, None),
        )
        self.setLayout(column(scrolling(sections)))
        self.load_preset()

    @property
    def plans(self) -> bool:
        return self._preset.algorithm.plans

    @property
    def plays(self) -> bool:
        """Whether the run learns from episodes of its own, and not from a model or a data set."""
        return not (self.plans or self.options.values.data)

    def list_algorithms(self) -> None:
        """Take in the plugins as they are now. The form keeps an active run's own settings until that ends."""
        self._fill_algorithms()
        if not self.locked and self._preset.algorithm is not ALGORITHMS[self._preset.algorithm.name]:
            self.load_preset()
        self._describe()

    def choose_algorithm(self, name: str) -> None:
        if not self.locked:
            self.algorithms.set(name)
            self.load_preset()

    def _fill_algorithms(self) -> None:
        """Fill the list of algorithms. Those that cannot learn the task are greyed out, with the reason."""
        lacks = {name: one.requirement_unmet(self.task) for name, one in ALGORITHMS.items()}
        self.algorithms.fill(
            {name: " · needs ".join(filter(None, [ALGORITHMS[name].title, need])) for name, (need, _) in lacks.items()}
        )
        self.algorithms.disable({name: reason for name, (_, reason) in lacks.items()})
        for index, name in enumerate(ALGORITHMS):
            self.algorithms.setItemIcon(index, dot(algorithm_colour(name)))

    def set_task(self, task: Task) -> None:
        if self.algorithms.value == _USUAL[self.task.finite]:
            self.algorithms.set(_USUAL[task.finite])
        self.context.task = self.task = task
        self._choices.keep_task(task)
        self.load_preset()
        self.task_changed.emit()

    def adopt(self, config: RunConfig) -> None:
        """Fill the form with another run's settings, as if the user had typed them."""
        self._commit()
        if config.task.judge() == config.task.quick.physics_name:  # there is no other physics here
            config = replace(config, task=config.task.quick)
        self.algorithms.set(config.algorithm.name)
        self.presets.set(config.preset)
        preset = resolve(config.task, config.algorithm.name, preset=config.preset)
        self._choices.forget_edits(preset)
        self.task = config.task
        for name, value in config.settings:
            self._choices.edit(preset, "settings", name, value)
        for name, value in config.options.model_dump(exclude={"seed"}).items():
            self._choices.edit(preset, "options", name, value)
        self.set_task(config.task)

    def _commit(self) -> None:
        """Accept any text that is being typed. A click on a tile or a button does not, since they take no focus."""
        for form in (self.settings, self.options, self.params):
            form.commit()

    def _pick_task(self, task: Task) -> None:
        self._commit()
        last_seen = self._choices.as_last_seen(task)
        self.set_task(self.context.as_painted(task) if last_seen == TASKS.get(task.name) else last_seen)

    def _reset(self) -> None:
        self._commit()
        self._choices.forget_edits(self._preset)
        if self.task != (usual := unedited(self.task)):
            self.context.keep_painted(usual)
            self.set_task(usual)
        self.load_preset()

    def _edited(self, group: Group, name: str, form: SettingsForm) -> None:
        self._choices.edit(self._preset, group, name, getattr(form.values, name))
        self._describe()

    def load_preset(self) -> None:
        self._commit()
        if reason := ALGORITHMS[self.algorithms.value].unsupported_reason(self.task):
            self.algorithms.set(usual := _USUAL[self.task.finite])
            self.context.said.emit(f"Changed to {ALGORITHMS[usual].title}. {reason}")
        self.display(self._choices.over(resolve(self.task, self.algorithms.value, preset=self.presets.value)))
        self.context.remember("algorithm", self.algorithms.value)
        self.context.remember("preset", self.presets.value)

    def display(self, config: RunConfig, settings: Any = None) -> None:
        """Show a run's every choice; `settings` if some have changed since its start."""
        self.task = config.task
        self._preset = resolve(config.task, config.algorithm.name, preset=config.preset)
        self.tiles.set(config.task)
        self._fill_algorithms()
        self.algorithms.set(config.algorithm.name)
        self.presets.set(config.preset)
        self.idea.setText(config.algorithm.idea)
        words, hint = _SOURCE_BUTTON[config.algorithm in BUILT_IN]
        self.source.setText(words)
        self.source.setToolTip(tip(hint))
        self.settings.load(settings or config.settings, {one.name for one in config.relevant_settings})
        self.options.load(config.options)
        self.params.load(config.task.params)
        self._describe()

    def config(self) -> RunConfig:
        options = self.options.checked().model_dump()
        if options["device"] != "cpu" or options["network"] != "mlp":
            options["engine"] = "torch"
        tables = {"task_settings": self.params.checked().model_dump(), "settings": self.settings.checked().model_dump()}
        return resolve(self.task, self.algorithms.value, options | tables, preset=self.presets.value)

    def next_config(self) -> RunConfig:
        """The form's run, with a new seed if it has been trained already."""
        config, notice = self._choices.unrepeated(self.config())
        self.options.load(config.options)
        if notice:
            self.context.said.emit(notice)
        return config

    def lock(self, locked: bool) -> None:
        self.locked = locked
        for control in (self.tiles, self.algorithms, self.presets, self.tensorboard, self.reset):
            control.setEnabled(not locked)
        for form in (self.settings, self.options, self.params):
            form.lock(locked)
        if not locked:
            self.list_algorithms()

    def _unfold(self, unfolded: bool) -> None:
        self.settings.unfold(unfolded)
        self.options.unfold(unfolded)
        self.tensorboard.setVisible(unfolded)

    def _setting_changed(self, name: str) -> None:
        if self.locked:
            self.live_change.emit(name, getattr(self.settings.values, name))
        self._edited("settings", name, self.settings)

    def _params_changed(self, name: str) -> None:
        try:
            self.edit_world({name: getattr(self.params.values, name)})
        except UserError:  # an outside environment may refuse the value
            self.params.load(self.task.params)
            raise
        if self.task.external:  # its spaces may have changed with it
            self.load_preset()

    def edit_world(self, values: Mapping[str, Any]) -> None:
        """Change some of the task's settings, in any active run too.

        A new discount also becomes the algorithm's gamma.
        """
        self.task = self.task.configured(values)
        if editable(self.task):
            self.context.keep_painted(self.task)
        self.context.task = self.task
        self._choices.keep_task(self.task)
        self.params.load(self.task.params)
        if "discount" in values and self.task.discount is not None and "gamma" in self.settings.fields:
            self._preset = resolve(self.task, self._preset.algorithm.name, preset=self._preset.preset)
            self.settings.load(self.settings.values.replace(gamma=self.task.discount), set(self.settings.fields))
            self._edited("settings", "gamma", self.settings)
        self._describe()
        if self.locked:
            for name, value in values.items():
                self.live_change.emit(name, value)
            self.world_edited.emit()
        else:
            self.task_changed.emit()

    def note_speed(self, config: RunConfig, speed: float) -> None:
        """Remember this computer's speed for the forecast, if the run used the tuned preset."""
        tuned = resolve(standard(config.task), config.algorithm.name)
        if speed and (config.task, config.settings, config.engine) == (tuned.task, tuned.settings, tuned.engine):
            self.context.remember(f"speed/{config.task.name} {config.algorithm.name}", f"{speed:.0f}")
            self._describe()

    def _describe(self) -> None:
        """Show what the user has changed, and the forecast, which is for the tuned preset on the standard task."""
        task = self.task
        algorithm = self._preset.algorithm.name
        edited = edited_labels(task, self.settings.values, self.options.values, self._preset)
        self.edit_count = len(edited)
        self.reset.setVisible(bool(edited))
        self.edits.setText(f"Changed: {', '.join(edited).lower()}" if edited else "Default settings")
        self.edits.setToolTip(tip(self.edits.text()))
        usual = None if self.options.values.data else expectation(task.name, algorithm)
        problem = PROBLEMS.get(file := file_of(self._preset.algorithm))
        self.forecast.setProperty("role", "warning" if problem else _forecast_role(usual))
        self.forecast.style().polish(self.forecast)
        if problem:
            self.forecast.setText(f"{problem.replace(file, Path(file).name)} Its last working version is in use.")
            return
        if self.options.values.data:
            self.forecast.setText("From data alone. Reset lets it play.")
            return
        if usual is None:
            self.forecast.setText("Not measured on this task.")
            return
        speed = self.context.recall(f"speed/{task.name} {algorithm}")
        tuned = resolve(standard(task), algorithm)
        sentence = usual.sentence(int(speed) if speed.isdecimal() else 0)
        same = (self.settings.values, task.params) == (tuned.settings, tuned.task.params)
        self.forecast.setText(sentence if same else f"With the tuned settings: {sentence.lower()}")
