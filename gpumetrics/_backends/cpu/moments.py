"""Passes over X that relate each row to its cluster. point_loops.py says what each computes.

Neighbouring rows add to different tables of `sums`, whose number is a power of two, so that a run of one
cluster does not wait for its own last addition.
"""

import math
from typing import Any

import numpy as np

from .simd.jit import helper, specialise, tight_loop
from .simd.lanes import add_to, aligned, at, total
from .simd.row_loads import SQUARE, WIDEST, no_strip, square_rows, strip, strip_for, transpose
from .simd.scalars import accumulate, element, prefetch, readable

BLOCK_ROWS = 256
_BYTES_AHEAD = 4096
_CACHED_COLUMNS = 128  # A block with up to this many columns may be prefetched a whole block ahead.


def reading(X: np.ndarray) -> tuple[Any, ...]:
    """Return the arguments through which one thread reads X, with a buffer to transpose column-major rows."""
    like = strip_for(X.shape[1])
    is_scattered = len(like) == WIDEST and X.strides[1] != X.itemsize
    return readable(X), like, aligned((BLOCK_ROWS, WIDEST), np.dtype(np.float64)) if is_scattered else None


@helper
def _widths(X: Any, like: Any, buffer: Any) -> tuple[int, int]:
    """Return the widths of a row and of a panel. Where one strip holds a row, constants remove the loops."""
    d = len(like) if len(like) < WIDEST else X.shape[1]
    return d, d if buffer is None else len(like)


def _panel(buffer: Any, X: Any, first: int, count: int, left: int) -> Any:
    """Return a matrix with X from row `first` and column `left` on, and the row where that starts."""


def _transposed_panel(buffer: Any, X: Any, first: int, count: int, left: int) -> Any:
    d, columns = X.shape[1], X.T
    width = min(buffer.shape[1], d - left)
    # The processor's own prefetcher loses track of so many short runs.
    lead = BLOCK_ROWS * X.strides[0] if d <= _CACHED_COLUMNS else WIDEST * X.strides[1]
    for f in range(0, width, SQUARE):
        square = square_rows(left + f, d - 1, None)
        for i in range(0, count, SQUARE):
            ahead = np.int64(X.ctypes.data) + (first + i) * X.strides[0] + (left + f) * X.strides[1] + lead
            for j in range(min(SQUARE, width - f)):
                prefetch(ahead + j * X.strides[1])
            transpose(columns, square, first + i, buffer, i * buffer.shape[1] + f)
    return buffer[:, :width], 0


specialise(_panel, _transposed_panel, {type(None): lambda buffer, X, first, count, left: (X, first)})


@helper
def _look_ahead(X: Any, row: int, like: Any, buffer: Any) -> None:
    """Rows that end within their first strip are loaded under a mask, which the prefetcher does not see."""
    if len(like) > 2 and buffer is None:
        ahead = np.int64(X.ctypes.data) + row * X.strides[0] + _BYTES_AHEAD
        prefetch(ahead)
        if len(like) == WIDEST:
            prefetch(ahead + 64)


@tight_loop
def cluster_sums(
    start: int,
    stop: int,
    X: Any,
    like: Any,
    buffer: Any,
    codes: Any,
    clusters: Any,
    anchors: Any,
    sums: Any,
    weights: Any,
) -> float:
    """Sum a range of `clusters`, and return the sum of squares. Rows of `sums` are padded to whole strips."""
    (tables, k, padded), (d, width), (low, high) = sums.shape, _widths(X, like, buffer), clusters
    padded, squares = len(like) if len(like) < WIDEST else padded, 0.0
    for first in range(start, stop, BLOCK_ROWS):
        count, left = min(BLOCK_ROWS, stop - first), 0
        older = newer = no_strip(like)  # Two accumulators take turns, so that neither waits for itself.
        while left < d:
            panel, top = _panel(buffer, X, first, count, left)
            for i in range(count):
                _look_ahead(X, first + i, like, buffer)
                cluster, f = np.int64(at(codes, first + i)), 0
                if np.uint64(cluster - low) < np.uint64(high - low):
                    place = ((i & tables - 1) * k + cluster) * padded + left
                    while f < width:
                        gap = strip(panel, top + i, f, like) - strip(anchors, cluster, left + f, like)
                        term = gap if weights is None else gap * at(weights, first + i)
                        add_to(sums, place + f, term)
                        older, newer = newer, older + term * gap
                        f += len(like)
            left += width
        squares += total(older + newer)
    return squares


