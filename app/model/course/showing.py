"""A mission's or an exercise's runs, slowed so that they can be seen to learn."""

import math
from collections.abc import Callable
from time import monotonic, sleep

from upright.agents.course.trial import train_seeds
from upright.agents.policies.policy import Policy
from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.model.frame_gate import FRAME_SECONDS, wait_for_gap
from upright.app.model.training.curves import EVERYTHING, POINTS, Curves
from upright.app.palette import Palette, mix
from upright.app.report.series import Series

SECONDS = 5.0  # for all the seeds, if the computer is quick enough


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
            if spent > (monotonic() - start) * self.seeds / SECONDS:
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

    def lines(self, p: Palette, greedy: bool, earlier: bool = False) -> list[Series]:
        """One for each seed."""
        found = []
        for number, curves in enumerate(self.curves):
            colour, width = (mix(p.panel, p.muted, 0.45), 1) if earlier else (curves.colour, 2 if self.seeds < 6 else 1)
            x, y = curves.moving_mean(self.axis, POINTS, EVERYTHING)
            if greedy:
                x, y = (getattr(curves.returns(self.axis, p, POINTS, EVERYTHING)[1], part) for part in "xy")
            name = f"{'greedy score' if greedy else 'return'} over {self.axis}" + ", by seed" * (self.seeds > 1)
            name = "the try before" if earlier else name
            found.append(Series(name, x, y, colour, width, keyed=not number))
            if curves.config.task.shaped and not earlier:
                x, y = curves.moving_mean(self.axis, POINTS, EVERYTHING, "shaped_return")
                found.append(Series("your reward", x, y, p.you, width, "dotted", keyed=not number))
        return found
