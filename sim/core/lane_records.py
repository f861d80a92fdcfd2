"""A record on a kernel's stack that holds each of its numbers once for every lane.

Its layout is a NumPy dtype of 8-byte numbers, arrays and records. Through the whole record a float field is a `Lanes`
value, and an integer field is one number that all lanes share. `lane_of` gives one lane's view of the same memory, in
which every field is a plain number of that lane's own.
"""

import operator
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.typing import templates

from .lanes import LANES, held_as, lanes_type
from .native import intrinsic

_WORD = ir.IntType(64)


class _PlaceType(types.Type):
    """The address of a record, or of an array in one. `whole` is False in the view of a single lane."""

    def __init__(self, layout: np.dtype[Any], whole: bool) -> None:
        self.layout = layout
        self.whole = whole
        super().__init__(f"{'Lanes' if whole else 'Lane'}Record_{zlib.crc32(repr(layout).encode()):x}")

    def holding(self, layout: np.dtype[Any]) -> Any:
        """The type of a field or an element that has this layout."""
        if layout.kind == "V":
            return _PlaceType(layout, self.whole)
        if layout.kind == "i":
            return types.int64
        return lanes_type if self.whole else types.float64


held_as(_PlaceType, _WORD.as_pointer())


def _read(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    if isinstance(kind, _PlaceType):
        return address
    return builder.load(builder.bitcast(address, context.get_value_type(kind).as_pointer()))


def _write(builder: Any, value: Any, address: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()))


def _field(builder: Any, record: Any, address: Any, name: str) -> tuple[Any, Any]:
    """A field's type and address."""
    layout, offset = record.layout.fields[name]
    return record.holding(layout), builder.gep(address, [_WORD(offset // 8 * LANES)], inbounds=True)


def _element(builder: Any, array: Any, address: Any, index: Any) -> Any:
    """An element's address. The index is not checked."""
    return builder.gep(address, [builder.mul(index, _WORD(array.layout.base.itemsize // 8 * LANES))], inbounds=True)


@templates.infer_getattr
class _FieldTypes(templates.AttributeTemplate):
    key = _PlaceType

    def generic_resolve(self, record: Any, name: str) -> Any:  # type: ignore[override]
        return record.holding(record.layout[name]) if name in record.layout.names else None


@extending.lower_getattr_generic(_PlaceType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, record: Any, address: Any, name: str) -> Any:
    return _read(context, builder, *_field(builder, record, address, name))


@extending.lower_setattr_generic(_PlaceType)  # type: ignore[untyped-decorator]
def _write_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, address = _field(builder, signature.args[0], values[0], name)
    _write(builder, context.cast(builder, values[1], signature.args[1], kind), address)


@templates.infer_global(operator.getitem)
@templates.infer_global(operator.setitem)
class _ElementTypes(templates.AbstractTemplate):
    def generic(self, given: tuple[Any, ...], _: Any) -> Any:
        array = given[0]
        if not isinstance(array, _PlaceType):
            return None
        element = array.holding(array.layout.base)
        return element(array, types.int64) if len(given) == 2 else types.none(array, types.int64, element)


@imputils.lower_builtin(operator.getitem, _PlaceType, types.int64)  # type: ignore[untyped-decorator]
def _read_element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _read(context, builder, signature.return_type, _element(builder, signature.args[0], *values))


@imputils.lower_builtin(operator.setitem, _PlaceType, types.int64, types.Any)  # type: ignore[untyped-decorator]
def _write_element(context: Any, builder: Any, signature: Any, values: Any) -> None:
    _write(builder, values[2], _element(builder, signature.args[0], values[0], values[1]))


@intrinsic
def lane_of(_: Any, record: Any, lane: Any) -> Any:
    """One lane's view of a whole record."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]], inbounds=True)

    return _PlaceType(record.layout, whole=False)(record, types.int64), emit


def stack_record(layout: np.dtype[np.void]) -> Callable[[], Any]:
    """An intrinsic that gives a kernel a whole record, uninitialised, on its stack."""

    def make(_: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            room = cgutils.alloca_once(builder, _WORD, size=layout.itemsize // 8 * LANES)
            room.align = 8 * LANES
            return room

        return _PlaceType(layout, whole=True)(), emit

    return intrinsic(make)
