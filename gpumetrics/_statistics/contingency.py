"""Counts contingency tables: densely where they are small, and by sorting keys where they are not."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._backends.label_loops import Cells, end_key
from .._inputs.labeling import Labeling
from .axes import Axes, Stack, blocks, find_axes, without_gaps
from .tables import Tables

Part = TypeVar("Part")

BYTES_PER_KEY = 16  # a key and its sort buffer, or its share of the counted cells
_ALWAYS_DENSE = 4096  # cells
_WORTH_CLOSING_GAPS = 2**14  # samples; fewer are sorted sooner


class Contingency(NamedTuple):
    """The table of two labelings, with the axes that lead back to their labels."""

    tables: Tables
    rows: Axes
    columns: Axes


def contingency(
    backend: Backend,
    true: Labeling,
    pred: Labeling,
    noise: object = None,
    true_noise: object = None,
    may_recode: bool = True,
) -> Contingency:
    """Without `may_recode`, raises NeedsCodes where it would number the samples anew."""
    n = len(true)
    # A wrong guess shows as uncounted samples, which missing labels would hide.
    may_guess = not (true.has_missing or pred.has_missing)
    while True:
        rows = find_axes(backend, Stack.of(true, true_noise), may_guess, may_recode)
        columns = find_axes(backend, Stack.of(pred, noise), may_guess, may_recode)
        if n >= _WORTH_CLOSING_GAPS and not fits_densely(backend, rows, columns):
            rows, columns = (without_gaps(backend, side, may_recode) for side in (rows, columns))
        tables = count_tables(backend, rows, columns, rows.fields, columns.fields)
        if not may_guess or tables.totals.item(0, field.SAMPLES) == n:
            return Contingency(tables, rows, columns)
        may_guess = False


def most_dense_cells(backend: Backend, n: int) -> int:
    """The largest table that is counted densely. The kernels number its cells in 32 bits."""
    return max(_ALWAYS_DENSE, min(backend.dense_cells_per_sample * n, backend.workspace // 8, 2**31))


def fits_densely(backend: Backend, rows: Axes, columns: Axes) -> bool:
    cells = rows.fields.item(0, field.SPAN) * columns.fields.item(0, field.SPAN)
    return cells <= most_dense_cells(backend, rows.values.shape[1])


def count_tables(
    backend: Backend, rows: Axes, columns: Axes, row_fields: np.ndarray, column_fields: np.ndarray
) -> Tables:
    """One table for each pair of axes in the two `fields`. They are all dense, or all sparse."""
    layout = _layout(row_fields, column_fields)
    cells = end_key(layout)
    if cells > len(layout) * most_dense_cells(backend, rows.values.shape[1]):
        return Tables(backend, _count_sparsely(backend, rows, columns, layout))
    counts = backend.xp.zeros(cells, np.int64)
    for _, (row_block, column_block) in blocks(backend, rows.values, columns.values, tables=len(layout)):
        backend.count_cells(row_block, column_block, layout, counts)
    return Tables(backend, Cells(layout, counts, None))


def add_cells(
    backend: Backend, first: tuple[Array, Array], second: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The sum of two sparse tables, each given as ascending keys and their counts."""
    xp = backend.xp
    keys = xp.concatenate([first[0], second[0]])
    order = xp.argsort(keys, kind="stable")  # on the CPU, one merge of the two runs
    keys, ends = _runs(backend, keys[order])
    return keys, _steps(backend, xp.cumsum(xp.concatenate([first[1], second[1]])[order])[ends])


def merge_in_turn(
    merge: Callable[[Part, Part], Part], parts: Iterable[Part], size: Callable[[Part], int]
) -> Part:
    """Parts are merged when their sizes are alike, so that no cell is merged more than log n times."""
    waiting: list[Part] = []
    for part in parts:
        waiting.append(part)
        while len(waiting) > 1 and size(waiting[-2]) <= 2 * size(waiting[-1]):
            waiting.append(merge(waiting.pop(-2), waiting.pop()))
    while len(waiting) > 1:
        waiting.append(merge(waiting.pop(-2), waiting.pop()))
    return waiting[0]


def _layout(row_fields: np.ndarray, column_fields: np.ndarray) -> np.ndarray:
    """With the slots of dense tables."""
    layout = np.zeros((len(row_fields), field.END_SLOT + 1), np.int64)
    layout[:, : field.COLUMN_SOURCE] = row_fields
    layout[:, field.COLUMN_SOURCE : field.FIRST_KEY] = column_fields
    heights, widths = row_fields[:, field.SPAN], column_fields[:, field.SPAN]
    layout[:, field.END_SLOT] = heights * widths
    if len(layout) > 1:
        layout[:, field.END_SLOT] = layout[:, field.END_SLOT].cumsum()
        layout[1:, field.FIRST_KEY] = layout[1:, field.FIRST_SLOT] = layout[:-1, field.END_SLOT]
        layout[1:, field.FIRST_MARGIN] = (heights + widths)[:-1].cumsum()
    return layout


def _count_sparsely(backend: Backend, rows: Axes, columns: Axes, layout: np.ndarray) -> Cells:
    longest = max(1, backend.workspace // (BYTES_PER_KEY * len(layout)))
    pairs = blocks(backend, rows.values, columns.values, longest=longest, tables=len(layout))
    rounds = (_counted(backend, backend.sorted_keys(first, second, layout)) for _, (first, second) in pairs)
    keys, counts = merge_in_turn(functools.partial(add_cells, backend), rounds, lambda cells: len(cells[0]))
    firsts = backend.to_host(keys.searchsorted(backend.asarray(layout[:, field.FIRST_KEY].copy())))
    uncounted = firsts[0]  # one key, -1, for all samples outside the axes
    layout[:, field.FIRST_SLOT] = firsts - uncounted
    layout[:-1, field.END_SLOT] = layout[1:, field.FIRST_SLOT]
    layout[-1, field.END_SLOT] = len(keys) - uncounted
    return Cells(layout, counts[uncounted:], keys[uncounted:])


def _counted(backend: Backend, sorted_keys: Array) -> tuple[Array, Array]:
    keys, ends = _runs(backend, sorted_keys)
    return keys, _steps(backend, ends + 1)


def _runs(backend: Backend, keys: Array) -> tuple[Array, Array]:
    """The distinct values of sorted keys, and the last index of each."""
    is_last = backend.xp.ones(len(keys), bool)
    backend.xp.not_equal(keys[:-1], keys[1:], out=is_last[:-1])
    [ends] = is_last.nonzero()
    return keys[ends], ends


def _steps(backend: Backend, running_totals: Array) -> Array:
    steps = backend.xp.empty_like(running_totals)
    steps[:1] = running_totals[:1]
    backend.xp.subtract(running_totals[1:], running_totals[:-1], out=steps[1:])
    return steps
