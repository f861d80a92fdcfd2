"""Names for array types, and the decorator for compiled kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(fast: bool = False, inline: bool = False) -> Callable[[_Function], _Function]:
    """Compile a function with numba, cached on disk and free of the GIL.

    `fast` lets the compiler reorder arithmetic so that loops vectorise; NaN and infinity still behave.
    `inline` writes it into each caller, which then need not count references to the arrays that it passes.
    A kernel may call only kernels of its own file: numba's cache misses edits made in another.
    The busiest fill arrays that they are given, since returning a new one costs twice what making it in NumPy does.
    """
    import numba

    flags = {"reassoc", "contract", "arcp", "nsz"} if fast else False
    compile_ = partial(
        numba.njit, nogil=True, fastmath=flags, error_model="numpy", inline="always" if inline else "never"
    )

    def decorate(function: _Function) -> _Function:
        try:
            return cast(_Function, compile_(cache=True)(function))
        except RuntimeError:  # no folder is writable, so every start compiles
            return cast(_Function, compile_()(function))

    return decorate


def fill(target: Array, stored: Array) -> None:
    """Copy a stored array into place. NumPy would stretch one of the wrong shape without a word."""
    if np.shape(stored) != target.shape:
        raise ValueError(f"it holds an array of shape {np.shape(stored)} where {target.shape} belongs")
    target[...] = stored
