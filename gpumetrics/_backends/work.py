"""How planning describes work on points to a back end."""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

from .runtime import Array

# A work list is a host int64 array with one item per row and these columns. An item pairs the rows at
# positions ROW_START to ROW_STOP of an index array with a range of columns. Its results start at OUT.
# The loops that need one more offset find it in EXTRA.
ROW_START, ROW_STOP, COLUMN_START, COLUMN_STOP, OUT, EXTRA = range(6)

SPAN = 32  # the columns that `tile_spread` takes at a time, as in kernels/tiles.cu
LEVELS = SPAN.bit_length()


class Norm(IntEnum):
    """What a tile holds for a pair of vectors."""

    SQUARED = 0
    EUCLIDEAN = 1
    MANHATTAN = 2
    CHEBYSHEV = 3
    MINKOWSKI = 4  # any p; divides by the largest difference first, so it cannot overflow or underflow
    PRODUCT = 5


class Rule(IntEnum):
    """What `tile_least` minimises over the columns. The numbers are shared with kernels/tiles.cu."""

    NEAREST = 0  # value + column weight, where the labels differ
    FARTHEST = 1  # -value, where the labels are equal
    RATIO = 2  # value / (row weight + column weight), or 0 for a value of 0, where the labels differ


class Pairs(NamedTuple):
    """Tiles computed from two contiguous matrices of one float type and width."""

    left: Array
    right: Array
    norm: Norm
    p: float = 2.0
    # For MINKOWSKI: what rounding took from each coordinate of `left` and `right`, or neither.
    left_low: Array = None
    right_low: Array = None
    # A point near each cluster of `right`, and each column's cluster, where no item spans two clusters.
    # They allow the product form of the Euclidean distance. Both sides are then one matrix, below 2**48.
    centres: Array = None
    right_codes: Array = None


class Block(NamedTuple):
    """Tiles read from a matrix: `values[row, columns[column]]`, except 0 at `values[row, diagonal[row]]`."""

    values: Array
    columns: Array
    diagonal: Array


Source: TypeAlias = Pairs | Block


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix with sorted indexes: int64, int32 and float64."""

    starts: Array
    indexes: Array
    values: Array


class RadiusTotals(NamedTuple):
    """Of the distances of rows from their centroids."""

    sums: Array  # by cluster, or None
    length: float  # the root of the sum of all their squares, at any scale. Not finite unless all of them are
    largest: float  # no radius is greater


class Rates(NamedTuple):
    """What planning needs to know about a machine. Times are rough, and only their ratios decide."""

    tile_rows: int  # an item costs as if its rows were rounded up to a multiple of this
    tile_columns: int  # the same for its columns
    setup_columns: int  # starting on a tile of rows costs as much as this many more columns
    least_pairs: int  # smaller items cost more to plan than they gain
    slots: int  # items that must be under way to keep the machine busy
    pair_seconds: float  # for one pair, with the machine busy
    element_seconds: float  # for one element of an array operation
    step_seconds: float  # for planning and starting one loop, however small
