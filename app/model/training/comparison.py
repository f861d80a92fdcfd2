"""The runs on the returns plot: the present one, and earlier ones to compare it with."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from upright.agents.files.run_names import Described, differences
from upright.agents.studies.plan import Plan
from upright.agents.support.disk import exists, home
from upright.agents.training.config import RunConfig
from upright.agents.training.past_run import START, PastRun
from upright.app.palette import Palette
from upright.app.report.looks import Look, free_look
from upright.app.report.series import Series
from upright.sim.core.errors import UserError

from .curves import WINDOW, Curves, Span

MAX_EARLIER = 7
REPEATS = 5


class Comparison:
    """The runs on the plot. Each keeps the look that it was first given, for as long as it stays there."""

    def __init__(self) -> None:
        self.present: Curves | None = None
        self.earlier: dict[str, Curves] = {}  # by identity
        self._looks: dict[str, Look] = {}  # by identity
        self._set_aside_count = 0
        self._named: tuple[list[RunConfig], list[str]] = [], []

    def _identity(self, curves: Curves) -> str:
        """A run's key: its folder, or else its number among the runs that were set aside."""
        if curves.folder is not None:
            return str(curves.folder)
        known = (identity for identity, one in self.earlier.items() if one is curves)
        return next(known, f"run {self._set_aside_count}")

    def look_of(self, curves: Curves) -> Look:
        """A run's colour and line style. It gets its algorithm's colour unless that is taken."""
        identity = self._identity(curves)
        if identity not in self._looks:
            runs = self.earlier | ({self._identity(self.present): self.present} if self.present else {})
            self._looks = {key: look for key, look in self._looks.items() if key in runs}
            task = curves.config.task.name
            taken = (look for key, look in self._looks.items() if runs[key].config.task.name == task)
            self._looks[identity] = free_look(curves.colour, taken) or Look(curves.colour)
        return self._looks[identity]

    def keep(self, curves: Curves) -> None:
        """Add an earlier run, or bring one up to date."""
        identity = self._identity(curves)
        if identity not in self.earlier and len(self.earlier) == MAX_EARLIER:
            del self.earlier[next(iter(self.earlier))]
        self.look_of(curves)
        self.earlier[identity] = curves

    def set_aside(self) -> None:
        """Keep the present run as an earlier one."""
        if self.present is not None and len(self.present.episodes):
            self.keep(self.present)
        self.present = None
        self._set_aside_count += 1

    def show_alone(self, curves: Curves | None) -> None:
        """Clear the plot, and show one run with those that it was forked from."""
        self.present = curves
        self.earlier = {}
        self._looks = {}
        if curves is not None:
            self.look_of(curves)
            self.add_ancestors(curves)

    def add_ancestors(self, curves: Curves) -> None:
        """Add the runs that it was forked from, if they are still beside it or in the library."""
        for _ in range(MAX_EARLIER):
            if curves.folder is None or curves.config.fork is None:
                return
            name = Path(curves.config.fork.parent).name
            folder = beside if exists(beside := curves.folder.parent / name) else home("runs", name)
            try:
                self.keep(curves := Curves.of(PastRun.read(folder), folder))
            except UserError:
                return

    def shown(self) -> list[tuple[str, str, Curves]]:
        """The name, identity and curves of each run of the present one's task. The present one is last."""
        if (present := self.present) is None:
            return []
        task = present.config.task.name
        runs = [
            pair
            for pair in self.earlier.items()
            if pair[1].config.task.name == task and pair[1].folder != present.folder
        ]
        runs.append((self._identity(present), present))
        configs = [one.config for _, one in runs]
        if list(map(id, configs)) != list(map(id, self._named[0])):
            self._named = configs, _names(configs)
        return [(name, *run) for name, run in zip(self._named[1], runs, strict=True)]

    def fork_point(self, curves: Curves) -> int | None:
        """The step at which it leaves another run on the plot."""
        on_plot = any(curves.forked_from(other) for _, _, other in self.shown())
        return curves.config.fork.step if on_plot and curves.config.fork else None

    def lines(self, axis: str, palette: Palette, points: int | None, span: Span) -> list[Series]:
        lines = []
        shown = self.shown()
        for name, identity, one in shown:
            look = self.look_of(one)
            parting = self.fork_point(one)
            part = span if parting is None else (max(span[0], one.place(parting, axis)), span[1])
            label = name if len(shown) > 1 else f"average of {WINDOW}"
            x, y = one.moving_mean(axis, points, part)
            means = [Series(label, x, y, look.colour, 1.4, look.style, identity=identity)]
            if reward := one.config.second_reward:
                x, y = one.moving_mean(axis, points, part, "shaped_return")
                label = f"{label}: {reward}"
                means.append(Series(label, x, y, look.colour, 2, look.shaped_style, keyed=False, identity=identity))
            if one is self.present:
                episodes, greedy = one.returns(axis, palette, points, part, look.colour)
                mean, *shaped = means
                if not one.config.options.data:  # a run from data plays no episodes
                    lines += [episodes, replace(mean, width=2, identity="present")]
                lines += [replace(line, name=reward, keyed=True, identity="shaped") for line in shaped]
                lines.append(greedy)
            else:
                lines += means
        if self.present is not None and (goal := self.present.config.task.solved_score) is not None:
            end = max([1.0, *(one.x[-1] for one in lines if len(one.x))])
            lines.append(Series("solved", np.array([0, end]), np.array([goal, goal]), palette.good, style="dashed"))
        return lines

    def pair(self, hidden: Collection[str]) -> list[Curves]:
        """The present run and its parent, or else the latest earlier one that is in view. Empty if there is none."""
        others = [one for _, identity, one in self.shown()[:-1] if identity not in hidden]
        if (present := self.present) is None or not others:
            return []
        return [next(filter(present.forked_from, others), others[-1]), present]


def _names(configs: Sequence[RunConfig]) -> list[str]:
    """A name for each run, made of the settings in which it differs from the others."""
    names = differences([Described.of(one.to_dict() | {"algorithm": one.algorithm.title}) for one in configs])
    names = [
        name or ("original" if any(names) else one.algorithm.title) for name, one in zip(names, configs, strict=True)
    ]
    return [
        name if names.count(name) == 1 else f"{name} ({names[: n + 1].count(name)})" for n, name in enumerate(names)
    ]


def study_of(pair: Sequence[Curves]) -> Plan:
    """A study of the pair on fresh seeds, both with the budget of the one that ran longer."""
    if any(one.folder and exists(one.folder / START) for one in pair):
        raise UserError("A study trains from scratch, and one of these runs began from a policy.")
    longer = max(pair, key=lambda one: one.last_step).config.options
    shared = longer.model_dump(include={"steps", "episodes", "until_solved"}) | {"seed": 0}
    alike = [replace(one.config, options=one.config.options.replace(**shared), fork=None) for one in pair]
    configs = [config.to_dict() for config in alike]
    if configs[0] == configs[1]:
        raise UserError("These two differ only in seed or budget. Change a setting, or hide a run to pair another.")
    return Plan.repeating(dict(zip(_names(alike), configs, strict=True)), REPEATS)
