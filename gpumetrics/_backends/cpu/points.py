"""The CPU back end's loops over points, besides those over tiles: cuts each into tasks for the threads."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..groups import Groups
from ..runtime import Array
from ..work import Compressed, RadiusTotals
from . import manhattan as knot_loops
from . import moments, sparse
from . import rows as row_loops
from .simd.jit import read_only
from .simd.lanes import aligned
from .simd.row_loads import strip_for
from .simd.scalars import readable
from .tile_tasks import TASKS_PER_THREAD, CpuTileLoops

_TASK_ELEMENTS = 2**17  # A pass over fewer elements of X does not repay waking a thread.
_ROW_ELEMENTS = 8  # Starting on a row costs as much as this many more elements.
_MOMENT_TASK_ELEMENTS = 2**19  # This and the next are the same two, for the quicker passes of moments.py.
_MOMENT_ROW_ELEMENTS = 3
_SCAN_TASK_BYTES = 2**21
_MOST_PIECES = 256


class CpuPointLoops(CpuTileLoops):
    least_array_bytes = 2**18

    def synchronize(self) -> None:
        """CPU loops have finished when they return."""

    def sort_rows(self, groups: Groups) -> Array:
        order = np.empty(groups.starts[-1], np.int64)
        row_loops.sort_rows(read_only(groups.codes), groups.starts.copy(), order)
        return order

    def first_rows(self, groups: Groups) -> Array:
        firsts = np.full(len(groups.sizes), -1)
        row_loops.first_rows(read_only(groups.codes), firsts)
        return firsts

    def greatest_bits(self, X: Array) -> tuple[int, int]:
        if not (isinstance(X, np.ndarray) and X.flags.forc):
            return super().greatest_bits(X)
        flat, size = read_only(X.ravel("K")), X.itemsize

        def scan(start: int) -> tuple[int, int]:
            piece = flat[start : start + _SCAN_TASK_BYTES // size]
            return row_loops.greatest_bits(piece.view(f"u{size}"), piece.view(f"i{size}"))

        unsigned, signed = zip(*self.map(scan, range(0, X.size, _SCAN_TASK_BYTES // size)), strict=True)
        return max(unsigned), max(signed)

    def scaled_rows(self, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
        out = np.empty((len(rows), width), dtype)
        self._over_rows(row_loops.scaled_rows, len(rows), width, readable(X), rows, scale, out)
        return out

    def unit_rows(self, X: Array, centred: bool, low_words: bool) -> tuple[Array, Array]:
        out, is_empty = np.empty(X.shape), np.empty(len(X), bool)
        self._over_rows(row_loops.unit_rows, *X.shape, readable(X), centred, low_words, out, is_empty)
        return out, is_empty

    def cluster_sums(self, X: Array, groups: Groups, anchors: Array) -> Array:
        return self.sums_and_squares(X, groups, anchors)[0]

    def sums_and_squares(self, X: Array, groups: Groups, anchors: Array) -> tuple[Array, float | None]:
        (n, d), k, like = X.shape, len(anchors), strip_for(X.shape[1])
        padded = -(-d // len(like)) * len(like)
        # Ranges of rows get private tables while those are cheap. Past that, threads share out the clusters.
        tasks = _moment_tasks(X)
        pieces = max(1, min(tasks, n // (32 * k), self.workspace // (32 * k * padded)))
        by_threads = pieces == 1 < tasks
        shares = self.threads if by_threads else 1
        sums = aligned((pieces, _interleaved_tables(n, k * padded), k, padded), anchors.dtype)
        sums.fill(0)
        codes, weights = read_only(groups.codes), _weights_of(groups)

        def add(task: int) -> float:
            piece, share = divmod(task, shares)
            rows = n * piece // pieces, n * (piece + 1) // pieces
            clusters = k * share // shares, k * (share + 1) // shares
            return moments.cluster_sums(
                *rows, *moments.reading(X), codes, clusters, anchors, sums[piece], weights
            )

        squares = sum(self.map(add, range(pieces * shares)))
        # With shares, the number of threads would change its bits.
        return _total(sums)[:, :d], None if by_threads else squares

    def radii(self, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
        out, codes = np.empty(len(X)), read_only(groups.codes)

        def measure(start: int, stop: int) -> None:
            moments.radii(start, stop, *moments.reading(X), codes, (anchors, offsets), out)

        self._over_rows(measure, *X.shape)
        return out

    def radius_totals(
        self, X: Array, groups: Groups, anchors: Array, offsets: Array, by_cluster: bool
    ) -> RadiusTotals:
        n, k = len(X), len(anchors)
        pieces = min(_moment_tasks(X), max(4, n // (8 * k)))
        sums = np.zeros((pieces, _interleaved_tables(n, k) * by_cluster, k))
        inputs = read_only(groups.codes), (anchors, offsets)

        def add(piece: int) -> tuple[float, float]:
            rows = n * piece // pieces, n * (piece + 1) // pieces
            return moments.radius_totals(
                *rows,
                *moments.reading(X),
                *inputs,
                np.empty(moments.BLOCK_ROWS),
                sums[piece],
                _weights_of(groups),
            )

        lengths, greatest = zip(*self.map(add, range(pieces)), strict=True)
        return RadiusTotals(_total(sums) if by_cluster else None, math.hypot(*lengths), max(greatest))

    def add_absolute_sums(
        self, coordinates: Array, knots: Array, costs: Array, slopes: Array, sizes: Array, out: Array
    ) -> None:
        def add(start: int, stop: int) -> None:
            places = np.empty(knot_loops.SEARCHES, np.uint32)
            knot_loops.add_absolute_sums(start, stop, coordinates, knots, costs, slopes, sizes, places, out)

        self._over_rows(add, coordinates.shape[1], 8 * len(coordinates) * len(sizes))

    def sparse_distances(
        self,
        left: Compressed,
        rows: Array,
        right: Compressed,
        by_feature: Compressed,
        norms: Array,
        p: int,
        root: bool,
    ) -> Array:
        out = np.empty((len(rows), len(norms)))
        # If the values were spread evenly, a row would meet this many of the other side's.
        meetings = len(left.values) * len(right.values) // (len(left.starts) * len(by_feature.starts))
        arguments = left, rows, right, by_feature, norms, p, root, out
        self._over_rows(sparse.distances, len(rows), 4 * len(norms) + 2 * meetings, *arguments)
        return out

    def _over_rows(self, loop: Callable[..., None], n: int, row_elements: int, *arguments: Any) -> None:
        tasks = min(self.threads * TASKS_PER_THREAD, n * (row_elements + _ROW_ELEMENTS) // _TASK_ELEMENTS)
        if tasks <= 1:
            loop(0, n, *arguments)
        else:
            self.map(lambda task: loop(n * task // tasks, n * (task + 1) // tasks, *arguments), range(tasks))


def _weights_of(groups: Groups) -> Array:
    return None if groups.weights is None else read_only(groups.weights)


def _moment_tasks(X: np.ndarray) -> int:
    """The count never depends on the number of threads, which would then change the order of the sums."""
    return max(1, min(_MOST_PIECES, len(X) * (X.shape[1] + _MOMENT_ROW_ELEMENTS) // _MOMENT_TASK_ELEMENTS))


def _interleaved_tables(n: int, entries: int) -> int:
    """Interleaved tables pay only for many rows, and only while they stay in the first-level cache."""
    return 4 if n >= 4096 and entries <= 1024 else 1


def _total(tables: np.ndarray) -> np.ndarray:
    """Sum over the first two axes."""
    return tables[0, 0] if tables.shape[:2] == (1, 1) else np.add.reduce(tables, (0, 1))
