"""Mean squared distances, which need no pairs: to a cluster, it is that to its centroid plus its spread."""

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rule
from ..._inputs.points import largest_magnitude
from .directions import unit_rows
from .moments import centroids, cluster_means, cluster_rms, power_of_two_scale
from .nearest import least_over_centroids
from .space import DOUBLE
from .worklists import ranges, seconds


class SquaredMeans:
    """For squared Euclidean, cosine and correlation. It works with root mean squares, which stay in range."""

    def __init__(self, backend: Backend, X: Array, groups: Groups, metric: str) -> None:
        xp, self.backend, self.groups, self.is_zero = backend.xp, backend, groups, None
        if metric == "sqeuclidean":
            largest = largest_magnitude(X)
            if largest > 2.0**900:
                X, largest = X * 2.0**-128, largest * 2.0**-128
        else:
            (X, self.is_zero), largest = unit_rows(backend, X, metric), 2.0
        self.X, self.scale = X, power_of_two_scale(largest, DOUBLE.exponent - 2)
        found = centroids(backend, X, groups)
        self.radii = backend.radii(X, groups, *found)
        self.spreads = cluster_rms(backend, self.radii, groups)
        if self.is_zero is not None:
            # A zero row is as far from every row as a perpendicular one, at a squared distance of 2, not 1.
            self.spreads = xp.hypot(
                self.spreads, xp.sqrt(cluster_means(backend, self.is_zero.view(np.uint8), groups))
            )
        # With its spread as one more coordinate, the distance to a centroid is the root mean square.
        high, low = found.split(self.scale)
        extra = self.spreads[:, None] * self.scale
        self.centroids = xp.concatenate([high, extra], axis=1), xp.concatenate([low, extra * 0], axis=1)

    def ratios(self, rows: Array) -> tuple[Array, Array, Array]:
        """For rows of X: two numbers in the ratio of a to b, and the nearest cluster."""
        xp, labels = self.backend.xp, self.groups.codes[rows]
        sizes = self.groups.float_sizes
        own = (
            xp.hypot(self.radii[rows], self.spreads[labels])
            * (xp.sqrt(sizes / xp.maximum(sizes - 1, 1)) * self.scale)[labels]
        )
        other, nearest = self._nearest(rows, labels)
        if self.is_zero is not None:
            own = xp.where(self.is_zero[rows], other, own)
        larger = xp.maximum(own, other)
        larger = xp.where(larger > 0, larger, 1.0)
        return xp.square(own / larger), xp.square(other / larger), nearest

    def _nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        backend, xp, (k, width) = self.backend, self.backend.xp, self.centroids[0].shape
        means, nearest, zeros = xp.empty(len(rows)), xp.empty(len(rows), np.int32), xp.zeros(k)
        for start, stop in ranges(len(rows), backend.workspace // (32 * width)):
            block = backend.scaled_rows(self.X, rows[start:stop], self.scale, DOUBLE.dtype, width)
            arguments = Rule.NEAREST, labels[start:stop], (zeros, zeros), lambda scores: scores
            if start == 0:
                backend.progress.expect(
                    seconds(backend.rates(Pairs(block, block, Norm.EUCLIDEAN)), len(rows), k)
                )
            found = least_over_centroids(backend, (block, None), self.centroids, *arguments)
            means[start:stop], nearest[start:stop] = found
        return means, nearest
