"""How planning describes work on points to a back end: work lists, and the sources of their tiles."""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

from .runtime import Array

# A work list is a host int64 array with a row for each item, and these columns. An item pairs the rows at
# positions ROW_START to ROW_STOP of an index array with a range of columns. Its results start at place OUT.
# A reduction that needs one more offset finds it in EXTRA.
ROW_START, ROW_STOP, COLUMN_START, COLUMN_STOP, OUT, EXTRA = range(6)

LONGEST_RUN = 32  # `TileSpread` takes this many columns at a time, here and in kernels/tiles.cu.
LEVELS = LONGEST_RUN.bit_length()


class Norm(IntEnum):
    """The value that a tile holds for a pair of vectors."""

    SQUARED = 0
    EUCLIDEAN = 1
    MANHATTAN = 2
    CHEBYSHEV = 3
    MINKOWSKI = 4  # It divides by the largest difference first, as `hypot` does, and so cannot overflow.
    PRODUCT = 5
    # Both are 3-D points on the sphere of radius p about (0, 0, p), and this is the arc between them.
    ARC = 6


class Rule(IntEnum):
    """The score that `TileLeast` minimises over the columns. kernels/tiles.cu has the same numbers."""

    NEAREST = 0  # Where the labels differ, the score is value + column bias.
    FARTHEST = 1  # Where the labels are equal, the score is -value.
    RATIO = 2  # Where the labels differ, it is value / (row bias + column bias), or 0 for a value of 0.
    # Where they differ, it is the greatest of the value and both biases. An item's column biases must ascend,
    # so that the search can stop once they reach the least score.
    REACH = 3


class Pairs(NamedTuple):
    """A source that computes its tiles from two contiguous matrices of one float type and width.

    Until `tiling.running` hands it to a back end, either side may be `Rows` instead of an array.
    """

    left: Array
    right: Array
    norm: Norm
    p: float = 2.0
    # MINKOWSKI can take both sides as double-doubles, of which these are the low words.
    left_low: Array = None
    right_low: Array = None
    # Tensor cores need a point near each cluster of `right`, and each column's cluster. No item may then
    # span two clusters, and both sides are one matrix whose values are below 2**48.
    centres: Array = None
    right_codes: Array = None


class Block(NamedTuple):
    """A source that reads `values[row, columns[column]]`, but takes `values[row, diagonal[row]]` as 0."""

    values: Array
    columns: Array
    diagonal: Array


Source: TypeAlias = Pairs | Block


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix with sorted indexes, as int64, int32 and float64."""

    starts: Array
    indexes: Array
    values: Array


class RadiusTotals(NamedTuple):
    """Totals of the radii, which are the distances of rows from their centroids."""

    sums: Array  # These are by cluster, or None if they were not asked for.
    length: float  # This is the Euclidean norm of all radii, and is finite only if they all are.
    largest: float  # No radius is greater.


class Rates(NamedTuple):
    """What the cost model knows about a machine. Times are rough, and only their ratios decide."""

    tile_rows: int  # An item costs as if its rows were rounded up to a multiple of this.
    tile_columns: int  # The same holds for its columns.
    setup_columns: int  # Starting on a tile of rows costs as much as this many more columns.
    least_pairs: int  # Smaller items cost more to plan than they gain.
    slots: int  # This many items must be under way to keep the machine busy.
    pair_seconds: float  # One pair takes this long, with the machine busy.
    element_seconds: float  # One element of an array operation takes this long.
    step_seconds: float  # Planning and starting one loop takes this long, however small it is.
