"""Centroids, and the radii of points, which are their distances from them."""

import math
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.groups import Groups
from .._backends.work import RadiusTotals
from .._streaming.rows import Rows
from .scales import FLOAT64, scaled

_LIGHT = 1e-4  # A row with under this share of its cluster's mean weight is no anchor.
_TABLES = 10  # A score may hold this many float64 arrays with a row for each cluster.


class Centroids(NamedTuple):
    """Each is an anchor, which is one of its points, plus a mean offset. Their sum would lose digits."""

    anchors: Array
    offsets: Array

    def double_double(self, scale: float) -> tuple[Array, Array]:
        """Return the high and the low words of the scaled centroids, by TwoSum."""
        anchors, offsets = self.anchors * scale, self.offsets * scale
        high = anchors + offsets
        offset_kept = high - anchors
        return high, (anchors - (high - offset_kept)) + (offsets - offset_kept)


def centroids(X: Rows, groups: Groups) -> Centroids:
    return centroids_and_squares(X, groups)[0]


def centroids_and_squares(X: Rows, groups: Groups) -> tuple[Centroids, float | None]:
    """Also return the sum of the squared distances from the anchors, where the same pass gives it."""
    _require_room(X.backend, len(groups.sizes), X.shape[1])
    anchors = scaled(X, 1.0, FLOAT64, _anchor_rows(groups)).gather()
    sums, squares = X.reduce(_sums, _added, anchors, groups=groups)
    return Centroids(anchors, sums / groups.masses[:, None]), squares


def exact_centroids(X: Rows, groups: Groups, largest: float) -> Centroids:
    """Find centroids that are right even where large values cancel. `largest` is above every magnitude.

    This is pre-rounded summation, and several times slower: each value is split into a multiple of one
    coarse step, whose sums are exact, and a small rest.
    """
    heaviest = max(int(groups.sizes.max()), int(groups.masses.max()))
    step = math.ldexp(1.0, math.frexp(largest)[1] + heaviest.bit_length() - 52)
    coarse, rest = X.in_blocks(float64_copies=2).reduce(_split_sums, _added, step, groups=groups)
    sizes = groups.masses[:, None]
    anchors = X.backend.xp.rint(coarse / sizes / step) * step
    return Centroids(anchors, ((coarse - anchors * sizes) + rest) / sizes)


def radii(X: Rows, groups: Groups, found: Centroids) -> Array:
    """Return each row's radius, or 0 for a row in no cluster."""
    return X.map(_radii, found, groups=groups)


def radius_totals(X: Rows, groups: Groups, found: Centroids, by_cluster: bool) -> RadiusTotals:
    return X.reduce(_totals, _merged_totals, found, by_cluster, groups=groups)


def cluster_means(values: Array, groups: Groups) -> Array:
    """Average one number for each row, by cluster."""
    return groups.sums(values) / groups.masses


def cluster_rms(values: Array, groups: Groups) -> Array:
    """Return the root mean square by cluster. Dividing by the mean first keeps the squares in range."""
    xp, means = groups.backend.xp, cluster_means(values, groups)
    units = xp.where(means > 0, means, 1.0)
    return units * xp.sqrt(cluster_means(xp.square(values / units[groups.codes]), groups))


def _anchor_rows(groups: Groups) -> Array:
    """Return the first row of each cluster, but for very light ones, which may lie any distance away."""
    backend, firsts = groups.backend, groups.backend.first_rows(groups)
    if groups.weights is None:
        return firsts
    least = groups.masses / backend.asarray(groups.sizes) * _LIGHT
    if (groups.weights[firsts] >= least).all():
        return firsts
    codes = backend.xp.where(groups.weights >= least[groups.codes], groups.codes, -1)
    return backend.first_rows(Groups.counted(backend, codes, len(groups.sizes)))


def _require_room(backend: Backend, k: int, d: int) -> None:
    if backend.cap is not None and (needed := _TABLES * 8 * k * d) > backend.cap:
        raise MemoryError(
            f"The centroids of {k:,} clusters in {d:,} dimensions need more memory than GPUMETRICS_MEMORY "
            f"allows. Set it to at least {math.ceil(needed / 1e6)}MB."
        )


def _of_present(groups: Groups, table: Array) -> Array:
    """Keep the rows of the clusters that a block holds, since the loops take no empty one."""
    return table if groups.sizes.all() else table[groups.backend.asarray(np.flatnonzero(groups.sizes))]


def _of_all(groups: Groups, table: Array) -> Array:
    """Undo `_of_present`, with zeros for the clusters that the block lacks."""
    if table is None or len(table) == len(groups.sizes):
        return table
    whole = groups.backend.xp.zeros((len(groups.sizes), *table.shape[1:]))
    whole[groups.backend.asarray(np.flatnonzero(groups.sizes))] = table
    return whole


def _sums(backend: Backend, block: Array, anchors: Array, groups: Groups) -> tuple[Array, float | None]:
    if not groups.starts[-1]:
        return backend.xp.zeros_like(anchors), 0.0
    sums, squares = backend.sums_and_squares(block, groups.without_empty(), _of_present(groups, anchors))
    return _of_all(groups, sums), squares


def _split_sums(backend: Backend, block: Array, step: float, groups: Groups) -> tuple[Array, ...]:
    xp, (n, d) = backend.xp, block.shape
    rest = backend.scaled_rows(block, xp.arange(n), 1.0, FLOAT64, d)
    rest[groups.codes < 0] = 0  # Noise may be larger than the step allows.
    coarse = xp.rint(rest / step) * step
    rest -= coarse
    return tuple(
        _sums(backend, words, xp.zeros((len(groups.sizes), d)), groups)[0] for words in (coarse, rest)
    )


def _radii(backend: Backend, block: Array, found: Centroids, groups: Groups) -> Array:
    return backend.radii(block, groups, *found)


def _totals(
    backend: Backend, block: Array, found: Centroids, by_cluster: bool, groups: Groups
) -> RadiusTotals:
    if not groups.starts[-1]:
        return RadiusTotals(backend.xp.zeros(len(groups.sizes)) if by_cluster else None, 0.0, 0.0)
    anchors, offsets = (_of_present(groups, table) for table in found)
    totals = backend.radius_totals(block, groups.without_empty(), anchors, offsets, by_cluster)
    return totals._replace(sums=_of_all(groups, totals.sums))


def _merged_totals(first: RadiusTotals, second: RadiusTotals) -> RadiusTotals:
    [sums] = _added(first[:1], second[:1])
    return RadiusTotals(sums, math.hypot(first.length, second.length), max(first.largest, second.largest))


def _added(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
    with np.errstate(over="ignore", invalid="ignore"):  # The caller checks the result.
        return tuple(None if a is None or b is None else a + b for a, b in zip(first, second, strict=True))
