"""When a student's result counts as the right one."""

import numpy as np

from upright.sim.core.arrays import Array


def same_shape(got: Array, wanted: Array) -> bool:
    return got.shape == wanted.shape or got.size == wanted.size == 1


def close(got: Array, wanted: Array) -> Array:
    """Which numbers are right to about four figures. Where NaN is wanted, any number is.

    Sums of large numbers in float32 need the absolute margin.
    """
    margin = 1e-5 * np.abs(wanted[np.isfinite(wanted)]).max(initial=10)
    return np.asarray(np.isclose(got, wanted, rtol=1e-4, atol=margin) | np.isnan(wanted))


def draws_for(chances: Array) -> int:
    """How often a function is called that should choose its actions with these chances."""
    return 30 if np.max(chances) >= 1 else 3000


def share_margin(chance: float, draws: int) -> float:
    """How far a frequency may be from its chance: five standard errors, and three draws for a rare action's tail."""
    variance = max(chance * (1 - chance), 0) / draws
    return float(5 * np.sqrt(variance) + 3 / draws) if variance > 1e-12 else 1e-9


def shares_agree(got: Array, wanted: Array, draws: int) -> bool:
    """Whether the frequencies of the chosen actions fit the right chances."""
    return all(abs(share - chance) <= share_margin(chance, draws) for share, chance in zip(got, wanted, strict=True))


def tables_agree(got: Array, wanted: Array, *, before: Array, next_state: int, terminated: bool) -> bool:
    """Whether an updated table is right. It may zero a terminal state's row, as Sutton and Barto do."""
    if terminated:
        got = got.copy()
        got[next_state] = np.where(got[next_state] == 0, before[next_state], got[next_state])
    return bool(close(got, wanted).all())
