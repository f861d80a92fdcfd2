"""Numbers for eight worlds at once, which kernels keep in the processor's vector registers.

A `Lanes` value has one float in each of `LANES` lanes. Kernels use it as they would a float, with `+ - * / **`, `abs`,
`min`, `max`, `sqrt` and `ceil`, and `x[lane]` reads one lane. A comparison gives a `Mask`, which has a truth value in
each lane. A mask takes `& | ~`, selects with `where`, and is tested with `any_of`. `for lane in mask` visits its true
lanes.

Every operation is rounded as IEEE 754 prescribes. So a lane's result is the same whatever its neighbours hold, and on
every processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.typeconv.castgraph import Conversion
from numba.core.types.common import SimpleIteratorType
from numba.core.typing import templates

from .arrays import kernel
from .native import intrinsic

LANES = 8
Lanes = Any  # in annotations
Mask = Any

FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_TRUTHS = ir.VectorType(ir.IntType(1), LANES)
_BITS = ir.IntType(LANES)
_INDEX = ir.IntType(32)
_Emit = Callable[..., Any]  # writes machine instructions, given the builder and the operands


class _LanesType(types.Type):
    def unify(self, _: Any, other: Any) -> Any:
        """A variable that holds a plain number at first may hold lanes later."""
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


class _MaskType(types.IterableType):
    @property
    def iterator_type(self) -> Any:
        return _true_lanes


class _TrueLanesType(SimpleIteratorType):
    """An iterator over a mask. It points to a bit for each lane that it has yet to visit."""


lanes_type = _LanesType("Lanes")
_mask = _MaskType("Mask")
_true_lanes = _TrueLanesType("TrueLanes", types.int64)


def held_as(kind: type, machine_type: Any) -> None:
    """Tell numba how the values of a type are held."""
    extending.register_model(kind)(lambda manager, one: extending.models.PrimitiveModel(manager, one, machine_type))


held_as(_LanesType, FLOATS)
held_as(_MaskType, _TRUTHS)
held_as(_TrueLanesType, _BITS.as_pointer())


@imputils.lower_cast(types.Number, _LanesType)  # type: ignore[untyped-decorator]
def _broadcast(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(None), context.cast(builder, number, kind, types.float64), _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _define(functions: tuple[Any, ...], signature: Any, emit: _Emit) -> None:
    """Give functions or operators a meaning for lanes or masks. A number may stand in for all but one operand."""

    class Template(templates.AbstractTemplate):
        def generic(self, given: tuple[Any, ...], _: Any) -> Any:
            if len(given) != len(signature.args) or not {lanes_type, _mask} & set(given):
                return None
            fits = all(self.context.can_convert(*pair) is not None for pair in zip(given, signature.args, strict=True))
            return signature if fits else None

    for function in functions:
        templates.infer_global(function)(Template)
        imputils.lower_builtin(function, *signature.args)(lambda _, builder, __, values: emit(builder, *values))


def _llvm_function(name: str) -> _Emit:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(FLOATS, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)

    return emit


def _comparison(symbol: str) -> _Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _extreme(symbol: str) -> _Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _lane_of(builder: Any, vector: Any, lane: Any) -> Any:
    return builder.extract_element(vector, lane)


_UNARY = lanes_type(lanes_type)
_BINARY = lanes_type(lanes_type, lanes_type)
_define((operator.add, operator.iadd), _BINARY, ir.IRBuilder.fadd)
_define((operator.sub, operator.isub), _BINARY, ir.IRBuilder.fsub)
_define((operator.mul, operator.imul), _BINARY, ir.IRBuilder.fmul)
_define((operator.truediv, operator.itruediv), _BINARY, ir.IRBuilder.fdiv)
_define((operator.pow,), lanes_type(lanes_type, types.int32), _llvm_function(f"powi.v{LANES}f64.i32"))
_define((min,), _BINARY, _extreme("<"))
_define((max,), _BINARY, _extreme(">"))
_define((operator.neg,), _UNARY, ir.IRBuilder.fneg)
_define((abs,), _UNARY, _llvm_function(f"fabs.v{LANES}f64"))
_define((math.sqrt,), _UNARY, _llvm_function(f"sqrt.v{LANES}f64"))
_define((math.ceil,), _UNARY, _llvm_function(f"ceil.v{LANES}f64"))
for _operator, _symbol in {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}.items():
    _define((_operator,), _mask(lanes_type, lanes_type), _comparison(_symbol))
_define((operator.and_, operator.iand), _mask(_mask, _mask), ir.IRBuilder.and_)
_define((operator.or_, operator.ior), _mask(_mask, _mask), ir.IRBuilder.or_)
_define((operator.invert,), _mask(_mask), lambda builder, mask: builder.xor(mask, _TRUTHS([1] * LANES)))
_define((operator.getitem,), types.float64(lanes_type, types.int64), _lane_of)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the mask's true lanes, and `otherwise` in the rest."""
    return lanes_type(_mask, lanes_type, lanes_type), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def in_every_lane(_: Any, number: Any) -> Any:
    """A number as lanes."""
    return _UNARY, lambda _, __, ___, values: values[0]


@intrinsic
def any_of(_: Any, mask: Any) -> Any:
    """Whether any lane is true."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], _BITS), _BITS(0))

    return types.boolean(_mask), emit


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """The mask that is true in this many lanes, from the first on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fcmp_ordered("<", FLOATS([float(lane) for lane in range(LANES)]), values[0])

    return _mask(lanes_type), emit


@imputils.lower_builtin("getiter", _MaskType)  # type: ignore[untyped-decorator]
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.alloca_once_value(builder, builder.bitcast(values[0], _BITS))


@imputils.lower_builtin("iternext", _TrueLanesType)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_lane(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    bits = builder.load(values[0])
    result.set_valid(builder.icmp_unsigned("!=", bits, _BITS(0)))
    result.yield_(builder.zext(builder.cttz(bits, ir.IntType(1)(0)), ir.IntType(64)))
    builder.store(builder.and_(bits, builder.sub(bits, _BITS(1))), values[0])


_HALF_PI_HEAD = math.floor(math.pi / 2 * 2**32) / 2**32  # so short that its multiples are exact
_HALF_PI_TAIL = math.pi / 2 - _HALF_PI_HEAD + 6.123233995736766e-17  # with the part that a float lacks
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, 0, -1))
_COSINE_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))


@kernel(inner=True, inline=True)
def cos_and_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """By Taylor's series about the nearest right angle."""
    right_angles = math.ceil(angle * (2 / math.pi) - 0.5)
    rest = angle - right_angles * _HALF_PI_HEAD - right_angles * _HALF_PI_TAIL
    square = rest * rest
    sine = cosine = 0.0
    for coefficient in _SINE_SERIES:
        sine = (sine + coefficient) * square
    for coefficient in _COSINE_SERIES:
        cosine = (cosine + coefficient) * square
    sine = rest + rest * sine
    cosine = 1 + cosine
    is_odd = math.ceil(right_angles / 2) > right_angles / 2
    quadrant = right_angles - 4 * math.ceil((right_angles - 3) / 4)  # from 0 to 3
    cosine, sine = where(is_odd, -sine, cosine), where(is_odd, cosine, sine)
    return where(quadrant >= 2, -cosine, cosine), where(quadrant >= 2, -sine, sine)
