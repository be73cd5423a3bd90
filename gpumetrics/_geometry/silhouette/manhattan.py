"""Manhattan means without pairs: a sum of |x - y| is piecewise linear in x, with a knot at each sorted y."""

import numpy as np

from ..._backends import Array
from .. import costs
from ..costs import ROUND_SECONDS, SORTED_VALUE_BYTES
from ..distances.norms import Space
from ..tiling.work_lists import ranges
from .fold import Fold, MeanDistances


def separable(space: Space, rows: Array) -> MeanDistances:
    backend, xp, sizes = space.backend, space.backend.xp, space.groups.sizes
    # Clusters go by size, so that padding a batch to its largest cluster wastes little.
    by_size = np.argsort(-sizes, kind="stable")
    fold, start = Fold(space.groups, space.groups.codes[rows]), 0
    seconds = costs.separable(space.problem, len(rows)) / (space.k * space.d)
    while start < space.k:
        longest = int(sizes[by_size[start]])
        most = min(
            backend.workspace // (16 * len(rows)), backend.workspace // (2 * SORTED_VALUE_BYTES * longest)
        )
        clusters = by_size[start : start + max(1, most)]
        clusters = clusters[sizes[clusters] * 2 >= longest]
        sums = xp.zeros((len(clusters), len(rows)))
        fitting = backend.workspace // (2 * SORTED_VALUE_BYTES * len(clusters) * longest + 32 * len(rows))
        for low, high in ranges(space.d, min(fitting, int(ROUND_SECONDS / (seconds * len(clusters))))):
            coordinates = xp.ascontiguousarray(space.points.columns(low, high).gather(rows).T)
            tables = _tables(space, clusters, low, high)
            backend.synchronize()
            backend.add_absolute_sums(coordinates, *tables, backend.asarray(sizes[clusters]), sums)
            backend.progress.advance(seconds * len(clusters) * (high - low))
        fold.add_sums(sums, clusters, 0)
        start += len(clusters)
    return fold.result()


def _tables(space: Space, clusters: np.ndarray, low: int, high: int) -> tuple[Array, Array, Array]:
    """Return the knots, costs and slopes that `add_absolute_sums` takes."""
    backend, xp = space.backend, space.backend.xp
    sizes = backend.asarray(space.groups.sizes[clusters])[:, None, None]
    ranks = xp.arange(int(space.groups.sizes[clusters].max()))
    rows = backend.asarray(space.groups.starts[clusters])[:, None] + xp.minimum(ranks, sizes[:, 0] - 1)
    values = space.points.columns(low, high).gather(rows.reshape(-1)).reshape(*rows.shape, -1)
    knots = xp.ascontiguousarray(values.transpose(0, 2, 1))
    del values
    # Padding repeats the largest value, so it sorts last and adds only gaps of 0.
    knots = xp.where(ranks < sizes, knots, knots.max(axis=2, keepdims=True))
    if space.groups.weights is None:
        knots.sort(axis=2)
        below, above, slopes = ranks[1:], sizes - ranks[1:], None
    else:
        order = xp.argsort(xp.where(ranks < sizes, knots, np.inf), axis=2)
        starts = xp.arange(0, order.size, len(ranks)).reshape(*order.shape[:2], 1)
        knots = knots.take(order + starts)
        order += xp.arange(0, rows.size, len(ranks))[:, None, None]
        weights = (space.groups.weights[rows] * (ranks < sizes[:, 0])).take(order)
        below, above = xp.cumsum(weights, axis=2), xp.cumsum(weights[:, :, ::-1], axis=2)[:, :, ::-1]
        slopes = xp.concatenate([-above[:, :, :1], below], axis=2)
        below, above = below[:, :, :-1], above[:, :, 1:]
        slopes[:, :, 1:-1] -= above
    wide = knots.astype(np.float64)
    gaps = wide[:, :, 1:] - wide[:, :, :-1]
    # Each gap is crossed once by every value beyond it. All terms are positive, so nothing cancels.
    totals = xp.zeros(knots.shape)
    totals[:, :, 1:] = xp.cumsum(gaps * below, axis=2)
    totals[:, :, :-1] += xp.cumsum((gaps * above)[:, :, ::-1], axis=2)[:, :, ::-1]
    return knots, totals, slopes
