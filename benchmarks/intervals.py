"""Measure how often each candidate interval for a study's average holds the truth, and how wide it is.

    python benchmarks/intervals.py [--trials N]

Runs are drawn with replacement from a population whose average is known: each row of the stored studies, or simulated
runs that split into successes and failures. An interval is given only what the drawn runs show. The figures depend on
the stored studies and a fixed seed, and not on the machine. It takes about a quarter of an hour.
"""

import argparse
import itertools
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from upright.agents.studies import statistics
from upright.agents.studies.plan import STUDIES, built_in_studies
from upright.agents.studies.results import POINTS, StudyResults
from upright.agents.studies.statistics import Limits

RUNS = (3, 5, 10, 20, 50)
STATISTICS = ("mean", "iqm")
FAILURE_RATES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
CURVE_PLACES = (5, 30, 70)  # of a hundred
CHOSEN = "Bayesian bootstrap, half an unseen run"


class Population(NamedTuple):
    """The values that runs are drawn from, with the lowest and highest level of each run's training curve."""

    name: str
    values: np.ndarray
    limits: Limits
    training_ranges: np.ndarray
    levels_soon: np.ndarray | None = None  # only for a place along the curve of training returns


def student(ranked, statistic, limits):
    """Student's t, in Tukey and McLaughlin's form for a trimmed mean."""
    count = len(ranked)
    cut = count // 4 if statistic == "iqm" else 0
    middle = ranked[cut : count - cut]
    kept = len(middle)
    error = ranked.clip(middle[0], middle[-1]).std(0) * np.sqrt(count / kept / (kept - 1))
    reach = stdtrit(kept - 1, 0.975) * error
    ends = middle.mean(0) - reach, middle.mean(0) + reach
    return np.clip(ends, limits.lowest_possible, limits.highest_possible)


def student_with_unseen_runs(ranked, statistic, limits):
    """Student's t after adding a worst run and a best run, as Agresti and Coull do for a proportion."""
    worst, best = statistics.unseen_extremes(ranked, limits)
    return np.clip(student(np.vstack([worst, ranked, best]), statistic, limits), worst, best)


def percentile_bootstrap(ranked, statistic, _):
    """The interval of Agarwal et al. (2021)."""
    count = len(ranked)
    shares = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), 1000) / count
    return np.quantile(ranked.T @ statistics.rank_weights(shares, statistic).T, [0.025, 0.975], axis=1)


def anderson(ranked, statistic, limits):
    """The extreme averages within the Dvoretzky-Kiefer-Wolfowitz band around the runs' distribution."""
    count = len(ranked)
    worst, best = statistics.unseen_extremes(ranked, limits)
    cumulative = np.arange(count + 1) / count + np.sqrt(np.log(2 / 0.05) / 2 / count)
    weights = statistics.rank_weights(np.diff(cumulative.clip(0, 1), prepend=0), statistic)
    return weights @ np.vstack([worst, ranked]), weights @ np.vstack([best, ranked[::-1]])


METHODS = {
    "Student's t": student,
    "Percentile bootstrap": percentile_bootstrap,
    "Student's t, two unseen runs": student_with_unseen_runs,
    "Bayesian bootstrap, a quarter of an unseen run": partial(statistics.bootstrap_interval, unseen_runs=0.25),
    CHOSEN: statistics.bootstrap_interval,
    "Bayesian bootstrap, a whole unseen run": partial(statistics.bootstrap_interval, unseen_runs=1.0),
    "Anderson's bound": anderson,
}


def stored_studies():
    return {name: StudyResults.load_summary(STUDIES / f"{name}.safetensors") for name in built_in_studies()}


def row_populations(one, measures, curves):
    """One row's runs, for each measure and at a few places along each curve."""
    for measure in measures:
        yield Population(measure, one.points(measure), one.limits(measure), one.training_ranges(measure))
    for curve in curves:
        if (sampled := one.sampled(curve, "steps")) is None:
            continue
        for place in CURVE_PLACES:
            values = sampled[1]
            limits, soon = one.limits(curve), None
            if curve == "return":
                limits = limits._replace(elapsed=place / (POINTS - 1))
                soon = statistics.levels_soon(values)[:, place]
            yield Population(f"{curve} at {place}%", values[:, place], limits, one.training_ranges(curve), soon)


def stored_populations(studies, measures, curves=()):
    """The populations of every stored row. Runs that are all alike test nothing, and are left out."""
    return [
        found._replace(name=f"{study}, {one.arm.task}, {one.arm.label}, {found.name}")
        for study, results in studies.items()
        for one in results.arms
        for found in row_populations(one, measures, curves)
        if len(found.values) and np.ptp(found.values) > 1e-6
    ]


def split_populations(size=2000):
    """Simulated runs that succeed or fail: like a cart's, whose range is known, and like a lander's, whose is not."""
    rng, found = np.random.default_rng(0), []
    for rate in FAILURE_RATES:
        failed = np.arange(size) < rate * size
        carts = np.where(failed, rng.uniform(10, 60, size), 500)
        cart_ranges = np.column_stack([np.full(size, 10), carts])
        found.append(Population(f"cart, {rate:.0%} fail", carts, Limits(0, 500), cart_ranges))
        landers = np.where(failed, rng.normal(-50, 40, size), rng.normal(250, 15, size))
        untrained = rng.normal(-200, 30, size)
        lander_ranges = np.column_stack([np.minimum(untrained, landers), np.maximum(landers, 200)])
        found.append(Population(f"lander, {rate:.0%} fail", landers, Limits(), lander_ranges))
    return found


