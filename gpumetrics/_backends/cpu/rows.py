"""Single passes over the rows of X. point_loops.py says what each computes."""

import math
from typing import Any

import numpy as np

from .simd.jit import helper, tight_loop
from .simd.scalars import accumulate, element, fma, prefetch

_ROWS_AHEAD = 8


@tight_loop
def sort_rows(codes: Any, next_places: Any, order: Any) -> None:
    for row in range(len(codes)):
        if codes[row] >= 0:
            order[next_places[codes[row]]] = row
            next_places[codes[row]] += 1


@tight_loop
def first_rows(codes: Any, firsts: Any) -> None:
    unseen = len(firsts)
    for row in range(len(codes)):
        if codes[row] >= 0 and firsts[codes[row]] < 0:
            firsts[codes[row]] = row
            unseen -= 1
            if unseen == 0:
                return


@tight_loop
def greatest_bits(unsigned: Any, signed: Any) -> tuple[Any, Any]:
    """Return the maxima of two views of the same memory."""
    top, signed_top = unsigned[0], signed[0]
    for i in range(len(unsigned)):
        top = unsigned[i] if unsigned[i] > top else top
        signed_top = signed[i] if signed[i] > signed_top else signed_top
    return top, signed_top


@tight_loop
def scaled_rows(start: int, stop: int, X: Any, rows: Any, scale: float, out: Any) -> None:
    first_bytes = min(X.shape[1] * X.itemsize, 512) if X.strides[1] == X.itemsize else 0
    for i in range(start, stop):
        # Rows in the order of their clusters lie anywhere, and each would otherwise wait for memory.
        ahead = np.int64(X.ctypes.data) + rows[min(i + _ROWS_AHEAD, stop - 1)] * X.strides[0]
        for offset in range(0, first_bytes + 1, 64):
            prefetch(ahead + offset)
        row = rows[i]
        for f in range(X.shape[1]):
            out[i, f] = element(X, row, f) * scale
        for f in range(X.shape[1], out.shape[1]):
            out[i, f] = 0


@helper
def _two_sum_error(a: float, b: float) -> float:
    """Return the rounding error of `a - b`, by TwoSum."""
    kept = (a - b) - a
    return (a - ((a - b) - kept)) - (b + kept)


@tight_loop
def unit_rows(start: int, stop: int, X: Any, centred: bool, low_words: bool, out: Any, is_empty: Any) -> None:
    d = X.shape[1]
    for row in range(start, stop):
        # Values are halved only where their differences could overflow, since halving rounds subnormals.
        half = 0.5 if centred and abs(element(X, row, 0)) > 1 else 1.0
        base = element(X, row, 0) * half if centred else 0.0
        largest = mean = squares = 0.0
        for f in range(d):
            largest = max(largest, abs(element(X, row, f) * half - base))
        is_empty[row] = largest == 0
        largest = largest if largest > 0 else 1.0
        for f in range(d):
            out[row, f] = (element(X, row, f) * half - base) / largest
            mean = accumulate(mean, out[row, f])
        mean = mean / d if centred else 0.0
        for f in range(d):
            squares = accumulate(squares, (out[row, f] - mean) * (out[row, f] - mean))
        scale = 1 / math.sqrt(squares) if squares > 0 else 0.0
        for f in range(d):
            value, share = element(X, row, f) * half, out[row, f]
            out[row, f] = (share - mean) * scale
            if low_words:
                lost = (fma(-share, largest, value - base) + _two_sum_error(value, base)) / largest
                lost += _two_sum_error(share, mean)
                out[row, f] = fma(share - mean, scale, -out[row, f]) + lost * scale
