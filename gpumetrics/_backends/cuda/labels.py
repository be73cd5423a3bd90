"""The CUDA back end's loops over labels: one launch serves a whole batch of tables."""

from itertools import product
from typing import Any

import numpy as np

from ..label_loops import (
    END_SLOT,
    FIRST_SLOT,
    HEIGHT,
    LOW,
    N_SUMS,
    N_TOTALS,
    SOURCE,
    SPAN,
    WIDTH,
    Cells,
    LabelLoops,
    end_margin,
)
from ..runtime import Array
from .kernel import C_TYPES, Kernel

_WIDTHS = ("u8", "u16", "u32", "u64")
_ONE_TYPE = [(name,) for name in _WIDTHS]
_TWO_TYPES = list(product(_WIDTHS, repeat=2))

_FIND_BOUNDS = Kernel("count_cells.cu", "find_bounds", _ONE_TYPE)
_LOOK_UP = Kernel("count_cells.cu", "look_up", _ONE_TYPE)
_COUNT_IN_SHARED = Kernel("count_cells.cu", "count_in_shared", _TWO_TYPES)
_COUNT_IN_GLOBAL = Kernel("count_cells.cu", "count_in_global", _TWO_TYPES)
_WRITE_KEYS = Kernel("count_cells.cu", "write_keys", _TWO_TYPES)
_SUM_MARGINS = Kernel("table_sums.cu", "sum_margins")
_TOTAL_MARGINS = Kernel("table_sums.cu", "total_margins")
_SUM_RATIOS = Kernel("table_sums.cu", "sum_ratios")
_EXPECTED_LOG_RATIOS = Kernel("expected_information.cu", "expected_log_ratios")

_THREADS = 256
_BLOCKS_PER_PROCESSOR = 16  # several waves, so that the last one leaves little idle
_SHORTEST_PIECE = 2**14  # samples, to repay clearing and flushing a block's counters
_COPIED_COUNTERS = 4096  # tables are held several times over while that takes no more than this


