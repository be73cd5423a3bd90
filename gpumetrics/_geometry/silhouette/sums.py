"""Sums of distances from rows to whole clusters."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.reductions import TileFold, TileSums
from ..._backends.work import OUT, Block, Source
from ..costs import piece_length
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import across, column_ranges, cut, ranges, rectangles, work_list


class MeanDistances(NamedTuple):
    """What every plan finds for each row."""

    own_sums: Array  # This is the sum of the row's distances within its cluster.
    best: Array  # This is its least mean distance to another cluster.
    nearest: Array  # This is that cluster.


class Fold:
    """Gathers the mean distances of rows with the given labels, from values that arrive cluster by
    cluster.
    """

    def __init__(self, groups: Groups, labels: Array) -> None:
        self.backend, self.labels = groups.backend, labels
        self.shares = 1 / groups.float_sizes
        self.sums = self.backend.xp.zeros((3, len(labels)))
        self.sums[2] = np.inf
        self.nearest = self.backend.xp.zeros(len(labels), np.int32)

    def add(self, source: Source, rows: Array, closes: Array, first: int = 0) -> None:
        """Take in all of the source's columns, for `rows`, which are ours from `first` on."""
        rates, labels = self.backend.rates(source), self.labels[first : first + len(rows)]
        reduction = TileFold(labels, closes, self.shares, self.sums, self.nearest)
        for start, stop in column_ranges(rates, len(closes)):
            run(self.backend, source, rows, across(rates, len(rows), start, stop, first), reduction)

    def add_sums(self, sums: Array, closes: np.ndarray, first: int) -> None:
        """Take in a matrix with a row of sums for each cluster, or for each piece of one."""
        xp = self.backend.xp
        block = Block(sums.T, xp.arange(len(sums)), xp.full(sums.shape[1], -1, np.int64))
        self.add(block, xp.arange(sums.shape[1]), self.backend.asarray(closes.astype(np.int32)), first)

    def result(self) -> MeanDistances:
        return MeanDistances(self.sums[1], self.sums[2], self.nearest)


def closing_columns(groups: Groups) -> Array:
    """For each sorted row, return the cluster that ends with it, or -1."""
    closes = np.full(groups.starts[-1], -1, np.int32)
    closes[groups.starts[1:] - 1] = np.arange(len(groups.sizes))
    return groups.backend.asarray(closes)


def listed_sums(space: Space, rows: Array, counts: np.ndarray, first_cluster: int = 0) -> Array:
    """Return the sum from each of `rows` to one cluster. They come by cluster, `counts` of them for each."""
    backend, stops = space.backend, counts.cumsum()
    starts = space.groups.starts[first_cluster : first_cluster + len(counts) + 1]
    most_pieces = max(1, backend.workspace // (32 * max(1, len(rows))))
    columns = starts[:-1], starts[1:]
    items, _, ranks = rectangles(space.problem.cluster_rates, (stops - counts, stops), columns, most_pieces)
    items[:, OUT] += ranks * len(rows)
    sums = backend.xp.zeros((ranks.max(initial=0) + 1, len(rows)))
    run(backend, space.cluster_pairs(), rows, items, TileSums(sums.reshape(-1)))
    return sums[0] if len(sums) == 1 else sums.sum(axis=0)


def own_sums(space: Space) -> Array:
    """Return each point's sum within its cluster, visiting each pair once."""
    backend, sizes = space.backend, space.groups.sizes
    length = piece_length(space.problem.cluster_rates, np.square(sizes, dtype=float).sum() / 2)
    clusters, ranks, starts, stops = cut(space.groups.starts[:-1], space.groups.starts[1:], length)
    followers = -(-sizes[clusters] // length) - ranks
    totals = backend.xp.zeros(space.n)
    # The items on one diagonal share no row and no column, so each diagonal needs two arrays and no atomics.
    for low, high in ranges(int(followers.max()), backend.workspace // (32 * space.n)):
        first, layer, gaps, _ = cut(np.full_like(followers, low), followers.clip(low, high), 1)
        second, layers = first + gaps, 2 * space.n * layer
        places = layers + starts[first], layers + space.n + starts[second]
        items = work_list(starts[first], stops[first], starts[second], stops[second], *places)
        sums = backend.xp.zeros((2 * (high - low), space.n))
        run(
            backend,
            space.cluster_pairs(),
            space.groups.order,
            items,
            TileSums(sums.reshape(-1), mirrored=True),
        )
        totals += sums.sum(axis=0)
    return totals
