"""Statistics for a handful of runs, after Agarwal et al. (2021), "Deep RL at the edge of the statistical precipice"."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ....sim.arrays import Array

Statistic = Literal["mean", "iqm"]
RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95% percentile-bootstrap interval: numbers, or arrays along a curve. One run has no interval."""

    value: Any
    low: Any
    high: Any


def _rank_weights(count: int, statistic: Statistic) -> Array:
    """Both statistics are weighted sums of the sorted values. The interquartile mean drops a quarter at each end."""
    cut = count // 4 if statistic == "iqm" else 0
    return np.pad(np.full(count - 2 * cut, 1 / (count - 2 * cut)), cut)


@cache
def _resampled_weights(count: int, statistic: Statistic) -> Array:
    """For each resample, the weight that each of the sorted original values ends up with."""
    drawn = np.sort(np.random.default_rng(0).integers(count, size=(RESAMPLES, count)), axis=1)
    weights = np.zeros((RESAMPLES, count))
    np.add.at(weights, (np.arange(RESAMPLES)[:, None], drawn), _rank_weights(count, statistic))
    return weights


def estimate(values: ArrayLike, statistic: Statistic) -> Estimate:
    """Over the first axis, which counts runs. A curve's band is pointwise."""
    ranked = np.sort(np.asarray(values, float), axis=0)
    if not len(ranked):
        return Estimate(math.nan, math.nan, math.nan)
    value = _rank_weights(len(ranked), statistic) @ ranked
    if len(ranked) == 1:
        return Estimate(value, value * math.nan, value * math.nan)
    return Estimate(value, *np.percentile(_resampled_weights(len(ranked), statistic) @ ranked, [2.5, 97.5], axis=0))


def probability_of_improvement(a: ArrayLike, b: ArrayLike) -> Estimate:
    """The chance that a run of A beats a run of B, a tie counting half. A run with no score loses to any other."""
    mine, theirs = (np.where(np.isnan(scores), -np.inf, scores) for scores in (a, b))
    wins = (mine[:, None] > theirs) + 0.5 * (mine[:, None] == theirs)
    if min(wins.shape) < 2:
        return Estimate(wins.mean(), math.nan, math.nan)
    rng = np.random.default_rng(0)
    left, right = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) / n for n in wins.shape)
    return Estimate(wins.mean(), *np.percentile((left @ wins * right).sum(1), [2.5, 97.5]))


def median_to_solve(costs: Sequence[float]) -> float:
    """The median over all runs, one that never solved (NaN) counting as endless: infinite unless most solved."""
    return float(np.median(np.where(np.isnan(costs), np.inf, costs))) if len(costs) else math.inf


def largest_fall(curve: Array) -> float:
    """How far a curve ever fell below its earlier peak."""
    return float((np.maximum.accumulate(curve) - curve).max())
