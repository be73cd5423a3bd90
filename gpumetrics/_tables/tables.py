"""A batch of contingency tables, and the sums over them that the label scores are made of."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._backends.label_loops import Cells, single_layout
from .._caching import Memo

FEW_SIZES = 2**12  # So many cluster sizes go to the host as they are, and more are tallied first.
NEEDS_COUNTS = "pairs, AMI and noise need whole weights, so scale sample_weight up and round it"


class HostCells(NamedTuple):
    """The occupied cells of one table, in order of row and then of column."""

    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    noise_row: int
    noise_column: int


class Tables(Memo):
    """Rows are true classes and columns are predicted clusters. Noise samples count as singletons."""

    # The counts then stand for sums of weights, in a unit of about 2**-60 of their total.
    is_fractional = False
    outside: Any = None  # Under missing="outside", each cluster has so many more samples. It is on the host.

    def __init__(self, backend: Backend, cells: Cells) -> None:
        self.backend = backend
        self.cells = cells
        self.margins, self.totals = backend.sum_margins(cells)
        self.known = {}

    @classmethod
    def single(
        cls,
        backend: Backend,
        shape: tuple[int, int],
        counts: Array,
        keys: Array = None,
        noise: tuple[int, int] = (-1, -1),
        outside: Any = None,
    ) -> "Tables":
        """Build one table from its counts, and their keys unless it is dense.

        `noise` is a row and a column.
        """
        layout = single_layout((0, 0, shape[0], noise[0]), (0, 0, shape[1], noise[1]), len(counts))
        keys = None if keys is None else backend.asarray(keys)
        if is_fractional := counts.dtype.kind == "f" or (outside is not None and outside.dtype.kind == "f"):
            counts = backend.to_host(counts)
            shift = 60 - math.frexp(counts.sum())[1]
            counts = np.ceil(np.ldexp(counts.astype(np.float64), shift)).astype(np.int64)
            outside = None if outside is None else np.ldexp(outside.astype(np.float64), shift)
        tables = cls(backend, Cells(layout, backend.asarray(counts), keys))
        tables.is_fractional, tables.outside = is_fractional, outside
        return tables

    def require_counts(self) -> None:
        if self.is_fractional:
            raise ValueError(f"This score is undefined here: {NEEDS_COUNTS}.")

    def on_host(self) -> "HostCells":
        """Return the occupied cells of a single table."""
        (keys, counts), layout = map(self.backend.to_host, self.occupied()), self.cells.layout[0]
        return HostCells(
            *split_keys(keys, layout.item(field.WIDTH)),
            counts,
            layout.item(field.NOISE_ROW),
            layout.item(field.NOISE_COLUMN),
        )

    def total(self, which: int) -> np.ndarray:
        """Return one of the totals that `label_loops` names, for each table."""
        return self.totals[:, which].astype(np.int64)

    def on(self, backend: Backend) -> "Tables":
        """Return the same tables, and all that is known of them, for a later call on the same device."""
        tables = Tables.__new__(Tables)
        vars(tables).update(vars(self), backend=backend)
        return tables

    def occupied(self) -> tuple[Array, Array]:
        """Return the keys and counts of the cells that are not empty."""
        _, counts, keys = self.cells
        if keys is None:
            [keys] = (counts != 0).nonzero()  # NumPy searches booleans several times faster.
            counts = counts[keys]
        return keys, counts


def split_keys(keys: Array, width: int) -> tuple[Array, Array]:
    """Return the row and column of each cell. NumPy vectorises this division, but not `divmod`."""
    rows = keys // max(1, width)
    columns = rows * -width
    columns += keys
    return rows, columns


class PairCounts(NamedTuple):
    """Ordered pairs of samples, as Python integers, whose products cannot overflow."""

    total: int
    in_both: int  # These pairs are together in both labelings.
    in_true: int
    in_pred: int


def pair_counts(tables: Tables) -> list[PairCounts]:
    tables.require_counts()
    counts = [
        PairCounts(n * (n - 1), in_both, in_true, in_pred)
        for n, _, _, in_both, in_true, in_pred, _, _ in tables.totals.tolist()
    ]
    counts = [
        pairs if pairs.total < 2**64 else _recounted(tables, i, pairs) for i, pairs in enumerate(counts)
    ]
    if tables.outside is None:
        return counts
    # Each labelled sample of a cluster is also linked to each of its samples from outside.
    labelled = tables.backend.to_host(tables.margins)[-len(tables.outside) :]
    dtype = np.int64 if int(labelled.sum()) * int(tables.outside.max()) < 2**63 else object
    return [
        counts[0]._replace(
            in_pred=counts[0].in_pred + int(labelled.astype(dtype) @ tables.outside.astype(dtype))
        )
    ]


def _recounted(tables: Tables, index: int, wrapped: PairCounts) -> PairCounts:
    """Past 2**32 samples, the loops' 64-bit sums can wrap."""
    table, (keys, counts) = tables.cells.layout[index].tolist(), tables.occupied()
    start, height, width = table[field.FIRST_MARGIN], table[field.HEIGHT], table[field.WIDTH]
    offsets = keys - table[field.FIRST_KEY]
    rows, columns = offsets // width, offsets % width
    is_counted = (rows >= 0) & (rows < height)
    is_counted &= (rows != table[field.NOISE_ROW]) & (columns != table[field.NOISE_COLUMN])

    def pairs_within(groups: Array) -> int:
        sizes, repeats = (each.astype(object) for each in tallied(tables.backend, groups))
        return int((sizes * (sizes - 1) * repeats).sum())

    margins = tables.margins[start : start + height + width]
    return PairCounts(
        wrapped.total, *map(pairs_within, (counts[is_counted], margins[:height], margins[height:]))
    )


def tallied(backend: Backend, values: Array) -> tuple[np.ndarray, np.ndarray]:
    """Return on the host the distinct int64 values, ascending, and how often each occurs."""
    if not len(values):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    distinct, repeats = backend.count_runs(backend.xp.sort(values))
    return backend.to_host(distinct), backend.to_host(repeats)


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
    """Return the entropy of one labeling. Among very many clusters, those of one size share a logarithm."""
    repeats: Array = 1
    if len(sizes) > FEW_SIZES:
        sizes, repeats = tallied(backend, sizes)
    sizes = backend.to_host(sizes)
    samples = sizes * repeats
    n = int(samples.sum())
    return float((samples * np.log1p((n - sizes) / np.maximum(sizes, 1))).sum()) / n if n else 0.0


def bcubed(tables: Tables) -> list[BCubed]:
    means = _bcubed_of_cells(tables)
    if tables.outside is None or not (n := tables.totals.item(0, field.SAMPLES)):
        return means
    rows, columns, counts, noise_row, noise_column = tables.on_host()
    sizes = np.bincount(columns, counts) + tables.outside
    shares = np.where(columns == noise_column, 1.0, np.where(rows == noise_row, 1.0, counts) / sizes[columns])
    return [means[0]._replace(precision=min(1.0, float((shares * counts).sum()) / n))]


def _bcubed_of_cells(tables: Tables) -> list[BCubed]:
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
