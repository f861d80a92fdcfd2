"""A named line, as the window's plots, saved figures and saved tables all take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array

from .looks import Style

_GOLDEN = 0.618034  # the golden ratio's fraction, whose multiples spread evenly between 0 and 1


@dataclass(frozen=True, eq=False)
class Series:
    """A line, and how it is drawn."""

    name: str
    x: Array
    y: Array
    colour: str
    width: float = 1.0
    style: Style = "solid"
    low: Array | None = None  # a band around it
    high: Array | None = None
    keyed: bool = True  # whether the window's legend names it
    identity: str = ""  # what it is shown and hidden by, if its name may change
    number: str = ""  # written on the line
    dots: bool = False  # whether each point is marked


def series_table(series: Sequence[Series], x_label: str, y_label: str) -> Iterator[Sequence[Any]]:
    """The lines as the rows of a table, under a heading."""
    banded = any(one.low is not None for one in series)
    yield "series", x_label, y_label, *(["low", "high"] if banded else [])
    for one in series:
        edges = (one.low, one.high) if banded else ()
        band = [np.full(len(one.x), np.nan) if edge is None else edge for edge in edges]
        yield from ((one.name, *point) for point in np.column_stack([one.x, one.y, *band]).tolist())


def band_opacity(series: Sequence[Series]) -> float:
    """The opacity of each band. It falls with their number, so that together they do not hide the lines."""
    return min(0.2, 0.5 / max(1, sum(one.low is not None for one in series)))


def number_places(series: Sequence[Series]) -> Iterator[tuple[Series, float, float]]:
    """Where to write each numbered line's number. The places are staggered along the lines."""
    for index, one in enumerate(series):
        if one.number and len(one.x):
            at = int((0.3 + 0.68 * (index * _GOLDEN % 1)) * len(one.x))
            yield one, float(one.x[at]), float(one.y[at])


def main_lines(series: Sequence[Series]) -> list[Series]:
    """The lines that stand for a row or a run, and not for its episodes or a threshold."""
    return [one for one in series if one.keyed and one.width > 1 and not one.dots and np.isfinite(one.y[-1:]).any()]


def end_heights(lines: Sequence[Series], low: float, high: float, gap: float) -> Array:
    """The height at which to write each line's name, by its end. They are `gap` apart, between `low` and `high`."""
    ends = np.array([one.y[-1] for one in lines])
    order = np.argsort(ends, kind="stable")
    lifts = gap * np.arange(len(lines))
    heights = np.empty(len(lines))
    heights[order] = np.clip(np.maximum.accumulate(ends[order] - lifts), low + gap / 2, high - gap / 2 - lifts[-1])
    heights[order] += lifts
    return heights


def scatter_offsets(count: int) -> Array:
    """Offsets from -1 to 1 across a strip of points, so that equal runs do not hide each other."""
    return np.asarray((np.arange(count) * _GOLDEN + 0.5) % 1 * 2 - 1)


def axis_limits(values: Sequence[Array], bands: Sequence[Array]) -> tuple[float, float]:
    """The range of an axis: room for the curves, and for their bands unless those would flatten the curves."""

    def span(arrays: Sequence[Array]) -> tuple[float, float]:
        found = np.concatenate([np.zeros(0), *arrays])
        found = found[np.abs(found) < 1e30]  # a diverging loss
        return (float(found.min()), float(found.max())) if len(found) else (0.0, 1.0)

    low, high = span(values)
    lowest, highest = span([*values, *bands])
    margin = (high - low) / 2
    low = max(lowest, low - margin)
    high = min(highest, high + margin)
    return (low, high) if high - low > 1e-9 * abs(high) else (low, low + 1 + abs(low) / 100)


def range_without_early_lows(lines: Sequence[Series]) -> tuple[float, float] | None:
    """A y range that leaves out the first twentieth of the points, if those are so low as to flatten the rest."""
    if not (heights := [y for one in lines if len(y := one.y[np.isfinite(one.y)])]):
        return None
    low, high = min(y[len(y) // 20 :].min() for y in heights), max(map(np.max, heights))
    if low - min(map(np.min, heights)) > high - low > 0:
        return float(low - (high - low) / 5), float(high)
    return None
