"""The form that makes a study's plan without a file."""

import itertools
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.studies.plan import MAX_RUNS, Plan
from upright.agents.training.config import PRESETS, resolve
from upright.app.gui.widgets.controls import Choice, Segments, checkbox, heading, tip
from upright.app.gui.widgets.form import SettingsForm, read_several, spell
from upright.app.gui.widgets.layout import column, row
from upright.app.report.words import task_title
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError
from upright.sim.core.inputs import SPEEDS
from upright.sim.core.settings import Declared, Settings, setting
from upright.sim.core.task import Task

MAX_SWEEPS = 4


class _Size(Settings):
    """The fields that set the size of a study."""

    runs: int = setting(10, "More runs give tighter bands.", 1, MAX_RUNS, log=True, main=True)
    steps: int = setting(0, "More steps train each run for longer; 0 leaves it to the preset.", 0, 10**12, main=True)
    seed: int = setting(0, "The same seed gives the same study.", 0, 2**32 - 1, main=True)
    until_solved: bool = setting(False, "Stop each run as soon as it has solved the task.", main=True)


class _CheckBoxes(QWidget):
    """A grid of check boxes."""

    def __init__(self, changed: Any) -> None:
        super().__init__()
        self.boxes: dict[str, QCheckBox] = {}
        self._hints: dict[str, str] = {}
        self._changed = changed
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)

    def offer(self, name: str, title: str, hint: str) -> None:
        if name not in self.boxes:
            box = checkbox(
                title if len(title) < 17 else name[:15].upper(), lambda _: self._changed(), f"{title}. {hint}"
            )
            self._grid.addWidget(box, *divmod(len(self.boxes), 2))
            self.boxes[name] = box
            self._hints[name] = box.toolTip()

    def disable(self, reasons: Mapping[str, str]) -> None:
        """Grey out each box that has a reason against it. It keeps its tick for later."""
        for name, box in self.boxes.items():
            box.setEnabled(not reasons.get(name))
            box.setToolTip(tip(reasons.get(name, "")) or self._hints[name])

    @property
    def ticked(self) -> list[str]:
        return [
            name
            for name, box in self.boxes.items()
            if box.isChecked() and not box.testAttribute(Qt.WidgetAttribute.WA_ForceDisabled)
        ]


def _neighbours(setting: Declared, value: float) -> tuple[float, float]:
    """A value well below this one and a value well above it, within the setting's range."""
    assert setting.low is not None and setting.high is not None
    if setting.high == 1 and 0.9 <= value < 1:  # a discount, whose distance from 1 is what matters
        distances = min(10 * (1 - value), 0.2), (1 - value) / 10
        below, above = (round(1 - float(f"{distance:.3g}"), 12) for distance in distances)
    elif value:
        below, above = sorted(float(f"{value * factor:.3g}") for factor in (1 / 3, 3))
    else:
        below = 0
        above = max(min(setting.high, 1000) / 100, 1 if setting.kind is int else 0)
    return setting.kind(max(below, setting.low)), setting.kind(min(above, setting.high))


def proposals(setting: Declared, own: Sequence[Any]) -> list[str]:
    """Suggested values to sweep, as text. They lie around `own`, the ticked rows' values on their presets."""
    if setting.kind in (int, float) and setting.low is not None and setting.high is not None:
        low, high = min(own), max(own)
        numbers = {_neighbours(setting, low)[0], low, statistics.median_low(own), high, _neighbours(setting, high)[1]}
        return [spell(float(one)) if setting.kind is float else str(one) for one in sorted(numbers)]
    if setting.kind is tuple:
        layers = sorted({(16,), (64,), (64, 64), *map(tuple, own)}, key=lambda sizes: (len(sizes), sizes))
        return ["x".join(map(str, sizes)) or "[]" for sizes in layers]
    if setting.kind is bool:
        return ["true", "false"]
    if setting.imperfect:  # the names of variables to hide
        return ["none", SPEEDS]
    return list(setting.choices or dict.fromkeys(map(str, own)))


