"""Hashes rows of floats, to find those that are copies of each other."""

import numpy as np

from .._backends import Array, Backend
from .tiling.work_lists import ranges

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MOST_ADDED = 4  # So few columns are added whole, since a reduction starts anew on each row.


def row_hashes(backend: Backend, points: Array) -> Array:
    """Sum the coordinates' bits after mixing each with its column, by multiplications and xorshifts."""
    xp, (n, d), bits = backend.xp, points.shape, points.view(f"u{points.itemsize}")
    hashes, salts = xp.empty(n, np.uint64), xp.arange(1, d + 1, dtype=np.uint64) * _GOLDEN
    for start, stop in ranges(n, min(backend.least_array_bytes, backend.workspace // 8) // (8 * d)):
        mixed = bits[start:stop] + salts
        for _ in range(2):
            mixed ^= mixed >> np.uint64(32)
            mixed *= _GOLDEN
        hashes[start:stop] = sum(mixed.T) if d <= _MOST_ADDED else xp.einsum("ij->i", mixed)
    return hashes
