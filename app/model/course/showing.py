"""A mission's or an exercise's runs, slowed so that they can be seen to learn."""

import math
from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any

import numpy as np

from upright.agents.course.trial import train_seeds
from upright.agents.policies.policy import Policy
from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.model.frame_gate import FRAME_SECONDS, wait_for_gap
from upright.app.model.training.curves import EVERYTHING, POINTS, Curves
from upright.app.palette import Palette, mix
from upright.app.report.series import Series
from upright.sim.core.arrays import Array

SECONDS = 6.0  # if the computer is quick enough: the first seed gets half, and the others share the rest
_NAMES = {"greedy": "greedy score", "return": "return", "length": "steps in an episode"}


class Showing:
    """`work` runs on another thread, and the window reads `curves` and `policy`."""

    def __init__(self, config: RunConfig, seeds: int) -> None:
        self.config, self.seeds = config, seeds
        self.curves: tuple[Curves, ...] = ()
        self.policy: Policy | None = None

    def work(self, report: Callable[[float], None]) -> list[Run]:
        """`report` may raise, to stop it."""
        began: dict[Run, float] = {}
        published = -math.inf

        def advance(run: Run) -> None:
            nonlocal published
            start, done = began.setdefault(run, monotonic()), len(began) - 1
            options, plans = run.config.options, run.learner.plans
            spent = min(run.ticks / 30, 0.5) if plans else run.progress  # a planner stops long before its budget
            if spent > (monotonic() - start) * 2 * (self.seeds - 1 if done else 1) / SECONDS:
                sleep(0.004)
            else:
                steps = 1 if plans else max(1, (options.steps or 30 * options.episodes) // 300)
                run.advance(FRAME_SECONDS / 2 if run.in_kernels else wait_for_gap(), steps)
            if run.outcome or monotonic() - published > 0.1:
                self.curves, self.policy, published = (*self.curves[:done], Curves.of(run)), run.last(), monotonic()
            report((done + run.progress) / self.seeds)

        return train_seeds(self.config, self.seeds, advance)

    @property
    def axis(self) -> str:
        return "episodes" if self.config.options.episodes else "steps"

    def lines(self, p: Palette, what: str, earlier: bool = False) -> list[Series]:
        """`what` is "greedy", "return" or "length". There is a line for each of a few seeds, or the mean of many."""
        if not self.curves:
            return []
        many = self.seeds >= 5 and self.axis == "episodes" and what != "greedy"
        name = f"{_NAMES[what]} over {self.axis}" + (", mean of the seeds" if many else ", by seed" * (self.seeds > 1))
        looks: dict[str, Any] = {what: (name, self.curves[0].colour, 2, "solid")}
        if earlier:
            looks = {what: ("the try before", mix(p.panel, p.muted, 0.45), 1, "solid")}
        elif self.config.task.shaped:
            looks["shaped_return"] = "your reward", p.you, 2, "dotted"
        return [
            Series(name, x, y, colour, width, style, keyed=not number)
            for column, (name, colour, width, style) in looks.items()
            for number, (x, y) in enumerate([self._mean(column)] if many else self._each(p, column))
        ]

    def _each(self, p: Palette, column: str) -> Iterator[tuple[Array, Array]]:
        for curves in self.curves:
            if column == "greedy":
                yield (line := curves.returns(self.axis, p, POINTS, EVERYTHING)[1]).x, line.y
            else:
                yield curves.moving_mean(self.axis, POINTS, EVERYTHING, column)

    def _mean(self, column: str) -> tuple[Array, Array]:
        """Of those that have got as far as the first."""
        count = len(self.curves[0].episodes)
        mean = np.mean([one.episodes[column][:count] for one in self.curves if len(one.episodes) >= count], 0)
        window = 1 + count // 40
        return np.arange(window, count + 1.0), np.convolve(mean, np.ones(window) / window, "valid") if count else mean
