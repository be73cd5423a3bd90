"""Labels that are not integers, as positions in a dictionary of the distinct ones."""

import sys
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np

from .._backends import Array, select_backend
from .._backends.gpu import require_cupy
from .._backends.runtime import Runtime
from .labeling import MISSING, Labeling

_LONGEST_SORT = 1024  # beyond this many labels, hashing repays its overhead
_SHORTEST_SHARED = 2**17  # labels, to repay starting threads
_SAMPLE = 2**13


def factorize(array: Array) -> tuple[Array, np.ndarray]:
    """Codes, and on the host the distinct values that they index, for an array of fixed-width items."""
    if not isinstance(array, np.ndarray):
        distinct, codes = require_cupy().unique(array, return_inverse=True)
        return codes, distinct.get()
    if len(array) <= _LONGEST_SORT or not array.itemsize:
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct
    import pyarrow as pa

    size = array.itemsize
    kind = pa.from_numpy_dtype(np.dtype(f"u{size}")) if size in (1, 2, 4, 8) else pa.binary(size)
    items = pa.py_buffer(np.ascontiguousarray(array).view(np.uint8))
    encoded = _dictionary_encoded(pa.Array.from_buffers(kind, len(array), [None, items]))
    codes = encoded.indices.to_numpy()
    return codes, np.frombuffer(encoded.dictionary.buffers()[1], array.dtype, len(encoded.dictionary))


def encode_floats(array: Array, name: str) -> Labeling:
    with np.errstate(invalid="ignore"):
        whole = array.astype(np.int32)
    # float16 and float32 promote to float64 here, so the comparison is exact.
    if (whole == array).all():
        return Labeling(whole, dtype=array.dtype)
    if array.itemsize > 8:  # long doubles hold padding, which hashing would read
        return encode_objects(array, name)
    codes, distinct = factorize(array + array.dtype.type(0))  # -0.0 becomes 0.0
    return from_dictionary(codes, distinct, name)


def encode_objects(labels: Collection[Any], name: str) -> Labeling:
    """Python's own equality decides, so 1 and 1.0 are one label and huge integers stay apart."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(positions.__getitem__, labels), np.int32, len(labels))
    except TypeError as error:
        raise ValueError(
            f"{name} must be 1-D, with one number or string per sample, but it holds an {error}."
        ) from None
    return from_dictionary(codes, np.fromiter(positions, object, len(positions)), name)


def encode_arrow(column: Any, name: str) -> Labeling:
    """An Arrow array or chunked array."""
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        raise ValueError(f"{name} must be 1-D, with one label per sample, but its type is {column.type}.")
    if pa.types.is_null(column.type) or len(column) == 0:
        return Labeling(np.full(len(column), MISSING), np.empty(0), has_missing=len(column) > 0)
    is_categorical = pa.types.is_dictionary(column.type)
    column = _in_one_piece(column) if is_categorical else _dictionary_encoded(column)
    indices, distinct = column.indices, column.dictionary
    if is_categorical:
        # Arrow lets a supplied dictionary repeat a label, or hold nulls.
        again = distinct.dictionary_encode()
        if len(again.dictionary) < len(distinct):
            indices, distinct = again.indices.take(indices), again.dictionary
    has_nulls = indices.null_count > 0
    codes = (indices.cast(pa.int32()).fill_null(MISSING) if has_nulls else indices).to_numpy()
    is_text = any(word in str(distinct.type) for word in ("string", "binary"))
    if is_text and len(distinct) <= len(codes):
        return Labeling(codes, distinct, has_nulls)
    return from_dictionary(codes, distinct.to_numpy(zero_copy_only=False), name, has_nulls)


def from_dictionary(codes: Array, distinct: np.ndarray, name: str, has_nulls: bool = False) -> Labeling:
    """Codes into `distinct`, or MISSING if `has_nulls`. Entries such as NaN and None become MISSING too."""
    keep = ~_is_missing(distinct)
    if len(distinct) > len(codes):  # a slice of a larger categorical
        used = np.zeros(len(distinct) + 1, bool)
        used[Runtime.to_host(codes)] = True
        keep &= used[:-1]
    if not keep.all():
        lookup = np.append(np.where(keep, np.cumsum(keep) - 1, MISSING), MISSING).astype(np.int32)
        codes = (lookup if isinstance(codes, np.ndarray) else require_cupy().asarray(lookup))[codes]
        distinct, has_nulls = distinct[keep], bool((codes == MISSING).any())
    _require_labels(distinct, name)
    return Labeling(codes, distinct, has_nulls)


def _dictionary_encoded(column: Any) -> Any:
    """Arrow hashes on one thread, so a long column of few labels is cut up, and the dictionaries united."""
    import pyarrow as pa

    if len(column) < _SHORTEST_SHARED or 2 * len(column[:_SAMPLE].unique()) > _SAMPLE:
        return _in_one_piece(column.dictionary_encode())
    with select_backend("cpu") as cpu:
        step = -(-len(column) // cpu.threads)
        parts = [column[start : start + step] for start in range(0, len(column), step)]
        encoded = cpu.map(lambda part: _in_one_piece(part.dictionary_encode()), parts)
    return _in_one_piece(pa.chunked_array(encoded))


def _in_one_piece(column: Any) -> Any:
    if not hasattr(column, "num_chunks"):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _is_missing(distinct: np.ndarray) -> np.ndarray:
    if distinct.dtype != object:
        return distinct != distinct
    if pandas := sys.modules.get("pandas"):  # pandas.NA refuses to be compared
        return pandas.isna(distinct)
    return (distinct != distinct) | np.equal(distinct, np.array(None))


def _require_labels(distinct: np.ndarray, name: str) -> None:
    kinds = set(map(type, distinct)) if distinct.dtype == object else {distinct.dtype.type}
    if any(issubclass(kind, tuple) for kind in kinds):
        raise ValueError(f"{name} must be 1-D, with one number or string per sample, but it holds tuples.")
    has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
    if has_floats and ((distinct == np.inf) | (distinct == -np.inf)).any():
        raise ValueError(f"{name} contains infinity. Give those samples a finite label.")
    if distinct.dtype != object or kinds in ({str}, {int}, {bytes}):
        return
    try:
        np.sort(distinct)
    except TypeError:
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise TypeError(
            f"{name} holds labels of type {found}, which cannot be ordered. "
            "Convert them all to strings, or all to numbers."
        ) from None
