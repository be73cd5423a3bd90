"""Gathers the truth, the clusterings and the points of the same samples from their files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ..options import Reading
from ..terminal import listed
from .files import read_sheet
from .labels import read_labels
from .matching import Match, match_rows
from .points import coordinate_names, read_points, read_weights
from .sheet import Column, Sheet


class Samples(NamedTuple):
    """The rows of one RUNS file that have a match in the other files."""

    path: Path
    clusterings: dict[str, Column]
    truth: Column | None
    X: np.ndarray | None
    coordinates: list[str]
    match: Match
    weights: np.ndarray | None
    share: float  # Of the samples in the files of labels that are not ignored, this share is here.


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
    match = match_rows(sheets, reading, runs, None if points in (runs, truth) else points, truth)
    sheets, rows = match.sheets, match.rows
    labels_true, X, true_names, coordinates = None, None, [], []
    free = {
        path: sheets[path].columns_except({*match.ids, *match.keys.get(path, ()), reading.weights or ""})
        for path in sheets
    }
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
        taken = {reading.weights, *match.keys.get(points, ()), *(true_names if points == truth else ())}
        taken.update(names if points == runs else ())
        coordinates = coordinate_names(sheets[points], reading, taken, {*true_names, *names}, match.ids)
        X = read_points(sheets[points], coordinates)
        if (kept := rows.get(points)) is not None:
            _require_every_row(points, kept, "points")
            X = X[np.ix_(kept, kept)] if reading.has_distances and X.shape[0] == X.shape[1] else X[kept]
    weights, every_weight = _weights(match, reading.weights) if reading.weights else (None, {})
    is_ignored = None
    if truth and reading.ignore is not None and match.n_unmatched:
        every = read_labels(
            sheets[truth], true_names[0], "--true", None, reading._replace(drops_missing=True)
        )
        is_ignored = np.asarray(pc.equal(every.dictionary_decode(), reading.ignore).fill_null(False))
    share = _share(match, runs, truth, every_weight, is_ignored) if match.n_unmatched else 1.0
    return Samples(runs, labels, labels_true, X, coordinates, match, weights, share)


def _require_every_row(path: Path, rows: np.ndarray, what: str) -> None:
    if rows.min() < 0:
        raise ValueError(f"{path} has no {what} for the rows that --missing outside keeps. Put them in RUNS.")


def _weights(match: Match, name: str) -> tuple[np.ndarray, dict[Path, np.ndarray]]:
    """Return the weights of the samples, and those of all rows in each file that has the column."""
    holders = [sheet for sheet in match.sheets.values() if name in sheet.columns] or [*match.sheets.values()][
        :1
    ]
    every, matched = {sheet.path: read_weights(sheet, name) for sheet in holders}, []
    for path, values in every.items():
        if (rows := match.rows.get(path)) is not None:
            _require_every_row(path, rows, "weights")
        matched.append(values if rows is None else values[rows])
        if not np.array_equal(matched[0], matched[-1]):
            raise ValueError(f"--weights: {name!r} differs between {holders[0].path} and {path}. Rename one.")
    return matched[0], every


def _share(
    match: Match,
    runs: Path,
    truth: Path | None,
    weights: dict[Path, np.ndarray],
    is_ignored: np.ndarray | None,
) -> float:
    """An unmatched row weighs 1 if its own file gives it no weight."""
    rows = {path: match.rows.get(path, np.arange(sheet.n_rows)) for path, sheet in match.sheets.items()}
    kept = next((values[rows[path]] for path, values in weights.items()), np.ones(len(rows[runs])))
    lost = float(match.n_unmatched)
    for path in dict.fromkeys(filter(None, (runs, truth))):
        own = weights.get(path, np.ones(match.sheets[path].n_rows))
        if path == truth and is_ignored is not None:
            own, kept = own * ~is_ignored, kept * ~(is_ignored[rows[path]] & (rows[path] >= 0))
        lost += (np.delete(own, rows[path][rows[path] >= 0]) - 1).sum()
    return float(kept.sum() / (kept.sum() + max(lost, 0) or 1))
