"""Gathers the truth, the clusterings and the points of the same samples from their files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..options import Reading
from ..terminal import listed
from .files import read_sheet
from .labels import read_labels
from .matching import Match, match_rows
from .points import coordinate_names, read_points
from .sheet import Column, Sheet


class Samples(NamedTuple):
    """The rows of one RUNS file that have a match in the other files."""

    path: Path
    clusterings: dict[str, Column]
    truth: Column | None
    X: np.ndarray | None
    coordinates: list[str]
    match: Match


def read_files(reading: Reading, runs: list[Path], truth: Path | None, points: Path | None) -> list[Samples]:
    """Each RUNS file is matched on its own. A file is read once, even if it plays several parts."""
    sheets: dict[Path, Sheet] = {}
    for path in filter(None, dict.fromkeys((*runs, truth, points))):
        sheets[path] = read_sheet(path, reading, path not in (*runs, truth), sheets.values())
    # Not every file needs each name, but one that no file has is a mistake.
    for option, names, paths in ("--on", reading.on, list(sheets)), ("--pred", reading.pred, runs):
        for name in filter(None, names):
            if not any(name in sheets[path].columns for path in paths):
                sheets[runs[0]].column(name, option)
    return [_gather(sheets, reading, path, truth, points) for path in dict.fromkeys(runs)]


def _gather(
    sheets: dict[Path, Sheet], reading: Reading, runs: Path, truth: Path | None, points: Path | None
) -> Samples:
    sheets = {path: sheets[path] for path in (runs, truth, points) if path}
    match = match_rows(sheets, reading, runs, None if points in (runs, truth) else points)
    sheets, rows = match.sheets, match.rows
    labels_true, X, true_names, coordinates = None, None, [], []
    free = {path: sheets[path].columns_except({*match.ids, *match.keys.get(path, ())}) for path in sheets}
    if truth:
        true_names = [reading.true] if reading.true else free[truth]
        if len(true_names) != 1:
            found = listed(true_names) or "only IDs"
            raise ValueError(f"{truth} has {found}. Name the true labels with --true, and any IDs with --on.")
        labels_true = read_labels(sheets[truth], true_names[0], "--true", rows.get(truth), reading)
        free[truth] = [name for name in free[truth] if name not in true_names] or free[truth]
    names = [name for name in reading.pred if name in sheets[runs].columns] or reading.pred or free[runs]
    if not names:
        raise ValueError(f"{runs} has only IDs. Add a column of labels for each clustering.")
    labels = {each: read_labels(sheets[runs], each, "--pred", rows.get(runs), reading) for each in names}
    if points:
        taken = {*match.keys.get(points, ()), *(true_names if points == truth else ())}
        taken.update(names if points == runs else ())
        coordinates = coordinate_names(sheets[points], reading, taken, {*true_names, *names}, match.ids)
        X = read_points(sheets[points], coordinates)
        if (kept := rows.get(points)) is not None:
            X = X[np.ix_(kept, kept)] if reading.has_distances and X.shape[0] == X.shape[1] else X[kept]
    return Samples(runs, labels, labels_true, X, coordinates, match)
