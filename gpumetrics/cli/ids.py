"""Compares the IDs of several files."""

import contextlib
from collections.abc import Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._inputs.encoding import factorize
from .._inputs.labels import read_labels
from .labels import as_text
from .sheet import Column, Sheet
from .terminal import listed, note

_QUICK_LOOK = 1000  # rows
_MOST_SLOTS_PER_ID = 2  # up to which integers are their own codes


def rows_by_id(sheets: list[Sheet], on: str) -> list[np.ndarray]:
    """For each file, the rows whose ID is in all files, in the order of the first."""
    ids = _comparable(sheets, on)
    for sheet, own in zip(sheets, ids, strict=True):
        if pa.types.is_string(own.type) and (row := pc.index(own, "").as_py()) >= 0:
            raise ValueError(f"{sheet.path} has no ID in row {row + 1:,}. Fill it in, or remove that row.")
    if _are_equal(ids) and _are_distinct(ids[:1]):
        return [np.arange(len(ids[0]))] * len(ids)
    codes = np.split(joined := _codes(ids), np.cumsum([len(own) for own in ids[:-1]], dtype=int))
    row_of = np.full((len(sheets), joined.max() + 1), -1, np.min_scalar_type(-len(joined)))
    for sheet, own, own_codes, rows in zip(sheets, ids, codes, row_of, strict=True):
        rows[own_codes] = np.arange(sheet.n_rows, dtype=rows.dtype)
        if n_repeats := sheet.n_rows - np.count_nonzero(rows >= 0):
            repeated = own_codes[np.argmax(rows[own_codes] != np.arange(sheet.n_rows))]
            first, second = np.flatnonzero(own_codes == repeated)[:2]
            raise ValueError(
                f"{sheet.path} has ID {_shown(own.take([first]))} in rows {first + 1:,} and {second + 1:,}. "
                f"Remove duplicates ({n_repeats:,} in all), or pass --on a column that is unique."
            )
    is_shared = np.asarray(row_of.min(axis=0) >= 0)
    if not (n_shared := np.count_nonzero(is_shared)):
        examples = "; ".join(f"{s.path} has {_shown(own[:2])}" for s, own in zip(sheets, ids, strict=True))
        raise ValueError(f"No ID is in every file: {examples}. IDs are text, so spell them alike.")
    for sheet, own, own_codes in zip(sheets, ids, codes, strict=True):
        if n_unmatched := sheet.n_rows - n_shared:
            note(
                f"{sheet.path}: left out {n_unmatched:,} of {sheet.n_rows:,} rows as unmatched, "
                f"with IDs such as {_shown(own.take(np.flatnonzero(~is_shared[own_codes])[:3]))}."
            )
    kept = np.flatnonzero(is_shared[codes[0]])
    return [kept, *row_of[1:].take(codes[0][kept], axis=1)]


def undeclared_ids(sheets: list[Sheet], named: Container[str]) -> set[str]:
    """Without --on: the columns that several files share, and that differ in every row."""
    tables = [sheet for sheet in sheets if len(sheet.columns) > 1]
    found = set()
    for name in {name: None for sheet in tables for name in sheet.columns if name.casefold() not in named}:
        holders = [sheet for sheet in tables if name in sheet.columns]
        if len(holders) < 2 or not all(_starts_distinct(sheet.columns[name]) for sheet in holders):
            continue
        ids = _comparable(holders, name)
        if _are_equal(ids):
            found |= {name} if _are_distinct(ids[:1]) else set()
        elif all(_are_distinct([own]) for own in ids) and not _are_distinct(ids):
            raise ValueError(
                f"{holders[0].path} and {holders[1].path} both have IDs in column {name!r}, but not in the "
                f"same rows. Pass --on {name!r}, or remove that column to match by position."
            )
    return found


def is_unique(sheet: Sheet, name: str) -> bool:
    return _starts_distinct(sheet.columns[name]) and _are_distinct(_comparable([sheet], name))


def _starts_distinct(column: Column) -> bool:
    start = column[:_QUICK_LOOK]
    return not pa.types.is_nested(column.type) and len(start.unique()) == len(start)


def _comparable(sheets: list[Sheet], name: str) -> list[Column]:
    """As text, with "" for none. Or as integers, which match much sooner, if that loses no spelling."""
    columns = [sheet.column(name, "--on") for sheet in sheets]
    if all(_is_number_or_text(column.type) and not column.null_count for column in columns):
        with contextlib.suppress(pa.ArrowInvalid):
            numbers = [column.cast(pa.int64()) for column in columns]
            if all(whole.cast(own.type).equals(own) for whole, own in zip(numbers, columns, strict=True)):
                return numbers
    return [as_text(sheet, name, own).fill_null("") for sheet, own in zip(sheets, columns, strict=True)]


def _is_number_or_text(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.string(), pa.large_string())


def _codes(ids: list[Column]) -> np.ndarray:
    """Small numbers from 0, equal for equal IDs, for all the columns end to end."""
    joined = pa.chunked_array([chunk for column in ids for chunk in column.chunks])
    if pa.types.is_string(joined.type):
        return read_labels(joined, "IDs").values
    numbers = joined.to_numpy()
    if int(numbers.max()) - int(least := numbers.min()) < _MOST_SLOTS_PER_ID * len(numbers):
        return numbers - least
    return factorize(numbers)[0]


def _are_equal(ids: list[Column]) -> bool:
    return all(ids[0].equals(other) for other in ids[1:])


def _are_distinct(ids: list[Column]) -> bool:
    return np.bincount(_codes(ids)).max() == 1


def _shown(ids: Column) -> str:
    return listed(ids.cast(pa.string()).to_pylist())
