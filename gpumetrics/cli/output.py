"""Prints what was scored, and the scores as a table, as JSON or as CSV."""

import csv
import json
import math
import sys
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import gpumetrics as gm

from .._tables.scatter import Scattered, strays_of
from .._text import printable
from .options import Format, Reading
from .terminal import listed, note

if TYPE_CHECKING:
    from .readers.matching import Match
    from .readers.samples import Samples


class Change(NamedTuple):
    worst: list[Scattered]
    total: int  # So many groups are scattered.
    strays: float  # They have so many samples outside their largest parts.


Changes: TypeAlias = dict[str, dict[str, Change]]  # Each clustering maps to its "splits" and "merges".

_TITLES = {"splits": "true classes that it splits", "merges": "clusters that merge true classes"}
_MOST_PARTS = 5
_MOST_PROOFREAD = 1000  # Only so many distinct labels are compared.
_FORMULA_STARTS = tuple("=+-@")


def changes_of(comparison: "gm.Comparison", limit: int) -> dict[str, Change]:
    changes = {}
    for side, (kind, worst) in enumerate({"splits": comparison.splits, "merges": comparison.merges}.items()):
        _, strays = strays_of(comparison._cells(), side, len(comparison._labels[side]))
        changes[kind] = Change(worst(limit), int((strays > 0).sum()), strays.sum().item())
    return changes


def print_matching(files: "list[Samples]") -> None:
    """One line says how rows were matched, and which columns are the coordinates."""
    clauses = [_matching(samples.match) for samples in files]
    if len(files) > 1:
        clauses = [f"{own.path}: {how}" for own, how in zip(files, clauses, strict=True)]
    if (X := files[0].X) is not None:
        clauses.append(f"coordinates ({X.shape[1]:,}): {listed(files[0].coordinates) or 'all columns'}")
    note("; ".join(clauses) + ".")


def _matching(match: "Match") -> str:
    runs = next(iter(match.sheets.values()))
    ways: dict[str, list[str]] = {}
    for path, sheet in match.sheets.items():
        names = match.keys.get(path, ())
        way = "position" if not names else "the index" if names == sheet.unnamed_index else listed(names)
        ways.setdefault(way, []).append(str(path))
    how = [
        f"by {way} in {' and '.join(paths)}" if len(ways) > 1 else f"by {way}" for way, paths in ways.items()
    ]
    n_rows = len(match.rows[runs.path]) if runs.path in match.rows else runs.n_rows
    ids = f", with IDs in {listed(sorted(match.ids - {''}))}" if match.ids - {""} else ""
    return f"matched {n_rows:,} rows {', '.join(how)}{ids}"


def print_label_notes(files: "list[Samples]", reading: Reading) -> None:
    """These facts leave no doubt about what is scored, but they can point to a typing mistake."""
    clusterings = [pair for samples in files for pair in samples.clusterings.items()]
    for option, label in ("--noise-true", reading.noise_true), ("--ignore", reading.ignore):
        if label is not None and files[0].truth and files[0].truth.dictionary.index(label).as_py() < 0:
            note(f"{option}: the truth has no label {label!r}.")
    if (noise := reading.noise) is not None and all(
        column.dictionary.index(noise).as_py() < 0 for _, column in clusterings
    ):
        note(f"--noise: no clustering has the label {noise!r}.")
    subjects = [(f"column {name!r}", column) for name, column in clusterings]
    for subject, column in [("the truth", files[0].truth), *subjects] if files[0].truth else subjects:
        first_with: dict[str, str] = {}
        for text in column.dictionary[:_MOST_PROOFREAD].drop_null().to_pylist():
            if (other := first_with.setdefault(text.casefold(), text)) != text:
                note(f"{other!a} and {text!a} in {subject} count as different labels.")
                break


def print_scores(result: "gm.Evaluation", form: Format, changes: Changes) -> None:
    if form is Format.table:
        print(result)
        _print_changes(changes)
        return
    columns = [result[column].tolist() for column in result.columns]
    rows = {
        str(name): dict(zip(result.columns, values, strict=True))
        for name, *values in zip(result.names, *columns, strict=True)
    }
    if form is Format.json:
        _print_json(rows, changes)
    else:
        _print_csv(result.columns, rows)
    for name, reasons in result.reasons.items():
        for score, reason in reasons.items():
            note(f"{name!r} has no {score}: {reason}.")


def _print_changes(changes: Changes) -> None:
    for name, kinds in changes.items():
        for kind, (groups, total, strays) in kinds.items():
            totals = f"{total:,}; stray samples: {_amount(strays)}" if total else "none"
            print(f"\n{printable(name)}: {_TITLES[kind]}: {totals}")
            labels = [printable(group.label) for group in groups]
            width = max(map(len, labels), default=0)
            for label, group in zip(labels, groups, strict=True):
                print(f"  {label:{width}}  {_amount(group.size)} samples: {_parts(group)}")


def _amount(samples: float) -> str:
    return f"{samples:,}" if isinstance(samples, int) else f"{samples:,.6g}"


def _parts(group: Scattered) -> str:
    shown = [
        f"{_amount(count)} in {printable(label)}" for label, count in list(group.parts.items())[:_MOST_PARTS]
    ]
    others = len(group.parts) - len(shown)
    return ", ".join(shown) + (f", the rest in {others:,} more" if others else "")


def _print_json(rows: dict[str, dict[str, float]], changes: Changes) -> None:
    document = {
        name: {score: _json_number(value) for score, value in scores.items()}
        | {key: value for pair in changes.get(name, {}).items() for key, value in _json_change(*pair).items()}
        for name, scores in rows.items()
    }
    print(json.dumps(document, indent=2, allow_nan=False))


def _json_change(kind: str, change: Change) -> dict[str, object]:
    return {
        kind: [group._asdict() for group in change.worst],
        f"n_{kind}": change.total,
        f"{kind}_strays": change.strays,
    }


def _json_number(value: float) -> object:
    """JSON has neither NaN nor infinity. Python's float() and JavaScript's Number() read "Infinity"."""
    return value if math.isfinite(value) else None if math.isnan(value) else json.dumps(value)


def _print_csv(columns: list[str], rows: dict[str, dict[str, float]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["clustering", *columns])
    for name, scores in rows.items():
        writer.writerow([_as_text(name), *("" if math.isnan(value) else value for value in scores.values())])


def _as_text(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. In many countries, a semicolon starts a cell."""
    cells = printable(name).split(";")
    return ";".join(f"'{cell}" if cell.lstrip(' "').startswith(_FORMULA_STARTS) else cell for cell in cells)
