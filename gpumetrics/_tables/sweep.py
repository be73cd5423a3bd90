"""The contingency tables of many clusterings, counted in few batches of bounded size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import SAMPLES, SPAN
from .._inputs.clusterings import Clusterings
from .._inputs.labeling import Labeling
from .._inputs.weights import Weights
from .._streaming.batching import batches
from .._streaming.labels import is_in_place, is_streamed
from .._streaming.stores import is_mapped
from .axes import Axes, Stack, find_axes, stacked
from .contingency import BYTES_PER_KEY, count_pair, count_tables, most_dense_cells
from .counting import named_tables, table_of
from .renumbering import without_gaps
from .tables import Tables

_WORTH_STACKING = 12  # So many readings of the truth repay copying it into a smaller dtype.
_BYTES_COPIED_PER_SAMPLE = 16  # This many are copied in the time that counting one sample takes.
_MOST_TABLES = 2**14  # Each table of a batch becomes a few Python objects.
_MOST_SAMPLES = 2**32  # With more over all tables of a batch, progress would not show.
_TABLES_PER_PASS = 32  # The tables of unread labelings are all held until their pass ends.


def sweep_tables(
    backend: Backend,
    truths: Clusterings,
    clusterings: Clusterings,
    pairs: np.ndarray,
    noise: Any,
    true_noise: Any,
    weights: Weights | None = None,
) -> Iterator[tuple[np.ndarray, Tables]]:
    """Yield batches of tables with their rows in `pairs`, each of which indexes a truth and a clustering.

    A later table replaces an earlier one.
    """
    if (
        len(pairs) == 1
        or weights is not None
        or _is_streamed(backend, truths, len(truths.names))
        or _is_streamed(backend, clusterings, 1)
    ):
        yield from _one_by_one(backend, truths, clusterings, pairs, weights, noise, true_noise)
        return
    rows = _truth_axes(backend, truths, true_noise, is_read_often=len(pairs) >= _WORTH_STACKING)
    stacks = (
        (members, find_axes(backend, stack, may_guess=not truths.may_have_missing)[0])
        for members, stack in _stacks(backend, clusterings, noise)
    )
    for members, columns in [(np.arange(len(truths.names)), rows)] if truths is clusterings else stacks:
        places = np.full(len(clusterings.names), -1)
        places[members] = np.arange(len(members))
        [wanted] = (places[pairs[:, 1]] >= 0).nonzero()
        for chosen, tables in _counted(backend, rows, columns, pairs[wanted, 0], places[pairs[wanted, 1]]):
            is_short = (tables.total(SAMPLES) < clusterings.n_samples) & (rows.is_guess or columns.is_guess)
            yield wanted[chosen], tables
            del tables  # The next batch then reuses its memory, which is mapped and in the cache.
            for index in wanted[chosen][is_short].tolist():
                true, pred = truths.labeling(pairs[index, 0]), clusterings.labeling(pairs[index, 1])
                yield np.array([index]), table_of(backend, true, pred, noise, true_noise)


def tables_per_pass(labelings: Sequence[Labeling], weights: Weights | None) -> int:
    """Unread samples are read once for many tables, and any others have one table at a time."""
    is_unread = any(each.is_unread for each in labelings) or (weights is not None and weights.is_unread)
    return _TABLES_PER_PASS if is_unread else 1


def _is_streamed(backend: Backend, clusterings: Clusterings, copies: int) -> bool:
    return any(
        is_streamed(backend, each, copies) for each in clusterings.labelings or [clusterings.labeling(0)]
    )


def _one_by_one(
    backend: Backend,
    truths: Clusterings,
    clusterings: Clusterings,
    pairs: np.ndarray,
    weights: Weights | None,
    *noises: Any,
) -> Iterator[tuple[np.ndarray, Tables]]:
    sides = [truths] if truths is clusterings else [truths, clusterings]
    labelings = [side.labeling(index) for side in sides for index in range(len(side.names))]
    pairs = pairs + np.array([0, len(labelings) - len(clusterings.names)])
    if tables_per_pass(labelings, weights) == 1:
        for index, (true, pred) in enumerate(pairs.tolist()):
            yield (
                np.array([index]),
                table_of(backend, labelings[true], labelings[pred], noises[0], noises[1], weights),
            )
        return
    for start in range(0, len(pairs), _TABLES_PER_PASS):
        needed, local = np.unique(pairs[start : start + _TABLES_PER_PASS], return_inverse=True)
        for index, table in enumerate(
            named_tables(backend, [labelings[i] for i in needed], local.tolist(), weights).tables, start
        ):
            yield np.array([index]), table.tables(backend, *noises)


def _truth_axes(backend: Backend, truths: Clusterings, noise: Any, is_read_often: bool) -> Axes:
    """Return all truths as one stack, without gaps where those could make a table sparse."""
    indexes, members, is_single = [], [], len(truths.names) == 1
    for own, stack in _stacks(backend, truths, noise):
        [axes] = find_axes(backend, stack, may_guess=is_single and not is_read_often)
        is_dense = not is_single and axes.fields[:, SPAN].max() ** 2 <= most_dense_cells(
            backend, truths.n_samples
        )
        members += (
            [axes] if is_dense else [without_gaps(backend, axes.row(index)) for index in range(len(own))]
        )
        indexes.append(own)
    if is_single and not (is_read_often and members[0].values.itemsize > 1):
        return members[0]
    axes = stacked(backend, members)
    return axes._replace(fields=axes.fields[np.argsort(np.concatenate(indexes))])


def _counted(
    backend: Backend, rows: Axes, columns: Axes, first: np.ndarray, second: np.ndarray
) -> Iterator[tuple[np.ndarray, Tables]]:
    """Count axis first[i] against second[i], and yield the i of batches that are all dense or sparse."""
    n = rows.values.shape[1]
    cells = rows.fields[first, SPAN] * columns.fields[second, SPAN]
    is_dense = cells <= most_dense_cells(backend, n)
    # The sums over the tables need room too, and a larger batch would leave the cache.
    budget = min(backend.workspace // 8, 4 * backend.cached_cells)
    least = max(1, budget // _MOST_TABLES, budget * n // _MOST_SAMPLES)
    sizes = np.maximum(np.where(is_dense, 8 * cells, 2 * BYTES_PER_KEY * n), least)
    [dense], [sparse] = is_dense.nonzero(), (~is_dense).nonzero()
    if n >= backend.samples_per_call and columns is not rows:
        # Long labelings repay a call each, in which the table may lose its gaps.
        for index in sparse.tolist():
            yield (
                np.array([index]),
                count_pair(backend, rows.row(first[index]), columns.row(second[index])).tables,
            )
        sparse = sparse[:0]
    for members in (dense, sparse):
        for start, stop in batches(sizes[members], budget):
            own = members[start:stop]
            sides = (
                rows._replace(fields=rows.fields[first[own]]),
                columns._replace(fields=columns.fields[second[own]]),
            )
            yield own, count_tables(backend, *sides)


def _stacks(backend: Backend, clusterings: Clusterings, noise: Any) -> Iterator[tuple[np.ndarray, Stack]]:
    """Yield the clusterings in as few stacks as is cheap, with their indexes."""
    n, whole = clusterings.n_samples, clusterings.stack
    if whole is not None:
        value = clusterings.labeling(0).value_of(noise)
        is_whole = is_in_place(backend, whole) and not is_mapped(whole)
        step = len(whole) if is_whole else _rows_that_fit(backend, n * whole.itemsize)
        for start in range(0, len(whole), step):
            rows = whole[start : start + step]
            yield start + np.arange(len(rows)), Stack(rows, [value] * len(rows), [False] * len(rows))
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
