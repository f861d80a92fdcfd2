"""The scores of a test of robustness, from a study's rows or from one policy, ready for tables and figures."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from upright.agents.files.run_names import spelt
from upright.agents.studies.statistics import CONFIDENCE, Estimate, Statistic
from upright.agents.studies.sweeps import SweptSetting
from upright.app.palette import SERIES_COLOURS

from . import words
from .looks import Look
from .rows import Row
from .series import Series

if TYPE_CHECKING:
    from upright.agents.training.sweep import Sweep


@dataclass(frozen=True)
class ScoreGrid:
    """One row's or one policy's score at every combination of the values of one or two task settings."""

    title: str
    look: Look
    axes: tuple[SweptSetting, ...]
    held: dict[str, Any]  # settings that differ from training, and have one value throughout
    scores: Estimate  # its arrays have a dimension for each axis
    measure: str  # what the scores are
    interval: str  # and what their interval is
    solved_score: float | None = None


def score_grids(rows: Sequence[Row], sweep: int, statistic: Statistic) -> list[ScoreGrid]:
    """Each row's scores in the study's `[evaluate]` table of this number."""
    measure = f"greedy return, {words.STATISTIC_NAMES[statistic]}"
    interval = f"{words.band_name('greedy', statistic)} over runs"
    grids = []
    for results, title, look in rows:
        planned = results.arm.sweeps[sweep]
        scores = results.sweep_estimate(sweep, statistic)
        grids.append(
            ScoreGrid(title, look, planned.axes, planned.held, scores, measure, interval, results.solved_score)
        )
    return grids


def grid_of_sweep(sweep: "Sweep", title: str = "", look: Look | None = None) -> ScoreGrid:
    """One policy's scores. The interval is the normal one for the mean of its episodes."""
    episodes = len(sweep.scores[0].returns)
    standard_error = sweep.stds / math.sqrt(episodes - 1) if episodes > 1 else np.nan * sweep.stds
    margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * standard_error
    return ScoreGrid(
        title=title,
        look=look or Look(SERIES_COLOURS[0]),
        axes=tuple(map(SweptSetting.of, sweep.axes)),
        held={},
        scores=Estimate(sweep.means, sweep.means - margin, sweep.means + margin),
        measure="mean greedy return",
        interval=f"{words.LEVEL} band over episodes",
        solved_score=sweep.grid.points[0].task.solved_score,
    )


def cross_section(grid: ScoreGrid, along: int, at: int) -> ScoreGrid:
    """A grid of two settings along one of its axes, with the other held at its value of index `at`."""
    other = grid.axes[1 - along]
    scores = Estimate(*(np.take(part, at, axis=1 - along) for part in grid.scores))
    return replace(grid, axes=(grid.axes[along],), held=grid.held | {other.name: other.values[at]}, scores=scores)


def sweep_lines(grids: Sequence[ScoreGrid]) -> list[Series]:
    """A line with its band for each grid, which must be over one numeric setting."""
    lines = []
    for grid in grids:
        order = np.argsort(grid.axes[0].values)
        x = np.array(grid.axes[0].values, float)[order]
        value, low, high = (np.asarray(part)[order] for part in grid.scores)
        look = grid.look
        if np.isfinite(value).all():
            lines.append(
                Series(grid.title, x, value, look.colour, 2, look.style, low, high, number=look.number, dots=True)
            )
    return lines


def sweep_caption(grid: ScoreGrid) -> str:
    """What a grid shows, such as "Greedy return over gravity and wind"."""
    caption = f"Greedy return over {' and '.join(axis.name for axis in grid.axes)}"
    held = ", ".join(f"{name} = {spelt(value)}" for name, value in grid.held.items())
    return f"{caption}, with {held}" if held else caption


def sweep_cells(grids: Sequence[ScoreGrid]) -> Iterator[list[str]]:
    """A table in words, under a heading. It has a row for each combination of values, and a column for each grid."""
    axes = grids[0].axes
    yield [*(axis.name for axis in axes), *(grid.title for grid in grids)]
    for place in itertools.product(*(range(len(axis.values)) for axis in axes)):
        values = [spelt(axis.values[index]) for axis, index in zip(axes, place, strict=True)]
        yield values + [words.band(Estimate(*(part[place] for part in grid.scores))) for grid in grids]
