"""A SIMD vector type for Numba, whose auto-vectoriser cannot keep a tile of sums in registers.

A value spans several registers, and LLVM splits it to fit the machine. `like` is the array whose element
type sets the number of lanes. Loads and stores count elements from the start of a contiguous array.
"""

import ctypes
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import intrinsic

_CHOSEN = vars(config)["CPU_FEATURES"]
FEATURES = _CHOSEN if _CHOSEN is not None else codegen.get_host_cpu_features()
REGISTER_BYTES = 64 if "+avx512f" in FEATURES else 32 if "+avx" in FEATURES else 16
# Four sums of this size, and their operands, just fit in the registers.
VECTOR_BYTES = 256 if REGISTER_BYTES == 64 else 64

_INDEX = ir.IntType(32)


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Allocate an array that starts a cache line. A vector that straddles two takes twice as long to move."""
    raw = np.empty(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(
            manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count)
        )


def _like(dtype: Any, array: Any) -> Lanes:
    return Lanes(dtype, VECTOR_BYTES * 8 // array.dtype.bitwidth)


def counting(integer: Any, count: int) -> Any:
    return ir.Constant(ir.VectorType(integer, count), list(range(count)))


def shuffled(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(picks)), list(picks)))


def spread(builder: Any, value: Any, count: int) -> Any:
    undefined = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(undefined, value, _INDEX(0))
    return shuffled(builder, first, undefined, [0] * count)


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any, lanes: Lanes) -> Any:
    if isinstance(value_type, Lanes):
        return value
    return spread(builder, context.cast(builder, value, value_type, lanes.dtype), lanes.count)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    signature = ir.FunctionType(vector, [vector] * len(operands))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), operands)


def elementwise(emit: Callable[..., Any], *functions: Any, result: Any = None) -> None:
    """Let `functions` take lanes, or scalars among lanes. `emit` gets the builder and the vectors."""

    def first_lanes(operands: tuple[Any, ...]) -> Lanes | None:
        return next((operand for operand in operands if isinstance(operand, Lanes)), None)

    def result_type(*operands: Any) -> Lanes | None:
        lanes = first_lanes(operands)
        return lanes and Lanes(result or lanes.dtype, lanes.count)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = first_lanes(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    unary = emit.__code__.co_argcount == 2
    typer = (lambda a: result_type(a)) if unary else (lambda a, b: result_type(a, b))
    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in (
            [(Lanes,)] if unary else [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]
        ):
            lower_builtin(function, *operands)(lower)


def sqrt(lanes: Any) -> Any: ...
def larger(a: Any, b: Any) -> Any: ...
def smaller(a: Any, b: Any) -> Any: ...
def nearest_integer(lanes: Any) -> Any: ...
def widen(lanes: Any) -> Any: ...


def _equal(builder: Any, a: Any, b: Any) -> Any:
    is_integer = isinstance(a.type.element, ir.IntType)
    return builder.icmp_signed("==", a, b) if is_integer else builder.fcmp_ordered("==", a, b)


def _widen(builder: Any, a: Any) -> Any:
    wide = ir.VectorType(ir.DoubleType(), a.type.count)
    return a if a.type == wide else builder.fpext(a, wide)


_FUSE = ("contract",)  # A product and a sum may fuse into one FMA, but nothing is reordered.
elementwise(lambda code, a, b: code.fadd(a, b, flags=_FUSE), operator.add, operator.iadd)
elementwise(lambda code, a, b: code.fsub(a, b, flags=_FUSE), operator.sub)
elementwise(lambda code, a, b: code.fmul(a, b, flags=_FUSE), operator.mul)
elementwise(lambda code, a, b: code.fdiv(a, b), operator.truediv)
elementwise(lambda code, a, b: code.and_(a, b), operator.and_)
elementwise(lambda code, a: code.xor(a, ir.Constant(a.type, [1] * a.type.count)), operator.invert)
elementwise(lambda code, a, b: code.fcmp_ordered("<", a, b), operator.lt, result=types.boolean)
elementwise(lambda code, a, b: code.fcmp_ordered("<=", a, b), operator.le, result=types.boolean)
elementwise(_equal, operator.eq, result=types.boolean)
elementwise(lambda code, a: _call(code, "fabs", a), abs)
elementwise(lambda code, a: _call(code, "sqrt", a), sqrt)
elementwise(lambda code, a: _call(code, "rint", a), nearest_integer)
elementwise(lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b), larger)
elementwise(lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b), smaller)
elementwise(_widen, widen, result=types.float64)


@intrinsic
def splat(typing: Any, value: Any, like: Any) -> Any:
    """Broadcast `value` to every lane."""
    lanes = _like(value, like)
    return lanes(value, like), lambda context, code, _, values: _as_lanes(
        context, code, values[0], value, lanes
    )


@intrinsic
def zeros(typing: Any, like: Any) -> Any:
    lanes = _like(like.dtype, like)
    return lanes(like), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Select `chosen`, which may be a scalar, in the lanes of `mask`, and `otherwise` in the rest."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(values[0], _as_lanes(context, builder, values[1], chosen, otherwise), values[2])

    return otherwise(mask, chosen, otherwise), lower


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """Sum the lanes pairwise."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        [vector] = values
        while (half := vector.type.count // 2) > 0:
            halves = (shuffled(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, _INDEX(0))

    return lanes.dtype(lanes), lower


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any, lanes: Lanes) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [start])
    return builder.bitcast(
        element, ir.VectorType(context.get_data_type(lanes.dtype), lanes.count).as_pointer()
    )


