"""Numbers as the microscope writes them."""

import math
from typing import Any

from upright.sim.core.number_text import HUGE, TINY, distinct_figures, significant, typeset


def figure(value: Any, digits: int = 4) -> str:
    if isinstance(value, str):
        return value
    return "–" if math.isnan(value) else typeset(significant(value, digits))


def before_and_after(before: float, after: float, percent: bool) -> str:
    """Two numbers joined by an arrow, with enough decimals for the change to show."""
    scale, sign = (100, "%") if percent else (1, "")
    gap = abs(after - before) * scale
    decimals = min(max(1 - math.floor(math.log10(gap)), 1), 5) if 0 < gap < math.inf else 2
    size = abs(before) + abs(after)
    if not (size < HUGE and (percent or size == 0 or size >= TINY)):
        return typeset(" → ".join(distinct_figures([before, after])))
    return typeset(f"{before * scale:z.{decimals}f} → {after * scale:z.{decimals}f}{sign}")
