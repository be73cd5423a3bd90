"""Distances between the rows of a SciPy sparse matrix, which is never densified."""

from typing import Any

import numpy as np

from ..._backends import Array, Backend
from ..._backends.work import Compressed, Norm
from ..._caching import cached_property
from ..._inputs.magnitudes import largest_magnitude
from ..scales import power_of_two_scale
from .blocks import BlockDistances
from .norms import DOUBLE


class SparseColumns:
    """Holds the right side of `sparse_distances`, made from a CSR matrix with sorted indexes."""

    def __init__(self, backend: Backend, matrix: Any, p: int) -> None:
        self.backend, self.p, self.n = backend, p, matrix.shape[0]
        by_feature = matrix.tocsc()
        self.by_row, self.by_feature = _compressed(backend, matrix), _compressed(backend, by_feature)
        self.feature_sizes = by_feature.indptr[1:] - by_feature.indptr[:-1]
        self.norms = backend.asarray(_by_row(np.add, abs(matrix.data) ** p, matrix))

    def distances(self, left: Compressed, rows: Array, root: bool = False) -> Array:
        return self.backend.sparse_distances(
            left, rows, self.by_row, self.by_feature, self.norms, self.p, root
        )


class SparseDistances(BlockDistances):
    """Under `is_cosine`, the rows are brought to unit length first."""

    def __init__(self, backend: Backend, X: Any, norm: Norm, is_cosine: bool) -> None:
        import scipy.sparse

        # Only the features in use are kept, as hashed ones can number billions.
        features, indexes = (X.shape[1], X.indices) if X.shape[1] <= X.nnz else _renumbered(X.indices)
        values = _unit_values(backend, X) if is_cosine else _scaled_values(backend, X)
        self.norm, self.is_cosine = norm, is_cosine
        self.matrix = scipy.sparse.csr_array(
            (values, indexes, X.indptr), shape=(X.shape[0], max(1, features))
        )
        # Copies of a row share all features and cancel, which is the slowest case, so they share a column.
        distinct, places = _distinct_rows(self.matrix)
        has_copies, p = len(distinct) < len(places), 1 if norm == Norm.MANHATTAN else 2
        self.columns = SparseColumns(backend, self.matrix[distinct] if has_copies else self.matrix, p)
        self.by_row = _compressed(backend, self.matrix) if has_copies else self.columns.by_row
        self._places = backend.asarray(places)
        self.norms = self.columns.norms[self._places]
        shared_features = float(np.square(self.columns.feature_sizes / X.shape[0]).sum())
        super().__init__(backend, X.shape[0], (3 + shared_features) * backend.rates(None).element_seconds)

    @cached_property
    def zero_rows(self) -> Array:
        """Under cosine a zero row is perpendicular to all, which adds 1 to its squared distances."""
        return (self.norms == 0) * float(self.is_cosine)

    def distances(self, rows: Array) -> Array:
        values = self.columns.distances(self.by_row, rows, root=self.norm == Norm.EUCLIDEAN)
        if self.is_cosine:
            values += self.columns.norms == 0
            values += self.zero_rows[rows][:, None]
        return values

    def places_of(self, rows: Array) -> Array:
        return self._places[rows]


def _compressed(backend: Backend, matrix: Any) -> Compressed:
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    return Compressed(*map(backend.asarray, arrays))


def _renumbered(indexes: np.ndarray) -> tuple[int, np.ndarray]:
    used, renumbered = np.unique(indexes, return_inverse=True)
    return len(used), renumbered


def _distinct_rows(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return one row of each set of copies, and the place of every row among those. Zero rows stay apart."""
    rows = np.arange(matrix.shape[0])
    # The hash mixes each value's bits with its feature, and sums modulo 2**64.
    mixed = (matrix.data.view(np.uint64) + matrix.indices.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= mixed * (matrix.data != 0)
    hashes = _by_row(np.add, mixed, matrix)
    _, firsts, sets = np.unique(hashes, return_index=True, return_inverse=True)
    [copies] = ((firsts[sets] != rows) & (hashes != 0)).nonzero()
    if len(copies):
        originals = firsts[sets[copies]]
        is_equal = np.diff((matrix[copies] != matrix[originals]).indptr) == 0
        rows[copies[is_equal]] = originals[is_equal]
    is_kept = rows == np.arange(len(rows))
    return is_kept.nonzero()[0], (is_kept.cumsum() - 1)[rows]


def _scaled_values(backend: Backend, X: Any) -> np.ndarray:
    values = X.data.astype(np.float64)
    scale = power_of_two_scale(largest_magnitude(backend, values), DOUBLE.exponent)
    is_tiny = abs(values) < DOUBLE.floor / scale
    if values[is_tiny].any() and _n_distinct(X, values * ~is_tiny) < _n_distinct(X, values):
        raise ValueError(
            "Rows of a sparse X differ only in values whose scale is 1e280 times below its largest. "
            "Pass a dense X instead, or round those values to 0."
        )
    return np.multiply(values, scale, out=values)


def _n_distinct(X: Any, values: np.ndarray) -> int:
    """Count the distinct rows that X would have with these stored values."""
    matrix = type(X)((values, X.indices, X.indptr), X.shape)
    n_zero_rows = int((_by_row(np.maximum, abs(values), X) == 0).sum())
    return len(_distinct_rows(matrix)[0]) - max(0, n_zero_rows - 1)


def _unit_values(backend: Backend, X: Any) -> np.ndarray:
    values, lengths = X.data.astype(np.float64), np.diff(X.indptr)
    largest = _by_row(np.maximum, abs(values), X)
    largest_magnitude(backend, largest)
    values /= np.where(largest > 0, largest, 1).repeat(lengths)
    values /= np.sqrt(np.maximum(_by_row(np.add, values**2, X), 1)).repeat(lengths)
    return values


def _by_row(operation: np.ufunc, values: np.ndarray, X: Any) -> np.ndarray:
    """Reduce each row's stored values. A row without any gives 0."""
    results, starts = np.zeros(X.shape[0], values.dtype), X.indptr[:-1]
    is_filled = starts < X.indptr[1:]
    results[is_filled] = operation.reduceat(values, starts[is_filled])
    return results
