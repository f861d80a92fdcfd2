"""The runs of a mission or an exercise, slowed so that they can be seen to learn."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic, sleep

import numpy as np

from upright.agents.policies.policy import Policy
from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.course.trial import train_seeds
from upright.app.model.frame_gate import FRAME_SECONDS, wait_for_gap
from upright.app.model.training.curves import EVERYTHING, POINTS, Curves
from upright.app.palette import Palette
from upright.app.report.series import Series
from upright.sim.core.arrays import Array

SECONDS = 6.0  # how long the runs take if the computer is quick enough. The first seed gets half
MANY_SEEDS = 5
_NOTHING = np.zeros(0)
_NAMES = {"greedy": "greedy score", "return": "return", "length": "steps in an episode"}


class PacedRuns:
    """A few seeds of one run. `work` trains them on another thread, and the window reads `curves` and `policy`."""

    def __init__(self, config: RunConfig, seeds: int, slowed: bool = True) -> None:
        self.config = config
        self.seeds = seeds
        self.curves: tuple[Curves, ...] = ()
        self.policy: Policy | None = None
        self._slowed = slowed

    def work(self, report: Callable[[float], None]) -> list[Run]:
        """Train the seeds. `report` gets the share that is done, and may raise an exception to stop them."""
        began: dict[Run, float] = {}
        published = -math.inf

        def advance(run: Run) -> None:
            nonlocal published
            start = began.setdefault(run, monotonic())
            done = len(began) - 1
            options = run.config.options
            plans = run.learner.plans
            spent = min(run.ticks / 30, 0.5) if plans else run.progress  # a planner stops long before its budget
            seed_seconds = SECONDS / 2 / (self.seeds - 1 if done else 1)
            if self._slowed and spent > (monotonic() - start) / seed_seconds:
                sleep(0.004)
            else:
                steps = 1 if plans else max(1, (options.steps or 30 * options.episodes) // 300)
                run.advance(FRAME_SECONDS / 2 if run.in_kernels else wait_for_gap(), steps)
            if run.outcome or monotonic() - published > 0.1:
                self.curves = (*self.curves[:done], Curves.of(run))
                self.policy = run.last()
                published = monotonic()
            report((done + run.progress) / self.seeds)

        runs = train_seeds(self.config, self.seeds, advance)
        self.curves = tuple(map(_ending_on_its_score, runs))
        return runs

    @property
    def axis(self) -> str:
        return "episodes" if self.config.options.episodes else "steps"

    def lines(self, palette: Palette, what: str) -> list[Series]:
        """The lines of the present try. `what` is "greedy", "return" or "length"."""
        if not self.curves:
            return []
        name = f"{_NAMES[what]} over {self.axis}"
        if self._averages(what):
            name += ", mean of the seeds"
        elif self.seeds > 1:
            name += ", by seed"
        lines = self.lines_like(Series(name, _NOTHING, _NOTHING, self.curves[0].colour, 2), palette, what)
        if self.config.second_reward:
            look = Series(self.config.second_reward, _NOTHING, _NOTHING, palette.you, 2, "dotted")
            lines += self.lines_like(look, palette, "shaped_return", self._averages(what))
        return lines

    def lines_like(self, look: Series, palette: Palette, what: str, averaged: bool = False) -> list[Series]:
        """A line for each seed, or their mean if there are many or it is `averaged`, named and drawn like `look`."""
        if not self.curves:
            return []
        if self._averages(what):
            points = [self._mean_by_episode(what)]
        else:
            points = list(self._each_seed(palette, what))
            points = [_mean_line(points)] if averaged else points
        return [replace(look, x=x, y=y, keyed=not number) for number, (x, y) in enumerate(points)]

    def _averages(self, what: str) -> bool:
        return self.seeds >= MANY_SEEDS and self.axis == "episodes" and what != "greedy"

    def _each_seed(self, palette: Palette, column: str) -> Iterator[tuple[Array, Array]]:
        for curves in self.curves:
            if column == "greedy":
                line = curves.returns(self.axis, palette, POINTS, EVERYTHING)[1]
                yield line.x, line.y
            else:
                yield curves.moving_mean(self.axis, POINTS, EVERYTHING, column)

    def _mean_by_episode(self, column: str) -> tuple[Array, Array]:
        """The smoothed mean of the seeds that have played as many episodes as the first seed."""
        count = len(self.curves[0].episodes)
        mean = np.mean([one.episodes[column][:count] for one in self.curves if len(one.episodes) >= count], 0)
        window = 1 + count // 40
        return np.arange(window, count + 1.0), np.convolve(mean, np.ones(window) / window, "valid") if count else mean


def _ending_on_its_score(run: Run) -> Curves:
    """A finished run's curves, whose greedy line ends on the test score that a mission judges."""
    curves = Curves.of(run)
    evaluations = curves.evaluations.copy()
    if run.outcome != "diverged":
        evaluations["score"][-1:] = run.last().score
    return replace(curves, evaluations=evaluations)


def _mean_line(lines: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The mean of some lines whose points lie at different places."""
    lines = [(x, y) for x, y in lines if len(x)]
    if not lines:
        return _NOTHING, _NOTHING
    places = np.linspace(max(x[0] for x, _ in lines), max(x[-1] for x, _ in lines), POINTS)
    return places, np.mean([np.interp(places, x, y) for x, y in lines], 0)
