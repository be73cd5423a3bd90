"""Second moments of clusters, which bound the variance of the squared distances to them.

docs/bounds.md derives the formulas. Offsets v are taken from the cluster's centre and divided by their
root mean square, so that fourth powers stay in range.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.reductions import TileStore
from ..._backends.work import OUT, ROW_START, Norm, Pairs
from ..._streaming.batching import batches
from ..._streaming.stores import Job
from .. import costs
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import cut, ranges, rectangles
from .bounds import Forms

_STACKS_PER_WORKSPACE = 256  # On a CPU, a stack of this size stays in the cache.
_NORM_ERROR = 1.001


class Covariances(NamedTuple):
    """The moments of a range of clusters."""

    eigenvalues: Array  # Each is at or above the largest eigenvalue of E[vvᵀ].
    slots: np.ndarray  # Each cluster has this index in the arrays below, or -1 if it has too few points.
    forms: Forms


class _Clusters(NamedTuple):
    """Some clusters, or pieces of them, within one block of points."""

    backend: Backend
    points: Array
    starts: np.ndarray
    sizes: np.ndarray
    centres: Array
    squares: Array
    means: Array
    floor: float
    shares: Array  # With weights, each sorted point has this share of its whole cluster's mean weight.
    order: Array = None  # This sorts the points by cluster, unless they are sorted. `squares` always are.


def matrix_bytes(space: Space) -> np.ndarray:
    """Return the memory that each cluster's moments take once they are found."""
    return (space.groups.sizes >= space.d) * space.d * (space.d + 4) * space.precision.dtype.itemsize


def covariance_seconds(space: Space) -> float:
    sizes, d = space.groups.sizes, space.d
    if 4 * (d + 1) * _piece_length(d) * 8 > space.backend.workspace and sizes.max() >= d:
        return np.inf
    sides = np.where(sizes < d, _padded(sizes), d + 1)
    return costs.covariances(
        space.problem, sides, np.where(sizes < d, d, costs.round_up(sizes, _piece_length(d)))
    )


