"""Centroids, and how far the points lie from them."""

import math
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.point_loops import Groups
from .._backends.work import RadiusTotals
from .._streaming.rows import Deferred
from .matrices import FLOAT64, gathered, per_row, reduced, scaling

_TABLES = 10  # float64 arrays with a row per cluster that a score may hold at once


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
    return centroids_and_squares(backend, X, groups)[0]


def centroids_and_squares(backend: Backend, X: Array, groups: Groups) -> tuple[Centroids, float | None]:
    """Also the sum of the rows' squared distances from their anchors, where the same pass gives it."""
    _require_room(backend, len(groups.sizes), X.shape[1])
    if not isinstance(X, Deferred):
        anchors = backend.scaled_rows(X, backend.first_rows(groups), 1.0, FLOAT64, X.shape[1])
        sums, squares = backend.sums_and_squares(X, groups, anchors)
        return Centroids(anchors, sums / groups.float_sizes[:, None]), squares
    wide = X.then(scaling(1.0, FLOAT64, X.shape[1]), FLOAT64, X.shape[1])
    anchors, codes = gathered(backend, wide, backend.first_rows(groups)), _stored_codes(backend, X, groups)
    sums = reduced(backend, X, _block_sums, _added, lambda rows: (codes[rows], anchors))
    return Centroids(anchors, sums / groups.float_sizes[:, None]), None


def exact_centroids(backend: Backend, X: Array, groups: Groups, largest: float) -> Centroids:
    """Several times slower, and right where large values cancel. `largest` is above every value's size.

    Each value is split into a multiple of one coarse step, whose sums are exact, and a small rest.
    """
    step = math.ldexp(1.0, math.frexp(largest)[1] + int(groups.sizes.max()).bit_length() - 52)
    X, sizes = Deferred.of(X).with_scratch().with_scratch(), groups.float_sizes[:, None]
    codes = _stored_codes(backend, X, groups)
    sums = reduced(backend, X, _split_sums, _added, lambda rows: (codes[rows], len(sizes), step))
    anchors = backend.xp.rint(sums[0] / sizes / step) * step
    return Centroids(anchors, ((sums[0] - anchors * sizes) + sums[1]) / sizes)


def radii(backend: Backend, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
    """Each row's distance from `anchor + offset` of its cluster; 0 in no cluster."""
    if not isinstance(X, Deferred):
        return backend.radii(X, groups, anchors, offsets)
    codes = _stored_codes(backend, X, groups)
    lengths = per_row(backend, X, _block_radii, lambda rows: (codes[rows], anchors, offsets))
    return lengths if X.order is None else lengths[backend.asarray(X.order)]


def radius_totals(
    backend: Backend, X: Array, groups: Groups, found: Centroids, by_cluster: bool
) -> RadiusTotals:
    """The radii themselves stay with a deferred X's blocks."""
    if not isinstance(X, Deferred):
        return backend.radius_totals(X, groups, *found, by_cluster)
    codes = _stored_codes(backend, X, groups)
    return reduced(backend, X, _block_totals, _merged_totals, lambda rows: (codes[rows], found, by_cluster))


def _block_totals(
    backend: Backend, block: Array, codes: Array, found: Centroids, by_cluster: bool
) -> RadiusTotals:
    groups, present = _present_groups(backend, codes, len(found.anchors))
    sums = backend.xp.zeros(len(found.anchors)) if by_cluster else None
    if not len(groups.sizes):
        return RadiusTotals(sums, 0.0, 0.0)
    totals = backend.radius_totals(block, groups, found.anchors[present], found.offsets[present], by_cluster)
    if sums is not None:
        sums[present] = totals.sums
    return totals._replace(sums=sums)


def _merged_totals(first: RadiusTotals, second: RadiusTotals) -> RadiusTotals:
    sums = None if first.sums is None else _added(first.sums, second.sums)
    return RadiusTotals(sums, math.hypot(first.length, second.length), max(first.largest, second.largest))


def _require_room(backend: Backend, k: int, d: int) -> None:
    if backend.cap is not None and (needed := _TABLES * 8 * k * d) > backend.cap:
        raise MemoryError(
            f"The centroids of {k:,} clusters in {d:,} dimensions need more memory than GPUMETRICS_MEMORY "
            f"allows. Set it to at least {math.ceil(needed / 1e6)}MB."
        )


def _stored_codes(backend: Backend, X: Deferred, groups: Groups) -> Array:
    """The cluster of each of the store's rows, so that a pass can read them where and as they lie."""
    xp, k = backend.xp, len(groups.sizes)
    codes = xp.full(int(X.store.bounds[-1]), -1, np.min_scalar_type(-1 - k))  # narrow, since they may travel
    codes[slice(None) if X.order is None else backend.asarray(X.order)] = groups.codes
    return codes


def _block_groups(backend: Backend, codes: Array, k: int) -> Groups:
    codes = codes.astype(np.int32)
    return Groups(backend, codes, backend.to_host(backend.xp.bincount(codes + 1, minlength=k + 1))[1:])


def _present_groups(backend: Backend, codes: Array, k: int) -> tuple[Groups, Array]:
    """A block may lack some clusters, and the loops take no empty group. Also gives those that it has."""
    groups = _block_groups(backend, codes, k)
    if groups.sizes.all():
        return groups, slice(None)
    return groups.without_empty(), backend.asarray(np.flatnonzero(groups.sizes))


def _block_sums(backend: Backend, block: Array, codes: Array, anchors: Array) -> Array:
    groups, present = _present_groups(backend, codes, len(anchors))
    if len(groups.sizes) == len(anchors):
        return backend.cluster_sums(block, groups, anchors)
    sums = backend.xp.zeros_like(anchors)
    if len(groups.sizes):
        sums[present] = backend.cluster_sums(block, groups, anchors[present])
    return sums


def _split_sums(backend: Backend, block: Array, codes: Array, k: int, step: float) -> Array:
    xp, (n, d) = backend.xp, block.shape
    rest = backend.scaled_rows(block, xp.arange(n), 1.0, FLOAT64, d)
    rest[codes < 0] = 0  # noise may be larger than the step allows
    coarse = xp.rint(rest / step) * step
    rest -= coarse
    return xp.stack([_block_sums(backend, part, codes, xp.zeros((k, d))) for part in (coarse, rest)])


def _added(first: Array, second: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):  # the caller looks at the result
        return first + second


def _block_radii(backend: Backend, block: Array, codes: Array, anchors: Array, offsets: Array) -> Array:
    return backend.radii(block, _block_groups(backend, codes, len(anchors)), anchors, offsets)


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
