"""The inner loops over points that each back end implements."""

from abc import abstractmethod

import numpy as np

from .groups import Groups
from .reductions import Reduction
from .runtime import Array, Runtime
from .work import Compressed, Pairs, RadiusTotals, Rates, Source


def length_of(values: Array) -> float:
    """Return the Euclidean norm, without overflow or underflow."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = float((values * values).sum())
        if 1e-280 < squares < 1e280:
            return squares**0.5
        largest = float(abs(values).max())
        return largest and largest * float(((values / largest) ** 2).sum()) ** 0.5


class PointLoops(Runtime):
    """`X` is a matrix of any real type and strides. Other arrays are contiguous: row indexes int64, labels
    int32, and numbers float64 unless they are said to have the type of the tiles.
    """

    least_array_bytes: int  # Array operations on less than this are mostly overhead.

    @abstractmethod
    def rates(self, source: Source | None) -> Rates:
        """None stands for any `Block`."""

    def gains_from_centres(self, pairs: Pairs) -> bool:
        """Whether `TileSums` would be faster with `pairs.centres`."""
        return False

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the loops started so far."""

    @abstractmethod
    def sort_rows(self, groups: Groups) -> Array:
        """Return the rows that are in a cluster, sorted stably by cluster."""

    @abstractmethod
    def first_rows(self, groups: Groups) -> Array:
        """Return the first row of each cluster."""

    def greatest_bits(self, X: Array) -> tuple[int, int]:
        """Return the greatest of some floats' bits, read as unsigned and as signed. X may be on the host."""
        unsigned = int(X.view(f"u{X.itemsize}").max())
        has_sign = unsigned >> (8 * X.itemsize - 1)
        return unsigned, int(X.view(f"i{X.itemsize}").max()) if has_sign else unsigned

    @abstractmethod
    def scaled_rows(self, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
        """Return `X[rows] * scale` as `dtype`, padded with zeros to `width` columns."""

    @abstractmethod
    def unit_rows(self, X: Array, centred: bool, low_words: bool) -> tuple[Array, Array]:
        """Return each row at unit length, or else the low words of that, and whether its length is 0.

        `centred` subtracts each row's mean first. Rows that are exact multiples come out equal.
        """

    @abstractmethod
    def cluster_sums(self, X: Array, groups: Groups, anchors: Array) -> Array:
        """Sum each cluster's rows less its anchor, times their weights, in a fixed order."""

    def sums_and_squares(self, X: Array, groups: Groups, anchors: Array) -> tuple[Array, float | None]:
        """Return `cluster_sums`, and the sum of the squares of all their terms if that comes for nothing."""
        return self.cluster_sums(X, groups, anchors), None

    @abstractmethod
    def radii(self, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
        """Return the norm of each `row - anchor - offset`, at any scale, or 0 for a row in no cluster."""

    @abstractmethod
    def radius_totals(
        self, X: Array, groups: Groups, anchors: Array, offsets: Array, by_cluster: bool
    ) -> RadiusTotals:
        """Total the weighted radii of the rows. The sums for each cluster are taken only if `by_cluster`."""

    @abstractmethod
    def reduce_tiles(self, source: Source, rows: Array, items: np.ndarray, reduction: Reduction) -> None:
        """Run one work list, whose items index `rows`, which index the rows of the source."""

    @abstractmethod
    def add_absolute_sums(
        self, coordinates: Array, knots: Array, costs: Array, slopes: Array, sizes: Array, out: Array
    ) -> None:
        """Add to `out[cluster, row]` the sum of `|x - y|` over some coordinates and the cluster's points.

        `coordinates[f, row]` is x. `knots[cluster, f]` starts with that cluster's y, sorted, and
        `costs[cluster, f]` is the sum for an x at each of them. With weights, `slopes[cluster, f]` holds
        the slope of the sum before each knot and after the last.
        """

    @abstractmethod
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
        """Return `sum |x - y|^p`, p being 1 or 2, for `rows` of `left` against all rows of `right`.

        `by_feature` is `right` in CSC form, and `norms` holds `sum |y|^p` for each of its rows.
        `root` takes the square root of each entry.
        """
