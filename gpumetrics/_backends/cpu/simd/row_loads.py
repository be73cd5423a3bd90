"""Loads strips, which are neighbouring coordinates of a row, so that no width or layout needs a
scalar loop.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .jit import intrinsic
from .lanes import Lanes, counting, shuffled, spread
from .scalars import half_to_double

WIDEST = 16
SQUARE = 8  # `transpose` moves squares of this side.


def strip_for(d: int) -> tuple[int, ...]:
    """Return a tuple as long as the strips for `d` coordinates, which makes that length part of its type."""
    return (0,) * min(WIDEST, 1 << (d - 1).bit_length())


@intrinsic
def no_strip(typing: Any, like: Any) -> Any:
    lanes = Lanes(types.float64, like.count)
    return lanes(like), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def strip(typing: Any, X: Any, row: Any, column: Any, like: Any) -> Any:
    """Load `X[row, column : column + len(like)]` as float64, with zeros past the end of the row."""
    lanes = Lanes(types.float64, like.count)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        [vector] = _strips(context, builder, X, values[0], [values[1]], values[2], lanes)
        return vector

    return lanes(X, types.int64, types.int64, like), lower


@intrinsic
def transpose(typing: Any, X: Any, rows: Any, column: Any, target: Any, place: Any) -> Any:
    """Write the transpose of the square `X[rows, column:]` to a contiguous matrix from flat position `place`
    on.

    `rows` is a tuple of SQUARE rows. Coordinates past their end are written as zeros.
    """
    lanes = Lanes(target.dtype, SQUARE)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        rows = cgutils.unpack_tuple(builder, values[1])
        vectors = _strips(context, builder, X, values[0], rows, values[2], lanes)
        matrix = context.make_array(target)(context, builder, values[3])
        pointer = builder.gep(matrix.data, [values[4]])
        for vector in _transposed(builder, vectors):
            builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)
            pointer = builder.gep(pointer, [builder.extract_value(matrix.shape, 1)])

    return types.none(X, types.UniTuple(types.int64, SQUARE), types.int64, target, types.int64), lower


@intrinsic
def square_rows(typing: Any, first: Any, last: Any, lookup: Any) -> Any:
    """SQUARE numbers from `first` on, none above `last`; or what `lookup` holds there, if it is an array."""
    result = types.UniTuple(types.int64, SQUARE)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first, last, _ = values
        rows = [_least(builder, builder.add(first, first.type(i)), last) for i in range(SQUARE)]
        if isinstance(lookup, types.Array):
            data = context.make_array(lookup)(context, builder, values[2]).data
            rows = [builder.load(builder.gep(data, [row])) for row in rows]
        return context.make_tuple(builder, result, rows)

    return result(types.int64, types.int64, lookup), lower


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """Each round swaps the two off-diagonal quarters of every square of twice its side."""
    for side in (1, 2, 4):
        upper = [lane - side + SQUARE if lane & side else lane for lane in range(SQUARE)]
        lower = [lane + SQUARE if lane & side else lane + side for lane in range(SQUARE)]
        vectors = [
            shuffled(builder, vectors[i & ~side], vectors[i | side], lower if i & side else upper)
            for i in range(SQUARE)
        ]
    return vectors


def _strips(
    context: Any, builder: Any, X: Any, value: Any, rows: list[Any], column: Any, lanes: Lanes
) -> list[Any]:
    array, is_half = context.make_array(X)(context, builder, value), isinstance(X.dtype, types.Record)
    stored = ir.VectorType(context.get_data_type(types.uint16 if is_half else X.dtype), lanes.count)
    size = column.type(context.get_abi_sizeof(stored.element))
    step = size if X.layout == "C" else builder.extract_value(array.strides, 1)
    starts = [cgutils.get_item_pointer(context, builder, X, array, [row, column]) for row in rows]
    left = builder.sub(builder.extract_value(array.shape, 1), column)
    loaded = _loaded(builder, stored, starts, left, step, builder.icmp_signed("==", step, size))
    wanted = context.get_value_type(lanes)
    if is_half:
        return [half_to_double(builder, vector) for vector in loaded]
    if isinstance(X.dtype, types.Float):
        return [builder.fpext(vector, wanted) for vector in loaded]
    return [(builder.sitofp if X.dtype.signed else builder.uitofp)(vector, wanted) for vector in loaded]


def _loaded(builder: Any, vector: Any, starts: list[Any], left: Any, step: Any, is_contiguous: Any) -> Any:
    """From each of `starts`, load up to `left` elements that lie `step` bytes apart."""
    count, slots = left.type(vector.count), [cgutils.alloca_once(builder, vector) for _ in starts]
    left = count if vector.count <= 2 else left  # Such rows end where their strip does.
    mask = builder.icmp_signed("<", counting(left.type, vector.count), spread(builder, left, vector.count))

    def load_all(load: Any) -> None:
        for start, slot in zip(starts, slots, strict=True):
            builder.store(load(builder.bitcast(start, vector.as_pointer())), slot)

    with builder.if_else(is_contiguous) as (together, apart):
        with together, builder.if_else(builder.icmp_signed(">=", left, count)) as (whole, part):
            with whole:
                load_all(lambda pointer: builder.load(pointer, align=1))
            with part:
                load_all(lambda pointer: _masked(builder, vector, pointer, mask))
        with apart:
            load_all(lambda pointer: _one_by_one(builder, vector, pointer, mask, step, left))
    return [builder.load(slot) for slot in slots]


def _masked(builder: Any, vector: Any, pointer: Any, mask: Any) -> Any:
    operands = pointer, ir.IntType(32)(1), mask, vector(None)
    signature = ir.FunctionType(vector, [operand.type for operand in operands])
    name = f"llvm.masked.load.v{vector.count}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _one_by_one(builder: Any, vector: Any, pointer: Any, mask: Any, step: Any, left: Any) -> Any:
    values, first = vector(ir.Undefined), builder.bitcast(pointer, cgutils.voidptr_t)
    last = builder.sub(left, left.type(1))
    for lane in map(left.type, range(vector.count)):
        address = builder.gep(first, [builder.mul(_least(builder, lane, last), step)])
        element = builder.load(builder.bitcast(address, vector.element.as_pointer()), align=1)
        values = builder.insert_element(values, element, lane)
    return builder.select(mask, values, vector(None))


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)
