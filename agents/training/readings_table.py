"""A run's readings as a table."""

import csv
import io
from collections.abc import Iterable, Mapping

from upright.agents.algorithms.readings import READINGS
from upright.agents.support.spreadsheets import as_text
from upright.sim.core.arrays import Array


def in_display_order(keys: Iterable[str]) -> list[str]:
    """Readings' keys in the catalogue's order. A plugin's own come last, in alphabetical order."""
    keys = set(keys)
    return [*(key for key in READINGS if key in keys), *sorted(keys - READINGS.keys())]


def readings_csv(readings: Mapping[str, Array]) -> str:
    """CSV with a column for each reading and a row for each step. A cell is blank if none was taken at that step."""
    keys = in_display_order(readings)
    moments: dict[int, dict[str, float]] = {}
    episodes: dict[int, int] = {}
    for key in keys:
        for step, episode, value in readings[key].tolist():
            moments.setdefault(step, {})[key] = value
            episodes[step] = episode
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["step", "episode", *map(as_text, keys)])
    for step, values in sorted(moments.items()):
        table.writerow([step, episodes[step], *(values.get(key, "") for key in keys)])
    return text.getvalue()
