"""Numbers as text, for any size. A huge or a tiny one is written as 1.9e15 or 3e-9, and the rest as inf and NaN."""

import math
from collections.abc import Sequence

HUGE = 1e6  # from here on, a number has an exponent
TINY = 1e-4  # and below here too
_MOST_DIGITS = 7  # a network's numbers have no more


def scientific(value: float, digits: int = 3) -> str:
    """A number with an exponent, and up to `digits` significant digits."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(float(value))
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):z.{digits}g}e{int(exponent)}"


def significant(value: float, digits: int = 3) -> str:
    """A number with about `digits` significant digits. A whole part under a million is written in full."""
    if value == 0:
        return "0"
    if not TINY <= abs(value) < HUGE:
        return scientific(value, digits)
    return f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def fixed(value: float, decimals: int, huge: float = HUGE, digits: int = 3) -> str:
    """A number with so many decimals, unless its size is `huge` or more. It then has an exponent and `digits`."""
    return f"{value:z.{decimals}f}" if abs(value) < huge else scientific(value, digits)


def distinct_figures(values: Sequence[float]) -> list[str]:
    """Numbers in one style, with just enough digits, up to a limit, for the two largest to read differently."""
    finite = sorted(value for value in values if math.isfinite(value))
    size = max(map(abs, finite), default=0)
    if size == 0 or 0.01 <= size < HUGE / 10:
        choices = [[fixed(value, decimals) for value in values] for decimals in (1, 2, 3)]
    else:
        choices = [[significant(value, digits) for value in values] for digits in range(2, _MOST_DIGITS + 1)]
    largest = [list(values).index(value) for value in finite[-2:]]
    return next((one for one in choices if len({one[at] for at in largest}) == len(set(largest))), choices[-1])


def signed(text: str) -> str:
    """A number's text with a plus sign, unless it is negative or NaN."""
    return text if text.startswith(("-", "NaN")) else f"+{text}"


def typeset(text: str) -> str:
    """A number's text with true minus signs, for the screen."""
    return text.replace("-", "−")
