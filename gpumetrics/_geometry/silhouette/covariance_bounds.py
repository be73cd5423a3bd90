"""Second moments of clusters, which bound the variance of squared distances to them.

docs/bounds.md derives the formulas. Offsets v are taken from the cluster's centre and divided by their
root mean square, so that fourth powers stay in range.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import OUT, ROW_START, Norm, Pairs
from ..._streaming.rows import Deferred, job
from ..._streaming.stores import Job
from ..distances.norms import Precision, Space
from ..tiling.running import run
from ..tiling.split_work import expanded
from ..tiling.work_lists import batches, cut, ranges, rectangles, round_up, seconds

_CHUNK_SHARE = 256  # of the workspace: on a CPU, chunks of this size stay in the cache
_NORM_ERROR = 1.001
_WORKING_BYTES = 40  # for each entry of a matrix, while it is found


class Spreads(NamedTuple):
    squares: Array  # per point, its squared distance from its centre
    means: Array  # per cluster, the mean of those
    kurtoses: Array  # per cluster, the variance of squares / mean


class Shapes(NamedTuple):
    """Of a range of clusters."""

    eigenvalues: Array  # at or above the largest of each E[vvᵀ]
    slots: np.ndarray  # where each cluster is in the arrays below, or -1 if it has too few points
    matrices: Array  # E[vvᵀ]
    skews: Array  # E[v (|v|² - 1)]


_Measure = Callable[[Space, Spreads, np.ndarray], Array]  # of the given clusters


def matrix_bytes(space: Space) -> np.ndarray:
    """The memory that each cluster's shape takes once it is found."""
    return (space.groups.sizes >= space.d) * space.d * (space.d + 4) * space.precision.dtype.itemsize


def shape_seconds(space: Space) -> float:
    sizes, d, rates = space.groups.sizes, space.d, space.rates
    if 4 * (d + 1) * _piece_length(d) * 8 > space.backend.workspace and sizes.max() >= d:
        return np.inf
    sides = np.where(sizes < d, _padded(sizes), d + 1)
    slots = np.where(sizes < d, sides, round_up(sizes, _piece_length(d)))
    products = (
        seconds(rates, sides, sides) * (np.maximum(slots, d) * (sizes >= d) + d * (sizes < d) + 2 * sides)
    ).sum()
    copies = (2.5 * slots * (d + 4) + 5 * sides**2).sum() * rates.element_seconds
    return float(products / d + copies + 8 * rates.step_seconds)


