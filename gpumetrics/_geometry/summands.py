"""Sums of distances from points to whole clusters, whose points may be weighted."""

import numpy as np

from .._backends import Array, Backend
from .._backends.groups import Groups
from .._backends.reductions import TileSums, TileWeightedSums
from .._backends.work import OUT, Pairs
from .._streaming.rows import Rows
from .costs import piece_length
from .distances.norms import Space
from .tiling.running import run
from .tiling.work_lists import cut, ranges, rectangles, work_list


class Summands:
    """Holds the points over which a space's sums run, sorted by cluster, and sums over them directly.

    By default they are the space's own points. Otherwise each stands for the point `originals` of the space,
    and for as many copies of it as it weighs. Rows are always positions among the summands.
    """

    originals: Array = None

    def __init__(
        self, space: Space, points: Rows | None = None, groups: Groups | None = None, weights: Array = None
    ) -> None:
        self.space, self.backend = space, space.backend
        self.weights = space.tile_weights if points is None else weights
        self._points, self.groups = points, groups or space.groups

    @property
    def points(self) -> Rows:
        return self.space.points if self._points is None else self._points

    def pairs(self) -> Pairs:
        if self._points is None:
            return self.space.cluster_pairs()
        return Pairs(self._points, self._points, self.space.norm, self.space.p)

    def chart(self) -> Array:
        """Return the coordinates in which the distance is smooth, as an array."""
        space = self.space
        if space.sphere is None:
            return self.points.gather()
        order = space.original_groups.order
        return space.sphere.angles.take(order if self.originals is None else order[self.originals], axis=0)

    def own(self, rows: Array) -> Array:
        """Return the sum of each ascending row within its cluster. None stands for all rows."""
        if rows is None:
            return self.within(np.ones(self.space.k, bool))
        return self.listed(rows, Groups.counted(self.backend, self.groups.codes[rows], self.space.k).sizes)

    def within(self, is_chosen: np.ndarray) -> Array:
        """Return each row's sum within its cluster if that is chosen, or else 0.

        Each pair is visited once.
        """
        backend, groups, n, sizes = (
            self.backend,
            self.groups,
            len(self.groups.codes),
            self.groups.sizes * is_chosen,
        )
        length = piece_length(backend.rates(self.pairs()), np.square(sizes, dtype=float).sum() / 2)
        clusters, ranks, starts, stops = cut(groups.starts[:-1], groups.starts[:-1] + sizes, length)
        followers, totals = -(-sizes[clusters] // length) - ranks, backend.xp.zeros(n)
        # The items on one diagonal share no row and no column, so a diagonal needs two arrays and no atomics.
        for low, high in ranges(int(followers.max()), backend.workspace // (32 * n)):
            first, layer, gaps, _ = cut(np.full_like(followers, low), followers.clip(low, high), 1)
            second, layers = first + gaps, 2 * n * layer
            places = layers + starts[first], layers + n + starts[second]
            items = work_list(starts[first], stops[first], starts[second], stops[second], *places)
            sums = backend.xp.zeros((2 * (high - low), n))
            run(backend, self.pairs(), groups.order, items, sums_into(sums, True, self.weights))
            totals += sums.sum(axis=0)
        return totals

    def listed(self, rows: Array, counts: np.ndarray, first: int = 0) -> Array:
        """Return the sum from each of `rows` to one cluster. They come by cluster, from `first` on."""
        starts = self.groups.starts[first : first + len(counts) + 1]
        return listed_sums(self.backend, self.pairs(), rows, counts, starts, self.weights)


def listed_sums(
    backend: Backend, source: Pairs, rows: Array, counts: np.ndarray, edges: np.ndarray, weights: Array = None
) -> Array:
    """Sum `counts` of the rows in turn over each range of columns between the edges."""
    stops, most_pieces = counts.cumsum(), max(1, backend.workspace // (32 * max(1, len(rows))))
    items, _, ranks = rectangles(
        backend.rates(source), (stops - counts, stops), (edges[:-1], edges[1:]), most_pieces
    )
    items[:, OUT] += ranks * len(rows)
    sums = backend.xp.zeros((ranks.max(initial=0) + 1, len(rows)))
    run(backend, source, rows, items, sums_into(sums, False, weights))
    return sums[0] if len(sums) == 1 else sums.sum(axis=0)


def sums_into(sums: Array, mirrored: bool, weights: Array) -> TileSums:
    out = sums.reshape(-1)
    return TileSums(out, mirrored) if weights is None else TileWeightedSums(out, mirrored, weights)
