"""A batch of contingency tables, and the sums over them that the label scores are made of."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._backends.label_loops import Cells

Statistic = TypeVar("Statistic")

_MOST_UNGROUPED = 2**12  # cluster sizes


class Tables:
    """Rows are true classes and columns are predicted clusters. Noise samples count as singletons."""

    def __init__(self, backend: Backend, cells: Cells) -> None:
        self.backend = backend
        self.cells = cells
        self.margins, self.totals = backend.sum_margins(cells)
        self._known: dict[Callable[..., Any], Any] = {}

    @classmethod
    def single(
        cls,
        backend: Backend,
        shape: tuple[int, int],
        counts: Array,
        keys: Array = None,
        noise: tuple[int, int] = (-1, -1),
    ) -> "Tables":
        """One table from its counts, and their keys unless it is dense. `noise` is a row and a column."""
        axes = 0, 0, shape[0], noise[0], 0, 0, shape[1], noise[1]
        layout = np.array([[*axes, 0, 0, 0, len(counts)]], np.int64)
        keys = None if keys is None else backend.asarray(keys)
        return cls(backend, Cells(layout, backend.asarray(counts), keys))

    def total(self, which: int) -> np.ndarray:
        """One of the totals that `label_loops` names, for each table."""
        return self.totals[:, which].astype(np.int64)

    def get(self, statistic: Callable[["Tables"], Statistic]) -> Statistic:
        """`statistic(self)`, computed only once however many scores need it."""
        if statistic not in self._known:
            self._known[statistic] = statistic(self)
        return self._known[statistic]

    def on(self, backend: Backend) -> "Tables":
        """The same tables, and all that is known of them, for a later call on the same device."""
        tables = copy.copy(self)
        tables.backend = backend
        return tables

    def occupied(self) -> tuple[Array, Array]:
        """The keys and counts of the cells that are not empty."""
        _, counts, keys = self.cells
        if keys is None:
            [keys] = (counts != 0).nonzero()  # NumPy searches booleans several times faster
            counts = counts[keys]
        return keys, counts


class Overlaps(NamedTuple):
    """The occupied cells of a batch, in order. Rows and columns are positions in the batch's margins."""

    rows: Array
    columns: Array
    counts: Array
    in_noise_row: Array
    in_noise_column: Array


def overlaps(tables: Tables) -> Overlaps:
    xp, layout = tables.backend.xp, tables.cells.layout
    keys, counts = tables.occupied()
    needed = layout[:, [field.FIRST_KEY, field.FIRST_MARGIN, field.HEIGHT, field.WIDTH]].T
    if len(layout) == 1:
        first_key, first_margin, height, width = needed[:, 0].tolist()
    else:
        by_table = tables.backend.asarray(np.ascontiguousarray(needed))
        by_cell = xp.take(by_table, xp.searchsorted(by_table[0], keys, side="right") - 1, axis=1)
        first_key, first_margin, height, width = by_cell[0], by_cell[1], by_cell[2], by_cell[3]
    offsets = keys - first_key
    rows = offsets // width
    columns = offsets - rows * width + (first_margin + height)
    rows += first_margin
    # Only noise has an empty margin beside an occupied cell.
    is_empty = tables.margins == 0
    return Overlaps(rows, columns, counts, is_empty[rows], is_empty[columns])


class PairCounts(NamedTuple):
    """Ordered pairs of samples, as Python integers, whose products cannot overflow."""

    total: int
    in_both: int  # together in both labelings
    in_true: int
    in_pred: int


def pair_counts(tables: Tables) -> list[PairCounts]:
    counts = [
        PairCounts(n * (n - 1), in_both, in_true, in_pred)
        for n, _, _, in_both, in_true, in_pred, _, _ in tables.totals.tolist()
    ]
    return [pairs if pairs.total < 2**64 else _recounted(tables, i, pairs) for i, pairs in enumerate(counts)]


def _recounted(tables: Tables, index: int, wrapped: PairCounts) -> PairCounts:
    """Past 2**32 samples, the loops' 64-bit sums can wrap."""
    xp, to_host = tables.backend.xp, tables.backend.to_host
    start, height, width = tables.cells.layout[
        index, [field.FIRST_MARGIN, field.HEIGHT, field.WIDTH]
    ].tolist()
    middle = start + height
    cells = tables.get(overlaps)
    is_counted = (cells.rows >= start) & (cells.rows < middle) & ~(cells.in_noise_row | cells.in_noise_column)

    def pairs_within(groups: Array) -> int:
        sizes, repeats = (to_host(part).astype(object) for part in xp.unique(groups, return_counts=True))
        return int((sizes * (sizes - 1) * repeats).sum())

    parts = cells.counts[is_counted], tables.margins[start:middle], tables.margins[middle : middle + width]
    return PairCounts(wrapped.total, *map(pairs_within, parts))


class Entropies(NamedTuple):
    """In nats. Each is a sum of terms that are never negative, so it keeps its relative precision.

    It is exactly 0 only where the counts make it so: for one cluster, or one labeling refining the other.
    """

    true: float
    pred: float
    true_given_pred: float
    pred_given_true: float


class BCubed(NamedTuple):
    precision: float
    recall: float


def entropies(tables: Tables) -> list[Entropies]:
    return [
        Entropies(true, pred, true_given_pred, pred_given_true)
        for true_given_pred, pred_given_true, _, _, true, pred in tables.get(_mean_ratios)
    ]


def entropy_of(backend: Backend, sizes: Array) -> float:
    """Of one labeling. Most of very many clusters are alike in size, and share one logarithm."""
    repeats: Array = 1
    if len(sizes) > _MOST_UNGROUPED:
        sizes, repeats = map(backend.to_host, backend.xp.unique(sizes, return_counts=True))
    sizes = backend.to_host(sizes)
    samples = sizes * repeats
    n = int(samples.sum())
    return float((samples * np.log1p((n - sizes) / np.maximum(sizes, 1))).sum()) / n if n else 0.0


def bcubed(tables: Tables) -> list[BCubed]:
    # The mean over a table without samples is 0, and no other can be.
    return [
        BCubed(means[field.Z_OVER_B] or 1.0, means[field.Z_OVER_A] or 1.0)
        for means in tables.get(_mean_ratios)
    ]


def _mean_ratios(tables: Tables) -> list[list[float]]:
    samples = tables.total(field.SAMPLES)
    sums = tables.backend.sum_ratios(tables.cells, tables.margins, samples)
    n = np.maximum(samples, 1.0)[:, None]
    sums[:, field.LOG_N_OVER_A :] += tables.totals[:, field.ROW_NOISE : field.COLUMN_NOISE + 1] * np.log(n)
    return (sums / n).tolist()
