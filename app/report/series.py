"""A named line, as the window's plots, saved figures and saved tables all take it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...sim.arrays import Array


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: Array
    y: Array
    colour: str
    width: float = 1.0
    style: Literal["solid", "dashed", "dotted"] = "solid"
    low: Array | None = None  # a band around it
    high: Array | None = None
    keyed: bool = True


def series_table(series: Sequence[Series], x_label: str, y_label: str) -> Iterator[Sequence[Any]]:
    banded = any(one.low is not None for one in series)
    yield "series", x_label, y_label, *["low", "high"] * banded
    for one in series:
        band = [np.full(len(one.x), np.nan) if edge is None else edge for edge in (one.low, one.high)] * banded
        yield from ((one.name, *point) for point in np.column_stack([one.x, one.y, *band]).tolist())
