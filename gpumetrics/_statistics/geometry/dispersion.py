"""How clusters spread about their centroids, and those about each other. Two passes over X, with no copy."""

from functools import cached_property

import numpy as np

from ..._backends import Array
from ..._backends.point_loops import Groups
from ..._backends.work import Rule
from .moments import centroids, cluster_means, has_room, in_range, power_of_two_scale, radii
from .nearest import least_over_centroids
from .pointset import PointSet
from .space import DOUBLE


class Dispersion:
    def __init__(self, points: PointSet, groups: Groups) -> None:
        self.backend, self.groups, X = points.backend, groups, points.X
        self.n, self.k = int(groups.starts[-1]), len(groups.sizes)
        with np.errstate(over="ignore", invalid="ignore"):
            self._measure(X)
        # The passes see NaN and infinity, except in noise, and `points.largest` raises for them.
        if not has_room(self._largest) or (self.n < len(X) and not has_room(points.largest)):
            self._measure(in_range(self.backend, X, points.largest)[0])

    def _measure(self, X: Array) -> None:
        xp = self.backend.xp
        self.centroids = centroids(self.backend, X, self.groups)
        self.radii = radii(self.backend, X, self.groups, *self.centroids)
        self._largest = float(xp.maximum(self.radii.max(), abs(self.centroids.anchors).max()))

    def sums_of_squares(self) -> tuple[float, float]:
        """The square roots of the sums of squares between and within the clusters."""
        (anchors, offsets), sizes = self.centroids, self.groups.float_sizes[:, None]
        gaps = (anchors - anchors[0]) + offsets
        gaps -= (gaps * sizes).sum(axis=0) / self.n
        return _length(gaps * self.backend.xp.sqrt(sizes)), _length(self.radii)

    @cached_property
    def separations(self) -> Array:
        """Per cluster, the least of `distance between centroids / sum of mean radii` over the others."""
        backend, xp = self.backend, self.backend.xp
        scale = power_of_two_scale(self._largest, DOUBLE.exponent - 2)
        spreads, split = cluster_means(backend, self.radii, self.groups) * scale, self.centroids.split(scale)
        # Pairs without any spread count only if they coincide, and then their score is 0.
        least_sums = xp.maximum(spreads, xp.where(spreads > 0, spreads, 2.0**DOUBLE.exponent).min())
        labels = xp.arange(self.k, dtype=np.int32)
        arguments = Rule.RATIO, labels, (spreads, spreads), lambda scores: scores * least_sums
        return least_over_centroids(backend, split, split, *arguments)[0]


def _length(values: Array) -> float:
    """The Euclidean length, at any scale."""
    with np.errstate(over="ignore"):
        squares = float((values * values).sum())
    if 1e-280 < squares < 1e280:
        return squares**0.5
    largest = float(abs(values).max())
    return largest and largest * float(((values / largest) ** 2).sum()) ** 0.5
