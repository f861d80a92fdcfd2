"""A mission's runs, one seed after another, and what is measured of them."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.sim.core.arrays import Array


def train_seeds(config: RunConfig, count: int, advance: Callable[[Run], None] = Run.advance) -> list[Run]:
    """`advance` is called until a run is over."""
    runs = []
    for number in range(count):
        options = config.options.replace(seed=(config.options.seed + number) % 2**32)
        with contextlib.closing(run := Run(replace(config, options=options))):
            while run.outcome is None:
                advance(run)
        runs.append(run)
    return runs


def _mean(values: Array, last: float = 1.0) -> float:
    """Of that share of them."""
    return float(values[-math.ceil(len(values) * last) :].mean()) if len(values) else math.nan


def measured(runs: Sequence[Run]) -> dict[str, float]:
    """Means over the seeds, unless a measure is of the worst. The numbers among the settings are there too."""
    config, scores = runs[0].config, [run.best.score or 0.0 for run in runs]
    settings = (pair for group in (config.task.params, config.settings, config.options) for pair in group)
    costs = (math.inf if run.solved_at is None else run.history.evaluations.rows["step"][run.solved_at] for run in runs)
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
        | {"worst": min(scores), "solved": sum(run.solved for run in runs), "steps": float(max(costs))}
    )
