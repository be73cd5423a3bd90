"""The least mean distance between two clusters and the greatest within one. docs/bounds.md has the bounds."""

import functools

import numpy as np

from ..._backends import Array
from ..._backends.work import Norm, Rule
from ..._plans import choose, forced_plan
from ..._streaming.batching import batches
from ..._streaming.rows import Rows
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.norms import NormDistances, Space, Spaces
from ..distances.squared import ZERO_CHORD, SquaredDistances
from ..far_field.field import FarField
from ..nearest import least_over_centroids
from ..silhouette.closed_form import SquaredMeans
from ..silhouette.covariance_bounds import covariance_seconds
from ..silhouette.pruned import Bound, Search
from ..summands import Summands
from ..tiling.minima import least
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS
from ..tiling.work_lists import across, cut, expanded, ranges
from .block_averages import mean_pairs_of_blocks, pair_shares
from .lengths import Extent, Wanted


def mean_pairs(clustered: ClusteredPoints, wanted: Wanted) -> Extent:
    groups = clustered.accompanied
    match distances := clustered.points.distances:
        case NormDistances():
            return Spaces(distances, groups).compute(functools.partial(_under_norm, wanted=wanted))
        case SquaredDistances():
            return _in_closed_form(SquaredMeans(distances, groups), wanted)
        case _:
            return mean_pairs_of_blocks(distances, groups)


def _in_closed_form(means: SquaredMeans, wanted: Wanted) -> Extent:
    """The lengths are root mean squares, which follow from the centroids and the spreads."""
    groups, xp, directions, gap = means.groups, means.backend.xp, means.directions, np.inf
    spreads, shares = means.spreads * means.scale, pair_shares(groups)
    if wanted.separation:
        left, labels = (
            (means.centroids[0].copy(), means.centroids[1]),
            xp.arange(len(spreads), dtype=np.int32),
        )
        left[0][:, -1] = 0  # The last coordinate is the spread, which the rows add afterwards.
        nearest, _ = least_over_centroids(means.backend, left, means.centroids, labels)
        gap = float(xp.hypot(nearest, spreads).min())
    widths = spreads * xp.sqrt(2 * shares) * groups.masses
    if directions is None:
        return Extent(gap, float(widths.max()), means.scale * means.range_scale, power=2)
    # The spreads hold a zero row's distance from itself, which is no pair.
    left_out = (groups.masses[groups.codes] - groups.company_of(slice(None))) * directions.is_zero
    squares = xp.square(widths / means.scale) - 2 * groups.sums(left_out) * shares
    found = Extent(gap / means.scale, max(0.0, float(squares.max())) ** 0.5)
    if means.widen_for(found.shortest(wanted)):
        return _in_closed_form(means, wanted)
    gap, width = (length if length > ZERO_CHORD else 0.0 for length in found[:2])
    return Extent(gap, width, power=2)


def _under_norm(space: Space, wanted: Wanted) -> tuple[Extent, float]:
    means = _ClusterPairs(space, wanted)
    with space.backend.progress.share(0.5 if all(wanted) else wanted.separation):
        gap = means.least_between() if wanted.separation else np.inf
    found = Extent(gap, means.greatest_within() if wanted.diameter and gap > 0 else 0.0, space.scale)
    return found, found.shortest(wanted)


