"""Turns the columns of a file into points."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .sheet import Column, Sheet
from .terminal import note


def read_points(sheet: Sheet, names: list[str]) -> np.ndarray:
    if sheet.matrix is not None:
        return sheet.matrix
    if not names:
        raise ValueError(f"{sheet.path} has no column left for the points. Pass their file with --points.")
    blocks = [_blocks(sheet, name) for name in names]
    X = np.block(blocks).T  # one copy, in the order that the numbers already lie in
    owners = [name for name, own in zip(names, blocks, strict=True) for _ in own[0]]
    if not (is_finite := np.isfinite(X)).all():
        row, feature = np.unravel_index(is_finite.argmin(), X.shape)
        raise ValueError(
            f"{sheet.path}: column {owners[feature]!r} has no finite number in row {row + 1:,}. "
            "Fill it in, or remove that sample."
        )
    for name in (owners[feature] for feature in _row_counters(X) if len(sheet.columns) > 1):
        note(f"{sheet.path}: column {name!r} only counts the rows, but is a coordinate of the points.")
    return X


def _row_counters(X: np.ndarray) -> list[int]:
    candidates = np.flatnonzero(X[1] == X[0] + 1) if len(X) > 2 else ()
    return [int(feature) for feature in candidates if (np.diff(X[:, feature]) == 1).all()]


def _blocks(sheet: Sheet, name: str) -> list[np.ndarray]:
    """Each chunk of a column as features by samples. In Parquet, one cell may hold a whole embedding."""
    column, width = sheet.columns[name], 1
    try:
        if pa.types.is_nested(column.type):
            width = pc.max(pc.list_value_length(column)).as_py() or 1
            lists = column.cast(pa.list_(column.type.value_type, width))
            # Flattening would drop the place of a null list.
            values = [chunk.values.slice(chunk.offset * width, len(chunk) * width) for chunk in lists.chunks]
            column = pa.chunked_array(values)
        return [chunk.to_numpy(zero_copy_only=False).reshape(-1, width).T for chunk in _floats(column).chunks]
    except pa.ArrowException as error:
        raise ValueError(
            f"{sheet.path}: column {name!r} must hold plain numbers ({error}). "
            "Correct or remove it, or pass it as --on if it holds IDs."
        ) from None


def _floats(column: Column) -> Column:
    if pa.types.is_string(column.type):
        column = pc.utf8_trim_whitespace(column)
        if _has_decimal_commas(column):
            column = pc.replace_substring(column, ",", ".")
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)


def _has_decimal_commas(column: Column) -> bool:
    """Only if some comma cannot be one that groups thousands, as that of 1,234 can."""
    if not pc.any(pc.match_substring(column, ",")).as_py():
        return False
    may_be_grouped = pc.match_substring_regex(column, r"^[^,]*$|^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    return not pc.all(may_be_grouped).as_py()