def covariances(space: Space, squares: Array, means: Array, first: int, last: int) -> Covariances:
    backend, xp, d, sizes = space.backend, space.backend.xp, space.d, space.groups.sizes[first:last]
    [small], [large] = np.nonzero((sizes < d) & (sizes > 1)), np.nonzero(sizes >= d)
    eigenvalues, skews = xp.zeros(len(sizes)), xp.empty((len(large), d))
    matrices = xp.empty((len(large), d, d), space.precision.dtype)
    if len(small):
        eigenvalues[backend.asarray(small)] = _by_cluster(
            _small_eigenvalues, space, squares, means, first + small
        )
    for low, high in ranges(len(large), backend.workspace // (2 * costs.MOMENT_BYTES * (d + 1) ** 2)):
        moments = _by_cluster(_moment_matrices, space, squares, means, first + large[low:high])
        matrices[low:high], skews[low:high] = moments[:, :d, :d], moments[:, d, :d]
        del moments
        eigenvalues[backend.asarray(large[low:high])] = _eigenvalue_bounds(
            backend, matrices[low:high], matrices.dtype
        )
    forms = _forms(space, backend.asarray(first + large), means, matrices, skews)
    return Covariances(eigenvalues, np.where(sizes >= d, (sizes >= d).cumsum() - 1, -1), forms)


def all_covariances(space: Space, means: Array) -> Covariances:
    """Find those of all clusters by one reduction, which moves no row. They must fit the workspace."""
    backend, d, dtype, groups = space.backend, space.d, space.precision.dtype, space.groups
    sizes = backend.asarray(groups.sizes)
    sums = space.points.reduce(
        _moment_sums,
        operator.add,
        space.centres,
        means,
        groups.masses / sizes,
        space.precision.floor,
        groups=groups,
    )
    moments = sums / sizes[:, None, None]
    forms = _forms(
        space, backend.xp.arange(space.k), means, moments[:, :d, :d].astype(dtype), moments[:, d, :d]
    )
    return Covariances(_eigenvalue_bounds(backend, forms.matrices, dtype), np.arange(space.k), forms)


def _forms(space: Space, clusters: Array, means: Array, matrices: Array, skews: Array) -> Forms:
    """The matrices are E[vvᵀ], and the skews E[v (|v|² - 1)]."""
    xp = space.backend.xp
    linear = xp.ascontiguousarray(skews * xp.sqrt(means[clusters])[:, None], space.precision.dtype)
    return Forms(space.centres[clusters], xp.ascontiguousarray(matrices), linear)


def _moment_sums(
    backend: Backend,
    block: Array,
    centres: Array,
    means: Array,
    mean_weights: Array,
    floor: float,
    groups: Groups,
) -> Array:
    xp, d, [present] = backend.xp, block.shape[1], groups.sizes.nonzero()
    sums, own = xp.zeros((len(centres), d + 1, d + 1)), backend.asarray(present)
    if len(present):
        groups, centres = groups.without_empty(), centres[own]
        relative = _relative_weights(groups, mean_weights[own])
        radii = backend.radii(block, groups, centres.astype(np.float64), xp.zeros(centres.shape))
        inputs = (
            centres,
            xp.square(radii[groups.order]),
            means[own],
            floor,
            None if relative is None else relative[groups.order],
            groups.order,
        )
        moments = _moment_matrices(_Clusters(backend, block, groups.starts[:-1], groups.sizes, *inputs))
        sums[own] = moments * backend.asarray(groups.sizes)[:, None, None]
    return sums


def _by_cluster(
    measure: Callable[[_Clusters], Array], space: Space, squares: Array, means: Array, clusters: np.ndarray
) -> Array:
    """Measure ascending clusters. One that no block can hold gets the weighted mean of its pieces."""
    backend, X, groups = space.backend, space.points, space.groups
    starts, stops = groups.starts[clusters], groups.starts[clusters + 1]
    share = int(stops[-1] - starts[0]) // X.store.slots + int((stops - starts).mean())
    length = max(space.d, min(X.block_rows, share))
    pieces, totals, relative = (
        cut(starts, stops, length),
        None,
        _relative_weights(groups, groups.masses / backend.asarray(groups.sizes)),
    )

    def job(low: int, high: int) -> Job:
        rows, sizes = (
            slice(pieces.starts[low], pieces.stops[high - 1]),
            pieces.stops[low:high] - pieces.starts[low:high],
        )
        own = clusters[pieces.owners[low:high]]
        shares, own = backend.asarray(sizes / groups.sizes[own]), backend.asarray(own)
        call = functools.partial(_measure_block, measure, pieces.starts[low:high] - rows.start, sizes)
        inputs = (
            space.centres[own],
            squares[rows],
            means[own],
            space.precision.floor,
            None if relative is None else relative[rows],
        )
        return X.job(rows, call, *inputs)._replace(note=(backend.asarray(pieces.owners[low:high]), shares))

    # No job has two pieces of one cluster, since only a cluster's last is shorter than `length`.
    jobs = itertools.starmap(job, batches(np.diff(pieces.stops, prepend=starts[0]), length))
    for (owners, shares), values in X.run(jobs):
        if len(owners) == len(pieces.owners):
            return values
        totals = backend.xp.zeros((len(clusters), *values.shape[1:])) if totals is None else totals
        totals[owners] += values * shares.reshape(-1, *[1] * (values.ndim - 1))
    return totals


def _relative_weights(groups: Groups, mean_weights: Array) -> Array:
    return None if groups.weights is None else groups.weights / mean_weights[groups.codes]


def _measure_block(
    measure: Callable[[_Clusters], Array],
    starts: np.ndarray,
    sizes: np.ndarray,
    backend: Backend,
    blocks: list[Array],
    *inputs: Array,
) -> Array:
    return measure(_Clusters(backend, blocks[0], starts, sizes, *inputs))


def _small_eigenvalues(clusters: _Clusters) -> Array:
    """With fewer points than dimensions, the points' Gram matrix is smaller, and has the same eigenvalues."""
    backend, dtype, lengths = clusters.backend, clusters.points.dtype, _padded(clusters.sizes)
    eigenvalues, sizes = backend.xp.empty(len(lengths)), backend.asarray(clusters.sizes.astype(np.float64))
    for length in np.unique(lengths).tolist():
        for owners, stack in _offsets(clusters, np.flatnonzero(lengths == length), length, transposed=False):
            own = backend.asarray(owners)
            eigenvalues[own] = _eigenvalue_bounds(
                backend, _gram(backend, stack, dtype) / sizes[own][:, None, None], dtype
            )
    return eigenvalues


def _padded(sizes: np.ndarray) -> np.ndarray:
    return 1 << np.ceil(np.log2(sizes)).astype(np.int64)


def _piece_length(d: int) -> int:
    return costs.round_up(2 * d, 128)


def _moment_matrices(clusters: _Clusters) -> Array:
    """Return E[zzᵀ] for z = (v, |v|² - 1)."""
    backend, k, d = clusters.backend, len(clusters.sizes), clusters.points.shape[1]
    sums = backend.xp.zeros((k, (d + 1) ** 2))
    for owners, stack in _offsets(clusters, np.arange(k), _piece_length(d), transposed=True):
        codes = (owners - owners[0]).astype(np.int32)
        pieces = Groups.in_order(backend, backend.asarray(codes), np.bincount(codes))
        own, grams = sums[owners[0] : owners[-1] + 1], _gram(backend, stack, stack.dtype)
        own += backend.cluster_sums(grams.reshape(len(stack), -1), pieces, backend.xp.zeros_like(own))
    sums /= backend.asarray(clusters.sizes.astype(np.float64))[:, None]
    return sums.reshape(k, d + 1, d + 1)


def _offsets(
    clusters: _Clusters, chosen: np.ndarray, length: int, transposed: bool
) -> Iterator[tuple[np.ndarray, Array]]:
    """Yield stacks of pieces padded with zeros, and the cluster of each.

    A piece has v by rows, or z by columns.
    """
    backend, xp, d, dtype = (
        clusters.backend,
        clusters.backend.xp,
        clusters.points.shape[1],
        clusters.points.dtype,
    )
    pieces = cut(clusters.starts[chosen], (clusters.starts + clusters.sizes)[chosen], length)
    stack_bytes = max(backend.workspace // _STACKS_PER_WORKSPACE, backend.least_array_bytes)
    for low, high in ranges(len(pieces.owners), stack_bytes // (length * d * dtype.itemsize)):
        owners = chosen[pieces.owners[low:high]]
        own, starts, stops = backend.asarray(
            np.stack([owners, pieces.starts[low:high], pieces.stops[low:high]])
        )
        rows, means = starts[:, None] + xp.arange(length), clusters.means[own][:, None]
        weights = ((rows < stops[:, None]) & (means > clusters.floor**2)) / xp.maximum(means, 1e-300)
        rows = xp.minimum(rows, stops[:, None] - 1)
        roots = 1 if clusters.shares is None else xp.sqrt(clusters.shares[rows])
        stored = rows if clusters.order is None else clusters.order[rows]
        offsets = backend.scaled_rows(clusters.points, stored.reshape(-1), 1.0, dtype, d).reshape(
            -1, length, d
        )
        offsets -= clusters.centres[own][:, None]
        if transposed:
            stack = xp.empty((high - low, d + 1, length), dtype)
            xp.multiply(
                offsets.transpose(0, 2, 1),
                (xp.sqrt(weights) * roots).astype(dtype)[:, None],
                out=stack[:, :d],
            )
            stack[:, d] = (clusters.squares[rows] - means) * weights * roots
            yield owners, stack
        else:
            offsets *= (xp.sqrt(weights) * roots).astype(dtype)[:, :, None]
            yield owners, offsets


def _gram(backend: Backend, stack: Array, dtype: np.dtype) -> Array:
    """Multiply each matrix by its transpose. BLAS would bring its own threads, and may round to TF32."""
    count, side, depth = stack.shape
    vectors = backend.xp.ascontiguousarray(stack, dtype).reshape(count * side, depth)
    source, starts = Pairs(vectors, vectors, Norm.PRODUCT), np.arange(count) * side
    items, owners, _ = rectangles(backend.rates(source), (starts, starts + side), (starts, starts + side), 1)
    items[:, OUT] = starts[owners] * (side - 1) + items[:, ROW_START]
    out = backend.xp.empty((count * side, side), dtype)
    run(backend, source, backend.xp.arange(count * side), items, TileStore(out))
    return out.reshape(count, side, side)


def _eigenvalue_bounds(backend: Backend, matrices: Array, dtype: np.dtype) -> Array:
    """Return the Schatten 8-norms, which bound the largest eigenvalues. The matrices have a trace of 1."""
    fourth_powers = _gram(backend, _gram(backend, matrices, dtype), dtype).astype(np.float64)
    return backend.xp.square(fourth_powers).sum(axis=(1, 2)) ** 0.125 * _NORM_ERROR