def measure_one(method, population, statistic, runs, trials):
    """The share of intervals that hold the population's average, and their mean width in its standard deviations."""
    values = population.values
    truth = statistics.rank_weights(np.full(len(values), 1 / len(values)), statistic) @ np.sort(values)
    picks = np.random.default_rng(runs).integers(len(values), size=(runs, trials))
    levels = population.training_ranges[picks]
    limits = population.limits._replace(lowest_in_training=levels.min((0, 2)), highest_in_training=levels.max((0, 2)))
    if population.levels_soon is not None:
        limits = limits._replace(highest_soon=population.levels_soon[picks].max(0))
    low, high = method(np.sort(values[picks], axis=0), statistic, limits)
    rounding = 1e-9 * (1 + abs(truth))
    covered = (low - rounding <= truth) & (truth <= high + rounding)
    return float(covered.mean()), float((high - low).mean() / values.std())


def measure_group(method, populations, statistic, runs, trials):
    coverages, widths = np.transpose([measure_one(method, one, statistic, runs, trials) for one in populations])
    return {
        "worst": round(float(coverages.min()), 3),
        "average": round(float(coverages.mean()), 3),
        "width": round(float(np.median(widths)), 2),
        "worst_case": populations[coverages.argmin()].name,
    }


# Each lesson's measure, and the two rows whose difference it teaches: the higher, and then the lower.
LESSONS = {
    "lesson-baseline": ("final", "reinforce: average baseline", "reinforce: no baseline"),
    "lesson-cliff": ("final", "sarsa", "q-learning"),
    "lesson-clipping": ("final", "ppo: clipped", "ppo: not clipped"),
    "lesson-exploration": ("final", "q-learning: optimistic start", "q-learning: epsilon 0.1"),
    "lesson-overestimation": ("overestimate", "dqn", "double-dqn"),
    "lesson-planning": ("length", "dyna-q: planning_steps=0", "dyna-q: planning_steps=50"),
    "lesson-reward-gaming": ("final", "ppo: true reward", "ppo: paid only for nearing the pad"),
    "lesson-target-network": ("final", "dqn: with a target network", "dqn: without"),
}


def clear_lessons(method, studies, statistic):
    """The lessons whose two rows have intervals that do not overlap. Planning is judged on the third episode."""

    def interval(one, measure):
        if measure == "length":
            values = np.array([summary.curves["length"][2, -1] for summary in one.runs], float)
        else:
            values = one.points(measure)
        return np.ravel(method(np.sort(values)[:, None], statistic, one.limits(measure)))

    clear = []
    for name, (measure, higher, lower) in LESSONS.items():
        rows = {one.arm.label: one for one in studies[name].arms}
        if interval(rows[higher], measure)[0] > interval(rows[lower], measure)[1]:
            clear.append(name)
    return clear


def figures(trials=1000, methods=tuple(METHODS), runs=RUNS):
    """Every figure: `coverage[method][group][statistic][runs]` and `clear_lessons[method][statistic]`."""
    studies = stored_studies()
    groups = {
        "stored returns": stored_populations(studies, ["final", "overall", "greedy"], ["return"]),
        "successes and failures": split_populations(),
        "falls and overestimates": stored_populations(studies, ["fall", "overestimate"]),
        "other curves": stored_populations(studies, [], ["greedy", "overestimate", "length", "shaped"]),
    }
    coverage = {name: {group: {statistic: {} for statistic in STATISTICS} for group in groups} for name in methods}
    for name, group, statistic, count in itertools.product(methods, groups, STATISTICS, runs):
        found = measure_group(METHODS[name], groups[group], statistic, count, trials)
        coverage[name][group][statistic][str(count)] = found
    return {
        "chosen": CHOSEN,
        "trials": trials,
        "populations": {group: len(populations) for group, populations in groups.items()},
        "coverage": coverage,
        "clear_lessons": {
            name: {statistic: clear_lessons(METHODS[name], studies, statistic) for statistic in STATISTICS}
            for name in methods
        },
    }


def publish_worst(found):
    """The worst coverage of a return, over every population and number of runs, by Upright and two usual methods."""
    from figures import publish  # the tests load this file from another folder

    for name in ("Student's t", "Percentile bootstrap", CHOSEN):
        groups, cells = found["coverage"][name], {}
        for statistic, heading in zip(STATISTICS, ("Mean", "Interquartile mean"), strict=True):
            returns = [groups[group][statistic] for group in ("stored returns", "successes and failures")]
            cells[heading] = f"{min(cell['worst'] for runs in returns for cell in runs.values()):.0%}"
        publish("coverage", f"{name} (Upright's)" if name == CHOSEN else name, cells)


def show(found):
    for (group, size), statistic in itertools.product(found["populations"].items(), STATISTICS):
        print(f"\n{group} ({size}), {statistic}: worst and average coverage, and width in standard deviations")
        print(f"{'runs':>48}" + "".join(f"{count:>18}" for count in RUNS))
        for name, groups in found["coverage"].items():
            cells = groups[group][statistic].values()
            print(f"{name:48}" + "".join(f"{c['worst']:8.0%}{c['average']:5.0%}{c['width']:5.1f}" for c in cells))
    print(f"\nLessons whose intervals do not overlap, of {len(LESSONS)}")
    for name, clear in found["clear_lessons"].items():
        print(f"{name:48}" + "".join(f"{statistic:>6} {len(lessons)}" for statistic, lessons in clear.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000, help="samples drawn from each population")
    show(measured := figures(parser.parse_args().trials))
    publish_worst(measured)
