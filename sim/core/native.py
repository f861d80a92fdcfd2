"""Ways for kernels to call one another and Python.

A kernel that calls another by name compiles a copy of it into itself. One that calls it by address does not, so a
single compiled loop serves every task and every network.
"""

import ctypes
import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from .arrays import Array
from .structs import Struct

# An intrinsic is a function that writes machine instructions. Kernels call it without its first argument.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def _compiled(kernel: Any, examples: tuple[Any, ...]) -> Any:
    signature = tuple(map(numba.typeof, examples))
    if signature not in kernel.overloads:
        kernel.compile(signature)
    return kernel.overloads[signature]


def address_of(kernel: Any, *examples: Any) -> int:
    """Where a kernel's machine code is, compiled for arguments of the same types as the examples.

    Nothing checks the types at a call by address. They must be those of the examples, with every array contiguous.
    """
    compiled = _compiled(kernel, examples)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def specialised(kernel: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel for arguments of the same types as the examples. It skips numba's look at each argument's type."""
    return _compiled(kernel, examples).entry_point  # type: ignore[no-any-return]


def _caller(returns: Any) -> Callable[..., Any]:
    """An intrinsic that calls the kernel at an address with a tuple of arguments, and gives what it `returns`."""

    def call(_: Any, address: Any, arguments: Any) -> Any:
        kinds = [types.unliteral(kind) for kind in arguments]
        assert all(kind.layout == "C" for kind in kinds if isinstance(kind, types.Array))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            convention = context.call_conv
            function = builder.inttoptr(values[0], convention.get_function_type(returns, kinds).as_pointer())
            given = cgutils.unpack_tuple(builder, values[1])
            status, result = convention.call_function(builder, function, returns, kinds, given)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return result

        return returns(types.int64, types.Tuple(kinds)), emit

    return intrinsic(call)


call = _caller(types.none)
call_for_bool = _caller(types.boolean)
call_for_int = _caller(types.int64)
call_for_step = _caller(types.Tuple((types.float64, types.boolean)))  # a reward, and whether the episode terminated


@intrinsic
def call_python(_: Any, address: Any, number: Any) -> Any:
    """Call a `Callback`. Gives False if it raised an exception, and the kernel should then return at once."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        int64 = ir.IntType(64)
        function = builder.inttoptr(values[0], ir.FunctionType(int64, [int64]).as_pointer())
        return builder.icmp_signed("!=", builder.call(function, [values[1]]), int64(0))

    return types.boolean(types.int64, types.int64), emit


class Callback:
    """A Python function of one whole number, at an `address` that `call_python` takes."""

    def __init__(self, function: Callable[[int], object]) -> None:
        self._errors: list[BaseException] = []
        calls = _calls(function, self._errors)
        next(calls)
        self._pointer = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(calls.send)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value or 0

    def raise_any_error(self) -> None:
        """Raise the exception that the function raised, if any. Call this once the kernel has returned."""
        if self._errors:
            raise self._errors.pop()


def _calls(function: Callable[[int], object], errors: list[BaseException]) -> Generator[int, int, None]:
    """Make each call that is sent, and yield 1 if it succeeded.

    ctypes prints and drops an exception that escapes. Ctrl-C is raised as soon as Python resumes, which in a plain
    function would be before its `try`. A generator resumes inside one.
    """
    succeeded = 1
    while True:
        try:
            while True:
                function((yield succeeded))
                succeeded = 1
        except GeneratorExit:
            raise
        except BaseException as error:
            errors.append(error)
            succeeded = 0


def _view_as_row(array: Any, dimensions: int) -> Any:
    """The signature and code of an intrinsic that views a contiguous array with all its items along the last axis."""
    assert array.layout == "C"
    kind = types.Array(array.dtype, dimensions, "C")

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = context.make_array(array)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        shape = [given.nitems.type(1)] * (dimensions - 1) + [given.nitems]
        strides = [builder.mul(given.nitems, given.itemsize)] * (dimensions - 1) + [given.itemsize]
        populate_array(view, given.data, shape, strides, itemsize=given.itemsize, meminfo=None)
        return view._getvalue()

    return kind(array), emit


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """A contiguous array as a single row."""
    return _view_as_row(array, dimensions=1)


@intrinsic
def one_row(_: Any, row: Any) -> Any:
    """A contiguous row as a table of one row."""
    return _view_as_row(row, dimensions=2)


def stack_array(*shape: int, dtype: type = np.float64) -> Callable[[], Array]:
    """An intrinsic that gives a kernel an uninitialised array on its stack, at no cost."""
    kind = types.Array(numba.from_dtype(np.dtype(dtype)), len(shape), "C")
    strides = np.empty(shape, dtype).strides

    def make(_: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            room = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=math.prod(shape))
            lengths, steps = ([context.get_constant(types.intp, n) for n in numbers] for numbers in (shape, strides))
            populate_array(array, room, lengths, steps, itemsize=strides[-1], meminfo=None)
            return array._getvalue()

        return kind(), emit

    return intrinsic(make)


def record_in(dtype: np.dtype[np.void]) -> Callable[[Array], Any]:
    """An intrinsic that gives a kernel the bytes of a contiguous array as one record."""

    def view(_: Any, array: Any) -> Any:
        kind = numba.from_dtype(dtype)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(array)(context, builder, values[0]).data
            return builder.bitcast(data, context.get_value_type(kind))

        return kind(array), emit

    return intrinsic(view)


@dataclass(frozen=True, eq=False)
class Draws(Struct):
    """A NumPy generator for kernels: the addresses of its state and of NumPy's own functions that draw from it."""

    state: int
    uniforms: int  # fills float64, as `Generator.random`
    normals: int  # fills float32, as `Generator.standard_normal`

    @classmethod
    def of(cls, rng: np.random.Generator) -> "Draws":
        """The addresses for a generator, which must be kept for as long as they are used."""
        library = ctypes.CDLL(np.random._generator.__file__)  # as in NumPy's guide to extending its generators
        functions = library.random_standard_uniform_fill, library.random_standard_normal_fill_f
        pointers = rng.bit_generator.ctypes.bit_generator, *functions
        return cls(*(ctypes.cast(pointer, ctypes.c_void_p).value or 0 for pointer in pointers))


@intrinsic
def draw(_: Any, function: Any, state: Any, out: Any) -> Any:
    """Fill a contiguous array by one of the functions of `Draws`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(out)(context, builder, values[2])
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64), ir.IntType(64), array.data.type])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), [values[1], array.nitems, array.data])

    return types.none(types.int64, types.int64, out), emit
