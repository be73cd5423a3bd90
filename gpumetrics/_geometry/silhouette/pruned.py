"""Finds each row's nearest cluster while evaluating few clusters. docs/bounds.md derives the bounds."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.reductions import TileQuadratic
from ..._backends.work import Norm, Pairs, Rule
from ..._caching import cached_property
from ..._streaming.batching import batches
from .. import costs
from ..centroids import Centroids, cluster_means, radii
from ..distances.norms import Space
from ..tiling.minima import least
from ..tiling.running import run
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, Survivors, joined
from ..tiling.work_lists import across, ranges, rectangles
from .covariance_bounds import Covariances, Spreads, covariances, matrix_bytes
from .sums import MeanDistances, listed_sums, own_sums


class Bound(IntEnum):
    """Each is tighter, and costs more, than the one before."""

    CENTRE = 0  # This holds for any norm, and the others only for the Euclidean one.
    EIGENVALUE = 1
    VARIANCE = 2


class Search:
    """A branch-and-bound search for each row's nearest cluster.

    `rows` are positions in the sorted points, and the survivors' rows are positions in `rows`.
    """

    def __init__(self, space: Space) -> None:
        self.space, self.backend, self.xp = space, space.backend, space.backend.xp
        self.is_euclidean = space.norm == Norm.EUCLIDEAN
        self._kept: tuple[int, Covariances] | None = None

    def mean_distances(self, rows: Array, bound: Bound) -> MeanDistances:
        """`rows` may be None, for all of them."""
        space = self.space
        if rows is None:
            return MeanDistances(own_sums(space), *self._nearest(space.groups.order, bound))
        counts = Groups.counted(self.backend, space.groups.codes[rows], space.k).sizes
        return MeanDistances(listed_sums(space, rows, counts), *self._nearest(rows, bound))

    def _nearest(self, rows: Array, bound: Bound) -> tuple[Array, Array]:
        best, guesses = self.guess(rows)
        nearest = guesses.copy()
        for survivors in self.survivors(rows, best, guesses, bound):
            if bound == Bound.VARIANCE:
                survivors = self.refine(rows, best, survivors)
            self._evaluate(rows, best, nearest, survivors)
        return best, nearest

    def guess(self, rows: Array) -> tuple[Array, Array]:
        """Return the mean distance to the cluster with the least upper bound, and that cluster."""
        space, backend, xp = self.space, self.backend, self.xp
        spreads = self.spreads.means.astype(space.precision.dtype) if self.is_euclidean else None
        labels = space.groups.codes[rows], xp.arange(space.k, dtype=np.int32)
        best, guesses = least(backend, space.centre_pairs(), rows, Rule.NEAREST, *labels, spreads)
        by_guess = Groups.counted(backend, guesses, space.k)
        best[by_guess.order] = listed_sums(space, rows[by_guess.order], by_guess.sizes)
        best /= space.groups.float_sizes[guesses]
        return best, guesses

    def survivors(self, rows: Array, best: Array, guesses: Array, bound: Bound) -> Iterator[Survivors]:
        """Yield the clusters, other than the guessed one, whose lower bound is not above `best`."""
        for first, last in self._batches(bound):
            bias = self._bias(first, last, bound).astype(self.space.precision.dtype)
            yield from joined(self.backend, self._selected(rows, best, guesses, first, bias))

    def _selected(
        self, rows: Array, best: Array, guesses: Array, first: int, bias: Array
    ) -> Iterator[Survivors]:
        space, backend, xp, last = self.space, self.backend, self.xp, first + len(bias)
        for start, stop in ranges(len(rows), rows_per_block(backend, len(bias), space.centre_pairs())):
            limits = best[start:stop] ** (2 if self.is_euclidean else 1) * (1 + 4 * space.precision.margin)
            labels = space.groups.codes[rows[start:stop]], xp.arange(last, dtype=np.int32)
            items = across(space.rates, stop - start, first, last)
            test = Test(*labels, bias, limits.astype(bias.dtype), guesses[start:stop])
            yield from selected(backend, space.centre_pairs(), rows[start:stop], items, test, start)

    def refine(self, rows: Array, best: Array, survivors: Survivors) -> Survivors:
        """Drop the survivors that the exact variance of their squared distances rules out."""
        space, backend, xp = self.space, self.backend, self.xp
        clusters = survivors.clusters
        forms, squares = self._quadratic_forms(rows[survivors.rows], survivors)
        spreads = self.spreads.means[clusters]
        means = xp.maximum(squares * (1 - space.precision.margin) + self._lowered_spreads[clusters], 1e-300)
        is_unsure = (squares < 0) | ~self._has_width[clusters]
        shares = xp.where(is_unsure, 0.0, spreads) / means
        relative_variances = shares * (
            4 * (forms * ~is_unsure) / means + shares * self.spreads.kurtoses[clusters]
        )
        limits = xp.square(best[survivors.rows]) * (1 + 4 * space.precision.margin)
        kept = xp.flatnonzero(is_unsure | (means / (1 + xp.maximum(relative_variances, 0)) <= limits))
        stops = xp.searchsorted(kept, backend.asarray(survivors.counts.cumsum()))
        counts = np.diff(backend.to_host(stops), prepend=0)
        return Survivors(survivors.rows[kept], clusters[kept], counts, survivors.first)

    @cached_property
    def repays_variance(self) -> np.ndarray:
        """Whether each cluster is large enough for its variance bound to cost much less than its pairs."""
        problem = self.space.problem
        by_pairs = problem.sizes * problem.cluster_rates.pair_seconds
        return (problem.sizes >= problem.d) & (by_pairs > 1.5 * costs.variance_bound(problem))

    @cached_property
    def spreads(self) -> Spreads:
        space, xp = self.space, self.xp
        centres = space.centres.astype(np.float64)
        squares = xp.square(radii(space.points, space.groups, Centroids(centres, xp.zeros_like(centres))))
        means = cluster_means(squares, space.groups)
        ratios = squares / xp.maximum(means, 1e-300)[space.groups.codes]
        return Spreads(squares, means, cluster_means(xp.square(ratios - 1), space.groups))

    @cached_property
    def _drift_cost(self) -> Array:
        """Rounding the centres may lower a mean squared distance by this much, besides the margin."""
        return self.xp.square(self.space.drifts).sum(axis=1) / self.space.precision.margin

    @cached_property
    def _lowered_spreads(self) -> Array:
        return self.spreads.means - self._drift_cost

    @cached_property
    def _has_width(self) -> Array:
        """Whether each cluster is much wider than the rounding of its centre, and than underflow."""
        spreads = self.spreads.means
        return (self._lowered_spreads > spreads / 2) & (spreads > self.space.precision.floor**2)

    def _batches(self, bound: Bound) -> Iterator[tuple[int, int]]:
        if bound == Bound.CENTRE:
            return ranges(self.space.k, COLUMNS)
        budget = self.backend.workspace // 3
        return batches(np.maximum(matrix_bytes(self.space), budget // COLUMNS), budget)

    def _bias(self, first: int, last: int, bound: Bound) -> Array:
        """Return what to add to the distance to each centre, squared if Euclidean, for a lower bound."""
        xp, space = self.xp, self.space
        if not self.is_euclidean:
            return -2 * space.drifts[first:last].sum(axis=1)
        bias = -self._drift_cost[first:last]
        if bound > Bound.CENTRE:
            if self._kept is None or self._kept[0] != first:
                self._kept = None
                self._kept = first, covariances(space, self.spreads, first, last)
            spreads, lowered = self.spreads.means[first:last], self._lowered_spreads[first:last]
            is_sure = self._has_width[first:last]
            radial = self.spreads.kurtoses[first:last] * spreads / xp.where(is_sure, lowered, spreads + 1)
            tighter = lowered - spreads * (4 * self._kept[1].eigenvalues + radial)
            bias = xp.where(is_sure, xp.maximum(bias, tighter), bias)
        return bias

    def _quadratic_forms(self, rows: Array, survivors: Survivors) -> tuple[Array, Array]:
        """For each survivor, return the term of the variance that depends on the row, and its squared radius.

        The latter is -1 where the cluster does not repay the work.
        """
        assert self._kept is not None
        space, backend, (first, kept) = self.space, self.backend, self._kept
        clusters = np.arange(survivors.first, survivors.first + len(survivors.counts))
        owners = backend.asarray(first + np.flatnonzero(kept.slots >= 0))
        linear = kept.skews * self.xp.sqrt(self.spreads.means[owners])[:, None]
        source = Pairs(space.points, kept.matrices.reshape(-1, space.d), Norm.PRODUCT)
        stops, columns = survivors.counts.cumsum(), kept.slots[clusters - first] * space.d
        starts = stops - survivors.counts * self.repays_variance[clusters]
        items, _, _ = rectangles(space.rates, (starts, stops), (columns, columns + space.d), 1)
        out = self.xp.full((2, len(rows)), -1.0)
        centres, linear = space.centres[owners], self.xp.ascontiguousarray(linear, space.precision.dtype)
        run(backend, source, rows, items, TileQuadratic(centres.reshape(-1), linear.reshape(-1), out))
        return out[0], out[1]

    def _evaluate(self, rows: Array, best: Array, nearest: Array, survivors: Survivors) -> None:
        xp, places, clusters = self.xp, survivors.rows, survivors.clusters
        sums = listed_sums(self.space, rows[places], survivors.counts, survivors.first)
        means = sums / self.space.groups.float_sizes[clusters]
        before = best[places]
        # CuPy rounds this operation on floats to float32, so it works on their bits, which sort alike.
        xp.minimum.at(best.view(np.uint64), places, means.view(np.uint64))
        after = best[places]
        # Of equally near clusters the first wins, whatever the order of the work.
        xp.maximum.at(nearest, places, ((after < before) * self.space.k).astype(np.int32))
        xp.minimum.at(nearest, places, xp.where(means == after, clusters, self.space.k).astype(np.int32))
