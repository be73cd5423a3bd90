"""Distances between the rows of a SciPy sparse matrix, which is never densified."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import Block, Compressed, Rule
from ..._inputs.points import largest_magnitude
from .moments import cluster_means
from .nearest import RESOLVED_SHARE, least
from .scales import power_of_two_scale
from .space import DOUBLE
from .suppliers import Supplier
from .worklists import ranges

SPARSE_METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan")


class _Columns:
    """The right-hand side of `sparse_distances`."""

    def __init__(self, backend: Backend, matrix: Any, p: int) -> None:
        matrix.sort_indices()
        self.backend, self.p, self.n = backend, p, matrix.shape[0]
        self.by_row, self.by_feature = _compressed(backend, matrix), _compressed(backend, matrix.tocsc())
        self.norms = backend.asarray(abs(matrix).power(p).sum(axis=1))

    def distances(self, left: Compressed, rows: Array, root: bool = False) -> Array:
        return self.backend.sparse_distances(
            left, rows, self.by_row, self.by_feature, self.norms, self.p, root
        )


class SparseRows(Supplier):
    def __init__(self, backend: Backend, X: Any, metric: str) -> None:
        import scipy.sparse

        # Only the features in use are kept, as hashed ones can number billions.
        features, indexes = (X.shape[1], X.indices) if X.shape[1] <= X.nnz else _renumbered(X.indices)
        values = _unit_values(X) if metric == "cosine" else _scaled_values(X)
        self.metric = metric
        self.matrix = scipy.sparse.csr_array(
            (values, indexes, X.indptr), shape=(X.shape[0], max(1, features))
        )
        self.columns = _Columns(backend, self.matrix, 1 if metric == "manhattan" else 2)
        shared_features = np.square(np.bincount(indexes) / X.shape[0]).sum()
        super().__init__(
            backend,
            X.shape[0],
            (3 + shared_features) * backend.rates(None).element_seconds,
        )

    @cached_property
    def zero_rows(self) -> Array:
        """What each row adds to its squared distances: under cosine, a zero row is perpendicular to all."""
        return (self.columns.norms == 0) * float(self.metric == "cosine")

    def distances(self, rows: Array) -> Array:
        values = self.columns.distances(self.columns.by_row, rows, root=self.metric == "euclidean")
        if self.metric == "cosine":
            values += self.zero_rows
            values += self.zero_rows[rows][:, None]
        return values


class SparseSquaredMeans:
    """Mean squared distances from sparse centroids, as squared.py has them for dense rows."""

    def __init__(self, points: SparseRows, groups: Groups) -> None:
        import scipy.sparse

        self.points, self.groups, self.backend = points, groups, points.backend
        backend, xp, k = self.backend, self.backend.xp, len(groups.sizes)
        shares = (1 / groups.sizes).repeat(groups.sizes)
        members = scipy.sparse.csr_array(
            (shares, backend.to_host(groups.order), groups.starts), (k, points.n)
        )
        self.centroids = _Columns(backend, members @ points.matrix, 2)
        self.squares = xp.zeros(points.n)
        for start, stop in self._ranges(len(groups.order)):
            rows = groups.order[start:stop]
            self.squares[rows] = self._distances(rows)[xp.arange(len(rows)), groups.codes[rows]]
        self.spreads = cluster_means(backend, self.squares + points.zero_rows, groups)

    def means(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """a, b, the nearest cluster, and whether the rounding of the centroids is too coarse for them."""
        backend, xp, k = self.backend, self.backend.xp, len(self.spreads)
        labels, sizes = self.groups.codes[rows], self.groups.float_sizes
        other, nearest = xp.empty(len(rows)), xp.empty(len(rows), np.int32)
        for start, stop in self._ranges(len(rows)):
            block = Block(
                self._distances(rows[start:stop]), xp.arange(k), xp.full(stop - start, -1, np.int64)
            )
            both_labels = labels[start:stop], xp.arange(k, dtype=np.int32)
            found = least(
                backend,
                block,
                xp.arange(stop - start),
                Rule.NEAREST,
                both_labels,
                (self.spreads, self.spreads),
            )
            other[start:stop], nearest[start:stop] = found
        own = (self.squares[rows] + self.spreads[labels]) * (sizes / xp.maximum(sizes - 1, 1))[labels]
        own = xp.where(self.points.zero_rows[rows] > 0, other, own)
        # A centroid summed over many rows carries more than one rounding.
        is_coarse = xp.maximum(own, other) < self.points.columns.norms[rows] * (100 * RESOLVED_SHARE) ** 2
        return own, other, nearest, is_coarse

    def _distances(self, rows: Array) -> Array:
        return self.centroids.distances(self.points.columns.by_row, rows)

    def _ranges(self, n_rows: int) -> Any:
        return ranges(n_rows, self.backend.workspace // (32 * self.centroids.n))


def _compressed(backend: Backend, matrix: Any) -> Compressed:
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    return Compressed(*map(backend.asarray, arrays))


def _renumbered(indexes: np.ndarray) -> tuple[int, np.ndarray]:
    used, renumbered = np.unique(indexes, return_inverse=True)
    return len(used), renumbered


def _scaled_values(X: Any) -> np.ndarray:
    values = X.data.astype(np.float64)
    values *= power_of_two_scale(largest_magnitude(values), DOUBLE.exponent)
    largest = _row_reduce(np.maximum, abs(values), X)
    if ((largest > 0) & (largest < DOUBLE.floor)).any():
        raise ValueError(
            "The rows of a sparse X may differ in scale by at most 1e280. Pass a dense X instead."
        )
    return values


def _unit_values(X: Any) -> np.ndarray:
    values = X.data.astype(np.float64)
    largest_magnitude(values)
    largest = _row_reduce(np.maximum, abs(values), X)
    values /= np.where(largest > 0, largest, 1)
    return values / np.sqrt(np.maximum(_row_reduce(np.add, values**2, X), 1))


def _row_reduce(operation: np.ufunc, values: np.ndarray, X: Any) -> np.ndarray:
    """For each stored value, the reduction of its row."""
    lengths = np.diff(X.indptr)
    return operation.reduceat(values, X.indptr[:-1][lengths > 0]).repeat(lengths[lengths > 0])
