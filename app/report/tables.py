"""A study's CSV tables. Timings have their own file, so that the others are the same for any number of workers."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from upright.agents.studies.results import AXES, CURVES, MEASURES, ArmResults, StudyResults
from upright.agents.studies.statistics import Statistic
from upright.agents.studies.study import Study
from upright.agents.support.spreadsheets import as_text
from upright.sim.core.experience import KINDS

ARM = ("task", "algorithm", "variant")
STATISTICS: tuple[Statistic, ...] = ("mean", "iqm")
Rows = Iterator[Sequence[Any]]


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return "never" if math.isinf(value) else f"{value:.10g}"
    return value


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue()


def for_a_spreadsheet(rows: Iterable[Sequence[Any]]) -> bytes:
    """CSV that begins with a byte order mark, without which Excel misreads people's names."""
    return as_csv(rows).encode("utf-8-sig", "backslashreplace")


def aligned(rows: Sequence[Sequence[str]], ends_in_text: bool = False) -> str:
    """A table of words as plain text, with its columns aligned on the right, or all but a last one of text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if ends_in_text:
        widths[-1] = 0
    return "\n".join("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)


def _names(one: ArmResults) -> tuple[str, ...]:
    return one.arm.task, one.arm.algorithm, one.arm.variant


def _or_never(cost: float) -> float:
    return math.inf if math.isnan(cost) else cost


def _measure_names(results: StudyResults) -> dict[str, str]:
    """Each measure's column name. An old study's greedy score, which was not retested, gets a name that says so."""
    names = {measure: measure for measure in MEASURES}
    return names if results.tested else names | {"greedy": "greedy_not_retested"}


def episodes(study: Study) -> Rows:
    arms = study.results().arms
    shaped = any("shaped" in summary.curves for one in arms for summary in one.runs)
    yield *ARM, "run", "episode", "step", "return", "length", "kind", *(["shaped_return"] if shaped else [])
    for index, one in enumerate(arms):
        for summary in one.runs:
            if log := study.read_run(index, summary.run).get("episodes"):
                names = "step", "return", "length", "kind", "shaped_return" if "shaped_return" in log else "return"
                columns = zip(*(log[name].tolist() for name in names), strict=True)
                for number, (step, score, length, kind, own) in enumerate(columns, 1):
                    row = *_names(one), summary.run, number, step, score, length, KINDS[kind]
                    yield (*row, own) if shaped else row


def _if_solvable(one: ArmResults, *cells: float) -> tuple[float, ...]:
    """Cells about solving a task. They are left blank if it has no solved line."""
    return (math.nan,) * len(cells) if one.lacks_solved_line else cells


def runs(results: StudyResults) -> Rows:
    yield (
        *ARM,
        "run",
        "seed",
        "solved",
        "episodes_to_solve",
        "steps_to_solve",
        "episodes",
        "steps",
        *_measure_names(results).values(),
        "error",
        "judge",
    )
    for one in results.arms:
        for d, judge in zip(one.runs, one.judges, strict=True):
            measures = (d.measures.get(name, math.nan) for name in MEASURES)
            solving = _if_solvable(one, int(d.solved), *map(_or_never, d.to_solve[:2]))
            yield *_names(one), d.run, results.plan.run_seed(d.run), *solving, *d.spent[:2], *measures, d.error, judge


def summary(results: StudyResults) -> Rows:
    measured = list(itertools.product(MEASURES, STATISTICS))
    names = _measure_names(results)
    bands = (f"{names[measure]}_{statistic}{end}" for measure, statistic in measured for end in ("", "_low", "_high"))
    yield *ARM, "runs", "failed", "solved", "share_solved", "episodes_to_solve", "steps_to_solve", *bands
    for one in results.arms:
        share = one.solved / len(one.runs) if one.runs else math.nan
        solving = _if_solvable(one, one.solved, share, one.to_solve("episodes"), one.to_solve("steps"))
        estimates = (number for measure, statistic in measured for number in one.estimate(measure, statistic))
        yield *_names(one), len(one.runs), one.failed, *solving, *estimates


def timing(results: StudyResults) -> Rows:
    yield *ARM, "run", "seconds", "seconds_to_solve"
    for one in results.arms:
        yield from ((*_names(one), d.run, d.spent[2], *_if_solvable(one, _or_never(d.to_solve[2]))) for d in one.runs)


def comparisons(results: StudyResults) -> Rows:
    yield "task", "a", "b", "measure", "probability_a_beats_b", "low", "high"
    names = _measure_names(results)
    for task in results.tasks:
        for (a, b), measure in itertools.product(
            itertools.combinations(results.on(task), 2), ("final", "overall", "greedy")
        ):
            yield task, a.arm.label, b.arm.label, names[measure], *a.beats(b, measure)


def robustness(results: StudyResults) -> Rows:
    """Each run's score at each point of the `[evaluate]` tables. A setting that a table lacks is left blank."""
    trials = [trial for one in results.arms for sweep in one.arm.sweeps for trial in sweep.trials]
    settings = list(dict.fromkeys(name for trial in trials for name in trial.settings))
    yield *ARM, "run", "seed", "table", *settings, "episodes", "score"
    for one in results.arms:
        for number, sweep in enumerate(one.arm.sweeps, 1):
            for trial, run in itertools.product(sweep.trials, one.runs):
                if (score := run.swept.get(trial.key)) is not None:
                    values = (trial.settings.get(name, math.nan) for name in settings)
                    seed = results.plan.run_seed(run.run)
                    yield *_names(one), run.run, seed, number, *values, trial.episodes, score


def curves(results: StudyResults) -> Rows:
    yield *ARM, "curve", "axis", "statistic", "x", "value", "low", "high"
    for one, name, axis, statistic in itertools.product(results.arms + results.monitors, CURVES, AXES, STATISTICS):
        if curve := one.curve(name, axis, statistic):
            yield from (
                (*_names(one), name, axis, statistic, *point) for point in zip(curve[0], *curve[1], strict=True)
            )
