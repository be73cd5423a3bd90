"""The one counter of contingency tables: dense where they are small, and otherwise by sorting keys."""

import math
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend, cpu_backend
from .._backends import label_loops as field
from .._backends.label_loops import Cells, end_key, single_layout
from .._inputs.weights import as_numbers, is_readable
from .._plans import may_be_short, record
from .._streaming.labels import in_place, is_in_place, stack_blocks
from .._streaming.merging import merge_in_turn
from .axes import Axes, counting_seconds
from .renumbering import used_by_head, without_gaps
from .tables import Tables
from .weighing import Weighed, added, weigh_block

BYTES_PER_KEY = 16  # This covers a key and its sort buffer, or its share of the counted cells.
_MOST_CELLS = 2**31  # The kernels number the cells of a dense table in 32 bits.
_ALWAYS_DENSE = 4096


class Contingency(NamedTuple):
    """The table of two labelings, with the axes that lead back to their labels."""

    tables: Tables
    rows: Axes
    columns: Axes


def count_tables(backend: Backend, rows: Axes, columns: Axes, may_move: bool = False) -> Tables:
    """Count one table for each pair of axes in the two `fields`. The tables are all dense, or all sparse.

    With `may_move`, the small table of a short call goes to the host, which spares the waits of its sums.
    """
    layout, stacks = _layout_of(rows.fields, columns.fields), (rows.values, columns.values)
    cells, seconds = end_key(layout), counting_seconds(len(layout))
    if cells <= len(layout) * most_dense_cells(backend, rows.values.shape[1]):
        counts = backend.xp.zeros(cells, np.int64)
        for _, (first, second) in stack_blocks(backend, *stacks, seconds=seconds):
            backend.count_cells(first, second, layout, counts)
        if may_move and max(cells, rows.values.shape[1]) <= backend.most_short_rows and may_be_short():
            record("call", "short")
            backend, counts = cpu_backend(backend), backend.to_host(counts)
        return Tables(backend, Cells(layout, counts, None))
    longest = max(1, backend.workspace // (BYTES_PER_KEY * len(layout)))
    blocks = stack_blocks(backend, *stacks, longest=longest, seconds=seconds)
    runs = (_runs(backend, backend.sample_keys(first, second, layout)) for _, (first, second) in blocks)
    keys, counts = merge_in_turn(backend.add_cells, runs, lambda cells: len(cells[0]))
    if int(keys[0]) < 0:  # All samples that lie outside the axes have this one key.
        keys, counts = keys[1:], counts[1:]
    if len(layout) > 1:
        firsts = backend.to_host(keys.searchsorted(backend.asarray(layout[1:, field.FIRST_KEY].copy())))
        layout[1:, field.FIRST_SLOT] = layout[:-1, field.END_SLOT] = firsts
    layout[-1, field.END_SLOT] = len(keys)
    return Tables(backend, Cells(layout, counts, keys))


def _runs(backend: Backend, keys: Array) -> tuple[Array, Array]:
    backend.sort(keys)
    return backend.count_runs(keys)


def count_pair(backend: Backend, rows: Axes, columns: Axes, may_move: bool = False) -> Contingency:
    rows, columns = _closed(backend, rows, columns)
    return Contingency(count_tables(backend, rows, columns, may_move), rows, columns)


def weigh_pair(backend: Backend, rows: Axes, columns: Axes, weights: Array) -> tuple[Weighed, Axes, Axes]:
    """Sum checked weights into the table of two single rows, on the host."""
    rows, columns = _closed(backend, rows, columns)
    layout = _layout_of(rows.fields, columns.fields)
    is_dense = end_key(layout) <= most_dense_cells(backend, len(weights))
    # Sorting needs room for keys and their order, and weights of another type or device need a copy.
    is_free = (
        is_dense and backend.name == "cpu" and is_in_place(backend, weights) and is_readable(weights.dtype)
    )
    longest = 2**30 if is_free else min(2**30, max(1, backend.workspace // (2 * BYTES_PER_KEY)))
    blocks = stack_blocks(backend, rows.values, columns.values, longest=longest, seconds=counting_seconds(1))
    parts = (
        weigh_block(backend, stacks, layout, in_place(backend, as_numbers(weights[samples])), is_dense)
        for samples, stacks in blocks
    )
    return merge_in_turn(added, parts, lambda part: len(part.keys)), rows, columns


def _closed(backend: Backend, rows: Axes, columns: Axes) -> tuple[Axes, Axes]:
    """Two single rows lose their gaps if that may make their table dense."""
    most = most_dense_cells(backend, n := rows.values.shape[1])
    if n >= backend.shortest_closed and rows.span * columns.span > most:
        # The first samples may show that the table has to be sparse anyway.
        head = 4 * math.isqrt(most)
        if used_by_head(backend, rows, head) * used_by_head(backend, columns, head) <= most:
            return without_gaps(backend, rows), without_gaps(backend, columns)
    return rows, columns


def most_dense_cells(backend: Backend, n: int) -> int:
    worthwhile = min(backend.dense_cells_per_sample * n, max(backend.cached_cells, n // 2))
    return max(_ALWAYS_DENSE, min(worthwhile, backend.workspace // 8, _MOST_CELLS))


def _layout_of(row_fields: np.ndarray, column_fields: np.ndarray) -> np.ndarray:
    """The slots are those of dense tables."""
    if len(row_fields) == 1:  # The usual case does without NumPy's overhead.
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
