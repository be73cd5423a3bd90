"""Bounds a row's mean distance to a cluster by moments. docs/bounds.md derives the formulas."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.reductions import TileQuadratic
from ..._backends.work import Norm, Pairs
from ..centroids import Centroids, cluster_means, radii
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import rectangles


class Spreads(NamedTuple):
    """Describes the squared distances of each cluster's points from its centre."""

    means: Array
    kurtoses: Array  # This is the variance of squares / mean.
    # Rounding the centre may move a mean squared distance by this much, besides the margin.
    drift_costs: Array
    has_width: Array  # The cluster is much wider than the rounding of its centre, and than underflow.
    margin: float

    def lower_bias(self, backend: Backend, clusters: slice, eigenvalues: Array = None) -> Array:
        """Return what to add to the squared distance to each centre, for the square of a lower bound."""
        xp, (means, kurtoses, drift_costs, is_sure) = backend.xp, (each[clusters] for each in self[:4])
        if eigenvalues is None:
            return -drift_costs
        lowered = means - drift_costs
        radial = kurtoses * means / xp.where(is_sure, lowered, means + 1)
        return xp.where(
            is_sure, xp.maximum(lowered - means * (4 * eigenvalues + radial), -drift_costs), -drift_costs
        )

    def of_squares(
        self, backend: Backend, clusters: Array, squares: Array, forms: Array
    ) -> tuple[Array, Array]:
        """Bound the mean of the squared distances from below, and their variance / mean² from above.

        `squares` are the squared distances to the centres. The variance holds only where there is width.
        """
        xp = backend.xp
        means = xp.maximum(squares * (1 - self.margin) + (self.means - self.drift_costs)[clusters], 1e-300)
        is_sure = self.has_width[clusters] & (squares >= 0)
        shares = self.means[clusters] * is_sure / means
        return means, xp.maximum(
            shares * (4 * (forms * is_sure) / means + shares * self.kurtoses[clusters]), 0
        )


class Forms(NamedTuple):
    """Holds for some clusters the term u·(Au - b) of that variance, where u is a row less the centre."""

    centres: Array
    matrices: Array
    linear: Array

    def evaluate(
        self,
        backend: Backend,
        points: Array,
        rows: Array,
        edges: tuple[np.ndarray, np.ndarray],
        slots: np.ndarray,
    ) -> Array:
        """Return the forms and u·u, for each range of `rows` against one slot. Rows in no range get -1."""
        d, out = self.centres.shape[1], backend.xp.full((2, len(rows)), -1.0)
        source = Pairs(points, self.matrices.reshape(-1, d), Norm.PRODUCT)
        items, _, _ = rectangles(backend.rates(source), edges, (slots * d, slots * d + d), 1)
        run(
            backend,
            source,
            rows,
            items,
            TileQuadratic(self.centres.reshape(-1), self.linear.reshape(-1), out),
        )
        return out


def squared_radii(space: Space) -> Array:
    xp, centres = space.backend.xp, space.centres.astype(np.float64)
    return xp.square(radii(space.points, space.groups, Centroids(centres, xp.zeros_like(centres))))


def spreads_of(space: Space, squares: Array) -> Spreads:
    xp, precision, means = space.backend.xp, space.precision, cluster_means(squares, space.groups)
    kurtoses = cluster_means(
        xp.square(squares / xp.maximum(means, 1e-300)[space.groups.codes] - 1), space.groups
    )
    drift_costs = xp.square(space.drifts).sum(axis=1) / precision.margin
    return Spreads(
        means,
        kurtoses,
        drift_costs,
        (drift_costs < means / 2) & (means > precision.floor**2),
        precision.margin,
    )
