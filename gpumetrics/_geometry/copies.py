"""Merges identical points of a cluster into one point with a weight."""

import dataclasses
import math

import numpy as np

from .._backends.groups import Groups
from .._plans import choose
from .._streaming.rows import Rows
from . import costs
from .distances.norms import Space
from .hashes import row_hashes
from .summands import Summands

# In a sample of 8 √n rows, this many mean that a point has a quarter of a copy on average.
_LEAST_REPEATS = 8


class Merged(Summands):
    """Holds the distinct points. Point i of the space is a copy of summand `places[i]`."""

    def __init__(self, space: Space) -> None:
        backend, xp, row_bits = space.backend, space.backend.xp, space.n.bit_length()
        points, cluster_bits = space.points.gather(), space.k.bit_length()
        # Sorting by cluster and hash makes copies neighbours. A collision can only leave some of them apart.
        keys = (row_hashes(backend, points) >> np.uint64(1 + cluster_bits + row_bits)).view(
            np.int64
        ) << row_bits
        keys |= space.groups.codes.astype(np.int64) << (63 - cluster_bits) | space.groups.order
        backend.sort(keys)
        order, is_first = keys & (2**row_bits - 1), xp.zeros(space.n, bool)
        del keys
        is_first[backend.asarray(space.groups.starts[:-1])] = True
        for axis in range(space.d):
            column = points[:, axis][order]
            is_first[1:] |= column[1:] != column[:-1]
        firsts, self.places = xp.flatnonzero(is_first), xp.empty(space.n, np.int32)
        self.originals, self.places[order] = order[firsts], is_first.cumsum(dtype=np.int32) - 1
        weights = xp.diff(xp.concatenate([firsts, xp.full(1, space.n, np.int64)]))
        if space.groups.weights is not None:
            weights = backend.sum_runs(space.groups.weights, order, weights)
        weights = weights.astype(points.dtype)
        codes = space.groups.codes[self.originals]
        groups = Groups.in_order(backend, codes, Groups.counted(backend, codes, space.k).sizes)
        super().__init__(space, Rows.resident(backend, points.take(self.originals, axis=0)), groups, weights)


def without_copies(space: Space) -> Space | None:
    """Return the space of each cluster's distinct points, if that repays finding them.

    No bound can rule out a copy of the nearest or the farthest pair.
    """
    merging, points = costs.merging(space.problem), space.points
    seconds = {"kept": costs.GAMBLE * costs.pairs_between(space.problem), "merged": 4 * merging}
    is_possible = space.low is None and points.may_copy(points.size * points.itemsize)
    if not (is_possible and choose("copies", seconds) == "merged" and has_many_copies(space)):
        return None
    is_kept = space.backend.xp.zeros(len(space.X), bool)
    is_kept[space.original_groups.order[Merged(space).originals]] = True
    space.release()
    return dataclasses.replace(space, original_groups=space.original_groups.of_rows(is_kept))


def has_many_copies(space: Space) -> bool:
    """Count the birthday collisions in a sample of the points."""
    backend, count = space.backend, min(space.n, 8 * math.isqrt(space.n))
    rows = backend.asarray(np.sort(np.random.default_rng(0).choice(space.n, count, replace=False)))
    hashes = row_hashes(backend, space.points.gather(rows)) + space.groups.codes[rows].astype(np.uint64)
    return count - len(np.unique(backend.to_host(hashes))) >= _LEAST_REPEATS