class _Sweep(QWidget):
    """One setting, and the values of it to try."""

    def __init__(self, changed: Callable[[], None], own_values: Callable[[str], list[Any]]) -> None:
        super().__init__()
        self._own_values = own_values
        self._proposed = ""
        self._offered: Mapping[str, Declared] = {}
        self.name = Choice(hint="A setting to try several values of")
        self.values = QLineEdit(maxLength=400)
        self.values.setAccessibleName("Values to sweep")
        self.values.setToolTip(tip("The values, with spaces between them. Write layers as 64x64."))
        self.name.chosen.connect(self._suggest)
        self.name.chosen.connect(changed)
        self.setLayout(column(self.name, self.values, spacing=3))

    @property
    def setting(self) -> Declared | None:
        return self._offered.get(self.name.value)

    def offer(self, settings: Mapping[str, Declared], nothing: str) -> None:
        before = self.name.value
        self._offered = settings
        self.name.fill({"": nothing} | {name: one.label for name, one in settings.items()})
        if self.name.value != before or not before or self.values.text() == self._proposed:  # never over typed values
            self._suggest()

    def _suggest(self) -> None:
        one = self.setting
        self.values.setVisible(one is not None)
        if one is not None:
            self._proposed = " ".join(proposals(one, self._own_values(one.name) or [one.default]))
            self.values.setText(self._proposed)

    def tried(self, kind: type) -> list[Any]:
        """The values that are typed in the field."""
        return read_several(self.values.text(), kind)


class StudyBuilder(QWidget):
    """Tasks and algorithms to tick, settings to sweep, and the size of the study."""

    def __init__(self) -> None:
        super().__init__()
        self.tasks = _CheckBoxes(self._list_settings)
        self.algorithms = _CheckBoxes(self._list_settings)
        self._known: dict[str, Task] = dict(TASKS)
        self.presets = Segments({name: name.capitalize() for name in PRESETS})
        self.sweeps = [_Sweep(self._list_settings, self._own_values) for _ in range(MAX_SWEEPS)]
        self.presets.chosen.connect(self._list_settings)
        self.size_form = SettingsForm(_Size())
        rows = [heading("Tasks"), self.tasks, heading("Algorithms"), self.algorithms, heading("Sweep"), *self.sweeps]
        self.setLayout(column(*rows, row(heading("Runs"), None, self.presets), self.size_form))
        self.offer_all(TASKS["cartpole"])
        for box in (
            self.tasks.boxes["jointed-pole"],
            *(self.algorithms.boxes[name] for name in ("a2c", "ppo", "reinforce")),
        ):
            box.setChecked(True)
        self._list_settings()

    def offer_all(self, also: Task) -> None:
        """List every task and algorithm, including new plugins and `also`, which may be the user's own environment."""
        self._known.setdefault(also.name, also)
        for task in self._known.values():
            self.tasks.offer(task.name, task.title, task.idea)
        for name, algorithm in ALGORITHMS.items():
            self.algorithms.offer(name, algorithm.title, algorithm.idea)
        self._list_settings()

    def _own_values(self, name: str) -> list[Any]:
        """A setting's value on the chosen preset, for each ticked algorithm on each ticked task."""
        found = []
        for task, algorithm in itertools.product(self.tasks.ticked, self.algorithms.ticked):
            config = resolve(self._known[task], algorithm, preset=self.presets.value)
            found.append((dict(config.settings) | dict(config.task.params))[name])
        return found

    def _list_settings(self) -> None:
        """Offer the settings that can be swept: those that everything ticked has."""
        tasks = [self._known[name] for name in self.tasks.ticked]
        self.algorithms.disable(
            {name: max(map(one.unsupported_reason, tasks), default="") for name, one in ALGORITHMS.items()}
        )
        sweepable: dict[str, Declared] = {}
        own = [ALGORITHMS[name].Settings.declared() for name in self.algorithms.ticked]
        for group in (own, [task.params.declared() for task in tasks]):
            shared = [one for one in (group or [[]])[0] if all(one.name in (d.name for d in other) for other in group)]
            sweepable |= {one.name: one for one in shared if not one.drawn}
        blank_shown = False
        nothing = "Nothing"
        for sweep in self.sweeps:  # those in use, and one more
            sweep.offer(dict(sweepable), nothing)
            sweep.setVisible(sweep.setting is not None or not blank_shown)
            blank_shown |= sweep.setting is None
            if sweepable.pop(sweep.name.value, None):
                nothing = "And another setting…"

    def plan(self) -> Plan:
        tasks = self.tasks.ticked
        algorithms = self.algorithms.ticked
        if not (tasks and algorithms):
            raise UserError("Tick at least one task and one algorithm.")
        swept = [(one, sweep.tried(one.kind)) for sweep in self.sweeps if (one := sweep.setting)]
        title = f"{', '.join(algorithms)} on {', '.join(map(task_title, tasks))}"
        title = f"{', '.join(one.label for one, _ in swept)}: {title}" if swept else title
        sweep = {one.name: values for one, values in swept}
        chosen = {"tasks": tasks, "algorithms": algorithms, "preset": self.presets.value, "sweep": sweep}
        return Plan.parse({"title": title[:200]} | chosen | self.size_form.checked().model_dump())
