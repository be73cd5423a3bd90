"""Searches among centroids, in double-double where float64 would lose the digits that matter."""

import numpy as np

from .._backends import Array, Backend
from .._backends.work import Norm, Pairs, Rule
from .distances.norms import DOUBLE, SINGLE
from .tiling.minima import least

# Rounding a vector costs 1e-16 of its length, which is 1e-11 of a distance of this share of its length.
RESOLVED_SHARE = 1e-5
_RESOLVED_SHARE_IN_FLOAT32 = 0.3  # Two roundings of 6e-8 are then at most 5e-7 of the distance.


def least_over_centroids(
    backend: Backend,
    left: tuple[Array, Array],
    centroids: tuple[Array, Array],
    labels: Array,
    spreads: Array = None,
    least_sums: Array = None,
) -> tuple[Array, Array]:
    """Return each row's least distance to the centroid of another cluster, and that cluster.

    Both sides are high and low words, though the rows may have None for the latter. With `spreads`, each
    distance is divided by the sum of those of its ends, which for each row is at least `least_sums`. Only
    rows whose distance is short beside their length use the low words, which is several times slower.
    """
    xp, (vectors, low) = backend.xp, left
    rule, clusters = (
        Rule.NEAREST if spreads is None else Rule.RATIO,
        xp.arange(len(centroids[0]), dtype=np.int32),
    )
    source = Pairs(vectors, centroids[0], Norm.EUCLIDEAN)
    scores, columns = least(
        backend, source, xp.arange(len(vectors)), rule, labels, clusters, spreads, spreads
    )
    # A row that is near a centroid is about as long. For the other rows, its own centroid's length is ample.
    lengths = abs(centroids[0]).sum(axis=1)
    limits = (lengths[labels] + lengths[columns]) * RESOLVED_SHARE + DOUBLE.floor * vectors.shape[1]
    [rows] = ((scores if spreads is None else scores * least_sums) < limits).nonzero()
    if len(rows):
        low = xp.zeros_like(vectors) if low is None else low
        source = Pairs(vectors, centroids[0], Norm.MINKOWSKI, 2.0, low, centroids[1])
        biases = spreads, None if spreads is None else spreads[rows]
        scores[rows], columns[rows] = least(backend, source, rows, rule, labels[rows], clusters, *biases)
    return scores, columns


class Float32Search:
    """Chooses the nearest other centroid in float32, which is twice as fast, and on most GPUs far more."""

    def __init__(self, backend: Backend, X: Array, centroids: Array, scale: float) -> None:
        """The centroids are scaled for float64 by `scale`, and may be wider than X."""
        xp, (k, width) = backend.xp, centroids.shape
        shrink = 2.0 ** (SINGLE.exponent - DOUBLE.exponent)
        self.backend, self.X, self.scale = backend, X, scale * shrink
        self.centroids = backend.scaled_rows(centroids, xp.arange(k), shrink, SINGLE.dtype, width)
        lengths = xp.sqrt(xp.square(self.centroids).sum(axis=1)).astype(np.float64)
        self.limits = lengths * _RESOLVED_SHARE_IN_FLOAT32 + SINGLE.floor * width

    def nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        """For rows of X, return the centroid, and whether float32 was too coarse to choose it."""
        backend, xp, (k, width) = self.backend, self.backend.xp, self.centroids.shape
        vectors = backend.scaled_rows(self.X, rows, self.scale, SINGLE.dtype, width)
        source, clusters = Pairs(vectors, self.centroids, Norm.SQUARED), xp.arange(k, dtype=np.int32)
        squares, columns = least(backend, source, xp.arange(len(rows)), Rule.NEAREST, labels, clusters)
        return columns, xp.sqrt(squares) < self.limits[columns]
