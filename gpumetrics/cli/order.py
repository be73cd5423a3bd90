"""Checks that files which are matched by position do not hold their samples in different orders."""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .ids import are_distinct, comparable, counts_rows, encoded, id_column
from .options import Reading
from .sheet import Column, Sheet

_QUICK_LOOK = 1000  # This many rows rule out most columns as IDs.


def shared_ids(first: Sheet, second: Sheet, reading: Reading, has_points: bool) -> set[str]:
    """Returns the columns of IDs that both files have. IDs in another order need an option."""
    ours, theirs = _candidates(first, reading, False), _candidates(second, reading, has_points)
    shared, conflicts = set(), []
    for name in ours.keys() & theirs.keys():
        if name or not (counts_rows(first) or counts_rows(second)):
            ids = comparable(ours[name], theirs[name])
            if ids[0].equals(ids[1]):
                shared |= {name} if are_distinct(ids[0]) else set()
            elif all(map(are_distinct, ids)) and pc.any(pc.is_in(*ids)).as_py():
                shared.add(name)
                conflicts.append((name, name))
    if reading.by_position:
        return shared
    if not shared:
        names = [[name for name in side if not has_fractions(side[name])] for side in (ours, theirs)]
        conflicts = [(a, b) for a, b in product(*names) if _is_reordering(*comparable(ours[a], theirs[b]))]
    if conflicts:
        options = " ".join(f"--on {name!r}" for name in dict.fromkeys(max(conflicts)))
        raise ValueError(
            f"{first.path} and {second.path} share IDs, but not in the same rows. "
            f"Pass {options} to match rows by them, or --by-position."
        )
    if not (shared or (first.is_ordered and second.is_ordered)):
        folder = second if first.is_ordered else first
        raise ValueError(f"The parts of {folder.path} have no known order. Pass --on, or --by-position.")
    return shared


def starts_distinct(column: Column) -> bool:
    return _is_scalar(column) and len(column[:_QUICK_LOOK].unique()) == min(len(column), _QUICK_LOOK)


def has_fractions(column: Column) -> bool:
    start = column[:_QUICK_LOOK]
    if pa.types.is_floating(start.type):
        return bool(np.any(np.trunc(numbers := start.to_numpy()) - numbers != 0))
    is_text = pa.types.is_string(start.type)
    return is_text and bool(pc.any(pc.match_substring_regex(start, r"^\s*[+-]?\d*[.,]0*[1-9]")).as_py())


def _candidates(sheet: Sheet, reading: Reading, holds_points: bool) -> dict[str, Column]:
    """An index may hold IDs, and so may a column without repeats that is not needed for another part."""
    others = sheet.columns_except(set())
    taken = {reading.true, *reading.pred, *(reading.coordinates or ()), *(others if len(others) == 1 else ())}
    found = {
        name: column
        for name, column in sheet.columns.items()
        if name not in taken and name not in sheet.unnamed_index
        if not (holds_points and has_fractions(column)) and starts_distinct(column)
    }
    levels = sheet.index_names
    if not found.keys() >= set(levels) and all(_is_scalar(sheet.columns[name]) for name in levels):
        found[""] = id_column(sheet, levels)
    return found


def _is_scalar(column: Column) -> bool:
    kind = column.type
    return pa.types.is_primitive(kind) or (not pa.types.is_nested(kind) and "string" in str(kind))


def _is_reordering(first: Column, second: Column) -> bool:
    if first.equals(second) or pc.min_max(first) != pc.min_max(second):
        return False
    return np.array_equal(*map(np.bincount, encoded(first, second)[0]))
