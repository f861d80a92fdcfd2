"""A mission's runs, one seed after another, and what is measured of them."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from upright.agents.training.config import RunConfig
from upright.agents.training.evaluation import with_test_score
from upright.agents.training.run import Run
from upright.sim.core.arrays import Array


def train_seeds(config: RunConfig, count: int, advance: Callable[[Run], None] = Run.advance) -> list[Run]:
    """Train `count` seeds in turn, calling `advance` until each run is over. Each last policy gets a test score."""
    runs = []
    for number in range(count):
        options = config.options.replace(seed=(config.options.seed + number) % 2**32)
        with contextlib.closing(run := Run(replace(config, options=options))):
            while run.outcome is None:
                advance(run)
            last = run.last()
            run.evaluator.latest = run.best if run.best.steps == last.steps else with_test_score(last)
        runs.append(run)
    return runs


def _mean(values: Array, last: float = 1.0) -> float:
    """The mean of the `last` share of the values."""
    return float(values[-math.ceil(len(values) * last) :].mean()) if len(values) else math.nan


def _ends_solved(run: Run) -> bool:
    """Whether the policy that the run ended with solves the task. An earlier one may have been lucky."""
    goal = run.task.solved_score
    if goal is None or run.outcome == "diverged" or (run.last().score or 0.0) < goal:
        return False
    return run.solved or not run.task.scored_exactly  # on a grid, solving also takes a short enough way


def _steps_to_solve(run: Run) -> float:
    if not _ends_solved(run):
        return math.inf
    return float(run.steps if run.solved_at is None else run.history.evaluations.rows["step"][run.solved_at])


def measured(runs: Sequence[Run]) -> dict[str, float]:
    """Every measure of a training mission, and the settings that are numbers.

    A measure is a mean over the seeds, unless it counts them or takes the worst. Scores are of each run's last policy.
    """
    config = runs[0].config
    scores = [run.last().score or 0.0 for run in runs]
    settings = (pair for group in config.groups for pair in group)
    each: dict[str, Sequence[float]] = {
        "score": scores,
        "final": [_mean(run.episodes["return"], 0.1) for run in runs],
        "overall": [_mean(run.episodes["return"]) for run in runs],
        "shaped": [_mean(run.episodes["shaped_return"], 0.1) for run in runs],
        "spent": [run.steps for run in runs],
    }
    return (
        {name: float(value) for name, value in settings if isinstance(value, int | float)}
        | {name: float(np.mean(values)) for name, values in each.items()}
        | {"worst": min(scores), "solved": sum(map(_ends_solved, runs)), "steps": max(map(_steps_to_solve, runs))}
    )
