"""Manhattan means without pairs: a sum of |x - y| is piecewise linear in x, with a knot at each y."""

import numpy as np

from ..._backends import Array
from ..distances.norms import Space
from ..tiling.work_lists import ROUND_SECONDS, ranges
from .sums import Fold, MeanDistances

_TABLE_BYTES = 64  # per knot, with the temporaries
_TABLE_ELEMENTS = 10
_SEARCH_ELEMENTS = 0.2  # per halving


def separable_seconds(space: Space, n_rows: int) -> float:
    rates, halvings = space.rates, np.log2(space.groups.sizes).sum() + 6 * space.k
    elements = space.d * (n_rows * halvings * _SEARCH_ELEMENTS + space.n * _TABLE_ELEMENTS)
    steps = 6 + space.k * (n_rows * 32 + space.d * _TABLE_BYTES) / space.backend.workspace
    return float(elements * rates.element_seconds + steps * rates.step_seconds)


def separable(space: Space, rows: Array) -> MeanDistances:
    backend, xp, sizes = space.backend, space.backend.xp, space.groups.sizes
    # By size, so that padding a batch to its largest cluster wastes little.
    by_size = np.argsort(-sizes, kind="stable")
    fold, start = Fold(backend, space.groups, space.groups.codes[rows]), 0
    seconds = separable_seconds(space, len(rows)) / (space.k * space.d)
    while start < space.k:
        longest = int(sizes[by_size[start]])
        most = min(backend.workspace // (16 * len(rows)), backend.workspace // (2 * _TABLE_BYTES * longest))
        clusters = by_size[start : start + max(1, most)]
        clusters = clusters[sizes[clusters] * 2 >= longest]
        sums = xp.zeros((len(clusters), len(rows)))
        fitting = backend.workspace // (2 * _TABLE_BYTES * len(clusters) * longest + 32 * len(rows))
        for low, high in ranges(space.d, min(fitting, int(ROUND_SECONDS / (seconds * len(clusters))))):
            coordinates = xp.ascontiguousarray(space.coordinates(rows, low, high).T)
            knots, costs = _tables(space, clusters, low, high)
            backend.synchronize()
            backend.add_absolute_sums(coordinates, knots, costs, backend.asarray(sizes[clusters]), sums)
            backend.progress.advance(seconds * len(clusters) * (high - low))
        fold.add_sums(sums, clusters, 0)
        start += len(clusters)
    return fold.result()


def _tables(space: Space, clusters: np.ndarray, low: int, high: int) -> tuple[Array, Array]:
    """For each cluster and coordinate, the sorted values, and the sum of |x - y| for an x at each."""
    backend, xp = space.backend, space.backend.xp
    sizes = backend.asarray(space.groups.sizes[clusters])[:, None, None]
    ranks = xp.arange(int(space.groups.sizes[clusters].max()))
    rows = backend.asarray(space.groups.starts[clusters])[:, None] + xp.minimum(ranks, sizes[:, 0] - 1)
    knots = xp.ascontiguousarray(space.coordinates(rows, low, high).transpose(0, 2, 1))
    # Padding repeats the largest value, so it sorts last and adds only gaps of 0.
    knots = xp.where(ranks < sizes, knots, knots.max(axis=2, keepdims=True))
    knots.sort(axis=2)
    wide = knots.astype(np.float64)
    gaps = wide[:, :, 1:] - wide[:, :, :-1]
    # Each gap is crossed once by every value beyond it. All terms are positive, so nothing cancels.
    costs = xp.zeros(knots.shape)
    costs[:, :, 1:] = xp.cumsum(gaps * ranks[1:], axis=2)
    costs[:, :, :-1] += xp.cumsum((gaps * (sizes - ranks[1:]))[:, :, ::-1], axis=2)[:, :, ::-1]
    return knots, costs
