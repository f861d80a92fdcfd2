"""A search's trials, and how they are ranked. A trial is one choice of settings, trained on one or more seeds."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from upright.sim.core.arrays import Array

Goal = Literal["seconds", "steps", "score"]  # what decides between two runs that both solve the task
Ending = Literal["finished", "out of time", "stopped early", "failed"]


@dataclass(frozen=True)
class RunResult:
    """What one run of a trial achieved."""

    seed: int
    ending: Ending
    score: float | None = None  # of its best policy; None if it failed before it had one
    solved: bool = False
    steps: int = 0  # until it solved the task, or else until it ended
    seconds: float = 0.0  # of CPU time spent learning, likewise
    wall_seconds: float = 0.0  # for the whole run, with its evaluations
    progress: float = 0.0  # the share of its budget of steps or episodes that it used
    scores_so_far: list[float] = field(default_factory=list)  # its best score at each checkpoint that it reached
    error: str = ""

    def cost(self, goal: Goal) -> float:
        """The steps or the seconds that it took to solve the task. It is infinite if it did not."""
        if not self.solved:
            return math.inf
        return self.steps if goal == "steps" else self.seconds

    def merit(self, goal: Goal) -> tuple[bool, float]:
        """A key that sorts runs from worst to best. Those that solve the task come last, the soonest last of all."""
        if self.solved and goal != "score":
            return True, -self.cost(goal)
        return False, -math.inf if self.score is None else self.score


@dataclass
class Trial:
    """One choice of the searched settings, and its runs. Trial 0 has the starting settings."""

    number: int
    settings: dict[str, Any]
    runs: list[RunResult] = field(default_factory=list)

    @property
    def score(self) -> float:
        """The mean of its runs' best scores, or NaN if none has one."""
        scores = [run.score for run in self.runs if run.score is not None]
        return statistics.fmean(scores) if scores else math.nan

    @property
    def solved(self) -> int:
        return sum(run.solved for run in self.runs)

    def cost(self, goal: Goal) -> float:
        """The median steps or seconds to solve the task. It is infinite unless most runs solved it."""
        return statistics.median(run.cost(goal) for run in self.runs) if self.runs else math.inf


def percentiles(runs: Sequence[RunResult], goal: Goal) -> Array:
    """For each run, the share of all the runs that it beats. A tie counts as half."""
    merits = [run.merit(goal) for run in runs]
    levels = {merit: level for level, merit in enumerate(sorted(set(merits)))}
    places = np.array([levels[merit] for merit in merits], int)
    counts = np.bincount(places)
    return np.asarray((counts.cumsum() - counts / 2)[places] / max(len(runs), 1))


def ratings(trials: Sequence[Trial], goal: Goal) -> dict[int, float]:
    """The rating of each trial that has a run, by its number: the mean percentile of its runs, from 0 to 1.

    One middling run is added to each mean, so that a single lucky seed cannot outrank several good ones.
    """
    shares = iter(percentiles([run for trial in trials for run in trial.runs], goal).tolist())
    return {
        trial.number: statistics.fmean([0.5, *(next(shares) for _ in trial.runs)]) for trial in trials if trial.runs
    }


def ranked(trials: Sequence[Trial], goal: Goal) -> list[Trial]:
    """The trials that have a run, the best first. Of two that are equal, the earlier comes first."""
    rating = ratings(trials, goal)
    return sorted((trial for trial in trials if trial.runs), key=lambda trial: -rating[trial.number])
