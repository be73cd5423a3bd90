"""Mean squared distances, which need no pairs: to a cluster, that to its centroid plus its spread."""

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rule
from ..._plans import choose, forced_plan
from ..centroids import Centroids, centroids, cluster_means, cluster_rms, radii
from ..distances.directions import ZERO_CHORD, Directions
from ..distances.norms import DOUBLE, SINGLE, precisions
from ..matrices import over_rows
from ..nearest import RoundedSearch, least_over_centroids
from ..pointset import PointSet
from ..scales import in_range, power_of_two_scale
from ..tiling.work_lists import seconds

_PILOT_ROWS = 64
_MOST_REDONE = 0.3  # of the rows, past which a first search in float32 gains nothing


class SquaredMeans:
    """For squared Euclidean, cosine and correlation. It works with root mean squares, which stay in range."""

    def __init__(self, points: PointSet, groups: Groups) -> None:
        backend = self.backend = points.backend
        self.groups, self.remainders = groups, None
        self.is_narrow = precisions(points.X, points.metric)[0] is SINGLE
        self.directions = None if points.metric.name == "sqeuclidean" else points.directions
        self.X, largest = (
            (self.directions.units, 1.0) if self.directions else in_range(backend, points.X, points.largest)
        )
        self.scale = power_of_two_scale(largest, DOUBLE.exponent - 2)
        found = centroids(backend, self.X, groups)
        self._describe(found, radii(backend, self.X, groups, *found))

    def ratios(self, rows: Array) -> tuple[Array, Array, Array]:
        """For rows of X: two numbers in the ratio of a to b, and the nearest cluster."""
        xp, labels, sizes = self.backend.xp, self.groups.codes[rows], self.groups.float_sizes
        without_self = xp.sqrt(sizes / xp.maximum(sizes - 1, 1))
        own = xp.hypot(self.radii[rows], self.spreads[labels]) * (without_self * self.scale)[labels]
        other, nearest = self._nearest(rows, labels)
        larger = xp.maximum(own, other)
        if self.directions:
            if self.remainders is None and float(larger.min()) < self.directions.shortest_chord * self.scale:
                self._restore_digits(self.directions)
                return self.ratios(rows)
            own = xp.where(self.directions.is_zero[rows] | (larger < ZERO_CHORD * self.scale), other, own)
        larger = xp.where(larger > 0, larger, 1.0)
        return xp.square(own / larger), xp.square(other / larger), nearest

    def _describe(self, found: Centroids, lengths: Array) -> None:
        backend, xp = self.backend, self.backend.xp
        self.anchors, self.radii, self.spreads = (
            found.anchors,
            lengths,
            cluster_rms(backend, lengths, self.groups),
        )
        if self.directions and self.directions.is_zero.any():
            # A zero row is as far from every row as a perpendicular one: a squared distance of 2, not 1.
            zero_shares = cluster_means(backend, self.directions.is_zero.astype(np.float64), self.groups)
            self.spreads = xp.hypot(self.spreads, xp.sqrt(zero_shares))
        # With its spread as one more coordinate, the distance to a centroid is the root mean square.
        high, low = found.split(self.scale)
        extra = self.spreads[:, None] * self.scale
        self.centroids = xp.concatenate([high, extra], axis=1), xp.concatenate([low, extra * 0], axis=1)

    def _restore_digits(self, directions: Directions) -> None:
        offsets = directions.offsets(self.anchors, self.groups.codes)
        found = centroids(self.backend, offsets, self.groups)
        lengths = radii(self.backend, offsets, self.groups, *found)
        del offsets
        self._describe(Centroids(self.anchors, found.anchors + found.offsets), lengths)
        self.X, self.remainders = directions.split()

    def _nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        backend, xp, (high, _) = self.backend, self.backend.xp, self.centroids
        backend.progress.expect(
            seconds(backend.rates(Pairs(high, high, Norm.EUCLIDEAN)), len(rows), len(high))
        )
        means, nearest = xp.empty(len(rows)), xp.empty(len(rows), np.int32)
        matrices = [matrix for matrix in (self.X, self.remainders) if matrix is not None]
        length, shared = (
            backend.workspace // (32 * high.shape[1]),
            (self.centroids, self.scale, self.is_narrow),
        )
        for places, found in over_rows(
            backend, matrices, rows, length, _nearest_centroids, (labels,), shared
        ):
            means[places], nearest[places] = found
        return means, nearest


def _nearest_centroids(
    backend: Backend,
    blocks: list[Array],
    rows: Array,
    labels: Array,
    centres: tuple[Array, Array],
    scale: float,
    is_narrow: bool,
) -> tuple[Array, Array]:
    """The blocks are the points, and their remainders if they have any."""
    k, width = centres[0].shape

    def in_float64(rows: Array, labels: Array) -> tuple[Array, Array]:
        vectors = [backend.scaled_rows(X, rows, scale, DOUBLE.dtype, width) for X in blocks]
        left, zeros = (vectors[0], vectors[1] if len(vectors) > 1 else None), backend.xp.zeros(k)
        arguments = Rule.NEAREST, labels, (zeros, zeros), lambda scores: scores
        return least_over_centroids(backend, left, centres, *arguments)

    forced, plan = forced_plan("centroid_search"), "float64"
    if is_narrow and (forced or _repays_float32(backend, len(rows), centres[0])):
        search, pilot = RoundedSearch(backend, blocks[0], centres[0], scale), len(rows) // _PILOT_ROWS + 1
        redone = float(search.nearest(rows[::pilot].copy(), labels[::pilot].copy())[1].mean())
        plan = choose("centroid_search", {"float32": redone, "float64": _MOST_REDONE})
    if plan == "float64":
        return in_float64(rows, labels)
    nearest, is_coarse = search.nearest(rows, labels)
    # The winner is measured again: a float32 sum can be biased, which the exact a would not offset.
    chosen = Groups(backend, nearest, backend.to_host(backend.xp.bincount(nearest, minlength=k)))
    means = backend.radii(backend.scaled_rows(blocks[0], rows, scale, DOUBLE.dtype, width), chosen, *centres)
    if len(redone := backend.xp.flatnonzero(is_coarse)):
        means[redone], nearest[redone] = in_float64(rows[redone], labels[redone])
    return means, nearest


def _repays_float32(backend: Backend, n_rows: int, centres: Array) -> bool:
    rates = backend.rates(Pairs(centres, centres, Norm.EUCLIDEAN))
    extra = 8 * rates.step_seconds + n_rows * centres.shape[1] * rates.element_seconds
    return seconds(rates, n_rows, len(centres)) > extra
