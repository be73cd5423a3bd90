"""The inner loops over points that each back end implements."""

from abc import abstractmethod

import numpy as np

from .._caching import cached_property
from .runtime import Array, Runtime
from .work import Compressed, Pairs, RadiusTotals, Rates, Rule, Source


class Groups:
    """Rows by cluster. `codes` is int32 and -1 for rows in no cluster; `sizes` is on the host."""

    def __init__(self, backend: "PointLoops", codes: Array, sizes: np.ndarray) -> None:
        self.backend = backend
        self.codes = codes
        self.sizes = sizes
        self.starts = np.concatenate(([0], sizes.cumsum()))

    @cached_property
    def order(self) -> Array:
        """The rows that are in a cluster, sorted stably by cluster, as int64."""
        return self.backend.sort_rows(self)

    @cached_property
    def float_sizes(self) -> Array:
        """`sizes` on the back end, to divide by."""
        return self.backend.asarray(self.sizes.astype(np.float64))

    @classmethod
    def in_order(cls, backend: "PointLoops", codes: Array, sizes: np.ndarray) -> "Groups":
        """For codes that are sorted already."""
        groups = cls(backend, codes, sizes)
        groups.order = backend.xp.arange(len(codes))
        return groups

    def without_empty(self) -> "Groups":
        """The groups that have rows, numbered anew. The loops take no others."""
        is_present = self.sizes > 0
        numbers = self.backend.asarray(np.append(is_present.cumsum() - 1, -1).astype(np.int32))
        return Groups(self.backend, numbers[self.codes], self.sizes[is_present])

    def sorted(self) -> "Groups":
        """The groups of the rows once they stand in `order`."""
        return self.in_order(self.backend, self.codes[self.order], self.sizes)


def length_of(values: Array) -> float:
    """The Euclidean length, at any scale."""
    with np.errstate(over="ignore", invalid="ignore"):
        squares = float((values * values).sum())
        if 1e-280 < squares < 1e280:
            return squares**0.5
        largest = float(abs(values).max())
        return largest and largest * float(((values / largest) ** 2).sum()) ** 0.5


