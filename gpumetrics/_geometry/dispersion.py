"""How clusters spread about their centroids, and those about each other. X is never copied."""

import numpy as np

from .._backends import Array
from .._backends.point_loops import length_of
from .._backends.work import RadiusTotals
from .._caching import cached_property
from .._streaming.rows import Rows
from .centroids import Centroids, centroids_and_squares, exact_centroids, radius_totals
from .clustered import ClusteredPoints
from .distances.norms import DOUBLE
from .nearest import least_over_centroids
from .scales import MAY_EXCEED_RANGE, has_room, in_range, power_of_two_scale

# Centroids carry a rounding error of 1e-16 of the terms that were summed. Where they lie closer together
# than this share of those terms, they are summed again, exactly.
_CANCELLED = 1e-5
_LEAST_KEPT = 0.02  # A subtraction that leaves a smaller share of a sum of squares has lost too many digits.


def dispersion_by_cluster(clustered: ClusteredPoints) -> "Dispersion":
    return Dispersion(clustered, by_cluster=True)


def total_dispersion(clustered: ClusteredPoints) -> "Dispersion":
    return (clustered.units is None and clustered.known.get(dispersion_by_cluster)) or Dispersion(
        clustered, by_cluster=False
    )


class Dispersion:
    """Holds the centroids and the totals of the radii. `separations` needs the totals `by_cluster`."""

    def __init__(
        self,
        clustered: ClusteredPoints,
        by_cluster: bool,
        measured: tuple[Centroids, RadiusTotals] | None = None,
    ) -> None:
        points, units = clustered.points, clustered.units
        # Totals over all clusters need one unit of weight, and those by cluster may each have their own.
        groups = clustered.in_units(units if by_cluster or units is None else units * 0 + units.max())
        self.backend, self.groups, self._points, self._by_cluster = points.backend, groups, points, by_cluster
        self.n, self.k, self._is_weighted = (
            clustered.n_clustered,
            len(groups.sizes),
            groups.weights is not None,
        )
        self._weight_unit = 1.0 if by_cluster or units is None else float(units.max())
        self.scale = 1.0  # All lengths are this multiple of those in X.
        self._mass = float(groups.masses.sum()) if self._is_weighted else self.n
        with np.errstate(over="ignore", invalid="ignore"):
            self._measure(measured)
        # The passes see NaN and infinity, except in noise, and `points.largest` raises for them.
        is_ordinary = has_room(self._largest) and 4 * self._largest < MAY_EXCEED_RANGE
        if is_ordinary and groups.starts[-1] == len(groups.codes):
            return
        if not (has_room(points.largest) and has_room(self._largest)):
            self._X, self.scale = in_range(points.X, points.largest)
            self._measure()

    @cached_property
    def _X(self) -> Rows:
        return self._points.X

    def _measure(self, measured: tuple[Centroids, RadiusTotals] | None = None) -> None:
        if measured:
            self.centroids, self.radii = measured
        else:
            self.centroids, squares = centroids_and_squares(self._X, self.groups)
            radii = None if self._by_cluster or squares is None else self._without_a_pass(squares)
            self.radii = radii or radius_totals(self._X, self.groups, self.centroids, self._by_cluster)
        self._largest = max(self.radii.largest, float(abs(self.centroids.anchors).max()))
        if not self.radii.length < np.inf:
            self._largest = np.inf

    def _without_a_pass(self, squares: float) -> RadiusTotals | None:
        """Apply the parallel axis theorem to the squares about the anchors, unless that would cancel."""
        shifts = self.backend.xp.einsum("ij,ij->i", self.centroids.offsets, self.centroids.offsets)
        within = squares - float((shifts * self.groups.masses).sum())
        if not (1e-280 < squares < 1e280 and within > _LEAST_KEPT * squares):
            return None
        return RadiusTotals(None, within**0.5, within**0.5)

    def sums_of_squares(self) -> tuple[float, float]:
        """Return the square roots of the sums of squares between and within the clusters."""
        between, within = self._between(self.centroids), self.radii.length
        # No anchor is farther from its centroid than `within`, unless it is light.
        if self._is_weighted or between < _CANCELLED * within * self.n**0.5:
            reach = float(abs(self.centroids.offsets).max()) * self._mass**0.5
            if between < _CANCELLED * max(within, reach):
                between = self._between(self._exact_centroids)
        return between, within

    def inertia(self) -> float:
        root = self.radii.length * self._weight_unit**0.5 / self.scale
        return root * root

    @property
    def mean_radii(self) -> Array:
        return self.radii.sums / self.groups.masses

    def least_centroid_distance(self) -> tuple[float, float]:
        """Return it times a power of two, which keeps it in range, and that factor."""
        backend, scale = self.backend, power_of_two_scale(self._largest, DOUBLE.exponent - 2)

        def search(found: Centroids) -> float:
            words, labels = found.double_double(scale), backend.xp.arange(self.k, dtype=np.int32)
            return float(least_over_centroids(backend, words, words, labels)[0].min())

        gap = search(self.centroids)
        return (
            search(self._exact_centroids) if gap < _CANCELLED * self.radii.largest * scale else gap
        ), scale

    def separations(self) -> np.ndarray:
        """For each cluster, return the least `distance between centroids / sum of mean radii` to another."""
        backend, spreads = self.backend, self.mean_radii
        ratios = backend.to_host(self._separations(self.centroids, spreads))
        # An anchor is at most its cluster's size in mean radii from the centroid.
        if self._is_weighted or (ratios < _CANCELLED * self.groups.sizes).any():
            means, reaches = (
                backend.to_host(spreads),
                backend.to_host(abs(self.centroids.offsets).max(axis=1)),
            )
            if (np.minimum(ratios, 1 / _CANCELLED) * means < _CANCELLED * np.maximum(means, reaches)).any():
                return backend.to_host(self._separations(self._exact_centroids, spreads))
        return ratios

    @cached_property
    def _exact_centroids(self) -> Centroids:
        return exact_centroids(self._X, self.groups, 4 * self._largest)

    def _between(self, found: Centroids) -> float:
        sizes = self.groups.masses[:, None]
        gaps = found.anchors - found.anchors[0]
        gaps += found.offsets
        gaps -= (gaps * sizes).sum(axis=0) / self._mass
        gaps *= self.backend.xp.sqrt(sizes)
        return length_of(gaps)

    def _separations(self, found: Centroids, spreads: Array) -> Array:
        backend, xp = self.backend, self.backend.xp
        scale = power_of_two_scale(self._largest, DOUBLE.exponent - 2)
        spreads, words = spreads * scale, found.double_double(scale)
        # Pairs without any spread count only if they coincide, and then their score is 0.
        least_sums = xp.maximum(spreads, xp.where(spreads > 0, spreads, 2.0**DOUBLE.exponent).min())
        labels = xp.arange(self.k, dtype=np.int32)
        return least_over_centroids(backend, words, words, labels, spreads, least_sums)[0]
