"""Names for array types, and the decorator for compiled kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(fast: bool = False) -> Callable[[_Function], _Function]:
    """Compile a function with numba, cached on disk and free of the GIL.

    `fast` lets the compiler reorder arithmetic so that loops vectorise; NaN and infinity still behave.
    A kernel may call only kernels of its own file: numba's cache misses edits made in another.
    """
    import numba

    flags = {"reassoc", "contract", "arcp", "nsz"} if fast else False
    compile_ = numba.njit(cache=True, nogil=True, fastmath=flags, error_model="numpy")
    return cast(Callable[[_Function], _Function], compile_)
