"""The tables behind the label scores."""

import math
import os
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._backends import Array, Backend, BackendName, imported
from .._backends.label_loops import ROWS
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_label_pair
from .._inputs.weights import SampleWeight, read_weights
from .._scores import pairs
from .._streaming.labels import is_streamed
from .._tables.contingency import Contingency
from .._tables.counting import contingency, named_tables
from .._tables.named_table import NamedTable, named_table
from .._tables.tables import Tables, pair_counts
from ._call import backend_for, of_labels


def contingency_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: DTypeLike = np.int64,
    sample_weight: SampleWeight = None,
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
        The type of the counts. Under fractional weights the default becomes float64.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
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
    weights = read_weights(sample_weight, len(true), labels_true=labels_true, labels_pred=labels_pred)

    def count(chosen: Backend) -> Any:
        nonlocal dtype
        if weights is not None or is_streamed(chosen, true) or is_streamed(chosen, pred):
            [table], _ = named_tables(chosen, [true, pred], weights=weights)
            dtype = np.float64 if table.counts.dtype.kind == "f" and np.dtype(dtype) == np.int64 else dtype
        else:
            counted = contingency(chosen, true, pred)
            if eps is None and not sparse and np.dtype(dtype) == np.int64 and _is_matrix(counted, true, pred):
                return chosen.deliver(counted.tables.cells.counts.reshape(counted.rows.span, -1))
            table = named_table(counted, true, pred)
        _require_room(table, np.dtype(dtype))
        if sparse:
            return _sparse(table.on_host(), dtype)
        if chosen.input_device is None:
            return _dense(np, table.on_host(), dtype, eps)
        return chosen.deliver(_dense(chosen.xp, table.on(chosen), dtype, eps))

    with backend_for(backend, progress, true, pred, weights) as chosen:
        return count(chosen)


def pair_confusion_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    sample_weight: SampleWeight = None,
    progress: bool | None = None,
    backend: BackendName = None,
) -> Array:
    """Ordered pairs of samples, by whether each labeling puts them together.

    Row 1 is together in `labels_true`, and column 1 is together in `labels_pred`.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. These must be whole.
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

    return of_labels(matrices, labels_true, labels_pred, sample_weight, progress, backend)


def _is_matrix(counted: Contingency, true: Labeling, pred: Labeling) -> bool:
    """Whether the cells were counted densely, in the order of the labels, and with no empty row or column."""
    tables, rows, columns = counted
    is_sorted = rows.originals is columns.originals is None and not (
        true.has_dictionary or pred.has_dictionary
    )
    return (
        is_sorted
        and tables.cells.keys is None
        and [rows.span, columns.span] == tables.totals[0, ROWS:].tolist()
    )


def _require_room(table: NamedTable, dtype: np.dtype) -> None:
    if dtype.kind in "biu" and table.counts.dtype.kind == "f":
        raise ValueError(f"dtype {dtype} cannot hold sums of fractional weights. Pass a float type.")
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
    dense = _allocated(xp, table.shape, np.dtype(dtype) if eps is None else np.result_type(dtype, eps), eps)
    dense[table.keys] = table.counts + eps if eps else table.counts
    return dense.reshape(table.shape)


def _allocated(xp: Any, shape: tuple[int, int], dtype: np.dtype, fill: float | None = None) -> Array:
    height, width = shape
    size = height * width * dtype.itemsize
    try:
        # The host may grant more than it has, and end the process once the pages are touched.
        if (
            xp is np
            and hasattr(os, "sysconf")
            and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        ):
            raise MemoryError
        return xp.full(height * width, fill, dtype) if fill else xp.zeros(height * width, dtype)
    except MemoryError:
        raise MemoryError(
            f"A dense table of the {height:,} classes in labels_true and the {width:,} clusters in "
            f"labels_pred needs {size / 1e9:,.1f} GB, more than there is. Pass sparse=True."
        ) from None
