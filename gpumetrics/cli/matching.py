"""Matches the rows of several files, by ID or by position."""

from collections.abc import Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import as_text
from .files import Column, Sheet
from .terminal import listed, note

_QUICK_LOOK = 1000  # rows


def rows_by_id(sheets: list[Sheet], on: str) -> list[np.ndarray]:
    """For each file, the rows whose ID is in all files, in the order of the first."""
    ids = [_ids(sheet, on) for sheet in sheets]
    codes, n_ids = _shared_codes(ids)
    row_of = np.full((len(sheets), n_ids), -1)
    for sheet, own_ids, own_codes, rows in zip(sheets, ids, codes, row_of, strict=True):
        rows[own_codes] = np.arange(sheet.n_rows)
        if len(repeated := np.flatnonzero(rows[own_codes] != np.arange(sheet.n_rows))):
            first, second = np.flatnonzero(own_codes == own_codes[repeated[0]])[:2]
            raise ValueError(
                f"{sheet.path} has ID {own_ids[first].as_py()!r} in rows {first + 1:,} and {second + 1:,}. "
                f"Remove duplicates ({len(repeated):,} in all), or pass --on a column that is unique."
            )
    is_shared = np.asarray(row_of.min(axis=0) >= 0)
    if not is_shared.any():
        examples = "; ".join(
            f"{sheet.path} has {listed(own[:2].to_pylist())}" for sheet, own in zip(sheets, ids, strict=True)
        )
        raise ValueError(f"No ID is in every file: {examples}. IDs are text, so spell them alike.")
    for sheet, own_ids, own_codes in zip(sheets, ids, codes, strict=True):
        if len(unmatched := np.flatnonzero(~is_shared[own_codes])):
            note(
                f"{sheet.path}: left out {len(unmatched):,} of {sheet.n_rows:,} rows as unmatched, "
                f"with IDs such as {listed(own_ids.take(unmatched[:3]).to_pylist())}."
            )
    return list(row_of[:, codes[0][is_shared[codes[0]]]])


def require_same_rows(sheets: list[Sheet]) -> None:
    for sheet in sheets[1:]:
        if sheet.n_rows != sheets[0].n_rows:
            raise ValueError(
                f"{sheets[0]}, but {sheet}. Match rows by ID with --on, or check for a header that was "
                "misread (--header, --no-header), a title, a footer or blank rows."
            )


def require_known_headers(sheets: list[Sheet]) -> None:
    """For files of equally many rows, one that is sure of its first row confirms the guesses of the rest."""
    if all(sheet.layout and not sheet.layout.is_sure for sheet in sheets):
        first = sheets[0]
        assert first.layout is not None
        cells = first.layout.header or [column[0].as_py() for column in first.columns.values()]
        raise ValueError(
            f"{first.path} starts with {listed(cells)}, which may be a header or a sample. "
            "Pass --header or --no-header."
        )


def undeclared_ids(sheets: list[Sheet], named: Container[str]) -> set[str]:
    """Without --on: the columns that several files share, and that differ in every row."""
    tables = [sheet for sheet in sheets if len(sheet.columns) > 1]
    found = set()
    for name in {name: None for sheet in tables for name in sheet.columns if name.casefold() not in named}:
        holders = [sheet for sheet in tables if name in sheet.columns]
        if len(holders) > 1 and all(is_unique(sheet.columns[name]) for sheet in holders):
            ids = [as_text(sheet, name, sheet.columns[name]) for sheet in holders]
            if all(ids[0].equals(other) for other in ids[1:]):
                found.add(name)
            else:
                _refuse_if_shuffled(holders, name, ids)
    return found


def is_unique(column: Column) -> bool:
    if pa.types.is_nested(column.type):
        return False
    return all(len(part.unique()) == len(part) for part in (column[:_QUICK_LOOK], column))


def _refuse_if_shuffled(holders: list[Sheet], name: str, ids: list[Column]) -> None:
    if _shared_codes(ids)[1] < sum(map(len, ids)):
        raise ValueError(
            f"{holders[0].path} and {holders[1].path} both have IDs in column {name!r}, but not in the same "
            f"rows. Pass --on {name!r}, or remove that column to match by position."
        )


def _ids(sheet: Sheet, on: str) -> Column:
    ids = as_text(sheet, on, sheet.column(on, "--on"))
    if (row := pc.index(pc.equal(ids, "").fill_null(True), True).as_py()) >= 0:
        raise ValueError(f"{sheet.path} has no ID in row {row + 1:,}. Fill it in, or remove that row.")
    return ids


def _shared_codes(ids: list[Column]) -> tuple[list[np.ndarray], int]:
    """Numbers the IDs of all files in one hash table."""
    chunks = [chunk for column in ids for chunk in getattr(column, "chunks", [column])]
    encoded = pa.chunked_array(chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return np.split(codes, np.cumsum([len(column) for column in ids[:-1]], dtype=int)), int(codes.max()) + 1
