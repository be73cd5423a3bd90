"""One record for each way to reduce the tiles of a work list. A record holds the arguments of its loop.

The fields are in the order of the parameters of the Numba loop and of the CUDA kernel. A field's prefix says
how it is indexed, which is all that is needed to run the loop on a part of a work list:

- `row_` fields have an entry for each position in the list's rows;
- `column_` fields have an entry for each column;
- `out` fields are written to. Their last axis is indexed by *place*: an item's OUT, plus the row's offset.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from .runtime import Array
from .work import Rule


@dataclass
class Reduction:
    resumes: ClassVar[bool] = False  # The loop continues from the outputs that earlier columns left.

    @property
    def outputs(self) -> list[Array]:
        return [value for name, value in vars(self).items() if name.startswith("out")]

    def clear(self) -> None:
        """Prepare the outputs for `absorb`."""

    def absorb(self, xp: Any, places: Array, results: Sequence[Array], columns: Array) -> None:
        """Take in the outputs of a part, which has these places, and whose columns have these numbers."""
        for out, result in zip(self.outputs, results, strict=True):
            out[..., places] = result


@dataclass
class TileSums(Reduction):
    """Adds each row's sum to `out`. No two items may share a place.

    If `mirrored`, rows and columns are the same points in the same order. Each pair is then visited once,
    and the sums of the columns are added from the item's EXTRA on.
    """

    out: Array
    mirrored: bool = False

    def absorb(self, xp: Any, places: Array, results: Sequence[Array], columns: Array) -> None:
        self.out[places] += results[0]


@dataclass
class TileWeightedSums(TileSums):
    """Is `TileSums` with a signed weight for each column, of the tiles' type.

    If mirrored, so has each row.
    """

    column_weights: Array = None


@dataclass
class TileRangeSums(Reduction):
    """Adds to `out` each row's weighted sum over a list of ranges of columns. The points must be resident.

    `ranges` has a row (start, stop) for each, as int64. An item's list starts at its EXTRA, and ends once
    it has covered as many columns as the item has.
    """

    ranges: Array
    column_weights: Array
    out: Array


@dataclass
class TileFold(Reduction):
    """Walks the columns cluster by cluster, and keeps each row's own sum and its least mean to another.

    The three rows of `out_sums` hold the running sum of the current cluster, the sum of the row's own
    cluster, and the least mean, which is that of cluster `out_nearest`.
    """

    resumes = True

    row_labels: Array
    column_closes: Array  # The cluster that ends with this column, or -1.
    shares: Array  # The reciprocal of each cluster's size.
    out_sums: Array
    out_nearest: Array
    column_weights: Array = None  # These have the type of the tiles.


@dataclass
class TileSpread(Reduction):
    """Adds the sums of aligned runs of columns to rows of the matrix `out`, which is padded to whole tiles.

    Columns come in stretches of LONGEST_RUN. In a stretch, run i of level l covers the columns from
    `i * 2**l` to `(i + 1) * 2**l`. The int32 `runs` from `edges[stretch, l, 0]` to `edges[stretch, l, 1]`
    each hold `row of out * LONGEST_RUN + i`. The points must be resident.
    """

    edges: Array
    runs: Array
    out: Array
    column_weights: Array = None  # These have the type of the tiles.


@dataclass
class TileLeast(Reduction):
    """Writes each row's least score under `rule` and the first column that has it, or else inf and -1.

    Biases have the type of the tiles. Only RATIO and REACH have one for the rows.
    """

    rule: Rule
    row_labels: Array
    column_labels: Array
    row_bias: Array
    column_bias: Array
    out_least: Array
    out_columns: Array

    def clear(self) -> None:
        self.out_least[:], self.out_columns[:] = float("inf"), -1

    def absorb(self, xp: Any, places: Array, results: Sequence[Array], columns: Array) -> None:
        least, winners = results
        is_better = least < self.out_least[places]
        self.out_columns[places] = xp.where(is_better, columns[winners], self.out_columns[places])
        self.out_least[places] = xp.minimum(least, self.out_least[places])


@dataclass
class TileInversePowers(Reduction):
    """Writes each row's least value above `zero`, and the sum of `(least / value) ** power` over those.

    These are the two rows of `out`. As in a log-sum-exp, the largest term is 1, so no power overflows. A row
    without such a value gets a sum near 0. The points must be resident.
    """

    exponent: int
    is_halved: bool  # The power is half of the exponent, and otherwise all of it.
    zero: float
    least_ratio: float  # Smaller ratios count as this, since subnormal products are slow.
    out: Array


@dataclass
class TileSelect(Reduction):
    """Writes whether the labels differ and `value + bias <= limit`, laid out as by `TileStore`.

    An item's biases, one for each column, start at its EXTRA. They and the limits have the type of the tiles.
    """

    row_labels: Array
    column_labels: Array
    bias: Array
    row_limits: Array
    out: Array


@dataclass
class TileStore(Reduction):
    """Writes the values themselves. The matrix `out` has a row for each of an item's columns."""

    out: Array


@dataclass
class TileQuadratic(Reduction):
    """For `u = row - centre`, writes the quadratic form `u·(Au - b)` and `u·u` to the two rows of `out`.

    The source is a PRODUCT whose right side is a stack of square matrices, and an item's columns are one of
    them, A. The entries of the centres and of b at those columns have the type of the tiles.
    """

    column_centres: Array
    column_linear: Array
    out: Array
