"""A search's trials as points: how well each did, against the value of each setting."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from upright.agents.search.results import SearchResults
from upright.agents.search.space import spell
from upright.agents.search.trials import Goal
from upright.app.report.series import scatter_offsets
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import significant

MEASURES: dict[Goal, str] = {"score": "score", "seconds": "seconds to solve", "steps": "steps to solve"}
Role = Literal["trial", "winner", "start"]
_SPREAD = 0.22  # of the gap between two values, so that equal trials do not hide each other
_GAP_FOR_THE_WORST = 0.16  # the share of the height that lies between the scale and the trials that have no figure
_LEAST_SOLVED_SHARE = 0.25  # of the trials, for the cost of solving to say more than the score


@dataclass(frozen=True)
class Heights:
    """Each ranked trial's height from 0 to 1, with the better ones higher, and the labels of that axis."""

    values: Array
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Strip:
    """One setting's axis, and each ranked trial's place along it. Its values stand at 0, 1, 2 and so on."""

    label: str
    importance: float | None
    values: list[str]
    places: Array
    outlier: int | None = None  # the place of a starting value that lies outside the searched ones


def usual_measure(results: SearchResults) -> Goal:
    """The figure that best tells these trials apart. Trials that all solve a task have much the same score."""
    goal = results.plan.goal
    solved = sum(math.isfinite(trial.cost(goal)) for trial in results.ranking)
    return goal if solved and solved >= _LEAST_SOLVED_SHARE * len(results.ranking) else "score"


def roles(results: SearchResults) -> list[Role]:
    """What each ranked trial is to the search."""
    special: dict[int, Role] = {0: "start"}
    if (winner := results.winner) is not None:
        special[winner.number] = "winner"
    return [special.get(trial.number, "trial") for trial in results.ranking]


def heights(results: SearchResults, measure: Goal) -> Heights:
    """Scores are on a linear scale and costs on a logarithmic one. Trials with no figure lie along the bottom."""
    is_score = measure == "score"
    figures = np.array([trial.score if is_score else trial.cost(measure) for trial in results.ranking], float)
    merits = figures if is_score else -np.log(np.maximum(figures, 1e-9))
    known = np.isfinite(merits)
    values = np.zeros(len(merits))
    ticks = [] if known.all() else [(0.0, "failed" if is_score else "unsolved")]
    if not known.any():
        return Heights(values, ticks)
    floor = _GAP_FOR_THE_WORST if ticks else 0.0
    low, high = merits[known].min(), merits[known].max()
    values[known] = floor + (1 - floor) * (merits[known] - low) / (high - low) if high > low else 1.0
    for share in (0.0, 0.5, 1.0) if high > low else (1.0,):
        merit = low + share * (high - low)
        ticks.append((floor + (1 - floor) * share, _tick_text(merit if is_score else math.exp(-merit), measure)))
    return Heights(values, ticks)


def _tick_text(figure: float, measure: Goal) -> str:
    if measure == "steps" and figure >= 1000:
        return f"{significant(figure / 1e6, 2)}M" if figure >= 1e6 else f"{significant(figure / 1e3, 2)}k"
    return significant(figure, 3 if measure == "score" else 2)


def strips(results: SearchResults) -> list[Strip]:
    """An axis for each searched setting. Once the trials are over, those that mattered most come first."""
    dimensions = {one.name: one for one in results.plan.space}
    numbers = [trial.number for trial in results.ranking]
    offsets = _SPREAD * scatter_offsets(max(numbers, default=0) + 1)[numbers]
    found = []
    for name in results.names if results.comparison or results.verdict else dimensions:
        start = results.plan.start[name]
        values = dimensions[name].values_with(start)
        outlier = None if start in dimensions[name].values else values.index(start)
        places = np.array([values.index(trial.settings[name]) for trial in results.ranking]) + offsets
        words = list(map(spell, values))
        found.append(Strip(dimensions[name].label, results.importance.get(name), words, places, outlier))
    return found


def labelled_places(strip: Strip, room: int) -> range:
    """The values to write along an axis that is `room` letters wide. An outlier is always among them."""
    fitting = max(1, room // (max(map(len, strip.values)) + 2))
    stride = math.ceil(len(strip.values) / fitting)
    first = (len(strip.values) - 1) % stride // 2 if strip.outlier is None else strip.outlier % stride
    return range(first, len(strip.values), stride)
