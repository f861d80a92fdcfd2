"""The scale of a plot's y axis: linear, logarithmic, or logarithmic on both sides of 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.number_text import TINY, significant

from .series import Series

_GIGA = 1e9
_LEAST_RATIO_FOR_LOG = 30  # of the largest size to the smallest, for a reading that suits a logarithmic axis
_LEAST_RATIO_OF_A_BLOW_UP = 1000  # the same for any other reading
_LEAST_SIZE_OF_A_BLOW_UP = 1e4
_MOST_DECADES_ABOVE_ZERO = 30


def _power_below(size: float) -> float:
    return float(10.0 ** math.floor(math.log10(size)))


def tick_text(value: float, spacing: float) -> str:
    """The label of a tick on a linear axis. Thousands end in k, millions in M, and anything more has an exponent."""
    if abs(value) < spacing / 1e6:
        return "0"
    digits = 3 + max(0, math.floor(math.log10(abs(value) / spacing)))
    if spacing < 1e3 or abs(value) >= _GIGA:
        return significant(value, digits)
    return f"{value / 1e6:.6g}M" if spacing >= 2e5 else f"{value / 1e3:.6g}k"


@dataclass(frozen=True)
class Scale:
    """How values become heights. On a logarithmic scale, a height is a power of ten of the `unit`."""

    kind: Literal["linear", "log", "symlog"] = "linear"
    unit: float = 1.0  # it keeps heights to sizes that Qt can draw. A symlog scale is nearly linear below it

    def heights(self, values: Any) -> Array:
        """The heights of some values. One that is not finite has NaN, and so leaves a gap."""
        units = np.asarray(values, float) / self.unit
        if self.kind == "log":
            units = np.log10(np.where(units > 0, units, np.nan))
        elif self.kind == "symlog":
            units = np.sign(units) * np.log10(1 + np.abs(units))
        return np.where(np.isfinite(units), units, np.nan)

    def placed(self, line: Series) -> Series:
        """A line with heights in place of its values."""
        if self == LINEAR and np.isfinite(line.y).all():
            return line
        low, high = (None if edge is None else self.heights(edge) for edge in (line.low, line.high))
        return replace(line, y=self.heights(line.y), low=low, high=high)

    def powers_of_ten(self, low: float, high: float, most: int) -> list[tuple[float, str]]:
        """The height and label of up to about `most` ticks between two heights, on a scale that is not linear."""
        stride = max(1, math.ceil((high - low) / max(most, 2)))
        base = round(math.log10(self.unit))
        if self.kind == "log":
            exponents = range(base + math.ceil(low), base + math.floor(high) + 1)
            values = [10.0**exponent for exponent in exponents if exponent % stride == 0 and abs(exponent) < 308]
        else:
            furthest = min(math.floor(max(abs(low), abs(high))), 307 - base)
            sizes = [10.0 ** (base + decades) for decades in range(stride, furthest + 1, stride)]
            values = [*(-size for size in reversed(sizes)), 0.0, *sizes]
        ticks = zip(self.heights(values).tolist(), values, strict=True)
        return [(height, _power_text(value)) for height, value in ticks if low <= height <= high]


LINEAR = Scale()


def _power_text(value: float) -> str:
    if value == 0 or 0.01 <= abs(value) <= 1000:
        return significant(value)
    return f"{'-' if value < 0 else ''}1e{round(math.log10(abs(value)))}"


def _finite_values(lines: Sequence[Series]) -> Array:
    values = np.concatenate([np.zeros(0), *(one.y for one in lines)])
    return np.asarray(values[np.isfinite(values)])


def linear_scale(lines: Sequence[Series]) -> Scale:
    """A linear scale whose unit suits the size of some lines."""
    largest = float(np.abs(_finite_values(lines)).max(initial=0))
    return LINEAR if largest == 0 or TINY <= largest < _GIGA else Scale("linear", _power_below(largest))


def reading_scale(lines: Sequence[Series], suits_log: bool) -> Scale:
    """The scale for a reading. It is logarithmic if a linear one would press much of the lines flat against 0."""
    values = _finite_values(lines)
    if not len(sizes := np.abs(values[values != 0])):
        return LINEAR
    largest = float(sizes.max())
    if suits_log and largest > _LEAST_RATIO_FOR_LOG * sizes.min():
        if (values > 0).all():
            return Scale("log")
        return Scale("symlog", _power_below(max(sizes.min(), largest / 10**_MOST_DECADES_ABOVE_ZERO)))
    usual = float(np.percentile(sizes, 10))
    if largest > max(_LEAST_SIZE_OF_A_BLOW_UP, _LEAST_RATIO_OF_A_BLOW_UP * usual):
        return Scale("symlog", _power_below(max(usual, 1.0)))
    return linear_scale(lines)
