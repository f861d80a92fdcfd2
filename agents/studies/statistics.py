"""Statistics for a handful of runs.

The measures are those of Agarwal et al. (2021), "Deep RL at the edge of the statistical precipice". The interval for an
average is a Bayesian bootstrap that allows for a run worse, and a run better, than any that was seen.
benchmarks/intervals.py measures it against other methods.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from upright.sim.core.arrays import Array

Statistic = Literal["mean", "iqm"]
CONFIDENCE = 0.9  # what intervals are labelled with: their measured coverage in the worst case, rounded down
_LEAST_REACH = 0.05  # of an unseen run beyond the others, as a share of the range of the scores in training
UNSEEN_RUNS = 0.5  # the weight of the unseen run, as in Jeffreys' prior for a proportion
_TAIL = 0.025  # the share of the bootstrap's draws that lies beyond each end
_DRAWS = 2000
_MAX_GROUPS = 200  # with more runs than this, neighbours in rank are drawn together
_Z = 1.959964  # a normal variable lies within this many deviations 95% of the time


class Estimate(NamedTuple):
    """A value and its interval: numbers, or arrays along a curve. The ends are NaN where none can be given."""

    value: Any
    low: Any
    high: Any


class Limits(NamedTuple):
    """What is known of the values that a run can give, apart from the values being averaged."""

    lowest_possible: float = -math.inf
    highest_possible: float = math.inf
    lowest_in_training: Any = math.inf  # a run that never learns may end there
    highest_in_training: Any = -math.inf
    elapsed: Any = 1.0  # for places along a learning curve: the share of the training that has passed
    highest_soon: Any = -math.inf  # and the highest level of any run's `levels_soon` there


def average(ranked: Array, statistic: Statistic) -> Any:
    """The mean or the interquartile mean over the sorted first axis. Of three runs, the latter is the median."""
    count = len(ranked)
    cut = max(count // 4, 1) if statistic == "iqm" and count >= 3 else 0
    return ranked[cut : count - cut].mean(0)


def levels_soon(curves: Array) -> Array:
    """For each run and each place on its curve, the level that it would have reached by learning 3 times as fast."""
    places = np.arange(curves.shape[1])
    return np.asarray(np.maximum.accumulate(curves, axis=1)[:, np.minimum(3 * places + 2, places[-1])])


def unseen_extremes(ranked: Array, limits: Limits) -> tuple[Array, Array]:
    """The worst and the best value to allow for in a run that has not been seen.

    Where the task sets no limit, it is the further of the extreme in training and one more spread beyond the runs.
    A few runs may be alike by chance, so that spread is at least a share of the range seen in training.
    Early in training no run can be at its best, so that limit is approached from what a fast run could have reached.
    """
    spread = ranked[-1] - ranked[0]
    training_range = np.maximum(limits.highest_in_training - limits.lowest_in_training, 0)
    reach = np.maximum(spread, _LEAST_REACH * training_range)
    worst, best = limits.lowest_possible, limits.highest_possible
    if math.isinf(worst):
        worst = np.minimum(limits.lowest_in_training, ranked[0] - reach)
    if math.isinf(best):
        best = np.maximum(limits.highest_in_training, ranked[-1] + reach)
    soon = np.minimum(best, np.maximum(limits.highest_soon, ranked[-1] + spread))
    best = best - (1 - limits.elapsed) * (best - soon)
    return np.minimum(worst, ranked[0]), np.maximum(best, ranked[-1])


def rank_weights(shares: Array, statistic: Statistic) -> Array:
    """The weight of each sorted value in the statistic, given its share of the distribution along the last axis."""
    if statistic == "mean":
        return shares
    return 2 * np.diff(shares.cumsum(-1).clip(0.25, 0.75), prepend=0.25)


@lru_cache(maxsize=16)
def _drawn_weights(counts: tuple[float, ...], statistic: Statistic) -> Array:
    """The bootstrap's weights, a row for each draw. The seed is fixed, so the same runs give the same interval."""
    return rank_weights(np.random.default_rng(0).dirichlet(counts, _DRAWS), statistic)


def _lower_bound(ranked: Array, worst: Array, statistic: Statistic, unseen_runs: float) -> Array:
    starts = np.unique(np.linspace(0, len(ranked), _MAX_GROUPS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=len(ranked))
    group_means = np.add.reduceat(ranked, starts).T / sizes
    values = np.concatenate([np.expand_dims(worst, -1), group_means], axis=-1)
    draws = values @ _drawn_weights((unseen_runs, *sizes.tolist()), statistic).T
    place = round(_TAIL * _DRAWS)
    return np.asarray(np.partition(draws, place)[..., place])


def bootstrap_interval(
    ranked: Array, statistic: Statistic, limits: Limits, unseen_runs: float = UNSEEN_RUNS
) -> tuple[Array, Array]:
    """The Bayesian bootstrap, with an unseen worst run for the lower end and an unseen best run for the upper."""
    worst, best = unseen_extremes(ranked, limits)
    centre = average(ranked, statistic)
    below = _lower_bound(ranked - centre, worst - centre, statistic, unseen_runs)
    above = -_lower_bound(centre - ranked[::-1], centre - best, statistic, unseen_runs)
    return np.clip(centre + below, worst, centre), np.clip(centre + above, centre, best)


def estimate(values: ArrayLike, statistic: Statistic, limits: Limits | None = None) -> Estimate:
    """The average over the first axis, which counts runs, and its interval.

    One run gives no interval. Nor do runs that are all alike, if nothing says how far another might differ.
    """
    ranked = np.sort(np.asarray(values, float), axis=0)
    if not len(ranked):
        return Estimate(math.nan, math.nan, math.nan)
    limits = limits or Limits()
    worst, best = unseen_extremes(ranked, limits)
    informative = (worst < best) & (len(ranked) > 1)
    low, high = (np.where(informative, end, math.nan)[()] for end in bootstrap_interval(ranked, statistic, limits))
    return Estimate(average(ranked, statistic), low, high)


def probability_of_improvement(a: ArrayLike, b: ArrayLike) -> Estimate:
    """The chance that a run of A beats a run of B, a tie counting half. A run with no score loses to any other.

    The interval holds every chance from which the one seen is within 1.96 deviations (Newcombe 2006, method 5),
    with a continuity correction of half a pair.
    """
    mine, theirs = (np.where(np.isnan(scores), -np.inf, scores) for scores in (a, b))
    wins = (mine[:, None] > theirs) + 0.5 * (mine[:, None] == theirs)
    seen = float(wins.mean())
    p = np.linspace(0, 1, 10_001)
    variance = p * (1 - p) * (1 + (sum(wins.shape) / 2 - 1) * ((1 - p) / (2 - p) + p / (1 + p))) / wins.size
    likely = p[np.abs(p - seen) - 0.5 / wins.size <= _Z * np.sqrt(variance)]
    return Estimate(seen, float(likely.min()), float(likely.max()))


def median_to_solve(costs: Sequence[float]) -> float:
    """The median over all runs, one that never solved (NaN) counting as endless: infinite unless most solved."""
    return float(np.median(np.where(np.isnan(costs), np.inf, costs))) if len(costs) else math.inf


def largest_fall(curve: Array) -> float:
    """How far a curve ever fell below its earlier peak."""
    return float((np.maximum.accumulate(curve) - curve).max())
