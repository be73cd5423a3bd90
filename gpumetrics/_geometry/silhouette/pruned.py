"""Finds each row's nearest cluster while evaluating few clusters. docs/bounds.md derives the bounds."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from ..._backends import Array
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rule
from ..._caching import cached_property
from ..centroids import cluster_means, radii
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, Survivors, joined
from ..tiling.work_lists import across, batches, ranges, rectangles
from .covariance_bounds import Shapes, Spreads, matrix_bytes, shapes
from .sums import listed_sums

VARIANCE_ELEMENTS = 35  # the cost of the variance bound for one survivor, besides its tile


class Bound(IntEnum):
    """Each is tighter, and costs more, than the one before."""

    CENTRE = 0  # any norm
    EIGENVALUE = 1  # Euclidean
    VARIANCE = 2  # Euclidean


class Search:
    """`rows` are positions in the sorted points, and survivors' rows are positions in `rows`."""

    def __init__(self, space: Space) -> None:
        self.space, self.backend, self.xp = space, space.backend, space.backend.xp
        self.is_euclidean = space.norm == Norm.EUCLIDEAN
        self._kept_shapes: tuple[int, Shapes] | None = None

    def nearest(self, rows: Array, bound: Bound) -> tuple[Array, Array]:
        """The least mean distance to another cluster, and that cluster."""
        best, guesses = self.guess(rows)
        nearest = guesses.copy()
        for survivors in self.survivors(rows, best, guesses, bound):
            if bound == Bound.VARIANCE:
                survivors = self.refine(rows, best, survivors)
            self._evaluate(rows, best, nearest, survivors)
        return best, nearest

    def guess(self, rows: Array) -> tuple[Array, Array]:
        """The mean distance to the cluster with the least upper bound, and that cluster."""
        space, backend, xp = self.space, self.backend, self.xp
        spreads = (self.spreads.means if self.is_euclidean else xp.zeros(space.k)).astype(
            space.precision.dtype
        )
        best, guesses = xp.empty(len(rows)), xp.empty(len(rows), np.int32)
        labels = space.groups.codes[rows], xp.arange(space.k, dtype=np.int32)
        items = across(space.rates, len(rows), 0, space.k)
        arguments = Rule.NEAREST, labels, (spreads, spreads), best, guesses
        run(backend, backend.tile_least, space.centre_pairs(), rows, items, *arguments)
        by_guess = Groups(backend, guesses, backend.to_host(xp.bincount(guesses, minlength=space.k)))
        best[by_guess.order] = listed_sums(space, rows[by_guess.order], by_guess.sizes)
        best /= space.groups.float_sizes[guesses]
        return best, guesses

    def survivors(self, rows: Array, best: Array, guesses: Array, bound: Bound) -> Iterator[Survivors]:
        """The clusters but the guessed one that may be as near as `best`."""
        for first, last in self._batches(bound):
            bias = self._bias(first, last, bound).astype(self.space.precision.dtype)
            yield from joined(self.backend, self._selected(rows, best, guesses, first, bias))

    def _selected(
        self, rows: Array, best: Array, guesses: Array, first: int, bias: Array
    ) -> Iterator[Survivors]:
        space, backend, xp, last = self.space, self.backend, self.xp, first + len(bias)
        for start, stop in ranges(len(rows), rows_per_block(backend, len(bias), space.points)):
            limits = best[start:stop] ** (2 if self.is_euclidean else 1) * (1 + 4 * space.precision.margin)
            labels = space.groups.codes[rows[start:stop]], xp.arange(last, dtype=np.int32)
            items = across(space.rates, stop - start, first, last)
            test = Test(labels, bias, limits.astype(bias.dtype), guesses[start:stop])
            yield from selected(backend, space.centre_pairs(), rows[start:stop], items, test, start)

    def refine(self, rows: Array, best: Array, survivors: Survivors) -> Survivors:
        """Drop the survivors that the exact variance of their squared distances rules out."""
        space, backend, xp = self.space, self.backend, self.xp
        clusters = survivors.clusters
        forms, squares = self._quadratic_forms(rows[survivors.rows], survivors)
        spreads = self.spreads.means[clusters]
        means = xp.maximum(squares * (1 - space.precision.margin) + self._lowered_spreads[clusters], 1e-300)
        is_unsure = (squares < 0) | ~self._has_shape[clusters]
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
        rates, sizes = self.backend.rates(self.space.cluster_pairs()), self.space.groups.sizes
        return (sizes >= self.space.d) & (sizes * rates.pair_seconds > 1.5 * self.variance_seconds)

    @property
    def variance_seconds(self) -> float:
        rates = self.space.rates
        tile = max(self.space.d, rates.tile_columns) + rates.setup_columns
        return tile * rates.pair_seconds + VARIANCE_ELEMENTS * rates.element_seconds

    @cached_property
    def spreads(self) -> Spreads:
        space, xp = self.space, self.xp
        centres = space.centres.astype(np.float64)
        squares = xp.square(radii(self.backend, space.points, space.groups, centres, xp.zeros_like(centres)))
        means = cluster_means(self.backend, squares, space.groups)
        ratios = squares / xp.maximum(means, 1e-300)[space.groups.codes]
        return Spreads(squares, means, cluster_means(self.backend, xp.square(ratios - 1), space.groups))

    @cached_property
    def _drift_cost(self) -> Array:
        """What the rounding of the centres may take from a mean squared distance, besides the margin."""
        return self.xp.square(self.space.drifts).sum(axis=1) / self.space.precision.margin

    @cached_property
    def _lowered_spreads(self) -> Array:
        return self.spreads.means - self._drift_cost

    @cached_property
    def _has_shape(self) -> Array:
        """Whether each cluster is much wider than the rounding of its centre, and than underflow."""
        spreads = self.spreads.means
        return (self._lowered_spreads > spreads / 2) & (spreads > self.space.precision.floor**2)

    def _batches(self, bound: Bound) -> Iterator[tuple[int, int]]:
        if bound == Bound.CENTRE:
            return ranges(self.space.k, COLUMNS)
        budget = self.backend.workspace // 3
        return batches(np.maximum(matrix_bytes(self.space), budget // COLUMNS), budget)

    def _bias(self, first: int, last: int, bound: Bound) -> Array:
        """What may be added to the distance to each centre, squared if Euclidean, to bound the mean."""
        xp, space = self.xp, self.space
        if not self.is_euclidean:
            return -2 * space.drifts[first:last].sum(axis=1)
        bias = -self._drift_cost[first:last]
        if bound > Bound.CENTRE:
            if self._kept_shapes is None or self._kept_shapes[0] != first:
                self._kept_shapes = None
                self._kept_shapes = first, shapes(space, self.spreads, first, last)
            spreads, lowered = self.spreads.means[first:last], self._lowered_spreads[first:last]
            is_sure = self._has_shape[first:last]
            radial = self.spreads.kurtoses[first:last] * spreads / xp.where(is_sure, lowered, spreads + 1)
            tighter = lowered - spreads * (4 * self._kept_shapes[1].eigenvalues + radial)
            bias = xp.where(is_sure, xp.maximum(bias, tighter), bias)
        return bias

    def _quadratic_forms(self, rows: Array, survivors: Survivors) -> tuple[Array, Array]:
        """Per survivor, the part of the variance that depends on the row, and its squared distance from the
        centre. That is -1 where the cluster does not repay the work."""
        assert self._kept_shapes is not None
        space, backend, (first, kept) = self.space, self.backend, self._kept_shapes
        clusters = np.arange(survivors.first, survivors.first + len(survivors.counts))
        owners = backend.asarray(first + np.flatnonzero(kept.slots >= 0))
        linear = kept.skews * self.xp.sqrt(self.spreads.means[owners])[:, None]
        source = Pairs(space.points, kept.matrices.reshape(-1, space.d), Norm.PRODUCT)
        stops, columns = survivors.counts.cumsum(), kept.slots[clusters - first] * space.d
        starts = stops - survivors.counts * self.repays_variance[clusters]
        items, _, _ = rectangles(space.rates, (starts, stops), (columns, columns + space.d), 1)
        out = self.xp.full((2, len(rows)), -1.0)
        arguments = space.centres[owners], self.xp.ascontiguousarray(linear, space.precision.dtype), out
        run(backend, backend.tile_quadratic, source, rows, items, *arguments)
        return out[0], out[1]

    def _evaluate(self, rows: Array, best: Array, nearest: Array, survivors: Survivors) -> None:
        xp, places, clusters = self.xp, survivors.rows, survivors.clusters
        sums = listed_sums(self.space, rows[places], survivors.counts, survivors.first)
        means = sums / self.space.groups.float_sizes[clusters]
        before = best[places]
        # Through the bits, which sort as the numbers do: CuPy rounds this operation on floats to float32.
        xp.minimum.at(best.view(np.uint64), places, means.view(np.uint64))
        after = best[places]
        # Of equally near clusters the first wins, whatever the order of the work.
        xp.maximum.at(nearest, places, ((after < before) * self.space.k).astype(np.int32))
        xp.minimum.at(nearest, places, xp.where(means == after, clusters, self.space.k).astype(np.int32))
