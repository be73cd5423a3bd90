"""Mean squared distances need no pairs: to a cluster, one is that to its centroid plus the
cluster's variance.
"""

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Norm, Pairs
from ..._plans import choose, forced_plan
from ..._streaming.rows import Rows
from .. import costs
from ..centroids import Centroids, centroids, cluster_means, cluster_rms, radii
from ..distances.norms import DOUBLE, suits_float32
from ..distances.squared import ZERO_CHORD, SquaredDistances
from ..nearest import Float32Search, least_over_centroids
from ..scales import in_range, power_of_two_scale
from .fold import without_own_copy

_PILOT_ROWS = 64
_MOST_REDONE = 0.3  # If a larger share of the rows has to be redone, a first search in float32 gains nothing.


class SquaredMeans:
    """Works with root mean squares, which stay in range where the squares would not."""

    def __init__(self, distances: SquaredDistances, groups: Groups) -> None:
        self.backend, self.groups, self.directions = groups.backend, groups, distances.directions
        self.may_round = suits_float32(self.directions.X if self.directions else distances.points)
        self.low: Rows | None = None
        self.X, self.range_scale = in_range(distances.points, distances.largest)
        self.scale = power_of_two_scale(distances.largest * self.range_scale, DOUBLE.exponent - 2)
        found = centroids(self.X, groups)
        self._describe(found, radii(self.X, groups, found))

    def ratios(self, rows: Array) -> tuple[Array, Array, Array]:
        """For rows of X, return two numbers in the ratio of a to b, and the nearest cluster."""
        xp, labels, sizes = self.backend.xp, self.groups.codes[rows], self.groups.masses
        without_self = xp.sqrt(without_own_copy(sizes[labels], self.groups.company_of(rows)))
        own = xp.hypot(self.radii[rows], self.spreads[labels]) * self.scale * without_self
        other, nearest = self._nearest(rows, labels)
        larger = xp.maximum(own, other)
        if self.directions:
            if self.widen_for(float(larger.min()) / self.scale):
                return self.ratios(rows)
            own = xp.where(self.directions.is_zero[rows] | (larger < ZERO_CHORD * self.scale), other, own)
        larger = xp.where(larger > 0, larger, 1.0)
        return xp.square(own / larger), xp.square(other / larger), nearest

    def _describe(self, found: Centroids, lengths: Array) -> None:
        xp = self.backend.xp
        self.anchors, self.radii, self.spreads = found.anchors, lengths, cluster_rms(lengths, self.groups)
        if self.directions and self.directions.is_zero.any():
            # A zero row is as far from every row as a perpendicular one, at a squared distance of 2, not 1.
            zero_shares = cluster_means(self.directions.is_zero.astype(np.float64), self.groups)
            self.spreads = xp.hypot(self.spreads, xp.sqrt(zero_shares))
        # With its spread as one more coordinate, the distance to a centroid is the root mean square.
        high, low = found.double_double(self.scale)
        extra = self.spreads[:, None] * self.scale
        self.centroids = xp.concatenate([high, extra], axis=1), xp.concatenate([low, extra * 0], axis=1)

    def widen_for(self, chord: float) -> bool:
        """Move to double-double if a chord this short needs it, and say whether it did."""
        directions = self.directions
        if directions is None or self.low is not None or chord >= directions.shortest_chord:
            return False
        offsets = directions.offsets(self.anchors, self.groups.codes)
        found = centroids(offsets, self.groups)
        lengths = radii(offsets, self.groups, found)
        del offsets
        self._describe(Centroids(self.anchors, found.anchors + found.offsets), lengths)
        self.X, self.low = directions.double_double()
        return True

    def _nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        backend, xp, (high, _) = self.backend, self.backend.xp, self.centroids
        backend.progress.expect(
            costs.rectangles(backend.rates(Pairs(high, high, Norm.EUCLIDEAN)), len(rows), len(high))
        )
        means, nearest = xp.empty(len(rows)), xp.empty(len(rows), np.int32)
        longest, shared = (
            backend.workspace // (32 * high.shape[1]),
            (self.centroids, self.scale, self.may_round),
        )
        for places, found in self.X.map_at(rows, longest, _nearest_centroids, (labels,), shared, self.low):
            means[places], nearest[places] = found
        return means, nearest


def _nearest_centroids(
    backend: Backend,
    blocks: list[Array],
    rows: Array,
    labels: Array,
    centres: tuple[Array, Array],
    scale: float,
    may_round: bool,
) -> tuple[Array, Array]:
    """The blocks are the points, and their low words if they have any."""
    k, width = centres[0].shape

    def in_float64(rows: Array, labels: Array) -> tuple[Array, Array]:
        words = [backend.scaled_rows(X, rows, scale, DOUBLE.dtype, width) for X in blocks]
        return least_over_centroids(backend, (words[0], words[1] if words[1:] else None), centres, labels)

    rates = backend.rates(Pairs(*centres, Norm.EUCLIDEAN))
    may_pay = costs.rectangles(rates, len(rows), k) > costs.float32_search(rates, len(rows), width)
    if not (may_round and (may_pay or forced_plan("centroid_search"))):
        return in_float64(rows, labels)
    search, stride = Float32Search(backend, blocks[0], centres[0], scale), len(rows) // _PILOT_ROWS + 1
    coarse_share = float(search.nearest(rows[::stride].copy(), labels[::stride].copy())[1].mean())
    if choose("centroid_search", {"float32": coarse_share, "float64": _MOST_REDONE}) == "float64":
        return in_float64(rows, labels)
    nearest, is_coarse = search.nearest(rows, labels)
    # The winner is measured again, because a float32 sum can be biased, which the exact a would not offset.
    vectors = backend.scaled_rows(blocks[0], rows, scale, DOUBLE.dtype, width)
    means = backend.radii(vectors, Groups.counted(backend, nearest, k), *centres)
    if len(redone := backend.xp.flatnonzero(is_coarse)):
        means[redone], nearest[redone] = in_float64(rows[redone], labels[redone])
    return means, nearest
