"""Finds the true entries of a mask 64 at a time. NumPy takes eight, on one thread."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .simd.jit import intrinsic, tight_loop

WORD = 64


@intrinsic
def _word(typing: Any, mask: Any, start: Any) -> Any:
    """A bit for each of the WORD entries from `start` on."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WORD)
        first = builder.gep(context.make_array(mask)(context, builder, values[0]).data, [values[1]])
        entries = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        return builder.bitcast(builder.icmp_unsigned("!=", entries, vector(None)), ir.IntType(WORD))

    return types.int64(mask, types.int64), lower


@intrinsic
def _ones(typing: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(*values)


@tight_loop
def count_true(mask: Any) -> int:
    whole, count = len(mask) // WORD * WORD, 0
    for start in range(0, whole, WORD):
        count += _ones(_word(mask, start))
    for place in range(whole, len(mask)):
        count += mask[place]
    return count


@tight_loop
def write_true(mask: Any, first: int, places: Any) -> None:
    """The places of the true entries, counted from `first`."""
    whole, count = len(mask) // WORD * WORD, 0
    for start in range(0, whole, WORD):
        word = _word(mask, start)
        while word:
            places[np.uint64(count)] = first + start + _ones(~word & word - 1)
            word, count = word & word - 1, count + 1
    for place in range(whole, len(mask)):
        if mask[place]:
            places[count], count = first + place, count + 1