class PointLoops(Runtime):
    """`X` is a matrix of any real type and strides. Other arrays are contiguous: row indexes int64, labels
    int32, and numbers float64 unless they are said to have the type of the tiles.

    Each `tile_` loop runs one work list (see work.py). Per-row inputs are indexed by position in `rows`.
    """

    least_chunk_bytes: int  # array operations on less than this are mostly overhead

    @abstractmethod
    def rates(self, source: Source | None) -> Rates:
        """None stands for any `Block`."""

    def gains_from_centres(self, pairs: Pairs) -> bool:
        """Whether `tile_sums` would be faster with `pairs.centres`."""
        return False

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for the loops started so far."""

    @abstractmethod
    def sort_rows(self, groups: Groups) -> Array:
        """See `Groups.order`."""

    @abstractmethod
    def first_rows(self, groups: Groups) -> Array:
        """The first row of each cluster."""

    def greatest_bits(self, X: Array) -> tuple[int, int]:
        """The greatest of some floats' bits, read as unsigned and as signed. X may be on the host."""
        unsigned = int(X.view(f"u{X.itemsize}").max())
        has_sign = unsigned >> (8 * X.itemsize - 1)
        return unsigned, int(X.view(f"i{X.itemsize}").max()) if has_sign else unsigned

    @abstractmethod
    def true_places(self, mask: Array) -> Array:
        """`flatnonzero` of a contiguous mask."""

    @abstractmethod
    def scaled_rows(self, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
        """`X[rows] * scale` as `dtype`, padded with zeros to `width` columns."""

    @abstractmethod
    def unit_rows(self, X: Array, centred: bool, remainders: bool) -> tuple[Array, Array]:
        """Each row over its length, or what rounding takes from that; and whether its length is 0.

        `centred` subtracts each row's mean first. Rows that are exact multiples come out equal.
        """

    @abstractmethod
    def cluster_sums(self, X: Array, groups: Groups, anchors: Array) -> Array:
        """Per cluster, the sum of its rows less its anchor, in a fixed order."""

    def sums_and_squares(self, X: Array, groups: Groups, anchors: Array) -> tuple[Array, float | None]:
        """`cluster_sums`, and the plain sum of the squares of all their terms if that comes for nothing."""
        return self.cluster_sums(X, groups, anchors), None

    @abstractmethod
    def radii(self, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
        """Per row, the length of `row - anchor - offset` of its cluster, at any scale; 0 in no cluster."""

    @abstractmethod
    def radius_totals(
        self, X: Array, groups: Groups, anchors: Array, offsets: Array, by_cluster: bool
    ) -> RadiusTotals:
        """Of those `radii`. It has sums only if `by_cluster`."""

    @abstractmethod
    def tile_sums(self, source: Source, rows: Array, items: np.ndarray, out: Array, mirrored: bool) -> None:
        """Add each row's sum to `out`.

        If `mirrored`, rows and columns are the same points in the same order, each pair is visited once,
        and the sums of the columns are added from EXTRA on. No two items may share a place in `out`.
        """

    @abstractmethod
    def tile_spread(
        self, source: Source, rows: Array, items: np.ndarray, edges: Array, runs: Array, out: Array
    ) -> None:
        """Add the sums of runs of columns to rows of the matrix `out`, which is padded to whole tiles.

        Run i of level l in a span covers its columns from `i * 2**l` to `(i + 1) * 2**l`. The int32 `runs`
        from `edges[span, l, 0]` to `edges[span, l, 1]` each hold `row of out * SPAN + i`.
        """

    @abstractmethod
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
        """Walk the columns in order, cluster by cluster, carrying on from earlier calls.

        `closes` is the cluster that each column is the last of, or -1, and `shares` is 1 / size of each
        cluster. The three rows of `sums` hold the sum so far of an unfinished cluster, the sum of the row's
        own cluster, and the least mean of another, which is cluster `nearest`.
        """

    @abstractmethod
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
        """Each row's least score under `rule` and its first column (int32), or inf and -1.

        `labels` and `weights` are those of the rows and of the columns. Weights have the type of the tiles.
        """

    @abstractmethod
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
        """Write whether the labels differ and `value + bias <= limit`, to `mask` as `tile_store` would.

        An item's biases, one per column, start at EXTRA. They and the limits have the type of the tiles.
        """

    @abstractmethod
    def tile_store(self, source: Pairs, rows: Array, items: np.ndarray, out: Array) -> None:
        """Write the tiles to the matrix `out`, one row of it per column, from flat position OUT on."""

    @abstractmethod
    def tile_quadratic(
        self, source: Pairs, rows: Array, items: np.ndarray, centres: Array, linear: Array, out: Array
    ) -> None:
        """For `u = row - centre`, write `u·(Au - b)` and `u·u` to the two rows of `out`.

        The source is a PRODUCT whose right side is a stack of square matrices, and an item's columns are one
        of them, A. Its centre and b are the matching rows of `centres` and `linear`, of the tiles' type.
        """

    @abstractmethod
    def add_absolute_sums(
        self, coordinates: Array, knots: Array, costs: Array, sizes: Array, out: Array
    ) -> None:
        """Add to `out[cluster, row]` the sum of `|x - y|` over some coordinates and the cluster's points.

        `coordinates[f, row]` is x. `knots[cluster, f]` starts with that cluster's y, sorted, and
        `costs[cluster, f]` is the sum for an x at each of them.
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
        """The matrix of `sum |x - y|^p`, p being 1 or 2, for `rows` of `left` against all rows of `right`.

        `by_feature` is `right` in CSC form, and `norms` holds `sum |y|^p` for each of its rows.
        `root` takes the square root of each entry.
        """
