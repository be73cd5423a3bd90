"""Matches the rows of several files, by ID or by position."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ..options import Reading
from ..terminal import listed, note
from .ids import comparable, counts_rows, id_column, rows_by_id
from .order import shared_ids
from .sheet import Sheet

Keys = dict[Path, Sequence[str]]  # These columns join each file, unless it is matched by position.


class Match(NamedTuple):
    """A match says which rows of each file are the same samples."""

    sheets: dict[Path, Sheet]
    keys: Keys
    ids: set[str]  # Files that are matched by position share these columns of IDs.
    rows: dict[Path, np.ndarray]  # A file whose rows all stay in place has no entry.
    n_unmatched: int  # So many IDs in the files of labels are left out.


def match_rows(
    sheets: dict[Path, Sheet], reading: Reading, runs: Path, points: Path | None, truth: Path | None
) -> Match:
    """`runs` comes first among the sheets. `points` is given only if that file holds no labels.

    Under --missing outside, a sample that the truth lacks is kept, and has the row -1 there.
    """
    keys = _keys(sheets, reading, runs, points) if reading.on else {}
    in_line = _lined_up([sheet for path, sheet in sheets.items() if path == runs or path not in keys])
    ids = {name for a, b in combinations(in_line, 2) for name in shared_ids(a, b, reading, b.path == points)}
    sheets = sheets | {sheet.path: sheet for sheet in in_line}
    if not keys:
        return Match(sheets, keys, ids, {}, 0)
    columns = {path: id_column(sheets[path], names) for path, names in keys.items()}
    joined, n_samples = rows_by_id(
        columns, len(keys.keys() - {points}), truth if reading.is_outside and truth != runs else None
    )
    for sheet in (sheets[path] for path in keys):
        _require_known_header(sheet)
        # Row numbers overlap many unrelated IDs, such as those that count from 1 and not from 0.
        if not {"", *sheet.columns} & set(reading.on) and n_samples > sheet.n_rows and counts_rows(sheet):
            raise ValueError(f"{sheet.path} has no {reading.on[0]!r}. Add --on '' to use its row numbers.")
    rows = dict.fromkeys(sheets, joined[0]) | dict(zip(keys, joined, strict=True))
    moved = {path: at for path, at in rows.items() if not np.array_equal(at, np.arange(sheets[path].n_rows))}
    return Match(sheets, keys, ids, moved, n_samples - len(joined[0]))


def _keys(sheets: dict[Path, Sheet], reading: Reading, runs: Path, points: Path | None) -> Keys:
    """Each file uses the names from --on that it has, or else its index. Points may have neither."""
    keys: Keys = {}
    for path, sheet in sheets.items():
        named = [name for name in reading.on if name in sheet.columns]
        if named or path != points:
            keys[path] = named or sheet.index_names or reading.on[:1]
        elif sheet.index_names and not reading.by_position:
            ids = id_column(sheets[runs], keys[runs]), id_column(sheet, sheet.index_names)
            if not counts_rows(sheet) or ("" in reading.on and pc.all(pc.is_in(*comparable(*ids))).as_py()):
                keys[path] = sheet.index_names
    return keys


def _lined_up(sheets: list[Sheet]) -> list[Sheet]:
    """The files must be equally long. One whose first row is certain then confirms the others."""
    sure = next((sheet for sheet in sheets if not sheet.layout or sheet.layout.is_sure), None)
    sheets = [_without_default_header(sheet, sure) if sure else sheet for sheet in sheets]
    for sheet in sheets[1:]:
        if sheet.n_rows != sheets[0].n_rows:
            raise ValueError(
                f"{sheets[0]}, but {sheet}. Match rows by ID with --on, or check for a header that was "
                "misread (--header, --no-header), a title, a footer or blank rows."
            )
    _require_known_header(sure or sheets[0])
    return sheets


def _require_known_header(sheet: Sheet) -> None:
    if sheet.layout and not sheet.layout.is_sure:
        row = listed(sheet.layout.first_row)
        raise ValueError(f"{sheet.path}: {row} may be a header or a sample. Pass --header or --no-header.")


def _without_default_header(sheet: Sheet, sure: Sheet) -> Sheet:
    """The 0 that pandas writes above labels looks like one of them, but makes the file a row too long."""
    layout, names = sheet.layout, list(map(str, range(len(sheet.columns))))
    may_be_header = layout and not (layout.is_sure or layout.has_header) and sheet.n_rows == sure.n_rows + 1
    if not (layout and may_be_header and layout.first_row[: len(names)] == names):
        return sheet
    note(f"{sheet.path}: took {listed(names)} for its header, since {sure.path} has one row fewer.")
    columns = {name: column[1:] for name, column in zip(names, sheet.columns.values(), strict=True)}
    return sheet._replace(n_rows=sure.n_rows, columns=columns, layout=layout._replace(has_header=True))
