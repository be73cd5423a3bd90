"""Mean squared distances, which need no pairs: to a cluster, that to its centroid plus its spread."""

import numpy as np

from ..._backends import Array
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rule
from .moments import Centroids, centroids, cluster_means, cluster_rms, in_range, power_of_two_scale
from .nearest import least_over_centroids
from .pointset import PointSet
from .space import DOUBLE
from .worklists import ranges, seconds


class SquaredMeans:
    """For squared Euclidean, cosine and correlation. It works with root mean squares, which stay in range."""

    def __init__(self, points: PointSet, groups: Groups) -> None:
        backend = self.backend = points.backend
        self.groups, self.remainders = groups, None
        self.directions = None if points.metric.name == "sqeuclidean" else points.directions
        self.X, largest = (
            (self.directions.units, 1.0) if self.directions else in_range(points.X, points.largest)
        )
        self.scale = power_of_two_scale(largest, DOUBLE.exponent - 2)
        found = centroids(backend, self.X, groups)
        self._describe(found, backend.radii(self.X, groups, *found))

    def ratios(self, rows: Array) -> tuple[Array, Array, Array]:
        """For rows of X: two numbers in the ratio of a to b, and the nearest cluster."""
        xp, labels, sizes = self.backend.xp, self.groups.codes[rows], self.groups.float_sizes
        without_self = xp.sqrt(sizes / xp.maximum(sizes - 1, 1))
        own = xp.hypot(self.radii[rows], self.spreads[labels]) * (without_self * self.scale)[labels]
        other, nearest = self._nearest(rows, labels)
        larger = xp.maximum(own, other)
        if self.directions:
            if self.remainders is None and float(larger.min()) < self.directions.shortest_chord * self.scale:
                self._restore_digits(self.directions.remainders())
                return self.ratios(rows)
            own = xp.where(self.directions.is_zero[rows], other, own)
        larger = xp.where(larger > 0, larger, 1.0)
        return xp.square(own / larger), xp.square(other / larger), nearest

    def _describe(self, found: Centroids, radii: Array) -> None:
        backend, xp = self.backend, self.backend.xp
        self.anchors, self.radii, self.spreads = (
            found.anchors,
            radii,
            cluster_rms(backend, radii, self.groups),
        )
        if self.directions and self.directions.is_zero.any():
            # A zero row is as far from every row as a perpendicular one: a squared distance of 2, not 1.
            zero_shares = cluster_means(backend, self.directions.is_zero.astype(np.float64), self.groups)
            self.spreads = xp.hypot(self.spreads, xp.sqrt(zero_shares))
        # With its spread as one more coordinate, the distance to a centroid is the root mean square.
        high, low = found.split(self.scale)
        extra = self.spreads[:, None] * self.scale
        self.centroids = xp.concatenate([high, extra], axis=1), xp.concatenate([low, extra * 0], axis=1)

    def _restore_digits(self, remainders: Array) -> None:
        self.remainders = remainders
        offsets = self.X - self.anchors[self.groups.codes]
        offsets += remainders
        found = centroids(self.backend, offsets, self.groups)
        radii = self.backend.radii(offsets, self.groups, *found)
        self._describe(Centroids(self.anchors, found.anchors + found.offsets), radii)

    def _nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        backend, xp, (high, _) = self.backend, self.backend.xp, self.centroids
        backend.progress.expect(
            seconds(backend.rates(Pairs(high, high, Norm.EUCLIDEAN)), len(rows), len(high))
        )
        means, nearest, zeros = xp.empty(len(rows)), xp.empty(len(rows), np.int32), xp.zeros(len(high))
        for start, stop in ranges(len(rows), backend.workspace // (32 * high.shape[1])):
            block = self._scaled(self.X, rows[start:stop]), self._scaled(self.remainders, rows[start:stop])
            arguments = Rule.NEAREST, labels[start:stop], (zeros, zeros), lambda scores: scores
            means[start:stop], nearest[start:stop] = least_over_centroids(
                backend, block, self.centroids, *arguments
            )
        return means, nearest

    def _scaled(self, X: Array, rows: Array) -> Array:
        return (
            None if X is None else self.backend.scaled_rows(X, rows, self.scale, DOUBLE.dtype, X.shape[1] + 1)
        )
