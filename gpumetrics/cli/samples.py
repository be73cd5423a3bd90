"""Gathers the truth, the clusterings and the points of the same samples from their files."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._inputs.labels import read_labels as read_in_library
from .files import read_sheet
from .ids import is_unique, rows_by_id, undeclared_ids
from .labels import read_labels
from .options import Reading
from .points import read_points
from .positions import lined_up, require_known_header
from .sheet import Column, Sheet
from .terminal import listed, note


class Samples(NamedTuple):
    clusterings: dict[str, Column]
    truth: Column | None
    X: np.ndarray | None


def read_samples(
    reading: Reading, runs: Path, truth: Path | None, points: Path | None = None, is_square: bool = False
) -> Samples:
    """One file may play several parts. `is_square` says that the points are a matrix of distances."""
    _load_loops_meanwhile()
    sheets: dict[Path, Sheet] = {}
    for path in filter(None, dict.fromkeys((runs, truth, points))):
        sheets[path] = read_sheet(path, reading, path not in (runs, truth), sheets.values())
    if reading.on:
        own_points = points if points not in (runs, truth) else None
        ids, rows = {reading.on}, _joined_rows(sheets, reading.on, runs, own_points)
    else:
        sheets = dict(zip(sheets, lined_up(list(sheets.values())), strict=True))
        ids, rows = undeclared_ids(list(sheets.values()), reading.named_columns), dict.fromkeys(sheets)
    free = {path: _free_columns(sheet, ids) for path, sheet in sheets.items()}

    labels_true = X = None
    if truth:
        name = _true_column(sheets[truth], free[truth], reading.true)
        labels_true = read_labels(sheets[truth], name, rows[truth], reading, noise=None)
        free[truth] = [other for other in free[truth] if other != name] or free[truth]
    names = _predicted_columns(sheets[runs], free[runs], reading.pred)
    clusterings = {
        name: read_labels(sheets[runs], name, rows[runs], reading, reading.noise) for name in names
    }
    _note_absent_noise(clusterings, reading.noise)
    if points:
        X = read_points(
            sheets[points], [name for name in free[points] if points != runs or name not in names]
        )
        if (kept := rows[points]) is not None:
            X = X[np.ix_(kept, kept)] if is_square and X.shape[0] == X.shape[1] else X[kept]
    return Samples(clusterings, labels_true, X)


def _load_loops_meanwhile() -> None:
    """Loading Numba takes as long as reading a million rows, and Arrow reads without the GIL."""
    pool = ThreadPoolExecutor(1)
    pool.submit(read_in_library, pa.array(["any"]), "labels")
    pool.shutdown(wait=False)


def _joined_rows(
    sheets: dict[Path, Sheet], on: str, runs: Path, points: Path | None
) -> dict[Path, np.ndarray | None]:
    """None stands for all rows as they are. Points without IDs are lined up with the runs, in `sheets`."""
    keyed = {path: sheet for path, sheet in sheets.items() if path != points or on in sheet.columns}
    rows = dict(zip(keyed, rows_by_id(list(keyed.values()), on), strict=True))
    for sheet in keyed.values():
        require_known_header(sheet)
    if points and points not in keyed:
        _, sheets[points] = lined_up([sheets[runs], sheets[points]])
        if sheets[points].matrix is None:
            note(f"{points} has no column {on!r}, so its rows are taken to be in the order of {runs}.")
        rows[points] = rows[runs]
    return {
        path: None if np.array_equal(chosen, np.arange(sheets[path].n_rows)) else chosen
        for path, chosen in rows.items()
    }


def _free_columns(sheet: Sheet, ids: set[str]) -> list[str]:
    """Those that are neither IDs nor row names."""
    if sheet.row_names and len(sheet.columns) > 1 and is_unique(sheet, sheet.row_names):
        ids = ids | {sheet.row_names}
    return [name for name in sheet.columns if name not in ids]


def _true_column(sheet: Sheet, free: list[str], chosen: str | None) -> str:
    if chosen is not None:
        sheet.column(chosen, "--true")
        return chosen
    if len(free) != 1:
        raise ValueError(
            f"{sheet.path} has the columns {listed(list(sheet.columns))}. "
            "Name that of the true labels with --true, and any IDs with --on."
        )
    return free[0]


def _predicted_columns(sheet: Sheet, free: list[str], chosen: list[str]) -> list[str]:
    for name in chosen:
        sheet.column(name, "--pred")
    if not (chosen or free):
        raise ValueError(f"{sheet.path} has only IDs. Add a column of labels for each clustering.")
    return chosen or free


def _note_absent_noise(clusterings: dict[str, Column], noise: str | None) -> None:
    if noise is not None and all(pc.index(c.dictionary, noise).as_py() < 0 for c in clusterings.values()):
        note(f"--noise: no clustering has the label {noise!r}.")