def _threads_for(work: int) -> int:
    """Whole warps, and no more than there is work for."""
    return min(_THREADS, 32 * max(1, -(-work // 32)))


def _unsigned(labels: Array) -> Array:
    return labels if labels is None or labels.dtype.kind == "u" else labels.view(f"u{labels.itemsize}")


def _variant(*labels: Array) -> tuple[str, ...]:
    return tuple("u8" if side is None else C_TYPES[side.dtype] for side in labels)


class CudaLabelLoops(LabelLoops):
    dense_cells_per_sample = 8
    samples_per_call = 2**24
    device: Any

    def label_bounds(self, stack: Array) -> np.ndarray:
        labels, (m, n) = _unsigned(stack), stack.shape
        sign_bit = 1 << (8 * stack.itemsize - 1) if stack.dtype.kind == "i" else 0
        found = self.xp.zeros((m, 2), np.uint64)
        pieces = self._pieces(m, n, _SHORTEST_PIECE)
        arguments = labels, n, sign_bit, pieces, found
        _FIND_BOUNDS.launch(self.xp, m * pieces, _threads_for(n // 16), *arguments, variant=_variant(labels))
        bounds = found.get() ^ np.array([2**64 - 1 - sign_bit, sign_bit], np.uint64)
        return bounds.astype(stack.dtype)

    def count_labels(self, stack: Array, axis: np.ndarray) -> Array:
        span = axis.item(SPAN)
        counts = self.xp.zeros(span, np.int64)
        single_row = np.array([[0, 0, 1, -1, *axis, 0, 0, 0, span]], np.int64)
        self.count_cells(None, stack, single_row, counts)
        return counts

    def look_up(self, stack: Array, axis: np.ndarray, lookup: Array, codes: Array) -> None:
        labels, n = _unsigned(stack[axis.item(SOURCE)]), len(codes)
        arguments = labels, n, axis[LOW], lookup, len(lookup), codes
        blocks = self._pieces(1, n, 4 * _THREADS)
        _LOOK_UP.launch(self.xp, blocks, _threads_for(n), *arguments, variant=_variant(labels))

    def count_cells(self, rows: Array, columns: Array, layout: np.ndarray, counts: Array) -> None:
        rows, columns, counts = _unsigned(rows), _unsigned(columns), counts.view(np.uint64)
        cells = layout[:, HEIGHT] * layout[:, WIDTH]
        fits = cells <= self.device.attributes["MaxSharedMemoryPerBlockOptin"] // 4
        if fits.any():
            self._count_in_shared(rows, columns, layout[fits], int(cells[fits].max()), counts)
        if not fits.all():
            self._count_in_global(rows, columns, layout[~fits], counts)

    def sorted_keys(self, rows: Array, columns: Array, layout: np.ndarray) -> Array:
        rows, columns, m, n = _unsigned(rows), _unsigned(columns), len(layout), rows.shape[1]
        keys = self.xp.empty(m * n, np.int64)
        pieces = self._pieces(m, n, 4 * _THREADS)
        arguments = rows, columns, n, self.asarray(layout), pieces, keys
        _WRITE_KEYS.launch(self.xp, m * pieces, _threads_for(n), *arguments, variant=_variant(rows, columns))
        keys.sort()
        return keys

    def count_runs(self, sorted_keys: Array) -> tuple[Array, Array]:
        ends = self._run_ends(sorted_keys)
        return sorted_keys[ends], self._steps(ends + 1)

    def add_cells(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        keys, counts = (self.xp.concatenate(parts) for parts in zip(first, second, strict=True))
        order = self.xp.argsort(keys)
        keys = keys[order]
        ends = self._run_ends(keys)
        return keys[ends], self._steps(self.xp.cumsum(counts[order])[ends])

    def sum_margins(self, cells: Cells) -> tuple[Array, np.ndarray]:
        xp, layout, m = self.xp, self.asarray(cells.layout), len(cells.layout)
        margins = xp.zeros(end_margin(cells.layout), np.uint64)
        totals = xp.zeros((m, N_TOTALS), np.uint64)
        slots, positions = _largest_table(cells.layout)
        pieces = self._pieces(m, slots, 8 * _THREADS)
        arguments = layout, pieces, cells.counts, cells.keys, margins, totals
        _SUM_MARGINS.launch(xp, m * pieces, _threads_for(slots), *arguments)
        pieces = self._pieces(m, positions, 8 * _THREADS)
        _TOTAL_MARGINS.launch(xp, m * pieces, _threads_for(positions), layout, pieces, margins, totals)
        return margins.view(np.int64), totals.get()

    def sum_ratios(self, cells: Cells, margins: Array, samples: np.ndarray) -> np.ndarray:
        m, work = len(cells.layout), max(_largest_table(cells.layout))
        pieces = self._pieces(m, work, 4 * _THREADS)
        sums = self.xp.empty((m, pieces, N_SUMS), np.float64)
        arguments = self.asarray(cells.layout), pieces, cells.counts, cells.keys, margins
        _SUM_RATIOS.launch(self.xp, m * pieces, _threads_for(work), *arguments, self.asarray(samples), sums)
        # NumPy sums pairwise along a contiguous axis only.
        return np.ascontiguousarray(sums.get().transpose(0, 2, 1)).sum(axis=2)

    def expected_log_ratios(self, items: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        results = self.xp.empty(len(items), np.float64)
        threads = _threads_for(4 * int((items[:, 3] - items[:, 2]).max()))
        arguments = map(self.asarray, (items, sizes, weights))
        _EXPECTED_LOG_RATIOS.launch(self.xp, len(items), threads, *arguments, results)
        return results.get()

    def _count_in_shared(
        self, rows: Array, columns: Array, layout: np.ndarray, cells: int, counts: Array
    ) -> None:
        n = columns.shape[1]
        copies = min(32, 1 << max(0, (_COPIED_COUNTERS // cells).bit_length() - 1))
        pieces = self._pieces(len(layout), n, max(_SHORTEST_PIECE, 2 * cells))
        # Few large tables fit on a processor, so each needs more threads to keep it busy.
        threads = _threads_for(n // 16) if cells <= _COPIED_COUNTERS else 512 if cells <= 12_000 else 1024
        _COUNT_IN_SHARED.launch(
            self.xp,
            len(layout) * pieces,
            threads,
            *(rows, columns, n, self.asarray(layout), pieces, copies, counts),
            variant=_variant(rows, columns),
            shared_bytes=4 * cells * copies,
        )

    def _count_in_global(self, rows: Array, columns: Array, layout: np.ndarray, counts: Array) -> None:
        n = columns.shape[1]
        pieces = self._pieces(len(layout), n, _SHORTEST_PIECE)
        arguments = rows, columns, n, self.asarray(layout), pieces, counts
        _COUNT_IN_GLOBAL.launch(
            self.xp, len(layout) * pieces, 512, *arguments, variant=_variant(rows, columns)
        )

    def _run_ends(self, sorted_keys: Array) -> Array:
        is_last = self.xp.ones(len(sorted_keys), bool)
        self.xp.not_equal(sorted_keys[:-1], sorted_keys[1:], out=is_last[:-1])
        return is_last.nonzero()[0]

    def _steps(self, running_totals: Array) -> Array:
        steps = self.xp.empty_like(running_totals)
        steps[:1] = running_totals[:1]
        self.xp.subtract(running_totals[1:], running_totals[:-1], out=steps[1:])
        return steps

    def _pieces(self, tables: int, work: int, shortest: int) -> int:
        """Blocks per table: enough to fill the device, and for 32-bit counters not to overflow."""
        filling = -(-_BLOCKS_PER_PROCESSOR * self.device.attributes["MultiProcessorCount"] // tables)
        return max(min(filling, work // shortest), work // 2**31 + 1)


def _largest_table(layout: np.ndarray) -> tuple[int, int]:
    """The most slots, and the most rows plus columns, of any table."""
    slots, positions = layout[:, END_SLOT] - layout[:, FIRST_SLOT], layout[:, HEIGHT] + layout[:, WIDTH]
    return int(slots.max()), int(positions.max())
