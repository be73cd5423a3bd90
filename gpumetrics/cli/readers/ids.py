"""Joins files by their IDs."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._inputs.encoding import factorize
from ..._inputs.labels import read_labels
from ..terminal import listed, note
from .labels import as_text
from .sheet import Column, Sheet

_MOST_SLOTS_PER_ID = 2  # Integers that lie this densely serve as their own codes.


def id_column(sheet: Sheet, names: Sequence[str]) -> Column:
    """Several columns, such as the levels of a multi-index, make one ID together."""
    columns = [sheet.column(name, "--on") for name in names]
    levels = (as_text(column, "An ID") for column in columns)
    return columns[0] if len(columns) == 1 else pc.binary_join_element_wise(*levels, "\t")


def rows_by_id(
    columns: dict[Path, Column], n_label_files: int, optional: Path | None
) -> tuple[list[np.ndarray], int]:
    """Return each file's rows of the inner join, and the number of IDs in the leading files of labels.

    An `optional` file may lack an ID, and then has the row -1.
    """
    ids = comparable(*columns.values())
    for path, own in zip(columns, ids, strict=True):
        if pa.types.is_string(own.type) and (row := pc.index(own, "").as_py()) >= 0:
            raise ValueError(f"{path} has no ID in row {row + 1:,}. Fill it in, or remove that row.")
    if all(map(ids[0].equals, ids[1:])) and are_distinct(ids[0]):
        return [np.arange(len(ids[0]))] * len(ids), len(ids[0])
    codes, n_codes = encoded(*ids)
    row_of = np.full((len(ids), n_codes), -1, np.min_scalar_type(-sum(map(len, ids))))
    for path, own, own_codes, rows in zip(columns, ids, codes, row_of, strict=True):
        rows[own_codes] = np.arange(len(own), dtype=rows.dtype)
        if n_repeats := len(own) - np.count_nonzero(rows >= 0):
            repeated = own_codes[np.argmax(rows[own_codes] != np.arange(len(own)))]
            first, second = np.flatnonzero(own_codes == repeated)[:2]
            raise ValueError(
                f"{path} has ID {_shown(own.take([first]))} in rows {first + 1:,} and {second + 1:,}. "
                f"Remove duplicates ({n_repeats:,} in all), or pass --on a column that is unique."
            )
    is_shared = np.asarray(row_of[[path != optional for path in columns]].min(axis=0) >= 0)
    if row_of.min(axis=0).max() < 0:
        examples = "; ".join(f"{path} has {_shown(own[:2])}" for path, own in zip(columns, ids, strict=True))
        raise ValueError(f"No ID is in every file: {examples}. IDs are text, so spell them alike.")
    for path, own, own_codes in zip(columns, ids, codes, strict=True):
        if n_unmatched := len(own) - np.count_nonzero(is_shared[own_codes]):
            some = _shown(own.take(np.flatnonzero(~is_shared[own_codes])[:3]))
            note(f"{path}: left out {n_unmatched:,} of {len(own):,} rows as unmatched, such as {some}.")
    kept = np.flatnonzero(is_shared[codes[0]])
    n_samples = int(np.count_nonzero(row_of[:n_label_files].max(axis=0) >= 0))
    return [kept, *row_of[1:].take(codes[0][kept], axis=1)], n_samples


def comparable(*columns: Column) -> list[Column]:
    """IDs become integers, which match much faster, if that loses no spelling. Otherwise they become text."""
    if not any(column.null_count or pa.types.is_temporal(column.type) for column in columns):
        with contextlib.suppress(pa.ArrowException):
            numbers = [column.cast(pa.int64()) for column in columns]
            if all(whole.cast(own.type).equals(own) for whole, own in zip(numbers, columns, strict=True)):
                return numbers
    return [as_text(column, "An ID").fill_null("") for column in columns]


def encoded(*ids: Column) -> tuple[list[np.ndarray], int]:
    """Return codes from 0 for each of the `comparable` columns, equal for equal IDs, and their bound."""
    joined = pa.chunked_array([chunk for column in ids for chunk in column.chunks])
    if pa.types.is_string(joined.type):
        codes = read_labels(joined, "IDs").values
    else:
        numbers = joined.to_numpy()
        is_dense = int(numbers.max()) - int(least := numbers.min()) < _MOST_SLOTS_PER_ID * len(numbers)
        codes = numbers - least if is_dense else factorize(numbers)[0]
    return np.split(codes, np.cumsum([len(own) for own in ids[:-1]], dtype=int)), int(codes.max()) + 1


def are_distinct(*ids: Column) -> bool:
    return np.bincount(np.concatenate(encoded(*ids)[0])).max() == 1


def counts_rows(sheet: Sheet) -> bool:
    """By default pandas numbers rows from 0 and R from 1. Concatenated tables start the count again."""
    if len(sheet.index_names) != 1 or not sheet.unnamed_index:
        return False
    [index] = comparable(sheet.columns[sheet.index_names[0]])
    numbers = index.to_numpy() if index[0].as_py() in (0, 1) else None
    return numbers is not None and bool(np.all((np.diff(numbers) == 1) | (numbers[1:] == numbers[0])))


def _shown(ids: Column) -> str:
    return listed(ids.cast(pa.string()).to_pylist())
