"""Centroids, and how far the points lie from them."""

import math
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups


class Centroids(NamedTuple):
    """Each is one of its points plus a mean offset: their sum would lose digits far from the origin."""

    anchors: Array
    offsets: Array

    def split(self, scale: float) -> tuple[Array, Array]:
        """The scaled centroids as the nearest floats, and what that rounding leaves."""
        anchors, offsets = self.anchors * scale, self.offsets * scale
        high = anchors + offsets
        offset_kept = high - anchors
        return high, (anchors - (high - offset_kept)) + (offsets - offset_kept)


def centroids(backend: Backend, X: Array, groups: Groups) -> Centroids:
    anchors = backend.scaled_rows(X, backend.first_rows(groups), 1.0, np.dtype(np.float64), X.shape[1])
    return Centroids(anchors, backend.cluster_sums(X, groups, anchors) / groups.float_sizes[:, None])


def cluster_means(backend: Backend, values: Array, groups: Groups) -> Array:
    """The mean of one number per row, by cluster."""
    zeros = backend.xp.zeros((len(groups.sizes), 1))
    return backend.cluster_sums(values.reshape(-1, 1), groups, zeros)[:, 0] / groups.float_sizes


def cluster_rms(backend: Backend, radii: Array, groups: Groups) -> Array:
    """The root mean square of the radii by cluster, at any scale."""
    means = cluster_means(backend, radii, groups)
    units = backend.xp.where(means > 0, means, 1.0)
    return units * backend.xp.sqrt(
        cluster_means(backend, backend.xp.square(radii / units[groups.codes]), groups)
    )


def in_range(X: Array, largest: float) -> tuple[Array, float]:
    """X and its largest magnitude, scaled if their sums could overflow or their means be subnormal."""
    if has_room(largest):
        return X, largest
    scale = power_of_two_scale(largest, 800)
    return X * scale, largest * scale


def has_room(largest: float) -> bool:
    return largest == 0 or 2.0**-900 < largest < 2.0**940


def power_of_two_scale(largest: float, exponent: int) -> float:
    """The exact factor that takes `largest` to just below `2**exponent`, as far as one float can."""
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1023))
