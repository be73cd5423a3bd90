"""Counts contingency tables: densely where they are small, and by sorting keys where they are not."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._backends.label_loops import Cells, end_key, single_layout
from .._inputs.labeling import Labeling
from .axes import Axes, Stack, axes_of_each, blocks, used_by_head, without_gaps
from .tables import Tables

Part = TypeVar("Part")

BYTES_PER_KEY = 16  # a key and its sort buffer, or its share of the counted cells
MOST_CELLS = 2**31  # of a dense table, which the kernels number in 32 bits
_ALWAYS_DENSE = 4096  # cells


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
    axes: tuple[Axes, Axes] | None = None,
) -> Contingency:
    """`axes` are those of `pair_axes`, if the caller has them already."""
    axes = axes or pair_axes(backend, true, pred, noise, true_noise, may_recode)
    counted = _count_pair(backend, *axes, may_recode)
    if (axes[0].is_guess or axes[1].is_guess) and counted.tables.totals.item(0, field.SAMPLES) < len(true):
        axes = pair_axes(backend, true, pred, noise, true_noise, may_recode, may_guess=False)
        return _count_pair(backend, *axes, may_recode)
    return counted


def _count_pair(backend: Backend, rows: Axes, columns: Axes, may_recode: bool) -> Contingency:
    """The table of two single rows, which lose their gaps if that may make it dense."""
    if gaps_may_matter(backend, rows, columns):
        rows, columns = without_gaps(backend, rows, may_recode), without_gaps(backend, columns, may_recode)
    return Contingency(count_tables(backend, rows, columns, rows.fields, columns.fields), rows, columns)


def pair_axes(
    backend: Backend,
    true: Labeling,
    pred: Labeling,
    noise: object = None,
    true_noise: object = None,
    may_recode: bool = True,
    may_guess: bool = True,
) -> tuple[Axes, Axes]:
    """Without `may_recode`, raises NeedsCodes where it would number the samples anew."""
    # A wrong guess shows as uncounted samples, which missing labels would hide.
    may_guess = may_guess and not (true.has_missing or pred.has_missing)
    stacks = Stack.of(true, true_noise), Stack.of(pred, noise)
    rows, columns = axes_of_each(backend, stacks, may_guess, may_recode)
    return rows, columns


def most_dense_cells(backend: Backend, n: int) -> int:
    """The largest table that is counted densely."""
    worthwhile = min(backend.dense_cells_per_sample * n, max(backend.cached_cells, n // 2))
    return max(_ALWAYS_DENSE, min(worthwhile, backend.workspace // 8, MOST_CELLS))


def count_tables(
    backend: Backend, rows: Axes, columns: Axes, row_fields: np.ndarray, column_fields: np.ndarray
) -> Tables:
    """One table for each pair of axes in the two `fields`. They are all dense, or all sparse."""
    layout = layout_of(row_fields, column_fields)
    cells = end_key(layout)
    if cells > len(layout) * most_dense_cells(backend, rows.values.shape[1]):
        return Tables(backend, _count_sparsely(backend, rows, columns, layout))
    counts = backend.xp.zeros(cells, np.int64)
    count_densely(backend, rows, columns, layout, counts)
    return Tables(backend, Cells(layout, counts, None))


def count_densely(backend: Backend, rows: Axes, columns: Axes, layout: np.ndarray, counts: Array) -> None:
    for _, (row_block, column_block) in blocks(backend, rows.values, columns.values, tables=len(layout)):
        backend.count_cells(row_block, column_block, layout, counts)


def merge_in_turn(
    merge: Callable[[Part, Part], Part], parts: Iterable[Part], size: Callable[[Part], int]
) -> Part:
    """The sum of at least one part."""
    waiting: list[Part] = []
    for part in parts:
        waiting = with_part(merge, waiting, part, size)
    return merged(merge, waiting)


def with_part(
    merge: Callable[[Part, Part], Part], waiting: Sequence[Part], part: Part, size: Callable[[Part], int]
) -> list[Part]:
    """Size-tiered merging: parts merge when their sizes are alike, so no cell is merged over log n times."""
    waiting = [*waiting, part]
    while len(waiting) > 1 and size(waiting[-2]) <= 2 * size(waiting[-1]):
        waiting.append(merge(waiting.pop(-2), waiting.pop()))
    return waiting


def merged(merge: Callable[[Part, Part], Part], waiting: Sequence[Part]) -> Part:
    """The sum of the parts that `with_part` left, from the smallest on."""
    return functools.reduce(lambda total, part: merge(part, total), reversed(waiting))


def layout_of(row_fields: np.ndarray, column_fields: np.ndarray) -> np.ndarray:
    """With the slots of dense tables."""
    if len(row_fields) == 1:  # the usual case, without NumPy's overhead
        [rows], [columns] = row_fields.tolist(), column_fields.tolist()
        return single_layout(rows, columns, rows[field.SPAN] * columns[field.SPAN])
    layout = np.zeros((len(row_fields), field.END_SLOT + 1), np.int64)
    layout[:, : field.COLUMN_SOURCE] = row_fields
    layout[:, field.COLUMN_SOURCE : field.FIRST_KEY] = column_fields
    heights, widths = row_fields[:, field.SPAN], column_fields[:, field.SPAN]
    layout[:, field.END_SLOT] = (heights * widths).cumsum()
    layout[1:, field.FIRST_KEY] = layout[1:, field.FIRST_SLOT] = layout[:-1, field.END_SLOT]
    layout[1:, field.FIRST_MARGIN] = (heights + widths)[:-1].cumsum()
    return layout


def gaps_may_matter(backend: Backend, rows: Axes, columns: Axes) -> bool:
    """Whether the table is too large to be dense, unless its first samples show that it must stay so."""
    if (n := rows.values.shape[1]) < backend.shortest_closed:
        return False
    most = most_dense_cells(backend, n)
    if rows.span * columns.span <= most:
        return False
    head = 4 * math.isqrt(most)
    return used_by_head(backend, rows, head) * used_by_head(backend, columns, head) <= most


def _count_sparsely(backend: Backend, rows: Axes, columns: Axes, layout: np.ndarray) -> Cells:
    longest = max(1, backend.workspace // (BYTES_PER_KEY * len(layout)))
    pairs = blocks(backend, rows.values, columns.values, longest=longest, tables=len(layout))
    rounds = (backend.count_runs(backend.sorted_keys(first, second, layout)) for _, (first, second) in pairs)
    keys, counts = merge_in_turn(backend.add_cells, rounds, lambda cells: len(cells[0]))
    if int(keys[0]) < 0:  # the one key of all samples that lie outside the axes
        keys, counts = keys[1:], counts[1:]
    if len(layout) > 1:
        firsts = backend.to_host(keys.searchsorted(backend.asarray(layout[1:, field.FIRST_KEY].copy())))
        layout[1:, field.FIRST_SLOT] = layout[:-1, field.END_SLOT] = firsts
    layout[-1, field.END_SLOT] = len(keys)
    return Cells(layout, counts, keys)