def _copy(builder: Any, target: Any, source: Any, count: Any, lanes: Lanes) -> None:
    cgutils.raw_memcpy(builder, target, source, count, getattr(lanes.dtype, "bitwidth", 8) // 8)


@intrinsic
def get_row(typing: Any, tile: Any, row: Any) -> Any:
    """Load a row of a matrix that is one vector wide."""
    lanes = _like(tile.dtype, tile)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = builder.mul(values[1], values[1].type(lanes.count))
        return builder.load(_address(context, builder, tile, values[0], start, lanes), align=1)

    return lanes(tile, types.int64), lower


@intrinsic
def set_row(typing: Any, tile: Any, row: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = builder.mul(values[1], values[1].type(lanes.count))
        builder.store(values[2], _address(context, builder, tile, values[0], start, lanes), align=1)

    return types.none(tile, types.int64, _like(tile.dtype, tile)), lower


@intrinsic
def add_to(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = _address(context, builder, array, values[0], values[1], lanes)
        builder.store(builder.fadd(builder.load(target, align=1), values[2]), target, align=1)

    return types.none(array, types.int64, Lanes(array.dtype, lanes.count)), lower


@intrinsic
def load(typing: Any, array: Any, start: Any, count: Any, like: Any) -> Any:
    """Load `count` elements, with zeros in the remaining lanes."""
    lanes = _like(array.dtype, like)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        padded = cgutils.alloca_once(builder, context.get_value_type(lanes), zfill=True)
        _copy(
            builder, padded, _address(context, builder, array, values[0], values[1], lanes), values[2], lanes
        )
        return builder.load(padded)

    return lanes(array, types.int64, types.int64, like), lower


@intrinsic
def store(typing: Any, array: Any, start: Any, count: Any, lanes: Any) -> Any:
    """Write the first `count` lanes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        _, start, count, vector = values
        target = _address(context, builder, array, values[0], start, lanes)
        if lanes.dtype == types.boolean:
            vector = builder.zext(vector, ir.VectorType(ir.IntType(8), lanes.count))
        with builder.if_else(builder.icmp_signed("==", count, count.type(lanes.count))) as (whole, part):
            with whole:
                builder.store(vector, target, align=1)
            with part:
                _copy(builder, target, cgutils.alloca_once_value(builder, vector), count, lanes)

    return types.none(array, types.int64, types.int64, Lanes(array.dtype, lanes.count)), lower


@intrinsic
def at(typing: Any, array: Any, position: Any) -> Any:
    """Load the element at a flat position, without Numba's test for negative indexes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        )

    return array.dtype(array, types.int64), lower