@helper
def _block_radii(first: int, X: Any, like: Any, buffer: Any, codes: Any, centroids: Any, out: Any) -> None:
    (anchors, offsets), (d, width), left = centroids, _widths(X, like, buffer), 0
    while left < d:
        panel, top = _panel(buffer, X, first, len(out), left)
        for i in range(len(out)):
            _look_ahead(X, first + i, like, buffer)
            cluster, squares, f = max(at(codes, first + i), 0), no_strip(like), 0
            while f < width:
                gap = strip(panel, top + i, f, like) - strip(anchors, cluster, left + f, like)
                gap = gap - strip(offsets, cluster, left + f, like)
                squares = squares + gap * gap if f else gap * gap
                f += len(like)
            out[i] = total(squares) + out[i] if left else total(squares)
        left += width
    unusual = 0
    for i in range(len(out)):
        is_wanted = at(codes, first + i) >= 0
        unusual += is_wanted & ~((out[i] > 1e-280) & (out[i] < 1e280))
        out[i] = math.sqrt(out[i]) if is_wanted else 0.0
    for i in range(len(out) if unusual else 0):
        cluster = codes[first + i]
        if cluster >= 0 and not 1e-139 < out[i] < 1e139:
            squares_in_range, unit = 0.0, 2.0**600 if out[i] > 1 else 2.0**-600
            for f in range(X.shape[1]):
                share = (element(X, first + i, f) - anchors[cluster, f] - offsets[cluster, f]) * (1 / unit)
                squares_in_range = accumulate(squares_in_range, share * share)
            out[i] = math.sqrt(squares_in_range) * unit


@tight_loop
def radii(
    start: int, stop: int, X: Any, like: Any, buffer: Any, codes: Any, centroids: Any, out: Any
) -> None:
    for first in range(start, stop, BLOCK_ROWS):
        _block_radii(first, X, like, buffer, codes, centroids, out[first : min(first + BLOCK_ROWS, stop)])


@tight_loop
def radius_totals(
    start: int,
    stop: int,
    X: Any,
    like: Any,
    buffer: Any,
    codes: Any,
    centroids: Any,
    scratch: Any,
    sums: Any,
    weights: Any,
) -> tuple[float, float]:
    """Add to the tables of `sums`, if it has any, and return the norm of the radii and the largest."""
    tables, length, largest = len(sums), 0.0, 0.0
    for first in range(start, stop, BLOCK_ROWS):
        block = scratch[: min(BLOCK_ROWS, stop - first)]
        _block_radii(first, X, like, buffer, codes, centroids, block)
        # The maximum is taken of the bits, which sort as the numbers do, so that the loop vectorises.
        bits, top, squares = block.view(np.uint64), np.uint64(0), 0.0
        for i in range(len(bits)):
            top = max(top, bits[i])
        greatest = np.uint64(top).view(np.float64)
        unit = 2.0**600 if greatest > 1e140 else 2.0**-600 if greatest < 1e-140 else 1.0
        for i in range(len(block)):
            square = (block[i] * (1 / unit)) ** 2
            if weights is not None:
                square, block[i] = square * at(weights, first + i), block[i] * at(weights, first + i)
            squares = accumulate(squares, square)
        length, largest = math.hypot(length, math.sqrt(squares) * unit), max(largest, greatest)
        for i in range(len(block) if tables else 0):
            sums[np.uint64(i & tables - 1), np.uint64(max(at(codes, first + i), 0))] += block[i]
    return length, largest
