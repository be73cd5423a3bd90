"""The CPU back end's loops over labels: how each is cut into tasks for the threads."""

import functools
from collections.abc import Callable
from itertools import pairwise, product

import numpy as np

from ..label_loops import (
    END_SLOT,
    LOW,
    N_SUMS,
    N_TOTALS,
    SOURCE,
    SPAN,
    Cells,
    LabelLoops,
    Matching,
    WeightFacts,
    end_key,
    end_margin,
    joined_bounds,
)
from ..runtime import Array
from . import counting, matching, table_sums
from .simd.jit import read_only

# These are in units of one label read, which takes about half a nanosecond.
_SHORTEST_TASK = 2**19  # A task of this length repays starting a thread.
_LONGEST_TASK = 2**27  # Ctrl-C gets through between tasks of this length.
_SHORTEST_SCAN = 2**21  # Finding the bounds of labels is several times faster than counting them.
_CELL_COST = 16  # One cell's terms of the sums cost this much.
_WALK_COST = 64  # A walk over the overlaps of two sizes costs this much for each standard deviation.

_NO_KEYS = np.empty(0, np.int64)


def _cut(length: int, pieces: int) -> list[slice]:
    if pieces == 1:
        return [slice(0, length)]
    return [slice(*ends) for ends in pairwise(length * piece // pieces for piece in range(pieces + 1))]


def _arrays_of(cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return cells.layout, cells.counts, _NO_KEYS if cells.keys is None else cells.keys


@functools.cache
def _logarithms() -> np.ndarray:
    return np.log(np.arange(2**16).clip(1))


@functools.cache
def _log_ratios() -> np.ndarray:
    ratios = np.zeros((8, 2**14))
    table_sums.tabulate_log_ratios(ratios)
    return ratios


class CpuLabelLoops(LabelLoops):
    dense_cells_per_sample = 5
    cached_cells = 2**22
    samples_per_call = 2**15

    def label_bounds(self, *stacks: np.ndarray) -> list[np.ndarray]:
        return list(map(self._bounds, stacks))

    def count_labels(self, stack: np.ndarray, axis: np.ndarray) -> np.ndarray:
        labels, low, span = read_only(stack[axis.item(SOURCE)]), axis.item(LOW), axis.item(SPAN)

        def count(share: slice) -> np.ndarray:
            counts = np.zeros(span, np.int64)
            counting.count_labels(labels[share], low, counts)
            return counts

        for_ctrl_c = min(len(labels) // _LONGEST_TASK, self.workspace // (8 * span))
        shares = _cut(len(labels), max(for_ctrl_c, self._private_copies(len(labels), span)))
        return functools.reduce(np.ndarray.__iadd__, self.map(count, shares))

    def look_up(self, stack: np.ndarray, axis: np.ndarray, lookup: np.ndarray, codes: np.ndarray) -> None:
        labels, low = read_only(stack[axis.item(SOURCE)]), axis.item(LOW)
        shares = _cut(len(labels), self._task_count(len(labels)))
        self.map(lambda share: counting.look_up(labels[share], low, lookup, codes[share]), shares)

    def count_cells(
        self, rows: np.ndarray, columns: np.ndarray, layout: np.ndarray, counts: np.ndarray
    ) -> None:
        rows, columns, n = read_only(rows), read_only(columns), rows.shape[1]
        if len(layout) * n < 2 * _SHORTEST_TASK:
            return counting.count_cells(rows, columns, layout, 0, n, counts, *counting.counting_room())
        # Threads take whole tables if there are enough. Otherwise each counts a piece into its own copy.
        shares = 1 if len(layout) >= 4 * self.threads else self._private_copies(len(layout) * n, len(counts))
        copies = [counts] + [np.zeros(len(counts), np.int64) for _ in range(shares - 1)]
        groups = _cut(len(layout), min(len(layout), self._task_count(len(layout) * n // shares)))

        def count(task: tuple[slice, tuple[slice, np.ndarray]]) -> None:
            group, (piece, copy) = task
            counting.count_cells(
                rows, columns, layout[group], piece.start, piece.stop, copy, *counting.counting_room()
            )

        pieces = _cut(n, shares * -(-n // (shares * _LONGEST_TASK)))
        for first in range(0, len(pieces), shares):
            self.map(count, list(product(groups, zip(pieces[first : first + shares], copies, strict=True))))
        for copy in copies[1:]:
            counts += copy

    def sample_keys(self, rows: np.ndarray, columns: np.ndarray, layout: np.ndarray) -> np.ndarray:
        rows, columns = read_only(rows), read_only(columns)
        # Keys of 32 bits sort twice as fast.
        keys = np.empty((len(layout), rows.shape[1]), np.int32 if end_key(layout) < 2**31 else np.int64)

        def write(task: tuple[slice, slice]) -> None:
            group, piece = task
            counting.write_keys(rows, columns, layout[group], piece.start, piece.stop, keys[group])

        self.map(write, list(product(*self._grid(*keys.shape))))
        return keys.reshape(-1)

    def sum_runs(self, values: np.ndarray, order: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        sums, starts = np.empty(len(lengths)), np.append(0, lengths.cumsum())
        shares = _cut(len(lengths), min(len(lengths), self._task_count(8 * len(order))))
        self.map(
            lambda own: counting.sum_runs(read_only(values), order, starts[own.start :], sums[own]), shares
        )
        return sums

    def dense_weights(
        self, rows: np.ndarray, columns: np.ndarray, layout: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, WeightFacts]:
        n, cells, inputs = (
            len(weights),
            end_key(layout),
            [read_only(each) for each in (rows[0], columns[0], weights)],
        )
        # The pieces never depend on the number of threads, which would then change the order of the sums.
        pieces = max(1, min(n // _SHORTEST_TASK, n // (2 * cells), self.workspace // (16 * cells), 32))
        sums = np.zeros((pieces, counting.copies_of(cells), cells))

        def add(task: tuple[slice, np.ndarray]) -> tuple[float, int, int, int]:
            first, second, own = (each[task[0]] for each in inputs)
            return counting.sum_weights(
                first, second, layout[0], own, np.empty(counting.BLOCK, np.int32), task[1]
            )

        totals, negatives, fractions, outside = zip(
            *self.map(add, list(zip(_cut(n, pieces), sums, strict=True))), strict=True
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return sums.sum(axis=(0, 1)), WeightFacts(
                sum(totals), any(negatives), not any(fractions), sum(outside)
            )

    def count_runs(self, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        keys, counts = np.empty((2, counting.count_changes(sorted_keys) + 1), np.int64)
        counting.write_runs(sorted_keys, keys, counts)
        return keys, counts

    def add_cells(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        keys, counts = (np.empty(len(first[0]) + len(second[0]), np.int64) for _ in range(2))
        length = counting.merge_cells(*map(read_only, (*first, *second)), keys, counts)
        keys.resize(length, refcheck=False)
        counts.resize(length, refcheck=False)
        return keys, counts

    def sum_margins(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        margins = np.zeros(end_margin(cells.layout), np.int64)
        totals = np.zeros((len(cells.layout), N_TOTALS), np.uint64)
        self._by_table(table_sums.sum_margins, cells, margins, totals)
        return margins, totals

    def sum_largest(self, cells: Cells) -> np.ndarray:
        totals = np.zeros(len(cells.layout), np.int64)
        self._by_table(table_sums.sum_largest, cells, np.zeros(end_margin(cells.layout), np.int64), totals)
        return totals

    def sum_ratios(self, cells: Cells, margins: np.ndarray, samples: np.ndarray) -> np.ndarray:
        layout, counts, keys = _arrays_of(cells)
        groups, cuts = self._grid(len(layout), _CELL_COST * layout.item(-1, END_SLOT) // len(layout))
        pieces = len(cuts)
        sums = np.zeros((pieces, len(layout), 2, N_SUMS))

        def add(task: tuple[slice, int]) -> None:
            group, piece = task
            arguments = layout[group], counts, keys, margins, samples[group], _log_ratios(), piece, pieces
            table_sums.sum_ratios(*arguments, np.empty((counting.BLOCK, 3), np.int64), sums[piece, group])

        self.map(add, list(product(groups, range(pieces))))
        return sums.sum(axis=(0, 2))

    def expected_log_ratios(self, items: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        results, logs = np.empty(len(items)), _logarithms()
        # Two clusters of a samples overlap by about (a / sqrt(n)) ** 2, give or take a / sqrt(n).
        work = _WALK_COST * (items[:, 3] - items[:, 2]) @ (1 + items[:, 1] / np.sqrt(items[:, 0]))
        # Walks differ in length, so there are more tasks than threads.
        shares = _cut(len(items), max(1, min(len(items), int(work) // _SHORTEST_TASK, 1024)))
        self.map(lambda p: table_sums.expected_log_ratios(items[p], sizes, weights, logs, results[p]), shares)
        return results

    def match(self, layout: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> Matching:
        """Find a maximum-weight matching of rows to columns in each table, from the occupied cells of all."""
        return matching.heaviest_matching(layout, keys, counts)

    def whole_numbers(self, floats: np.ndarray) -> np.ndarray | None:
        """Return float32 or float64 values as int32, or None if that would change one."""
        whole = np.empty(len(floats), np.int32)

        def convert(share: slice) -> bool:
            return counting.convert_to_whole(read_only(np.ascontiguousarray(floats[share])), whole[share])

        # Fractions nearly always show among the first few.
        shares = _cut(len(floats), len(floats) // _SHORTEST_TASK + 1)
        return whole if convert(slice(1024)) and all(self.map(convert, shares)) else None

    def _bounds(self, stack: np.ndarray) -> np.ndarray:
        stack = read_only(stack)
        if stack.size < _SHORTEST_SCAN:
            bounds = np.empty((len(stack), 2), stack.dtype)
            counting.find_bounds(stack, 0, stack.shape[1], bounds)
            return bounds
        groups, pieces = self._grid(*stack.shape)
        found = np.empty((len(pieces), len(stack), 2), stack.dtype)

        def scan(task: tuple[slice, int]) -> None:
            group, piece = task
            counting.find_bounds(stack[group], pieces[piece].start, pieces[piece].stop, found[piece, group])

        self.map(scan, list(product(groups, range(len(pieces)))))
        return joined_bounds(found)

    def _by_table(
        self, loop: Callable[..., None], cells: Cells, by_margin: np.ndarray, totals: np.ndarray
    ) -> None:
        layout, counts, keys = _arrays_of(cells)
        if len(layout) == 1:
            return loop(layout, counts, keys, by_margin, totals)
        groups = _cut(len(layout), min(len(layout), self._task_count(2 * len(counts))))
        self.map(lambda group: loop(layout[group], counts, keys, by_margin, totals[group]), groups)

    def _task_count(self, work: int) -> int:
        return max(1, min(self.threads, work // _SHORTEST_TASK), work // _LONGEST_TASK)

    def _grid(self, count: int, length: int) -> tuple[list[slice], list[slice]]:
        """Cut `count` rows and their `length`, so that the cuts between them give each thread a share."""
        tasks = self._task_count(count * length)
        return _cut(count, min(count, tasks)), _cut(length, -(-tasks // count))

    def _private_copies(self, samples: int, cells: int) -> int:
        """Choose how many threads should each count into a table of their own."""
        affordable = min(samples // (4 * cells), self.workspace // (8 * cells))
        return max(1, min(self.threads, samples // _SHORTEST_TASK, affordable))

    def sort(self, keys: np.ndarray) -> None:
        """Sort in place: partition around medians until every thread has a share, then sort the shares."""

        def halve(share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            share.partition(len(share) // 2)
            return share[: len(share) // 2], share[len(share) // 2 :]

        shares = [keys]
        while len(shares) < self.threads and len(shares[0]) > _SHORTEST_TASK // 4:
            shares = [half for halves in self.map(halve, shares) for half in halves]
        self.map(np.ndarray.sort, shares)
