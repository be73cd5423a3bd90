"""Finds each row's nearest cluster while evaluating few clusters. docs/bounds.md derives the bounds."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.work import Pairs, Rule
from ..._caching import cached_property
from ..._streaming.batching import batches
from .. import costs
from ..centroids import cluster_means
from ..distances.norms import Space
from ..far_field.field import FarField
from ..summands import Summands
from ..tiling.minima import least
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, Survivors, joined
from ..tiling.work_lists import across, ranges
from .bounds import Spreads, spreads_of, squared_radii
from .covariance_bounds import Covariances, covariances, matrix_bytes
from .fold import MeanDistances


class Bound(IntEnum):
    """Each is tighter, and costs more, than the one before."""

    CENTRE = 0  # This holds for any norm, and the others only for the Euclidean one.
    EIGENVALUE = 1
    VARIANCE = 2


class Search:
    """A branch-and-bound search for each row's nearest cluster.

    The bounds come from the space's points, and the sums from `summands`. `rows` are positions among the
    summands, and the survivors' rows are positions in `rows`.
    """

    def __init__(self, space: Space) -> None:
        self.space, self.backend, self.xp = space, space.backend, space.backend.xp
        self.is_euclidean, self.summands = space.has_chords, Summands(space)
        self._kept: tuple[int, Covariances] | None = None

    def mean_distances(self, rows: Array, bound: Bound) -> MeanDistances:
        """`rows` may be None, for all of them."""
        own_sums = self.summands.own(rows)
        return MeanDistances(
            own_sums, *self._nearest(self.summands.groups.order if rows is None else rows, bound)
        )

    def _centre_pairs(self) -> Pairs:
        return self.space.centre_pairs(self.summands.points)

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
        spreads = self.spreads.means.astype(self.summands.points.dtype) if self.is_euclidean else None
        labels = self.summands.groups.codes[rows], xp.arange(space.k, dtype=np.int32)
        best, guesses = least(backend, self._centre_pairs(), rows, Rule.NEAREST, *labels, spreads)
        by_guess = Groups.counted(backend, guesses, space.k)
        best[by_guess.order] = self.summands.listed(rows[by_guess.order], by_guess.sizes)
        best /= space.groups.masses[guesses]
        return best, guesses

    def survivors(self, rows: Array, best: Array, guesses: Array, bound: Bound) -> Iterator[Survivors]:
        """Yield the clusters, other than the guessed one, whose lower bound is not above `best`."""
        for first, last in self._batches(bound):
            bias = self._bias(first, last, bound).astype(self.summands.points.dtype)
            yield from joined(self.backend, self._selected(rows, best, guesses, first, bias))

    def _selected(
        self, rows: Array, best: Array, guesses: Array, first: int, bias: Array
    ) -> Iterator[Survivors]:
        space, backend, xp, last = self.space, self.backend, self.xp, first + len(bias)
        for start, stop in ranges(len(rows), rows_per_block(backend, len(bias), self._centre_pairs())):
            limits = best[start:stop] ** (2 if self.is_euclidean else 1) * (1 + 4 * space.precision.margin)
            labels = self.summands.groups.codes[rows[start:stop]], xp.arange(last, dtype=np.int32)
            items = across(space.rates, stop - start, first, last)
            test = Test(*labels, bias, limits.astype(bias.dtype), guesses[start:stop])
            yield from selected(backend, self._centre_pairs(), rows[start:stop], items, test, start)

    def refine(self, rows: Array, best: Array, survivors: Survivors) -> Survivors:
        """Drop the survivors that the exact variance of their squared distances rules out."""
        space, backend, xp, clusters = self.space, self.backend, self.xp, survivors.clusters
        forms, squares = self._quadratic_forms(rows[survivors.rows], survivors)
        means, relative_variances = self.spreads.of_squares(backend, clusters, squares, forms)
        is_unsure = (squares < 0) | ~self.spreads.has_width[clusters]
        limits = xp.square(best[survivors.rows]) * (1 + 4 * space.precision.margin)
        kept = xp.flatnonzero(is_unsure | (means / (1 + relative_variances) <= limits))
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
    def squares(self) -> Array:
        """Each point's squared distance from its centre."""
        return squared_radii(self.space)

    @cached_property
    def spreads(self) -> Spreads:
        return spreads_of(self.space, self.squares)

    def lower_biases(self, bound: Bound) -> Array:
        """Return `_bias` for all clusters."""
        return self.xp.concatenate([self._bias(*batch, bound) for batch in self._batches(bound)])

    def far_field(self, is_forced: bool) -> FarField:
        """Make the far field of the summands, which takes the place of the space's working copy."""
        mean_radii = self.backend.to_host(cluster_means(self.xp.sqrt(self.squares), self.space.groups))
        _ = self.spreads
        del self.squares
        return FarField(self.summands, mean_radii, is_forced)

    def _batches(self, bound: Bound) -> Iterator[tuple[int, int]]:
        if bound == Bound.CENTRE:
            return ranges(self.space.k, COLUMNS)
        budget = self.backend.workspace // 3
        return batches(np.maximum(matrix_bytes(self.space), budget // COLUMNS), budget)

    def _bias(self, first: int, last: int, bound: Bound) -> Array:
        """Return what to add to the distance to each centre, squared if Euclidean, for a lower bound."""
        if not self.is_euclidean:
            return -2 * self.space.drifts[first:last].sum(axis=1)
        if bound == Bound.CENTRE:
            return self.spreads.lower_bias(self.backend, slice(first, last))
        if self._kept is None or self._kept[0] != first:
            self._kept = None
            self._kept = first, covariances(self.space, self.squares, self.spreads.means, first, last)
        return self.spreads.lower_bias(self.backend, slice(first, last), self._kept[1].eigenvalues)

    def _quadratic_forms(self, rows: Array, survivors: Survivors) -> Array:
        """Evaluate the forms of the survivors whose cluster repays the work."""
        assert self._kept is not None
        (first, kept), stops = self._kept, survivors.counts.cumsum()
        clusters = np.arange(survivors.first, survivors.first + len(survivors.counts))
        edges = stops - survivors.counts * self.repays_variance[clusters], stops
        return kept.forms.evaluate(
            self.backend, self.summands.points, rows, edges, kept.slots[clusters - first]
        )

    def _evaluate(self, rows: Array, best: Array, nearest: Array, survivors: Survivors) -> None:
        xp, places, clusters = self.xp, survivors.rows, survivors.clusters
        sums = self.summands.listed(rows[places], survivors.counts, survivors.first)
        means = sums / self.space.groups.masses[clusters]
        before = best[places]
        self.backend.lower_at(best, places, means)
        after = best[places]
        # Of equally near clusters the first wins, whatever the order of the work.
        xp.maximum.at(nearest, places, ((after < before) * self.space.k).astype(np.int32))
        xp.minimum.at(nearest, places, xp.where(means == after, clusters, self.space.k).astype(np.int32))
