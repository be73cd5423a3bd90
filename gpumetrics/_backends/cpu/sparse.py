"""Distances between sparse rows."""

import math
from typing import Any

import numpy as np

from .simd.jit import helper, tight_loop
from .simd.scalars import accumulate

_STRETCH = 256
_CANCELLED = 1e-3  # Below this share of the two norms, a result has cancelled, and is redone.


@helper
def _term(gap: float, p: int) -> float:
    return gap * gap if p == 2 else abs(gap)


@helper
def _by_merging(left: Any, row: int, right: Any, column: int, p: int) -> float:
    i, i_stop, j, j_stop = (
        left.starts[row],
        left.starts[row + 1],
        right.starts[column],
        right.starts[column + 1],
    )
    total, mismatches = 0.0, 0
    # Near copies mostly have the same features, and then need no merge, so the loop vectorises.
    if i_stop - i == j_stop - j:
        for offset in range(i_stop - i):
            first, second = np.uint64(i + offset), np.uint64(j + offset)
            mismatches |= left.indexes[first] ^ right.indexes[second]
            total = accumulate(total, _term(left.values[first] - right.values[second], p))
        if not mismatches:
            return total
    total = 0.0
    while i < i_stop or j < j_stop:
        takes_left = j == j_stop or (i < i_stop and left.indexes[i] <= right.indexes[j])
        takes_right = i == i_stop or (j < j_stop and right.indexes[j] <= left.indexes[i])
        total += _term((left.values[i] if takes_left else 0.0) - (right.values[j] if takes_right else 0.0), p)
        i, j = i + takes_left, j + takes_right
    return total


@tight_loop
def distances(
    start: int,
    stop: int,
    left: Any,
    rows: Any,
    right: Any,
    by_feature: Any,
    norms: Any,
    p: int,
    root: bool,
    out: Any,
) -> None:
    """Only the features that two rows share make their distance less than the sum of their norms."""
    for i in range(start, stop):
        row, shared, norm = rows[i], out[i], 0.0
        for column in range(len(shared)):
            shared[column] = 0.0
        for entry in range(left.starts[row], left.starts[row + 1]):
            x, feature = left.values[entry], left.indexes[entry]
            norm += _term(x, p)
            for other in range(
                np.uint64(by_feature.starts[feature]), np.uint64(by_feature.starts[feature + 1])
            ):
                y = by_feature.values[other]
                shared[np.uint32(by_feature.indexes[other])] += (
                    2 * x * y if p == 2 else abs(x) + abs(y) - abs(x - y)
                )
        # The columns go in stretches, so that the rare cancelled result leaves the others vectorised.
        for low in range(0, len(shared), _STRETCH):
            stretch, own_norms, cancelled = shared[low : low + _STRETCH], norms[low : low + _STRETCH], 0
            for j in range(len(stretch)):
                stretch[j] = norm + own_norms[j] - stretch[j]
                cancelled += stretch[j] < _CANCELLED * (norm + own_norms[j])
            for j in range(len(stretch) if cancelled else 0):
                if stretch[j] < _CANCELLED * (norm + own_norms[j]):
                    stretch[j] = _by_merging(left, row, right, low + j, p)
            for j in range(len(stretch) if root else 0):
                stretch[j] = math.sqrt(stretch[j])
