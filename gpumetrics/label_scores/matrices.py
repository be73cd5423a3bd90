"""The tables behind the label scores."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._backends import Array, Backend, BackendName, imported
from .._inputs.labels import Labels, read_label_pair
from .._scores import pairs
from .._tables.counting import named_table_of
from .._tables.matrix import allocate, matrix_or_cells
from .._tables.named_table import NamedTable
from .._tables.tables import Tables, pair_counts
from ._call import backend_for, of_labels


def contingency_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: DTypeLike = np.int64,
    progress: bool | None = None,
    backend: BackendName = None,
) -> Any:
    """The number of samples in each class (rows) and cluster (columns), both in sorted order of label.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    eps : float, optional
        Added to every cell, which makes the table one of floats.
    sparse : bool, default=False
        Return a SciPy CSR matrix, whose memory grows only with the occupied cells.
    dtype : dtype, default=numpy.int64
        The type of the counts.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    array or scipy.sparse.csr_matrix of shape (n_classes, n_clusters)
        A dense table is a CuPy array if the labels are on a GPU.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.contingency_matrix([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]).tolist()
    [[2, 0], [1, 1], [0, 2]]
    """
    if eps is not None and sparse:
        raise ValueError("eps would fill every cell of a sparse table. Leave it out, or pass sparse=False.")
    if eps is not None and not (isinstance(eps, Real) and 0 <= eps < math.inf):
        raise ValueError(f"eps must be a finite number, 0 or more, not {eps!r}.")
    true, pred = read_label_pair(labels_true, labels_pred)

    def count(chosen: Backend) -> Any:
        is_plain = eps is None and not sparse and np.dtype(dtype) == np.int64
        table = matrix_or_cells(chosen, true, pred) if is_plain else named_table_of(chosen, true, pred)
        if not isinstance(table, NamedTable):
            return chosen.deliver(table)
        _require_room(table, np.dtype(dtype))
        if sparse:
            return _sparse(table.on_host(), dtype)
        if chosen.input_device is None:
            return _dense(np, table.on_host(), dtype, eps)
        return chosen.deliver(_dense(chosen.xp, table, dtype, eps))

    with backend_for(backend, progress, true, pred) as chosen:
        return count(chosen)


def pair_confusion_matrix(
    labels_true: Labels, labels_pred: Labels, *, progress: bool | None = None, backend: BackendName = None
) -> Array:
    """Ordered pairs of samples, by whether each labeling puts them together.

    Row 1 is together in `labels_true`, and column 1 is together in `labels_pred`.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    array of shape (2, 2)
        Of int64, on the device of the labels. Past 3 billion samples, a NumPy array of Python integers.

    References
    ----------
    Hubert and Arabie (1985), Comparing partitions, Journal of Classification 2.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.pair_confusion_matrix([0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]).tolist()
    [[16, 8], [2, 4]]
    """

    def matrices(tables: Tables) -> list[Array]:
        [counts] = pair_counts(tables)
        if counts.total >= 2**63:
            return [np.array(pairs.confusion(counts), object)]
        return [tables.backend.deliver(np.array(pairs.confusion(counts), np.int64))]

    return of_labels(matrices, labels_true, labels_pred, progress, backend)


def _require_room(table: NamedTable, dtype: np.dtype) -> None:
    if dtype.kind in "iu" and dtype.itemsize < 8 and len(table.counts):
        largest = int(table.counts.max())
        if largest > np.iinfo(dtype).max:
            raise ValueError(f"dtype {dtype} cannot hold a count of {largest}. Pass a wider one.")


def _sparse(table: NamedTable, dtype: DTypeLike) -> Any:
    csr_matrix = imported("scipy.sparse").csr_matrix
    height, width = table.shape
    rows = table.keys // max(1, width)
    starts = np.bincount(rows + 1, minlength=height + 1).cumsum()
    return csr_matrix((table.counts.astype(dtype), table.keys - rows * width, starts), table.shape)


def _dense(xp: Any, table: NamedTable, dtype: DTypeLike, eps: float | None) -> Array:
    dense = allocate(xp, table.shape, np.dtype(dtype) if eps is None else np.result_type(dtype, eps), eps)
    dense[table.keys] = table.counts + eps if eps else table.counts
    return dense.reshape(table.shape)
