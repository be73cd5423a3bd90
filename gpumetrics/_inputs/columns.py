"""Labels in Arrow's columns, which Polars and pandas use too."""

import functools
from typing import Any

import numpy as np

from .._backends import imported
from .encoding import dictionary_encoded, from_dictionary
from .labeling import MISSING, Labeling


def is_arrow_column(value: Any) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def as_arrow(column: Any) -> Any:
    """Return an Arrow array or chunked array, from any column that exports one, as those of Polars do."""
    pa = imported("pyarrow")
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    return pa.chunked_array(column) if hasattr(column, "__arrow_c_stream__") else pa.array(column)


def without_extension(column: Any) -> Any:
    """Return an Arrow column in its storage type, if it has an extension type."""
    if not hasattr(column.type, "storage_type"):
        return column
    chunks = [chunk.storage for chunk in _chunks(column)]
    return imported("pyarrow").chunked_array(chunks, column.type.storage_type)


def encode_arrow(column: Any, name: str) -> Labeling:
    """Encode an Arrow array or chunked array."""
    pa = imported("pyarrow")
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"{name} must be 1-D, with one label per sample, but its type is {kind}.")
    if pa.types.is_null(kind) or len(column) == 0:
        return Labeling(np.full(len(column), MISSING), np.empty(0), has_missing=len(column) > 0)
    if pa.types.is_dictionary(kind):
        column = column.combine_chunks() if len(_chunks(column)) > 1 else _chunks(column)[0]
        indices, has_nulls = column.indices, column.indices.null_count > 0
        codes = (indices.cast("int32").fill_null(MISSING) if has_nulls else indices).to_numpy()
        # Arrow lets a supplied dictionary repeat a label, or hold nulls and labels that are never used.
        entries = (
            _encoded(column.dictionary).take(codes, has_nulls)
            if len(column.dictionary)
            else Labeling(codes, np.empty(0), True)
        )
        kind = kind.value_type
    else:
        entries = _encoded(column)
    if is_text(kind):  # Strings need no checks, and become Python objects only if they are asked for.
        return entries
    return from_dictionary(entries.values, entries.dictionary, name, entries.has_missing)


def is_text(kind: Any) -> bool:
    return "string" in str(kind) or "binary" in str(kind)


def encode_polars_categories(column: Any) -> Labeling:
    """Take the codes that Polars holds. Exporting the column to Arrow would number it anew."""
    codes, has_nulls = column.to_physical(), column.null_count() > 0
    codes = codes.cast(int).fill_null(MISSING) if has_nulls else codes
    return Labeling(codes.to_numpy(), functools.partial(_polars_names, column), has_nulls)


def _encoded(column: Any) -> Labeling:
    codes, dictionary = dictionary_encoded(column)
    return Labeling(
        codes, functools.partial(dictionary.to_numpy, zero_copy_only=False), column.null_count > 0
    )


def _polars_names(column: Any) -> np.ndarray:
    """None stands for the codes of other columns, with which Polars may share the categories."""
    distinct = column.unique().drop_nulls()
    codes = distinct.to_physical().to_numpy()
    names = np.full(int(codes.max(initial=0)) + 1, None, object)
    names[codes] = distinct.cast(str).to_numpy()
    return names


def _chunks(column: Any) -> list[Any]:
    return [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
