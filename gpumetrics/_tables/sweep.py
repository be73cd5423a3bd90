"""The contingency tables of many clusterings, counted in few batches of bounded size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import SAMPLES, SPAN
from .._inputs.arrays import is_mapped
from .._inputs.clusterings import Clusterings
from .._inputs.labeling import Labeling
from .axes import Axes, Stack, find_axes, is_in_place, narrowed, without_gaps
from .contingency import BYTES_PER_KEY, count_tables, gaps_may_matter, most_dense_cells
from .counting import is_streamed, tables_one_by_one
from .tables import Tables

_WORTH_NARROWING = 12  # readings of the truth, to repay copying it into a smaller dtype
_BYTES_COPIED_PER_SAMPLE = 16  # in the time that counting one sample takes
_MOST_TABLES = 2**14  # in a batch, since each becomes a few Python objects
_MOST_SAMPLES = 2**32  # over all tables of a batch, so that progress shows


def tables_against(
    backend: Backend, truth: Labeling, clusterings: Clusterings, noise: Any
) -> Iterator[tuple[np.ndarray, Tables]]:
    """Batches of tables, with the index of each one's clustering. A later table replaces an earlier one."""
    m = len(clusterings.names)
    if m == 1 or is_streamed(backend, truth) or _any_streamed(backend, clusterings, copies=1):
        labelings = [truth, *map(clusterings.labeling, range(m))]
        pairs = np.stack([np.zeros(m, int), np.arange(1, m + 1)], axis=1)
        yield from tables_one_by_one(backend, labelings, pairs, noise, None)
        return
    is_narrowed = m >= _WORTH_NARROWING and truth.values.itemsize > 1
    rows = without_gaps(backend, find_axes(backend, Stack.of(truth), not (is_narrowed or truth.has_missing)))
    rows = narrowed(backend, [rows]) if is_narrowed else rows
    for indexes, stack in _stacks(backend, clusterings, noise):
        columns = find_axes(backend, stack, may_guess=not (truth.has_missing or any(stack.has_missing)))
        is_short = np.zeros(len(indexes), bool)
        for chosen, tables in _against(backend, rows, columns, np.arange(len(indexes))):
            is_short[chosen] = tables.total(SAMPLES) < clusterings.n_samples
            yield indexes[chosen], tables
            del tables
        if (rows.is_guess or columns.is_guess) and is_short.any():
            rows = without_gaps(backend, find_axes(backend, Stack.of(truth))) if rows.is_guess else rows
            for chosen, tables in _against(
                backend, rows, find_axes(backend, stack), np.flatnonzero(is_short)
            ):
                yield indexes[chosen], tables


def tables_between(
    backend: Backend, clusterings: Clusterings, first: np.ndarray, second: np.ndarray, noise: Any
) -> Iterator[tuple[np.ndarray, Tables]]:
    """Batches of the tables of clusterings first[i] and second[i], with their i. Both sides have noise."""
    m = len(clusterings.names)
    if len(first) == 1 or _any_streamed(backend, clusterings, copies=m):
        labelings = list(map(clusterings.labeling, range(m)))
        yield from tables_one_by_one(backend, labelings, np.stack([first, second], axis=1), noise, noise)
        return
    indexes, parts = [], []
    for members, stack in _stacks(backend, clusterings, noise):
        axes = find_axes(backend, stack)
        indexes.append(members)
        # Only a table that cannot be dense repays a look for gaps.
        if axes.fields[:, SPAN].max() ** 2 <= most_dense_cells(backend, clusterings.n_samples):
            parts.append(axes)
        else:
            parts += [without_gaps(backend, axes.row(index)) for index in range(len(members))]
    axes = narrowed(backend, parts)
    fields = axes.fields[np.argsort(np.concatenate(indexes))]
    spans = fields[:, SPAN]
    for chosen in _batches(backend, spans[first] * spans[second], clusterings.n_samples):
        yield chosen, count_tables(backend, axes, axes, fields[first[chosen]], fields[second[chosen]])


def _any_streamed(backend: Backend, clusterings: Clusterings, copies: int) -> bool:
    return any(
        is_streamed(backend, each, copies) for each in clusterings.labelings or [clusterings.labeling(0)]
    )


