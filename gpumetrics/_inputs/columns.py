"""Labels in Arrow's memory layouts, which Polars and pandas use too, hashed where they lie."""

import functools
from typing import Any

import numpy as np

from .._backends import imported, select_backend
from .._backends.items import INLINE, OFFSET, VIEW, Items
from .encoding import from_dictionary, numbered
from .labeling import MISSING, Labeling

_JOINED_AT_ONCE = 2**14  # strings, which then stay in the cache between the passes over them
_TEXT_FORMS = {  # the form and the stride of each type's second buffer
    "string": (OFFSET, 4),
    "binary": (OFFSET, 4),
    "large_string": (OFFSET, 8),
    "large_binary": (OFFSET, 8),
    "string_view": (VIEW, 16),
    "binary_view": (VIEW, 16),
}


def is_arrow_column(value: Any) -> bool:
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def as_arrow(column: Any) -> Any:
    """An Arrow array or chunked array, from any column that exports one, as those of Polars do."""
    pa = imported("pyarrow")
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    return pa.chunked_array(column) if hasattr(column, "__arrow_c_stream__") else pa.array(column)


def without_extension(column: Any) -> Any:
    """An Arrow column in its storage type, if it has an extension type."""
    if not hasattr(column.type, "storage_type"):
        return column
    chunks = [chunk.storage for chunk in _chunks(column)]
    return imported("pyarrow").chunked_array(chunks, column.type.storage_type)


def encode_arrow(column: Any, name: str) -> Labeling:
    """An Arrow array or chunked array."""
    pa = imported("pyarrow")
    kind = column.type
    if pa.types.is_nested(kind):
        raise ValueError(f"{name} must be 1-D, with one label per sample, but its type is {kind}.")
    if pa.types.is_null(kind) or len(column) == 0:
        return Labeling(np.full(len(column), MISSING), np.empty(0), has_missing=len(column) > 0)
    has_nulls = column.null_count > 0
    if str(kind) in _TEXT_FORMS:
        codes, _, contents = numbered([_text_items(chunk) for chunk in _chunks(column)])
        return _text_labeling(codes, *contents(), "string" in str(kind), has_nulls)
    if pa.types.is_integer(kind):
        codes, _, contents = numbered([_integer_items(chunk) for chunk in _chunks(column)])
        return Labeling(codes, contents()[1].view(str(kind)), has_nulls)
    return _encode_dictionary(column if pa.types.is_dictionary(kind) else column.dictionary_encode(), name)


def encode_strings(labels: Any) -> Labeling | None:
    """A list or an array of Python strings, joined into one text. None for anything else, or a zero byte."""
    starts = range(0, len(labels), _JOINED_AT_ONCE)
    try:
        with select_backend("cpu") as cpu:  # one thread looks for the ends while another holds the GIL
            texts = cpu.map(lambda start: _joined(labels[start : start + _JOINED_AT_ONCE]), starts)
    except (TypeError, ValueError):
        return None
    parts = []
    for text, zeros in texts:
        buffers = np.array([[text.ctypes.data + 1, text.ctypes.data + len(text)]], np.int64)
        parts.append(Items(OFFSET, len(zeros) - 1, zeros.ctypes.data, 8, 1, buffers))
    codes, _, contents = numbered(parts)
    return _text_labeling(codes, *contents(), is_unicode=True, has_nulls=False)


def encode_polars_categories(column: Any) -> Labeling:
    """By the codes that Polars holds. Exporting the column to Arrow would number it anew."""
    codes, has_nulls = column.to_physical(), column.null_count() > 0
    codes = codes.cast(int).fill_null(MISSING) if has_nulls else codes
    return Labeling(codes.to_numpy(), functools.partial(_polars_names, column), has_nulls)


def _joined(strings: Any) -> tuple[np.ndarray, np.ndarray]:
    """As UTF-8 between zero bytes, and the positions of those."""
    joined = "\0".join(strings.tolist() if isinstance(strings, np.ndarray) else strings)
    text = np.frombuffer(f"\0{joined}\0".encode(), np.uint8)
    [zeros] = (text == 0).nonzero()
    if len(zeros) != len(strings) + 1:
        raise ValueError("A string holds a zero byte.")
    return text, zeros


def _polars_names(column: Any) -> np.ndarray:
    """None stands for the codes of other columns, with which Polars may share the categories."""
    distinct = column.unique().drop_nulls()
    codes = distinct.to_physical().to_numpy()
    names = np.full(int(codes.max(initial=0)) + 1, None, object)
    names[codes] = distinct.cast(str).to_numpy()
    return names


def _encode_dictionary(column: Any, name: str) -> Labeling:
    if hasattr(column, "num_chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    indices, has_nulls = column.indices, column.indices.null_count > 0
    codes = (indices.cast("int32").fill_null(MISSING) if has_nulls else indices).to_numpy()
    # Arrow lets a supplied dictionary repeat a label, or hold nulls.
    if str(column.dictionary.type) in _TEXT_FORMS:
        return encode_arrow(column.dictionary, name).take(codes, has_nulls)
    again = column.dictionary.dictionary_encode()
    positions = again.indices.fill_null(MISSING).to_numpy()
    distinct = again.dictionary.to_numpy(zero_copy_only=False)
    labeling = Labeling(positions, distinct, again.null_count > 0).take(codes, has_nulls)
    return from_dictionary(labeling.values, distinct, name, labeling.has_missing)


def _text_labeling(
    codes: np.ndarray, offsets: np.ndarray, data: np.ndarray, is_unicode: bool, has_nulls: bool
) -> Labeling:
    return Labeling(codes, functools.partial(_as_objects, offsets, data, is_unicode), has_nulls)


def _as_objects(offsets: np.ndarray, data: np.ndarray, is_unicode: bool) -> np.ndarray:
    pa = imported("pyarrow")
    kind = pa.large_string() if is_unicode else pa.large_binary()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers).to_numpy(zero_copy_only=False)


def _chunks(column: Any) -> list[Any]:
    return [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]


def _text_items(chunk: Any) -> Items:
    return _items(chunk, *_TEXT_FORMS[str(chunk.type)], size=0)


def _integer_items(chunk: Any) -> Items:
    return _items(chunk, INLINE, chunk.type.byte_width, size=chunk.type.byte_width)


def _items(chunk: Any, form: int, stride: int, size: int) -> Items:
    validity, own, *data = chunk.buffers()
    ranges = [(0, 0) if part is None else (part.address, part.address + part.size) for part in (*data, own)]
    address, nulls = own.address + chunk.offset * stride, validity.address if chunk.null_count else 0
    return Items(form, len(chunk), address, stride, size, np.array(ranges, np.int64), nulls, chunk.offset)
