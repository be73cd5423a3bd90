"""The CPU back end's loops over points: cuts each into tasks for the threads."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..point_loops import Groups, PointLoops
from ..runtime import Array
from ..work import (
    COLUMN_START,
    COLUMN_STOP,
    ROW_START,
    ROW_STOP,
    SPAN,
    Block,
    Compressed,
    Norm,
    Pairs,
    Rates,
    Rule,
    Source,
)
from . import knots as knot_loops
from . import rows as row_loops
from . import sources, sparse, tiles
from .jit import read_only
from .lanes import REGISTER_BYTES, VECTOR_BYTES
from .scalars import readable

_TASK_SECONDS = 1e-4  # shorter work does not repay waking a thread
_TASKS_PER_THREAD = 8
_TASK_ELEMENTS = 2**17  # about that long, in a pass over X
_ROW_ELEMENTS = 8  # starting on a row costs as much as this many more
_MOST_TABLES = 256
_SLOWDOWNS = {Norm.MANHATTAN: 1.7, Norm.CHEBYSHEV: 1.7, Norm.MINKOWSKI: 30}  # against Euclidean


class CpuPointLoops(PointLoops):
    least_chunk_bytes = 2**18

    def rates(self, source: Source) -> Rates:
        if isinstance(source, Block):
            itemsize, core_seconds = 8, 1e-9
        else:
            itemsize = source.left.itemsize
            slowdown = 8 if (source.norm, source.p) == (Norm.MINKOWSKI, 2) else _SLOWDOWNS.get(source.norm, 1)
            # The root and the reduction cost about as much as `itemsize` more coordinates, twice over.
            operations = source.left.shape[1] * slowdown + 2 * itemsize
            core_seconds = operations * itemsize / REGISTER_BYTES * 1.35e-10
        return Rates(VECTOR_BYTES // itemsize, 4, 24, self.threads, core_seconds / self.threads, 1e-9, 1e-4)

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

    def scaled_rows(self, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
        out = np.empty((len(rows), width), dtype)
        self._over_rows(row_loops.scaled_rows, len(rows), width, readable(X), rows, scale, out)
        return out

    def unit_rows(self, X: Array, centred: bool, remainders: bool) -> tuple[Array, Array]:
        out, is_empty = np.empty(X.shape), np.empty(len(X), bool)
        self._over_rows(row_loops.unit_rows, *X.shape, readable(X), centred, remainders, out, is_empty)
        return out, is_empty

    def cluster_sums(self, X: Array, groups: Groups, anchors: Array) -> Array:
        n, k = len(X), len(anchors)
        # Private tables for ranges of rows while they are cheap; past that, threads share out the clusters.
        tasks = n * (X.shape[1] + _ROW_ELEMENTS) // (2 * _TASK_ELEMENTS)
        tables = max(1, min(tasks, _MOST_TABLES, n // (32 * k), self.workspace // (4 * anchors.nbytes)))
        shares = self.threads if tables == 1 and X.size > 4 * _TASK_ELEMENTS else 1
        sums = np.zeros((tables, *anchors.shape))
        X, codes = readable(X), read_only(groups.codes)

        def add(task: tuple[int, int]) -> None:
            table, share = task
            rows = n * table // tables, n * (table + 1) // tables
            clusters = k * share // shares, k * (share + 1) // shares
            row_loops.cluster_sums(*rows, X, codes, *clusters, anchors, sums[table])

        self.map(add, list(itertools.product(range(tables), range(shares))))
        return sums[0] if tables == 1 else sums.sum(axis=0)

    def radii(self, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
        out = np.empty(len(X))
        self._over_rows(
            row_loops.radii, *X.shape, readable(X), read_only(groups.codes), anchors, offsets, out
        )
        return out

    def tile_sums(self, source: Source, rows: Array, items: np.ndarray, out: Array, mirrored: bool) -> None:
        self._over_items(tiles.sums, source, rows, items, out.reshape(-1), mirrored)

    def tile_spread(
        self, source: Source, rows: Array, items: np.ndarray, edges: Array, runs: Array, out: Array
    ) -> None:
        self._over_items(tiles.spread, source, rows, items, edges, runs, out)

    def tile_fold(
        self,
        source: Source,
        rows: Array,
        items: np.ndarray,
        labels: Array,
        closes: Array,
        shares: Array,
        sums: Array,
        nearest: Array,
    ) -> None:
        self._over_items(tiles.fold, source, rows, items, read_only(labels), closes, shares, sums, nearest)

    def tile_least(
        self,
        source: Source,
        rows: Array,
        items: np.ndarray,
        rule: Rule,
        labels: tuple[Array, Array],
        weights: tuple[Array, Array],
        least: Array,
        columns: Array,
    ) -> None:
        labels = read_only(labels[0]), read_only(labels[1])
        outputs = least.reshape(-1), columns.reshape(-1)
        self._over_items(tiles.least, source, rows, items, int(rule), labels, weights, *outputs)

    def tile_select(
        self,
        source: Pairs,
        rows: Array,
        items: np.ndarray,
        labels: tuple[Array, Array],
        bias: Array,
        limits: Array,
        mask: Array,
    ) -> None:
        labels = read_only(labels[0]), read_only(labels[1])
        self._over_items(tiles.select, source, rows, items, labels, bias.reshape(-1), limits, mask)

    def tile_store(self, source: Pairs, rows: Array, items: np.ndarray, out: Array) -> None:
        self._over_items(tiles.keep, source, rows, items, out)

    def tile_quadratic(
        self, source: Pairs, rows: Array, items: np.ndarray, centres: Array, linear: Array, out: Array
    ) -> None:
        self._over_items(tiles.quadratic, source, rows, items, centres, linear, out)

    def add_absolute_sums(
        self, coordinates: Array, knots: Array, costs: Array, sizes: Array, out: Array
    ) -> None:
        def add(start: int, stop: int) -> None:
            places = np.empty(knot_loops.SEARCHES, np.uint32)
            knot_loops.add_absolute_sums(start, stop, coordinates, knots, costs, sizes, places, out)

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
        self._over_rows(
            sparse.distances, len(rows), 8 * len(norms), left, rows, right, by_feature, norms, p, root, out
        )
        return out

    def _over_rows(self, loop: Callable[..., None], n: int, row_elements: int, *arguments: Any) -> None:
        tasks = min(self.threads * _TASKS_PER_THREAD, n * (row_elements + _ROW_ELEMENTS) // _TASK_ELEMENTS)
        if tasks <= 1:
            loop(0, n, *arguments)
        else:
            self.map(lambda task: loop(n * task // tasks, n * (task + 1) // tasks, *arguments), range(tasks))

    def _over_items(
        self, loop: Callable[..., None], source: Source, rows: Array, items: np.ndarray, *arguments: Any
    ) -> None:
        typed, dtype, panel_rows = sources.typed(source)

        def run(task: np.ndarray) -> None:
            scratch = _aligned_vectors(panel_rows + SPAN, dtype)
            loop(typed, rows, task, scratch[:panel_rows], scratch[panel_rows:], *arguments)

        self.map(run, self._tasks(source, items) if len(items) > 1 and self.threads > 1 else [items])

    def _tasks(self, source: Source, items: np.ndarray) -> list[np.ndarray]:
        """Runs of items with about equal work."""
        rates = self.rates(source)
        heights = np.maximum(items[:, ROW_STOP] - items[:, ROW_START], rates.tile_rows)
        pairs = (heights * (items[:, COLUMN_STOP] - items[:, COLUMN_START] + rates.setup_columns)).cumsum()
        count = max(
            1, min(self.threads * _TASKS_PER_THREAD, int(pairs[-1] * rates.pair_seconds / _TASK_SECONDS))
        )
        cuts = [
            0,
            *pairs.searchsorted(np.arange(1, count) * (pairs[-1] / count), "right").tolist(),
            len(items),
        ]
        return [items[start:stop] for start, stop in itertools.pairwise(cuts) if start < stop]


def _aligned_vectors(count: int, dtype: np.dtype) -> np.ndarray:
    """A vector that straddles two cache lines takes twice as long to load."""
    raw = np.empty(count * VECTOR_BYTES + 64, np.uint8)
    return np.ndarray((count, VECTOR_BYTES // dtype.itemsize), dtype, raw, -raw.ctypes.data % 64)
