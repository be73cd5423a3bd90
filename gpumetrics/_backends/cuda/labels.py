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
    single_layout,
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
_FIND_LARGEST = Kernel("table_sums.cu", "find_largest")
_TOTAL_LARGEST = Kernel("table_sums.cu", "total_largest")
_SUM_RATIOS = Kernel("table_sums.cu", "sum_ratios")
_EXPECTED_LOG_RATIOS = Kernel("expected_information.cu", "expected_log_ratios")

_THREADS = 256
_BLOCKS_PER_PROCESSOR = 16  # With several waves, the last one leaves little idle.
_SHORTEST_PIECE = 2**14  # So many samples repay clearing and flushing a thread block's counters.
_COPIED_COUNTERS = 4096  # A table is replicated for as long as its copies take no more counters than this.


def _threads_for(work: int) -> int:
    """Choose whole warps, and no more than there is work for."""
    return min(_THREADS, 32 * max(1, -(-work // 32)))


def _unsigned(labels: Array) -> Array:
    return labels if labels is None or labels.dtype.kind == "u" else labels.view(f"u{labels.itemsize}")


def _sign_bit(labels: Array) -> int:
    return 1 << (8 * labels.itemsize - 1) if labels.dtype.kind == "i" else 0


def _variant(*labels: Array) -> tuple[str, ...]:
    return tuple("u8" if side is None else C_TYPES[side.dtype] for side in labels)


class CudaLabelLoops(LabelLoops):
    dense_cells_per_sample = 8
    samples_per_call = 2**24
    shortest_closed = 2**20
    device: Any
    _layout: tuple[bytes, Array] = b"", None  # This is the last one that was uploaded.

    def label_bounds(self, *stacks: Array) -> list[np.ndarray]:
        m, n = stacks[0].shape
        found, pieces = self.xp.zeros((len(stacks), m, 2), np.uint64), self._pieces(m, n, _SHORTEST_PIECE)
        for index, stack in enumerate(stacks):
            labels = _unsigned(stack)
            arguments = labels, n, _sign_bit(stack), pieces, found[index]
            _FIND_BOUNDS.launch(
                self.xp, m * pieces, _threads_for(n // 16), *arguments, variant=_variant(labels)
            )
        return [
            (bounds ^ np.array([2**64 - 1 - _sign_bit(stack), _sign_bit(stack)], np.uint64)).astype(
                stack.dtype
            )
            for stack, bounds in zip(stacks, found.get(), strict=True)
        ]

    def count_labels(self, stack: Array, axis: np.ndarray) -> Array:
        span = axis.item(SPAN)
        counts = self.xp.zeros(span, np.int64)
        self.count_cells(None, stack, single_layout((0, 0, 1, -1), axis.tolist(), span), counts)
        return counts

    def count_codes(self, codes: Array, count: int) -> Array:
        """CuPy's `bincount` waits twice, and gives each thread block a whole table: gigabytes in all."""
        if not (len(codes) and count):
            return self.xp.zeros(count, np.int64)
        return self.count_labels(self.xp.ascontiguousarray(codes)[None], np.array([0, 0, count, -1]))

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

    def sample_keys(self, rows: Array, columns: Array, layout: np.ndarray) -> Array:
        rows, columns, m, n = _unsigned(rows), _unsigned(columns), len(layout), rows.shape[1]
        keys = self.xp.empty(m * n, np.int64)
        pieces = self._pieces(m, n, 4 * _THREADS)
        arguments = rows, columns, n, self._uploaded(layout), pieces, keys
        _WRITE_KEYS.launch(self.xp, m * pieces, _threads_for(n), *arguments, variant=_variant(rows, columns))
        return keys

    def count_runs(self, sorted_keys: Array) -> tuple[Array, Array]:
        starts = self._run_starts(sorted_keys)
        return sorted_keys[starts[:-1]], starts[1:] - starts[:-1]

    def add_cells(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        keys, counts = (self.xp.concatenate(parts) for parts in zip(first, second, strict=True))
        order = self.xp.argsort(keys)
        keys = keys[order]
        starts, before = self._run_starts(keys), self.xp.zeros(len(keys) + 1, np.int64)
        before[1:] = self.xp.cumsum(counts[order])
        before = before[starts]
        return keys[starts[:-1]], before[1:] - before[:-1]

    def sum_margins(self, cells: Cells) -> tuple[Array, np.ndarray]:
        xp, layout, m = self.xp, self._uploaded(cells.layout), len(cells.layout)
        margins, totals = self._zeros(end_margin(cells.layout), m * N_TOTALS)
        slots, positions = _largest_table(cells.layout)
        pieces = self._pieces(m, slots, 8 * _THREADS)
        arguments = layout, pieces, cells.counts, cells.keys, margins, totals
        _SUM_MARGINS.launch(xp, m * pieces, _threads_for(slots), *arguments)
        pieces = self._pieces(m, positions, 8 * _THREADS)
        _TOTAL_MARGINS.launch(xp, m * pieces, _threads_for(positions), layout, pieces, margins, totals)
        return margins.view(np.int64), totals.get().reshape(m, N_TOTALS)

    def sum_largest(self, cells: Cells) -> np.ndarray:
        xp, layout, m = self.xp, self._uploaded(cells.layout), len(cells.layout)
        largest, totals = self._zeros(end_margin(cells.layout), m)
        slots, positions = _largest_table(cells.layout)
        pieces = self._pieces(m, slots, 8 * _THREADS)
        _FIND_LARGEST.launch(
            xp, m * pieces, _threads_for(slots), layout, pieces, cells.counts, cells.keys, largest
        )
        pieces = self._pieces(m, positions, 8 * _THREADS)
        _TOTAL_LARGEST.launch(xp, m * pieces, _threads_for(positions), layout, pieces, largest, totals)
        return totals.get().view(np.int64)

    def sum_ratios(self, cells: Cells, margins: Array, samples: np.ndarray) -> np.ndarray:
        m, work = len(cells.layout), max(_largest_table(cells.layout))
        pieces = self._pieces(m, work, 4 * _THREADS)
        sums = self.xp.empty((m, pieces, N_SUMS), np.float64)
        arguments = self._uploaded(cells.layout), pieces, cells.counts, cells.keys, margins
        _SUM_RATIOS.launch(self.xp, m * pieces, _threads_for(work), *arguments, self.asarray(samples), sums)
        # NumPy sums pairwise along a contiguous axis only.
        return np.ascontiguousarray(sums.get().transpose(0, 2, 1)).sum(axis=2)

    def expected_log_ratios(self, items: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        results = self.xp.empty(len(items), np.float64)
        threads = _threads_for(4 * int((items[:, 3] - items[:, 2]).max()))
        # One transfer serves all three.
        joined = self.asarray(np.concatenate([items.ravel(), sizes, weights.view(np.int64)]))
        middle = items.size + len(sizes)
        arguments = joined[: items.size], joined[items.size : middle], joined[middle:].view(np.float64)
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
            *(rows, columns, n, self._uploaded(layout), pieces, copies, counts),
            variant=_variant(rows, columns),
            shared_bytes=4 * cells * copies,
        )

    def _count_in_global(self, rows: Array, columns: Array, layout: np.ndarray, counts: Array) -> None:
        n = columns.shape[1]
        pieces = self._pieces(len(layout), n, _SHORTEST_PIECE)
        arguments = rows, columns, n, self._uploaded(layout), pieces, counts
        _COUNT_IN_GLOBAL.launch(
            self.xp, len(layout) * pieces, 512, *arguments, variant=_variant(rows, columns)
        )

    def _run_starts(self, sorted_keys: Array) -> Array:
        """Return the start of each run, and the end of the last."""
        is_first = self.xp.ones(len(sorted_keys) + 1, bool)
        self.xp.not_equal(sorted_keys[:-1], sorted_keys[1:], out=is_first[1:-1])
        return is_first.nonzero()[0]

    def _uploaded(self, layout: np.ndarray) -> Array:
        """Successive loops mostly read the same layout, and a transfer takes as long as a launch."""
        if (contents := layout.tobytes()) != self._layout[0]:
            self._layout = contents, self.asarray(layout)
        return self._layout[1]

    def _zeros(self, first: int, second: int) -> tuple[Array, Array]:
        """Allocate two arrays of counters, and clear them at once."""
        both = self.xp.zeros(first + second, np.uint64)
        return both[:first], both[first:]

    def _pieces(self, tables: int, work: int, shortest: int) -> int:
        """Choose enough thread blocks for a table to fill the device, and keep 32-bit counters in range."""
        filling = -(-_BLOCKS_PER_PROCESSOR * self.device.attributes["MultiProcessorCount"] // tables)
        return max(min(filling, work // shortest), work // 2**31 + 1)


def _largest_table(layout: np.ndarray) -> tuple[int, int]:
    """Return the most slots, and the most rows plus columns, of any table."""
    slots, positions = layout[:, END_SLOT] - layout[:, FIRST_SLOT], layout[:, HEIGHT] + layout[:, WIDTH]
    return int(slots.max()), int(positions.max())
