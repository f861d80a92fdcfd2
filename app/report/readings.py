"""The readings of a study's runs, as a table and as lines to plot."""

from collections.abc import Sequence

import numpy as np

from upright.agents.studies.readings import PREFIX
from upright.agents.studies.study import Study
from upright.agents.training.readings_table import in_display_order

from .rows import Row
from .series import Series
from .tables import ARM, Rows


def readings(study: Study) -> Rows:
    """Every reading of every run, one to a row."""
    yield *ARM, "run", "reading", "step", "episode", "value"
    for index, one in enumerate(study.results().arms):
        names = one.arm.task, one.arm.algorithm, one.arm.variant
        for summary in one.runs:
            logs = study.read_run(index, summary.run).get("readings", {})
            for key in in_display_order(logs):
                columns = (logs[key][name].tolist() for name in ("step", "episode", "value"))
                for step, episode, value in zip(*columns, strict=True):
                    yield *names, summary.run, key, step, episode, value if np.isfinite(value) else np.nan


def reading_keys(rows: Sequence[Row]) -> list[str]:
    """The readings that any of the rows' runs recorded."""
    curves = {name for row in rows for summary in row.results.runs for name in summary.curves}
    return in_display_order(name.removeprefix(PREFIX) for name in curves if name.startswith(PREFIX))


def median_lines(rows: Sequence[Row], key: str, axis: str) -> list[Series]:
    """Each row's median of a reading, in a band from its lowest run to its highest.

    One run whose values explode would decide a mean, and an interval around it.
    """
    lines = []
    for results, title, look in rows:
        if (sampled := results.sampled(PREFIX + key, axis)) is not None:
            x, values = sampled
            low, median, high = np.quantile(values, (0, 0.5, 1), axis=0)
            lines.append(Series(title, x, median, look.colour, 2, look.style, low, high, number=look.number))
    return lines
