"""Checks that files which are matched by position do not hold their samples in different orders."""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..options import Reading
from .ids import are_distinct, comparable, counts_rows, encoded, id_column
from .sheet import Column, Sheet

_QUICK_LOOK = 1000  # This many rows rule out most columns as IDs.


def shared_ids(first: Sheet, second: Sheet, reading: Reading, has_points: bool) -> set[str]:
    """Return the columns of IDs that both files have. IDs in another order need an option."""
    ours, theirs = _candidates(first, reading), _candidates(second, reading)
    theirs = {name: column for name, column in theirs.items() if not (has_points and has_fractions(column))}
    shared, conflicts = set(), []
    for name in ours.keys() & theirs.keys():
        if name or not (counts_rows(first) or counts_rows(second)):
            left, right = comparable(ours[name], theirs[name])
            if left.equals(right):
                shared |= {name} if are_distinct(left) else set()
            elif are_distinct(left) and are_distinct(right) and not are_distinct(left, right):
                conflicts.append((name, name))
    if not (shared or conflicts or reading.by_position):
        names = [[name for name in side if not has_fractions(side[name])] for side in (ours, theirs)]
        conflicts = [(a, b) for a, b in product(*names) if _is_reordering(*comparable(ours[a], theirs[b]))]
        if unordered := [sheet.path for sheet in (first, second) if not sheet.is_ordered]:
            raise ValueError(f"The parts of {unordered[0]} have no known order. Pass --on, or --by-position.")
    if conflicts and not reading.by_position:
        options = " ".join(f"--on {name!r}" for name in dict.fromkeys(max(conflicts)))
        raise ValueError(f"{first.path} and {second.path} differ in order. Pass {options} or --by-position.")
    return shared | {name for name, _ in conflicts}


def starts_distinct(column: Column) -> bool:
    return _is_scalar(column) and len(column[:_QUICK_LOOK].unique()) == min(len(column), _QUICK_LOOK)


def has_fractions(column: Column) -> bool:
    start = column[:_QUICK_LOOK]
    if pa.types.is_floating(start.type):
        return bool(np.any(np.trunc(numbers := start.to_numpy()) != numbers))
    is_text = pa.types.is_string(start.type)
    return is_text and bool(pc.any(pc.match_substring_regex(start, r"^\s*[+-]?\d*[.,]0*[1-9]")).as_py())


def _candidates(sheet: Sheet, reading: Reading) -> dict[str, Column]:
    """An index may hold IDs, and so may a column without repeats that is not needed for another part."""
    others = sheet.columns_except(set())
    taken = {reading.true, *reading.pred, *(reading.coordinates or ()), *(others if len(others) == 1 else ())}
    names = [name for name in sheet.columns if name not in taken and name not in sheet.unnamed_index]
    found = {name: sheet.columns[name] for name in names if starts_distinct(sheet.columns[name])}
    levels = sheet.index_names
    if not found.keys() >= set(levels) and all(_is_scalar(sheet.columns[name]) for name in levels):
        found[""] = id_column(sheet, levels)
    return found


def _is_scalar(column: Column) -> bool:
    return pa.types.is_primitive(kind := column.type) or ("string" in str(kind) and not kind.num_fields)


def _is_reordering(first: Column, second: Column) -> bool:
    if first.equals(second) or pc.min_max(first) != pc.min_max(second):
        return False
    (left, right), _ = encoded(first, second)
    return np.array_equal(np.bincount(left), np.bincount(right))
