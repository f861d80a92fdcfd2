"""Statistics for a handful of runs.

The measures are those of Agarwal et al. (2021), "Deep RL at the edge of the statistical precipice". Their percentile
bootstrap is far too sure of itself under ten runs or so, so the intervals are ones that are made for small samples.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upright.sim.core.arrays import Array

Statistic = Literal["mean", "iqm"]
_Z = 1.959964  # a normal variable lies within this many deviations 95% of the time


class Estimate(NamedTuple):
    """A value and its 95% interval: numbers, or arrays along a curve. The ends are NaN where none can be given."""

    value: Any
    low: Any
    high: Any


def estimate(values: ArrayLike, statistic: Statistic) -> Estimate:
    """Over the first axis, which counts runs. The interquartile mean drops a quarter of them at each end.

    The interval is Student's t, in Tukey and McLaughlin's form for a trimmed mean. Runs that are all alike give none:
    they say nothing of how far the next might differ.
    """
    from scipy.special import stdtrit

    ranked = np.sort(np.asarray(values, float), axis=0)
    if not (count := len(ranked)):
        return Estimate(math.nan, math.nan, math.nan)
    cut = count // 4 if statistic == "iqm" else 0
    middle = ranked[cut : count - cut]
    value, kept = middle.mean(0), len(middle)
    if kept < 2:
        return Estimate(value, value * math.nan, value * math.nan)
    error = ranked.clip(middle[0], middle[-1]).std(0) * math.sqrt(count / kept / (kept - 1))
    reach = np.where(middle[0] < middle[-1], stdtrit(kept - 1, 0.975) * error, math.nan)
    return Estimate(value, value - reach, value + reach)


def probability_of_improvement(a: ArrayLike, b: ArrayLike) -> Estimate:
    """The chance that a run of A beats a run of B, a tie counting half. A run with no score loses to any other.

    The interval holds every chance from which the one seen is within 1.96 deviations (Newcombe 2006, method 5),
    with half a pair's grace since wins come in whole pairs.
    """
    mine, theirs = (np.where(np.isnan(scores), -np.inf, scores) for scores in (a, b))
    wins = (mine[:, None] > theirs) + 0.5 * (mine[:, None] == theirs)
    seen, p = float(wins.mean()), np.linspace(0, 1, 10_001)
    variance = p * (1 - p) * (1 + (sum(wins.shape) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / wins.size
    likely = p[np.abs(p - seen) - 0.5 / wins.size <= _Z * np.sqrt(variance)]
    return Estimate(seen, float(likely.min()), float(likely.max()))


def median_to_solve(costs: Sequence[float]) -> float:
    """The median over all runs, one that never solved (NaN) counting as endless: infinite unless most solved."""
    return float(np.median(np.where(np.isnan(costs), np.inf, costs))) if len(costs) else math.inf


def largest_fall(curve: Array) -> float:
    """How far a curve ever fell below its earlier peak."""
    return float((np.maximum.accumulate(curve) - curve).max())
