"""Mean distances between and within clusters, from whole rows of the distance matrix."""

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..distances.blocks import BlockDistances
from .lengths import Extent


def pair_shares(groups: Groups) -> Array:
    """Return 1 over the number of each cluster's ordered pairs of distinct points, or 0 if it has none."""
    pairs = groups.sums(groups.company_of(slice(None)))
    return (pairs > 0) / (pairs + (pairs <= 0))


def mean_pairs_of_blocks(distances: BlockDistances, groups: Groups) -> Extent:
    """Rows go by cluster, so only one cluster's sums to the others have to be carried to the next block."""
    backend, xp, (n, k) = groups.backend, groups.backend.xp, (len(groups.codes), len(groups.sizes))
    ordered, own_sums, carried, gap = groups.sorted(), xp.empty(len(groups.order)), 0.0, np.inf
    for start, stop, block, rows in distances.copied_blocks(groups.order, xp.arange(n)):
        values = block.values if block.values.shape[1] == n else block.values[:, block.columns]
        to_copies = distances.to_own_copies(groups, groups.order[start:stop], block, rows)
        values[rows, groups.order[start:stop]] = 0
        sums = backend.cluster_sums(values.T, groups, xp.zeros((k, len(rows))))
        codes = ordered.codes[start:stop]
        own_sums[start:stop] = sums[codes, rows] + to_copies
        first, last = (ordered.starts.searchsorted([start, stop - 1], "right") - 1).tolist()
        weights = None if ordered.weights is None else ordered.weights[start:stop]
        own = Groups.in_order(
            backend, codes - first, np.diff(ordered.starts[first : last + 2].clip(start, stop)), weights
        )
        totals = backend.cluster_sums(sums.T, own, xp.zeros((len(own.sizes), k)))
        totals[0] += carried
        done = last + 1 if ordered.starts[last + 1] == stop else last
        carried = 0.0 if done > last else totals[-1]
        if done > first:
            means = totals[: done - first] / groups.masses / groups.masses[first:done, None]
            means[xp.arange(done - first), xp.arange(first, done)] = np.inf
            gap = min(gap, float(means.min()))
    return Extent(gap, float((ordered.sums(own_sums) * pair_shares(ordered)).max()))
