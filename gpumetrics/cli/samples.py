"""Gathers the truth, the clusterings and the points of the same samples from their files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .files import read_sheet
from .labels import read_labels
from .matching import Match, match_rows
from .options import Reading
from .points import coordinate_names, read_points
from .sheet import Column, Sheet
from .terminal import listed


class Samples(NamedTuple):
    """The rows of one RUNS file that have a match in the other files."""

    clusterings: dict[str, Column]
    truth: Column | None
    X: np.ndarray | None
    coordinates: list[str]
    match: Match


def read_samples(
    reading: Reading, runs: list[Path], truth: Path | None, points: Path | None = None
) -> dict[Path, Samples]:
    """Each RUNS file is matched on its own. A file is read once, even if it plays several parts."""
    sheets: dict[Path, Sheet] = {}
    for path in filter(None, dict.fromkeys((*runs, truth, points))):
        sheets[path] = read_sheet(path, reading, path not in (*runs, truth), sheets.values())
    # A misspelled name must not leave every file to its index.
    if all(reading.on) and not any(name in sheet.columns for sheet in sheets.values() for name in reading.on):
        for name in reading.on:
            sheets[runs[0]].column(name, "--on")
    samples = {}
    for path in dict.fromkeys(runs):
        own = {each: sheets[each] for each in (path, truth, points) if each}
        match = match_rows(own, reading, None if points in (path, truth) else points)
        samples[path] = _gather(match, reading, path, truth, points)
    for name in reading.pred:
        if not any(name in own.clusterings for own in samples.values()):
            sheets[runs[0]].column(name, "--pred")
    return samples


def _gather(match: Match, reading: Reading, runs: Path, truth: Path | None, points: Path | None) -> Samples:
    sheets, labels_true, X, true_names, coordinates = match.sheets, None, None, [], []
    free = {path: sheets[path].columns_except({*match.ids, *match.keys.get(path, ())}) for path in sheets}
    if truth:
        true_names = [_true_column(sheets[truth], free[truth], reading.true)]
        labels_true = read_labels(sheets[truth], true_names[0], match.rows.get(truth), reading, noise=None)
        free[truth] = [name for name in free[truth] if name not in true_names] or free[truth]
    names = _predicted_columns(sheets[runs], free[runs], reading.pred)
    rows = match.rows.get(runs)
    clusterings = {name: read_labels(sheets[runs], name, rows, reading, reading.noise) for name in names}
    if points:
        own = {*(true_names if points == truth else ()), *(names if points == runs else ())}
        taken = own.union(match.keys.get(points, ()))
        coordinates = coordinate_names(sheets[points], reading, taken, {*true_names, *names}, match.ids)
        X = read_points(sheets[points], coordinates)
        if (kept := match.rows.get(points)) is not None:
            X = X[np.ix_(kept, kept)] if reading.has_distances and X.shape[0] == X.shape[1] else X[kept]
    return Samples(clusterings, labels_true, X, coordinates, match)


def _true_column(sheet: Sheet, free: list[str], chosen: str | None) -> str:
    if chosen is not None:
        sheet.column(chosen, "--true")
        return chosen
    if len(free) != 1:
        raise ValueError(
            f"{sheet.path} has the columns {listed(sheet.columns_except(set()) or sheet.index_names)}. "
            "Name that of the true labels with --true, and any IDs with --on."
        )
    return free[0]


def _predicted_columns(sheet: Sheet, free: list[str], chosen: list[str]) -> list[str]:
    """Of several RUNS files, each needs only one of the chosen columns."""
    present = [name for name in chosen if name in sheet.columns]
    if chosen and not present:
        sheet.column(chosen[0], "--pred")
    if not (present or free):
        raise ValueError(f"{sheet.path} has only IDs. Add a column of labels for each clustering.")
    return present or free
