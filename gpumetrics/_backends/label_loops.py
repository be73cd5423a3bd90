"""The inner loops over labels that each back end implements.

Labels come as contiguous (m, n) stacks of any integer dtype. An *axis* says how one row of a stack indexes a
table: label `low + i` is position i, for i below `span`. A sample with any other label is not counted, which
is how missing labels are dropped and how a wrong guess of the range shows.

A *layout* is a host array with one row of int64 per contingency table. The tables of a batch lie end to end,
each row by row, so that one integer, its *key*, names any cell of any table.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .runtime import Array, Runtime

# The fields of an axis. NOISE is the position whose samples are each a cluster of their own, or -1.
SOURCE, LOW, SPAN, NOISE = range(4)

# The fields of a layout: two axes, then where the table lies. kernels/tables.cuh has the same as a struct.
ROW_SOURCE, ROW_LOW, HEIGHT, NOISE_ROW, COLUMN_SOURCE, COLUMN_LOW, WIDTH, NOISE_COLUMN = range(8)
FIRST_KEY, FIRST_MARGIN, FIRST_SLOT, END_SLOT = range(8, 12)

# The integer totals of a table. Pairs are ordered, and counted modulo 2**64. ROWS and COLUMNS count those
# that are neither empty nor noise.
SAMPLES, ROW_NOISE, COLUMN_NOISE, CELL_PAIRS, ROW_PAIRS, COLUMN_PAIRS, ROWS, COLUMNS = range(8)
N_TOTALS = 8

# The sums over a table's samples, for one in a cell of z, a row of a and a column of b, out of n.
LOG_B_OVER_Z, LOG_A_OVER_Z, Z_OVER_B, Z_OVER_A, LOG_N_OVER_A, LOG_N_OVER_B = range(6)
N_SUMS = 6


class Cells(NamedTuple):
    """A batch of tables. Each slot holds the count of one cell, in order of key."""

    layout: np.ndarray
    counts: Array  # These are int64.
    keys: Array | None  # These are int64, or None for dense tables, where slot and key are the same.


class WeightFacts(NamedTuple):
    total: float
    has_negative: bool
    is_whole: bool
    n_outside: int = 0  # This many samples lie outside the axes.

    @classmethod
    def of(cls, weights: Array) -> "WeightFacts":
        with np.errstate(over="ignore", invalid="ignore"):
            is_whole = weights.dtype.kind != "f" or bool((weights == weights.round()).all())
            return cls(float(weights.sum(dtype=np.float64)), bool(weights.min() < 0), is_whole)


class Matching(NamedTuple):
    keys: np.ndarray  # These are the matched cells, ascending.
    totals: np.ndarray  # In each table, they get this many samples right.


class LabelLoops(Runtime):
    dense_cells_per_sample: int  # Beyond this, sorting keys is faster than counting into a dense table.
    cached_cells = 2**62  # A larger table misses the cache, and is dense only at two samples for each cell.
    samples_per_call: int  # This many could be counted in the time that the overhead of one table takes.
    shortest_closed = 2**14  # Fewer samples are sorted sooner than the gaps between their labels are closed.
    samples_per_step = 2**30  # This many are counted between two reports of progress.

    @abstractmethod
    def label_bounds(self, *stacks: Array) -> list[np.ndarray]:
        """For stacks of one shape with n > 0, return each row's least and greatest label on the host."""

    @abstractmethod
    def count_labels(self, stack: Array, axis: np.ndarray) -> Array:
        """Return the number of samples at each position of the axis, as int64."""

    @abstractmethod
    def look_up(self, stack: Array, axis: np.ndarray, lookup: Array, codes: Array) -> None:
        """Fill `codes` with `lookup[position]`, or -1 outside the axis. Both are int32."""

    @abstractmethod
    def count_cells(self, rows: Array, columns: Array, layout: np.ndarray, counts: Array) -> None:
        """Add every sample to its cell of every table, in dense `counts`."""

    @abstractmethod
    def sample_keys(self, rows: Array, columns: Array, layout: np.ndarray) -> Array:
        """Return the key of every sample in every table, with -1 for those outside the axes."""

    @abstractmethod
    def sum_runs(self, values: Array, order: Array, lengths: Array) -> Array:
        """Sum consecutive runs of `values[order]` in float64, and in a fixed order. No run is empty."""

    def dense_weights(
        self, rows: Array, columns: Array, layout: np.ndarray, weights: Array
    ) -> tuple[Array, WeightFacts] | None:
        """Sum weights into one dense float64 table.

        Return None if only sorting would make that repeatable.
        """
        return None

    @abstractmethod
    def count_runs(self, sorted_keys: Array) -> tuple[Array, Array]:
        """Return the distinct values of at least one sorted key, and how often each occurs.

        Both are int64.
        """

    @abstractmethod
    def add_cells(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
        """Return the sum of two sparse tables, each given as ascending keys and their counts."""

    @abstractmethod
    def sum_margins(self, cells: Cells) -> tuple[Array, np.ndarray]:
        """Return the margins, and on the host the (m, N_TOTALS) uint64 totals.

        A table's margins are its row sizes and then its column sizes, with 0 in place of noise.
        """

    @abstractmethod
    def sum_largest(self, cells: Cells) -> np.ndarray:
        """For each table, return on the host the sum of the largest cells of the columns that are not noise.

        A cell in the row of noise holds singletons, so it counts as 1.
        """

    @abstractmethod
    def sum_ratios(self, cells: Cells, margins: Array, samples: np.ndarray) -> np.ndarray:
        """Return the (m, N_SUMS) sums, on the host. The two over margins leave noise out."""

    @abstractmethod
    def expected_log_ratios(self, items: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each item (n, a, start, stop), sum weights[j] * E[log(b / z)] over j in start:stop.

        Here b is sizes[j], and z is the overlap of random sets of a and b out of n samples, given that both
        hold one particular sample. Arguments and result are on the host.
        """


def joined_bounds(by_block: np.ndarray) -> np.ndarray:
    """Return the (m, 2) bounds of whole rows, from the (blocks, m, 2) bounds of their blocks."""
    return np.stack([by_block[..., 0].min(axis=0), by_block[..., 1].max(axis=0)], axis=1)


def single_layout(rows: Sequence[int], columns: Sequence[int], slots: int) -> np.ndarray:
    """Return the layout of one table, from its two axes."""
    return np.array([[*rows, *columns, 0, 0, 0, slots]], np.int64)


def end_key(layout: np.ndarray) -> int:
    """Return the number of cells in a batch, empty ones included."""
    return layout.item(-1, FIRST_KEY) + layout.item(-1, HEIGHT) * layout.item(-1, WIDTH)


def end_margin(layout: np.ndarray) -> int:
    return layout.item(-1, FIRST_MARGIN) + layout.item(-1, HEIGHT) + layout.item(-1, WIDTH)