class _ClusterPairs:
    """A branch-and-bound search among pairs of clusters, whose sums are direct or come from the far field."""

    def __init__(self, space: Space, wanted: Wanted) -> None:
        self.space, self.backend, self.xp, self.groups = space, space.backend, space.backend.xp, space.groups
        self.search, self.summands, problem = Search(space), Summands(space), space.problem
        seconds = {"direct": 2 * costs.pairs_within(problem.cluster_rates, problem.sizes)}
        if problem.far_pairs < np.inf and space.has_bounds:
            seconds["far_field"] = costs.far_field(problem, others=0.5)
        is_short = costs.is_short(space.rates, space.n + space.k)
        if is_short and not forced_plan("mean_pairs"):
            seconds = {"all_pairs": 0.0}
        self.plan = plan = choose("mean_pairs", seconds)
        self.seconds, self.bias = seconds[plan], None
        if wanted.separation and space.has_bounds and plan != "all_pairs":
            is_cheap = space.has_chords and covariance_seconds(space) < space.gamble * costs.pairs_between(
                problem
            )
            is_tight = is_cheap or (space.has_chords and forced_plan("mean_pairs"))
            self.bias = self.search.lower_biases(Bound.EIGENVALUE if is_tight else Bound.CENTRE)
        if plan == "far_field":
            self.summands = self.search.far_field(forced_plan("mean_pairs") == "far_field")

    def greatest_within(self) -> float:
        """No Euclidean mean is above its root mean square, so one cluster's mean rules out narrower ones."""
        space, backend, shares = self.space, self.backend, pair_shares(self.groups)
        backend.progress.expect(self.seconds / 2)
        if space.norm != Norm.EUCLIDEAN or not space.has_bounds or self.plan == "all_pairs":
            return float((self._sums_within(self.groups.sizes > 0) * shares).max())
        spreads = (
            self.xp.sqrt(self.search.spreads.means) * (1 + space.precision.margin) + space.precision.floor
        )
        bounds = backend.to_host(spreads * self.xp.sqrt(2 * shares) * self.groups.masses)
        is_first = np.arange(space.k) == bounds.argmax()
        best = float((self._sums_within(is_first) * shares).max())
        is_left = (bounds > best) & ~is_first
        return max(best, float((self._sums_within(is_left) * shares).max())) if is_left.any() else best

    def least_between(self) -> float:
        """The pair with the least upper bound goes first, and then those whose lower bound is below it."""
        space, backend, xp = self.space, self.backend, self.xp
        if self.plan == "all_pairs":
            return self._least_mean(*np.tril_indices(space.k, -1)[::-1])
        backend.progress.expect(self.seconds)
        centres, clusters = space.centre_pairs(Rows.resident(backend, space.centres)), xp.arange(space.k)
        labels, dtype = clusters.astype(np.int32), space.precision.dtype
        spreads = (
            self.search.spreads.means if self.bias is not None and space.has_chords else xp.zeros(space.k)
        )
        squares, partners = least(
            backend, centres, clusters, Rule.NEAREST, labels, labels, spreads.astype(dtype)
        )
        first = int((squares + spreads).argmin())
        lower, upper = sorted([first, int(partners[first])])
        best = self._least_mean(np.array([lower]), np.array([upper]))
        bias = xp.zeros(space.k) if self.bias is None else self.bias
        for low, high in ranges(space.k, COLUMNS):
            for start, stop in ranges(high - 1, rows_per_block(backend, high - low)):
                if best == 0:
                    return best
                limit = (
                    np.inf
                    if self.bias is None
                    else best ** (1 + space.has_chords) * (1 + 8 * space.precision.margin)
                )
                limits = (limit - bias[start:stop]).astype(dtype)
                test = Test(labels[start:stop], labels, bias[low:high].astype(dtype), limits)
                items = across(space.rates, stop - start, low, high)
                for survivors in selected(backend, centres, clusters[start:stop], items, test, start):
                    rows, columns = backend.to_host(survivors.rows), backend.to_host(survivors.clusters)
                    is_new = (rows < columns) & ((rows != lower) | (columns != upper))
                    best = min(best, self._least_mean(rows[is_new], columns[is_new]))
        return best

    def _sums_within(self, is_chosen: np.ndarray) -> Array:
        """Sum over the ordered pairs of each chosen cluster. The others get 0."""
        if not isinstance(self.summands, FarField):
            return self.groups.sums(self.summands.within(is_chosen))
        [chosen], sums = is_chosen.nonzero(), np.zeros(self.space.k)
        sums[chosen] = self._sums(chosen, chosen)
        return self.backend.asarray(sums)

    def _least_mean(self, rows: np.ndarray, columns: np.ndarray) -> float:
        masses = self.backend.to_host(self.groups.masses)
        return float((self._sums(rows, columns) / masses[rows] / masses[columns]).min(initial=np.inf))

    def _sums(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Sum over the points of each pair of clusters. The pairs ascend by column, and then by row."""
        backend, starts, weights = self.backend, self.groups.starts, self.groups.weights
        longest = max(1, backend.workspace // costs.FAR_ROW_BYTES)
        pieces, sums = cut(starts[rows], starts[rows + 1], longest), np.zeros(len(rows))
        for start, stop in batches(pieces.stops - pieces.starts, longest):
            owners, lengths = pieces.owners[start:stop], (pieces.stops - pieces.starts)[start:stop]
            first, points = (
                int(columns[owners[0]]),
                backend.asarray(expanded(pieces.starts[start:stop], lengths)),
            )
            counts = np.bincount(columns[owners] - first, lengths).astype(np.int64)
            values = self.summands.listed(points, counts, first)
            if weights is not None:
                values = (
                    values
                    * weights[self.summands.order[points] if isinstance(self.summands, FarField) else points]
                )
            np.add.at(sums, owners, np.add.reduceat(backend.to_host(values), lengths.cumsum() - lengths))
        return sums
