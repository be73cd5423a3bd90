"""Chooses the columns of a file that are coordinates, and turns them into points."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..options import Reading
from .layout import is_number
from .order import has_fractions, starts_distinct
from .sheet import Column, Sheet

_NAME_OF_IDS = re.compile(r"(.*[ _.])?(id|index)|level_\d+|unnamed: .*", re.IGNORECASE)


def coordinate_names(sheet: Sheet, reading: Reading, own: set, labels: set, ids: set) -> list[str]:
    """`own` names this file's keys and labels. Other files have the names in `labels` and `ids` too."""
    if reading.coordinates and reading.coordinates != ["all"]:
        spelled = {name.casefold(): name for name in sheet.columns} | {name: name for name in sheet.columns}
        return [spelled.get(name, spelled.get(name.casefold(), name)) for name in reading.coordinates]
    columns = {name: sheet.columns[name] for name in sheet.columns_except(own)}
    # Shared words are IDs, but shared numbers may be a feature. A column's number is not a name.
    words = {name for name in ids & columns.keys() if not is_number(str(columns[name][0]).strip())}
    alike = {name for name in labels & columns.keys() if not re.fullmatch(r"(column)?\d+", name)}
    excluded = words | {name for name in alike if not has_fractions(columns[name])}
    names = [name for name in columns if name not in excluded]
    is_settled = reading.coordinates or (reading.has_distances and len(names) == sheet.n_rows)
    for name in () if is_settled else names:
        if name in alike or (len(names) > 1 and _looks_like_ids(name, columns[name])):
            doubt = "is named like labels. Pass --pred" if name in alike else "looks like IDs. Pass --on"
            raise ValueError(f"{sheet.path}: {name!r} {doubt}, --coordinates a,b or --coordinates all.")
    return names


def _looks_like_ids(name: str, column: Column) -> bool:
    """IDs are no fractions, and do not repeat unless they are an index that was saved as a column."""
    is_whole, is_named = not has_fractions(column), bool(_NAME_OF_IDS.fullmatch(name))
    return is_whole and (is_named or (starts_distinct(column) and len(column.unique()) == len(column)))


def read_points(sheet: Sheet, names: list[str]) -> np.ndarray:
    if not names and sheet.matrix is None:
        raise ValueError(f"{sheet.path} has no column left for the points. Choose the labels with --pred.")
    blocks = [_blocks(sheet, name) for name in names]
    if sheet.matrix is not None:
        return sheet.matrix
    X = np.block(blocks).T  # This makes one copy, in the order that the numbers already have.
    if not (is_finite := np.isfinite(X)).all():
        row, feature = np.unravel_index(is_finite.argmin(), X.shape)
        name = [name for name, own in zip(names, blocks, strict=True) for _ in own[0]][feature]
        raise ValueError(f"{sheet.path}: column {name!r} has no finite number in row {row + 1:,}. Fix it.")
    return X


def read_weights(sheet: Sheet, name: str) -> np.ndarray:
    try:
        column = sheet.column(name, "--weights")
        weights = (column if pa.types.is_integer(column.type) else _floats(column)).to_numpy()
    except pa.ArrowException as error:
        raise ValueError(f"{sheet.path}: the weights in {name!r} must be plain numbers ({error}).") from None
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"{sheet.path}: {name!r} has no finite weight of 0 or more in row {is_valid.argmin() + 1:,}."
        )
    return weights


def _blocks(sheet: Sheet, name: str) -> list[np.ndarray]:
    """Each chunk becomes an array of features by samples. In Parquet, one cell may hold an embedding."""
    column, width = sheet.column(name, "--coordinates"), 1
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
            "Correct it, pass it as --on if it holds IDs, or name the others with --coordinates."
        ) from None


def _floats(column: Column) -> Column:
    if pa.types.is_string(column.type):
        column = pc.utf8_trim_whitespace(column)
        # Commas are decimal only if one of them cannot group thousands, as that of 1,234 can.
        may_be_grouped = pc.match_substring_regex(column, r"^[^,]*$|^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
        if not pc.all(may_be_grouped).as_py():
            if (
                row := pc.index(pc.match_substring_regex(column, r"^[+-]?[1-9]\d{0,2}\.\d{3}$"), True).as_py()
            ) >= 0:
                raise pa.ArrowInvalid(
                    f"beside decimal commas, the point in {column[row]} may group thousands"
                )
            column = pc.replace_substring(column, ",", ".")
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
