"""Reading what a student's function returns, with a message for them if it is not what was asked for."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError


class HandInError(UserError):
    """A fault in a hand-in, in words for its author."""


def numbers(result: Any) -> Array:
    """A list, an array, a generator or a tensor, as an array of floats."""
    if result is None:
        raise HandInError("The function returns nothing.")
    try:
        result = result.detach().numpy() if hasattr(result, "detach") else result
        found = np.asarray(list(result) if isinstance(result, Iterator) else result, float)
    except (TypeError, ValueError):
        raise HandInError(f"The function returns {repr(result)[:80]}, where numbers belong.") from None
    if found.size > 10**6:
        raise HandInError(f"The function returns {found.size:,} numbers.")
    return found


def action_of(result: Any, count: int) -> int:
    """The result as an action's number, of `count` actions."""
    if (found := numbers(result)).size != 1 or found.item() not in range(count):
        raise HandInError(f"The function returns {result!s:.60}, where an action's number belongs: 0 to {count - 1}.")
    return int(found.item())


def result_of(function: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> Array:
    """What a function gives in training for copies of the arguments, as a float32 array of this shape."""
    found = numbers(function(*(one.copy() if isinstance(one, np.ndarray) else one for one in arguments)))
    if found.size != np.prod(shape):
        raise HandInError(f"The function gave the shape {found.shape} in training, where {shape} belongs.")
    return found.reshape(shape).astype(np.float32)
