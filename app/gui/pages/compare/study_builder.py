"""A study's plan, ticked together without a file."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QLocale, Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from upright.agents.algorithms.catalogue import ALGORITHMS
from upright.agents.studies.plan import MAX_RUNS, Plan
from upright.agents.training.config import PRESETS
from upright.app.gui.widgets.controls import Choice, Segments, checkbox, heading, tip
from upright.app.gui.widgets.form import SettingsForm, read, spell
from upright.app.gui.widgets.layout import column, row
from upright.app.report.words import task_title
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError
from upright.sim.core.settings import Declared, Settings, setting
from upright.sim.core.task import Task

MAX_SWEEPS = 4


class _Size(Settings):
    runs: int = setting(10, "More runs give tighter bands.", 1, MAX_RUNS, log=True, main=True)
    steps: int = setting(0, "More steps train each run for longer; 0 leaves it to the preset.", 0, 10**12, main=True)
    seed: int = setting(0, "The same seed gives the same study.", 0, 2**32 - 1, main=True)
    until_solved: bool = setting(False, "Stop each run as soon as it has solved the task.", main=True)


class _Ticks(QWidget):
    def __init__(self, changed: Any) -> None:
        super().__init__()
        self.boxes: dict[str, QCheckBox] = {}
        self._hints: dict[str, str] = {}
        self._changed, self._grid = changed, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)

    def offer(self, name: str, title: str, hint: str) -> None:
        if name not in self.boxes:
            box = checkbox(
                title if len(title) < 17 else name[:15].upper(), lambda _: self._changed(), f"{title}. {hint}"
            )
            self._grid.addWidget(box, *divmod(len(self.boxes), 2))
            self.boxes[name], self._hints[name] = box, box.toolTip()

    def bar(self, reasons: Mapping[str, str]) -> None:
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


class _Sweep(QWidget):
    """One setting, and the values of it to try."""

    def __init__(self, changed: Callable[[], None]) -> None:
        super().__init__()
        self._offered: Mapping[str, Declared] = {}
        self.name, self.values = Choice(hint="A setting to try several values of"), QLineEdit(maxLength=400)
        self.values.setAccessibleName("Values to sweep")
        self.values.setToolTip(tip("The values, with spaces between them. Write layers as 64x64."))
        self.name.chosen.connect(self._suggest)
        self.name.chosen.connect(changed)
        self.setLayout(column(self.name, self.values, spacing=3))

    @property
    def setting(self) -> Declared | None:
        return self._offered.get(self.name.value)

    def offer(self, settings: Mapping[str, Declared], nothing: str) -> None:
        before, self._offered = self.name.value, settings
        self.name.fill({"": nothing} | {name: one.label for name, one in settings.items()})
        if self.name.value != before or not before:
            self._suggest()

    def _suggest(self) -> None:
        one = self.setting
        self.values.setVisible(one is not None)
        if one is None:
            return
        if one.kind in (int, float) and one.low is not None and one.high is not None:
            spread = (one.default / 3, one.default, one.default * 3) if one.default else (0, min(one.high, 1000) / 100)
            if one.high == 1 and 0.9 <= one.default < 1:  # a discount
                spread = 0.9, one.default, 1 - (1 - one.default) / 10
            tries: Any = dict.fromkeys(one.kind(float(f"{min(max(x, one.low), one.high):.3g}")) for x in spread)
        else:
            tries = one.choices or {bool: ("true", "false"), tuple: ("16", "64", "64x64")}.get(one.kind, (one.default,))
        self.values.setText(" ".join(spell(value) if isinstance(value, float) else str(value) for value in tries))

    def tried(self, kind: type) -> list[Any]:
        lists_by_comma = QLocale().decimalPoint() != "," and kind is float
        typed = re.split(r",?[\s;]+|," if lists_by_comma else r",?[\s;]+", self.values.text())
        return [read(text, kind) for text in typed if text]


class StudyBuilder(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.tasks, self.algorithms = _Ticks(self._list_settings), _Ticks(self._list_settings)
        self._known: dict[str, Task] = dict(TASKS)
        self.presets = Segments({name: name.capitalize() for name in PRESETS})
        self.sweeps = [_Sweep(self._list_settings) for _ in range(MAX_SWEEPS)]
        self.size_form = SettingsForm(_Size())
        self.setLayout(
            column(
                *(heading("Tasks"), self.tasks, heading("Algorithms"), self.algorithms),
                *(heading("Sweep"), *self.sweeps),
                *(row(heading("Runs"), None, self.presets), self.size_form),
            )
        )
        self.offer_all(TASKS["cartpole"])
        for box in (
            self.tasks.boxes["jointed-pole"],
            *(self.algorithms.boxes[name] for name in ("a2c", "ppo", "reinforce")),
        ):
            box.setChecked(True)
        self._list_settings()

    def offer_all(self, also: Task) -> None:
        """Take in plugins that were loaded since, and an environment that the user chose elsewhere."""
        self._known.setdefault(also.name, also)
        for task in self._known.values():
            self.tasks.offer(task.name, task.title, task.idea)
        for name, algorithm in ALGORITHMS.items():
            self.algorithms.offer(name, algorithm.title, algorithm.idea)
        self._list_settings()

    def _list_settings(self) -> None:
        """Only a setting that everything ticked has can be swept."""
        tasks = [self._known[name] for name in self.tasks.ticked]
        self.algorithms.bar({name: max(map(one.unfit_for, tasks), default="") for name, one in ALGORITHMS.items()})
        sweepable: dict[str, Declared] = {}
        own = [ALGORITHMS[name].Settings.declared() for name in self.algorithms.ticked]
        for group in (own, [task.params.declared() for task in tasks]):
            shared = [one for one in (group or [[]])[0] if all(one.name in (d.name for d in other) for other in group)]
            sweepable |= {one.name: one for one in shared if not one.drawn}
        blank_shown, nothing = False, "Nothing"
        for sweep in self.sweeps:  # those in use, and one more
            sweep.offer(dict(sweepable), nothing)
            sweep.setVisible(sweep.setting is not None or not blank_shown)
            blank_shown |= sweep.setting is None
            if sweepable.pop(sweep.name.value, None):
                nothing = "And another setting…"

    def plan(self) -> Plan:
        tasks, algorithms = self.tasks.ticked, self.algorithms.ticked
        if not (tasks and algorithms):
            raise UserError("Tick at least one task and one algorithm.")
        swept = [(one, sweep.tried(one.kind)) for sweep in self.sweeps if (one := sweep.setting)]
        title = f"{', '.join(algorithms)} on {', '.join(map(task_title, tasks))}"
        title = f"{', '.join(one.label for one, _ in swept)}: {title}" if swept else title
        sweep = {one.name: values for one, values in swept}
        chosen = {"tasks": tasks, "algorithms": algorithms, "preset": self.presets.value, "sweep": sweep}
        return Plan.parse({"title": title[:200]} | chosen | self.size_form.checked().model_dump())
