"""Reads X."""

import contextlib
import itertools
import struct
import sys
from typing import Any, TypeAlias

import numpy as np

from .._backends import Array, device_of
from .._backends.memory import memory_cap
from .._streaming.dask_graphs import is_dask, with_known_shape
from .._streaming.stores import is_mapped, readable_type
from .arrays import as_array, is_cudf, refusing_complex, require_array
from .columns import is_arrow_column
from .embeddings import matrix_of_lists

# One row per sample: an array, a tensor, a Dask array, a data frame, nested lists or a SciPy sparse matrix.
Points: TypeAlias = Any

_MOST_ROWS = 2**31 - 256  # A tile past the last row then still has 32-bit indexes.
_PACKED_BYTES = 2**15  # So much of a nested list stays in the cache.


def is_sparse(X: object) -> bool:
    sparse = None if isinstance(X, np.ndarray) else sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(X)


def has_few_bits(dtype: np.dtype) -> bool:
    """Whether float32 holds every value of this type."""
    return dtype.itemsize <= 2 or readable_type(dtype) == np.float32


def read_points(X: Points) -> Array:
    """Return X as a real matrix, a Dask array of known shape, or canonical CSR. Its values are not read."""
    if is_sparse(X):
        return _read_sparse(X)
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        raise ValueError("X has masked entries. Fill them in, or leave those samples out.")
    if is_dask(X):
        return _read_dask(X)
    if isinstance(X, np.ndarray) and _needs_conversion(X.dtype) and (is_mapped(X) or memory_cap()):
        _checked_dtype(X)
        return np.asarray(X)  # It is converted block by block.
    require_array(X, "X")
    try:
        points = _as_matrix(X)
        if points.dtype.kind == "O":
            with refusing_complex():
                points = points.astype(np.float64)
    except (TypeError, ValueError, np.exceptions.ComplexWarning) as error:
        raise ValueError(
            f"X must be a matrix of numbers, with rows of one length and no missing values ({error})."
        ) from None
    dtype = _checked_dtype(points)
    if points.dtype == dtype:
        return points
    return points.view(dtype) if points.dtype.kind == "b" else points.astype(dtype)


def whereabouts(X: Array) -> Array:
    """Return an array on the device that holds X, to choose a back end by."""
    return X._meta if is_dask(X) else X


def _as_matrix(X: Points) -> Array:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(X, pandas.DataFrame):
        return X.to_numpy()  # np.asarray would first list the columns' types.
    if is_cudf(X):
        return matrix_of_lists(X.to_arrow()) if X.ndim == 1 and str(X.dtype) == "list" else as_array(X, "X")
    if _holds_objects(X):
        X = X.to_list()
    elif is_arrow_column(X) and not hasattr(X, "columns"):
        return matrix_of_lists(X)
    if _is_nested_list(X):
        # Packing is several times as fast as NumPy, which is left to explain what does not pack.
        with contextlib.suppress(struct.error), refusing_complex():
            return _packed(X)
    return as_array(X, "X")


def _holds_objects(X: Points) -> bool:
    """Whether X is a pandas or Polars column of Python objects, which may be rows."""
    return hasattr(X, "to_list") and str(getattr(X, "dtype", "")).lower() == "object"


def _packed(rows: list[Any]) -> np.ndarray:
    matrix = np.empty((len(rows), len(rows[0])))
    pack, step = struct.Struct(f"{matrix.shape[1]}d").pack, _PACKED_BYTES // matrix.strides[0] + 1
    for start in range(0, len(rows), step):
        packed = b"".join(itertools.starmap(pack, rows[start : start + step]))
        matrix[start : start + step].reshape(-1)[:] = np.frombuffer(packed)
    return matrix


def _is_nested_list(X: Points) -> bool:
    """Whether X is a list of lists or tuples, the first of which starts with a plain number."""
    if not (type(X) is list and X and set(map(type, X)) <= {list, tuple}):
        return False
    return bool(X[0]) and type(X[0][0]) in (float, int)


def _needs_conversion(dtype: np.dtype) -> bool:
    return not dtype.isnative or dtype.itemsize > 8 or dtype.kind == "V"


def _checked_dtype(X: Array) -> np.dtype:
    """Return the type in which the loops read a dense X."""
    _check_form(X)
    if X.shape[0] > _MOST_ROWS or X.shape[1] >= 2**26:
        raise ValueError(f"X may have 2**31 - 256 rows and under 2**26 features, but has shape {X.shape}.")
    return readable_type(X.dtype)


def _read_dask(X: Any) -> Any:
    chunk = X._meta
    if isinstance(chunk, np.ma.MaskedArray) or not (
        isinstance(chunk, np.ndarray) or device_of(chunk) is not None
    ):
        raise TypeError(
            f"X is a Dask array of {type(chunk).__name__} chunks. "
            "Make them NumPy or CuPy arrays with X.map_blocks."
        )
    X = with_known_shape(X)
    _checked_dtype(X)
    return X


def _check_form(X: Array) -> None:
    if X.dtype.kind not in "biuf" and X.dtype.name != "bfloat16":
        raise ValueError(f"X has dtype {X.dtype}. Convert it to real numbers.")
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(
            f"X must be 2-D, with one row per sample and at least one feature, but has shape {X.shape}. "
            "For a single feature, use X.reshape(-1, 1); for condensed distances, SciPy's squareform."
        )


def _read_sparse(X: Any) -> Any:
    import scipy.sparse

    _check_form(X)
    if X.shape[1] >= 2**31 or X.shape[0] > _MOST_ROWS:
        raise ValueError(
            f"A sparse X may have 2**31 - 256 rows and 2**31 - 1 features, but has shape {X.shape}."
        )
    matrix = scipy.sparse.csr_array(X)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