def _against(
    backend: Backend, rows: Axes, columns: Axes, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, Tables]]:
    n = rows.values.shape[1]
    if len(columns.fields) == 1 and rows.span * columns.span <= n:
        yield wanted, count_tables(backend, rows, columns, rows.fields, columns.fields)  # nothing to plan
        return
    cells = rows.span * columns.fields[wanted, SPAN]
    if n >= backend.samples_per_call:
        # Long enough to repay a call each, so those that cannot be dense get the chance to lose their gaps.
        is_large = cells > most_dense_cells(backend, n)
        for index in wanted[is_large]:
            alone = columns.row(index)
            alone = without_gaps(backend, alone) if gaps_may_matter(backend, rows, alone) else alone
            yield np.array([index]), count_tables(backend, rows, alone, rows.fields, alone.fields)
        wanted, cells = wanted[~is_large], cells[~is_large]
    for batch in _batches(backend, cells, n):
        row_fields = rows.fields.repeat(len(batch), axis=0)
        yield wanted[batch], count_tables(backend, rows, columns, row_fields, columns.fields[wanted[batch]])


def _batches(backend: Backend, cells: np.ndarray, n: int) -> Iterator[np.ndarray]:
    """Indexes of tables to count together: all dense or all sparse, and within a share of the workspace."""
    # The sums over the tables need room too, and a larger batch would leave the cache.
    budget = min(backend.workspace // 8, 4 * backend.cached_cells)
    least = max(1, budget // _MOST_TABLES, budget * n // _MOST_SAMPLES)
    is_dense = cells <= most_dense_cells(backend, n)
    sizes = np.maximum(np.where(is_dense, 8 * cells, 2 * BYTES_PER_KEY * n), least)
    for members in (np.flatnonzero(is_dense), np.flatnonzero(~is_dense)):
        ends, start = sizes[members].cumsum(), 0
        while start < len(members):
            stop = max(
                start + 1, int(ends.searchsorted(ends[start] - sizes[members[start]] + budget, "right"))
            )
            yield members[start:stop]
            start = stop


def _stacks(backend: Backend, clusterings: Clusterings, noise: Any) -> Iterator[tuple[np.ndarray, Stack]]:
    """The clusterings in as few stacks as is cheap, with their indexes."""
    n, whole = clusterings.n_samples, clusterings.stack
    if whole is not None:
        value = clusterings.labeling(0).value_of(noise)
        is_whole = is_in_place(backend, whole) and not is_mapped(whole)
        step = len(whole) if is_whole else _rows_that_fit(backend, n * whole.itemsize)
        for start in range(0, len(whole), step):
            part = whole[start : start + step]
            yield start + np.arange(len(part)), Stack(part, [value] * len(part), [False] * len(part))
        return
    by_dtype = defaultdict(list)
    for index, labeling in enumerate(clusterings.labelings):
        by_dtype[labeling.values.dtype].append(index)
    for dtype, indexes in by_dtype.items():
        is_short = n * dtype.itemsize < _BYTES_COPIED_PER_SAMPLE * backend.samples_per_call
        step = _rows_that_fit(backend, n * dtype.itemsize) if is_short else 1
        for start in range(0, len(indexes), step):
            members = [clusterings.labelings[index] for index in indexes[start : start + step]]
            values = _joined(backend, [member.values for member in members])
            noises = [member.value_of(noise) for member in members]
            stack = Stack(values, noises, [member.has_missing for member in members])
            yield np.array(indexes[start : start + step]), stack


def _rows_that_fit(backend: Backend, row_bytes: int) -> int:
    return max(1, backend.workspace // max(1, 4 * row_bytes))


def _joined(backend: Backend, rows: Sequence[Array]) -> Array:
    if len(rows) == 1:
        return rows[0][None]
    if all(isinstance(row, np.ndarray) for row in rows):
        return np.concatenate(rows).reshape(len(rows), len(rows[0]))
    return backend.xp.concatenate([backend.asarray(row) for row in rows]).reshape(len(rows), len(rows[0]))