def shapes(space: Space, spreads: Spreads, first: int, last: int) -> Shapes:
    backend, xp, d, sizes = space.backend, space.backend.xp, space.d, space.groups.sizes[first:last]
    [small], [large] = np.nonzero((sizes < d) & (sizes > 1)), np.nonzero(sizes >= d)
    eigenvalues, skews = xp.zeros(len(sizes)), xp.empty((len(large), d))
    matrices = xp.empty((len(large), d, d), space.precision.dtype)
    if len(small):
        eigenvalues[backend.asarray(small)] = _by_cluster(_small_eigenvalues, space, spreads, first + small)
    for low, high in ranges(len(large), backend.workspace // (2 * _WORKING_BYTES * (d + 1) ** 2)):
        moments = _by_cluster(_moment_matrices, space, spreads, first + large[low:high])
        matrices[low:high], skews[low:high] = moments[:, :d, :d], moments[:, d, :d]
        del moments
        eigenvalues[backend.asarray(large[low:high])] = _eigenvalue_bounds(space, matrices[low:high])
    return Shapes(eigenvalues, np.where(sizes >= d, (sizes >= d).cumsum() - 1, -1), matrices, skews)


def _by_cluster(measure: _Measure, space: Space, spreads: Spreads, clusters: np.ndarray) -> Array:
    """Deferred clusters are measured in jobs, and those of more than d points as the mean of their pieces."""
    backend, X, groups = space.backend, space.points, space.groups
    if not isinstance(X, Deferred) or len(clusters) == 0:
        return measure(space, spreads, clusters)
    share = int(groups.sizes[clusters].sum()) // X.store.slots + int(groups.sizes[clusters].mean())
    length = max(space.d, min(X.window_rows(backend), share))
    pieces = cut(groups.starts[clusters], groups.starts[clusters + 1], length)
    sizes, totals = pieces.stops - pieces.starts, None

    def pieces_job(low: int, high: int) -> Job:
        """No job has two pieces of one cluster, since only a cluster's last is shorter than `length`."""
        rows, own = expanded(pieces.starts[low:high], sizes[low:high]), clusters[pieces.owners[low:high]]
        shares, own = backend.asarray(sizes[low:high] / groups.sizes[own]), backend.asarray(own)
        inputs = space.centres[own], Spreads(spreads.squares[backend.asarray(rows)], spreads.means[own], None)
        function = functools.partial(_measure_pieces, measure, sizes[low:high], space.precision)
        made = job(backend, [X], X.stored_rows(rows), function, *inputs)
        return made._replace(note=(backend.asarray(pieces.owners[low:high]), shares))

    jobs = itertools.starmap(pieces_job, batches(sizes, length))
    for (owners, shares), values in X.store.run(backend, jobs):
        totals = backend.xp.zeros((len(clusters), *values.shape[1:])) if totals is None else totals
        totals[owners] += values * shares.reshape(-1, *[1] * (values.ndim - 1))
    return totals


def _measure_pieces(
    measure: _Measure,
    sizes: np.ndarray,
    precision: Precision,
    backend: Backend,
    blocks: list[Array],
    centres: Array,
    spreads: Spreads,
) -> Array:
    pieces = np.arange(len(sizes), dtype=np.int32)
    groups = Groups.in_order(backend, backend.asarray(pieces.repeat(sizes)), sizes)
    return measure(
        Space.of_sorted(backend, groups, blocks[0], centres, precision), spreads, pieces.astype(np.int64)
    )


def _small_eigenvalues(space: Space, spreads: Spreads, clusters: np.ndarray) -> Array:
    """With fewer points than dimensions, the points' Gram matrix is smaller, and has the same eigenvalues."""
    eigenvalues, lengths = space.backend.xp.empty(len(clusters)), _padded(space.groups.sizes[clusters])
    for length in np.unique(lengths).tolist():
        [places] = np.nonzero(lengths == length)
        for owners, stack in _offsets(space, spreads, clusters[places], length, transposed=False):
            own, members = space.backend.asarray(np.stack([places[owners], clusters[places[owners]]]))
            grams = _gram(space, stack) / space.groups.float_sizes[members][:, None, None]
            eigenvalues[own] = _eigenvalue_bounds(space, grams)
    return eigenvalues


def _padded(sizes: np.ndarray) -> np.ndarray:
    return 1 << np.ceil(np.log2(sizes)).astype(np.int64)


def _piece_length(d: int) -> int:
    return round_up(2 * d, 128)


def _moment_matrices(space: Space, spreads: Spreads, clusters: np.ndarray) -> Array:
    """E[zzᵀ] for z = (v, |v|² - 1)."""
    backend, side = space.backend, space.d + 1
    sums = backend.xp.zeros((len(clusters), side * side))
    for owners, stack in _offsets(space, spreads, clusters, _piece_length(space.d), transposed=True):
        codes = (owners - owners[0]).astype(np.int32)
        pieces = Groups.in_order(backend, backend.asarray(codes), np.bincount(codes))
        part = sums[owners[0] : owners[-1] + 1]
        part += backend.cluster_sums(
            _gram(space, stack).reshape(len(stack), -1), pieces, backend.xp.zeros_like(part)
        )
    sums /= space.groups.float_sizes[backend.asarray(clusters)][:, None]
    return sums.reshape(len(clusters), side, side)


def _offsets(
    space: Space, spreads: Spreads, clusters: np.ndarray, length: int, transposed: bool
) -> Iterator[tuple[np.ndarray, Array]]:
    """Stacks of pieces padded with zeros, and the index in `clusters` of each: v by rows, or z by columns."""
    backend, xp, d, dtype = space.backend, space.backend.xp, space.d, space.precision.dtype
    pieces = cut(space.groups.starts[clusters], space.groups.starts[clusters + 1], length)
    per_chunk = max(backend.workspace // _CHUNK_SHARE, backend.least_chunk_bytes) // (
        length * d * dtype.itemsize
    )
    for low, high in ranges(len(pieces.owners), per_chunk):
        owners = pieces.owners[low:high]
        own, starts, stops = backend.asarray(
            np.stack([clusters[owners], pieces.starts[low:high], pieces.stops[low:high]])
        )
        rows = starts[:, None] + xp.arange(length)
        means = spreads.means[own][:, None]
        weights = ((rows < stops[:, None]) & (means > space.precision.floor**2)) / xp.maximum(means, 1e-300)
        rows = xp.minimum(rows, stops[:, None] - 1)
        offsets = backend.scaled_rows(space.points, rows.reshape(-1), 1.0, dtype, d).reshape(-1, length, d)
        offsets -= space.centres[own][:, None]
        if transposed:
            stack = xp.empty((high - low, d + 1, length), dtype)
            xp.multiply(offsets.transpose(0, 2, 1), xp.sqrt(weights).astype(dtype)[:, None], out=stack[:, :d])
            stack[:, d] = (spreads.squares[rows] - means) * weights
            yield owners, stack
        else:
            offsets *= xp.sqrt(weights).astype(dtype)[:, :, None]
            yield owners, offsets


def _gram(space: Space, stack: Array) -> Array:
    """Each matrix times its transpose. By our own loop: BLAS has threads, and may round to TF32."""
    backend, (count, side, depth) = space.backend, stack.shape
    vectors = backend.xp.ascontiguousarray(stack, space.precision.dtype).reshape(count * side, depth)
    source, starts = Pairs(vectors, vectors, Norm.PRODUCT), np.arange(count) * side
    items, owners, _ = rectangles(backend.rates(source), (starts, starts + side), (starts, starts + side), 1)
    items[:, OUT] = starts[owners] * (side - 1) + items[:, ROW_START]
    out = backend.xp.empty((count * side, side), vectors.dtype)
    run(backend, backend.tile_store, source, backend.xp.arange(count * side), items, out)
    return out.reshape(count, side, side)


def _eigenvalue_bounds(space: Space, matrices: Array) -> Array:
    """The eighth root of the sum of the eigenvalues' eighth powers. The matrices have a trace of 1."""
    xp = space.backend.xp
    fourth_powers = _gram(space, _gram(space, matrices)).astype(np.float64)
    return xp.square(fourth_powers).sum(axis=(1, 2)) ** 0.125 * _NORM_ERROR
