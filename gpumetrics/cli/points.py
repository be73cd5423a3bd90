"""Chooses the columns of a file that are coordinates, and turns them into points."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .layout import is_number
from .options import Reading
from .order import has_fractions, starts_distinct
from .sheet import Column, Sheet

_NAME_OF_IDS = re.compile(r"(.*[ _.])?(id|index)|level_\d+|unnamed: .*", re.IGNORECASE)


def coordinate_names(
    sheet: Sheet, reading: Reading, taken: set[str], labels: set[str], ids: set[str]
) -> list[str]:
    """`taken` are the sheet's own keys and labels. `labels` and `ids` are names from any of the files."""
    if reading.coordinates not in (None, ["all"]):
        spelled = {name.casefold(): name for name in sheet.columns} | {name: name for name in sheet.columns}
        return [spelled.get(name, spelled.get(name.casefold(), name)) for name in reading.coordinates or ()]
    # Columns that are only numbered are not named like anything.
    labels = {name for name in labels if not is_number(name) and (not sheet.layout or sheet.layout.header)}
    names = []
    for name in sheet.columns_except(taken):
        column = sheet.columns[name]
        is_word = name in ids and not is_number(str(column[0]).strip())
        if not is_word and (name not in labels or has_fractions(column)):
            names.append(name)
    if reading.coordinates is None and not (reading.has_distances and len(names) == sheet.n_rows):
        for name in names:
            if name in labels:
                raise ValueError(
                    f"{sheet.path}: column {name!r} holds fractions, but is named like a column of labels. "
                    "Choose the labels with --pred, or pass --coordinates a,b or --coordinates all."
                )
            if len(names) > 1 and _looks_like_ids(name, sheet.columns[name]):
                raise ValueError(
                    f"{sheet.path}: column {name!r} looks like IDs. Pass --on {name!r} to match rows by it, "
                    "--coordinates a,b to name the coordinates, or --coordinates all if it is one."
                )
    return names


def _looks_like_ids(name: str, column: Column) -> bool:
    """IDs are no fractions, and do not repeat unless they are an index that was saved as a column."""
    if has_fractions(column):
        return False
    return bool(_NAME_OF_IDS.fullmatch(name)) or (
        starts_distinct(column) and len(column.unique()) == len(column)
    )


def read_points(sheet: Sheet, names: list[str]) -> np.ndarray:
    if not names and sheet.matrix is not None:
        return sheet.matrix
    if not names:
        raise ValueError(f"{sheet.path} has no column left for the points. Choose the labels with --pred.")
    blocks = [_blocks(sheet, name) for name in names]
    X = np.block(blocks).T  # This makes one copy, in the order that the numbers already have.
    owners = [name for name, own in zip(names, blocks, strict=True) for _ in own[0]]
    if not (is_finite := np.isfinite(X)).all():
        row, feature = np.unravel_index(is_finite.argmin(), X.shape)
        raise ValueError(
            f"{sheet.path}: column {owners[feature]!r} has no finite number in row {row + 1:,}. "
            "Fill it in, or remove that sample."
        )
    return X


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
        if _has_decimal_commas(column):
            column = pc.replace_substring(column, ",", ".")
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)


def _has_decimal_commas(column: Column) -> bool:
    """Commas are decimal only if one of them cannot group thousands, as that of 1,234 can."""
    if not pc.any(pc.match_substring(column, ",")).as_py():
        return False
    may_be_grouped = pc.match_substring_regex(column, r"^[^,]*$|^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
    return not pc.all(may_be_grouped).as_py()
