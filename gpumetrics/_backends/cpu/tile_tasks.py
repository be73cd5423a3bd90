"""Prices the loops over tiles, and cuts their work lists into tasks for the threads."""

import functools
import itertools
from collections.abc import Callable

import numpy as np

from .. import reductions
from ..point_loops import PointLoops
from ..reductions import Reduction
from ..runtime import Array
from ..work import COLUMN_START, COLUMN_STOP, ROW_START, ROW_STOP, Norm, Pairs, Rates, Rule, Source
from . import sources, tiles
from .simd.jit import read_only
from .simd.lanes import REGISTER_BYTES, VECTOR_BYTES, aligned
from .simd.row_loads import SQUARE

_TASK_SECONDS = 1e-4  # Shorter work does not repay waking a thread.
TASKS_PER_THREAD = 8
_SLOWDOWNS = {Norm.MANHATTAN: 1.7, Norm.CHEBYSHEV: 1.7, Norm.MINKOWSKI: 30, Norm.ARC: 16}  # Euclidean is 1.

_LOOPS: dict[type, Callable[..., None]] = {
    reductions.TileSums: tiles.sums,
    reductions.TileWeightedSums: tiles.sums,
    reductions.TileRangeSums: tiles.range_sums,
    reductions.TileFold: tiles.fold,
    reductions.TileSpread: tiles.spread,
    reductions.TileLeast: tiles.least,
    reductions.TileInversePowers: tiles.inverse_powers,
    reductions.TileSelect: tiles.select,
    reductions.TileStore: tiles.keep,
    reductions.TileQuadratic: tiles.quadratic,
}


class CpuTileLoops(PointLoops):
    def rates(self, source: Source | None) -> Rates:
        if not isinstance(source, Pairs):
            return _rates(self.threads, 8, 1e-9)
        itemsize = source.left.itemsize
        slowdown = 8 if source.norm == Norm.MINKOWSKI and source.p == 2 else _SLOWDOWNS.get(source.norm, 1)
        # The root and the reduction cost about as much as `itemsize` more coordinates, twice over.
        operations = source.left.shape[1] * slowdown + 2 * itemsize
        return _rates(self.threads, itemsize, operations * itemsize / REGISTER_BYTES * 1.35e-10)

    def reduce_tiles(self, source: Source, rows: Array, items: np.ndarray, reduction: Reduction) -> None:
        loop, (typed, dtype, panel_rows) = _LOOPS[type(reduction)], sources.typed(source)
        arguments = [
            read_only(value) if isinstance(value, np.ndarray) and not name.startswith("out") else value
            for name, value in vars(reduction).items()
        ]
        # Numba finds the type of an enum anew for each call, in Python.
        arguments = [int(value) if isinstance(value, Rule) else value for value in arguments]

        def run(task: np.ndarray) -> None:
            # `pack` writes whole squares, and so past the panel's end.
            scratch = aligned(
                (panel_rows + SQUARE + sources.TILE_ROWS, VECTOR_BYTES // dtype.itemsize), dtype
            )
            loop(typed, rows, task, scratch[:panel_rows], scratch[-sources.TILE_ROWS :], *arguments)

        self.map(run, self._tasks(source, items) if len(items) > 1 and self.threads > 1 else [items])

    def _tasks(self, source: Source, items: np.ndarray) -> list[np.ndarray]:
        """Cut the items into runs of about equal work."""
        rates = self.rates(source)
        heights = np.maximum(items[:, ROW_STOP] - items[:, ROW_START], rates.tile_rows)
        pairs = (heights * (items[:, COLUMN_STOP] - items[:, COLUMN_START] + rates.setup_columns)).cumsum()
        count = max(1, min(self.threads * TASKS_PER_THREAD, int(pairs[-1]) // rates.least_pairs))
        cuts = [
            0,
            *pairs.searchsorted(np.arange(1, count) * (pairs[-1] / count), "right").tolist(),
            len(items),
        ]
        return [items[start:stop] for start, stop in itertools.pairwise(cuts) if start < stop]


@functools.lru_cache
def _rates(threads: int, itemsize: int, core_seconds: float) -> Rates:
    return Rates(
        tile_rows=VECTOR_BYTES // itemsize,
        tile_columns=4,
        setup_columns=12,
        least_pairs=int(_TASK_SECONDS / core_seconds),
        slots=threads,
        pair_seconds=core_seconds / threads,
        element_seconds=1e-9,
        step_seconds=1e-4,
    )
