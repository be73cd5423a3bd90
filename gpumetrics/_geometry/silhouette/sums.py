"""Sums of distances from rows to whole clusters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import OUT, Block, Rates, Source
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import (
    ROUND_SECONDS,
    across,
    cut,
    item_pairs,
    ranges,
    rectangles,
    round_up,
    work_list,
)


class MeanDistances(NamedTuple):
    own_sums: Array  # per row, the sum of its distances within its cluster
    best: Array  # its least mean distance to another cluster
    nearest: Array  # that cluster


class Fold:
    """Mean distances of rows with the given labels, from values that arrive in the order of the clusters."""

    def __init__(self, backend: Backend, groups: Groups, labels: Array) -> None:
        self.backend, self.labels = backend, labels
        self.shares = 1 / groups.float_sizes
        self.sums = backend.xp.zeros((3, len(labels)))
        self.sums[2] = np.inf
        self.nearest = backend.xp.zeros(len(labels), np.int32)

    def add(self, source: Source, rows: Array, closes: Array, first: int = 0) -> None:
        """Take in all of the source's columns, for `rows`, which are ours from `first` on."""
        rates, labels = self.backend.rates(source), self.labels[first : first + len(rows)]
        for start, stop in column_ranges(rates, len(closes)):
            items = across(rates, len(rows), start, stop, first)
            state = labels, closes, self.shares, self.sums, self.nearest
            run(self.backend, self.backend.tile_fold, source, rows, items, *state)

    def add_sums(self, sums: Array, closes: np.ndarray, first: int) -> None:
        """Take in a matrix with a row of sums for each cluster, or piece of one."""
        xp = self.backend.xp
        block = Block(sums.T, xp.arange(len(sums)), xp.full(sums.shape[1], -1, np.int64))
        self.add(block, xp.arange(sums.shape[1]), self.backend.asarray(closes.astype(np.int32)), first)

    def result(self) -> MeanDistances:
        return MeanDistances(self.sums[1], self.sums[2], self.nearest)


def column_ranges(rates: Rates, n_columns: int) -> Iterator[tuple[int, int]]:
    """Ranges short enough for a tile of rows to cross within a round."""
    longest = int(ROUND_SECONDS / (rates.pair_seconds * rates.slots * rates.tile_rows))
    return ranges(n_columns, round_up(longest // 4 + 1, 64))


def closing_columns(backend: Backend, groups: Groups) -> Array:
    """For each sorted row, the cluster that it is the last of, or -1."""
    closes = np.full(groups.starts[-1], -1, np.int32)
    closes[groups.starts[1:] - 1] = np.arange(len(groups.sizes))
    return backend.asarray(closes)


def piece_length(rates: Rates, total_pairs: float) -> int:
    """The side of a square item. Longer ones would fall out of the cache."""
    return min(1024, round_up(int(item_pairs(rates, total_pairs) ** 0.5), rates.tile_rows))


def listed_sums(space: Space, rows: Array, counts: np.ndarray, first_cluster: int = 0) -> Array:
    """For each of `rows`, its sum to one cluster. They come by cluster, `counts` of them for each."""
    backend, source = space.backend, space.cluster_pairs()
    stops, starts = counts.cumsum(), space.groups.starts[first_cluster : first_cluster + len(counts) + 1]
    most_parts = max(1, backend.workspace // (32 * max(1, len(rows))))
    items, _, parts = rectangles(
        backend.rates(source), (stops - counts, stops), (starts[:-1], starts[1:]), most_parts
    )
    items[:, OUT] += parts * len(rows)
    sums = backend.xp.zeros((parts.max(initial=0) + 1, len(rows)))
    run(backend, backend.tile_sums, source, rows, items, sums, False)
    return sums[0] if len(sums) == 1 else sums.sum(axis=0)


def own_sums(space: Space) -> Array:
    """Each point's sum within its cluster, visiting each pair once."""
    backend, source, sizes = space.backend, space.cluster_pairs(), space.groups.sizes
    length = piece_length(backend.rates(source), np.square(sizes, dtype=float).sum() / 2)
    clusters, ranks, starts, stops = cut(space.groups.starts[:-1], space.groups.starts[1:], length)
    followers = -(-sizes[clusters] // length) - ranks
    totals = backend.xp.zeros(space.n)
    # Pieces that lie equally far apart share no row and no column, so each such gap needs two arrays.
    for low, high in ranges(int(followers.max()), backend.workspace // (32 * space.n)):
        first, layer, gaps, _ = cut(np.full_like(followers, low), followers.clip(low, high), 1)
        second, layers = first + gaps, 2 * space.n * layer
        places = layers + starts[first], layers + space.n + starts[second]
        items = work_list(starts[first], stops[first], starts[second], stops[second], *places)
        sums = backend.xp.zeros((2 * (high - low), space.n))
        run(backend, backend.tile_sums, source, space.groups.order, items, sums, True)
        totals += sums.sum(axis=0)
    return totals
