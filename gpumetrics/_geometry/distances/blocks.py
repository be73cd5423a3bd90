"""Distances that come as blocks of a matrix: precomputed, from SciPy, or of sparse rows."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._backends import Array, Backend, imported
from ..._backends.groups import Groups
from ..._backends.work import Block
from ..._caching import cached_property
from ..._inputs.metrics import Metric
from ..._inputs.precomputed import (
    DistanceRange,
    range_of_rows,
    require_complete,
    require_distances,
    require_square,
)
from ..._streaming.rows import Rows
from .. import costs
from ..costs import ROUND_SECONDS, round_up
from ..scales import FLOAT64, largest_of, require_bounded_range
from ..tiling.work_lists import ranges

_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_TASK_COORDINATES = 2**18  # Fewer do not repay waking a thread.
_LEAST_MIRRORED_WIDTH = 24  # A distance of fewer coordinates is sooner computed again than copied.


class BlockDistances(ABC):
    """The third kind of distances: whole rows of a matrix, which need not be symmetric and has no bounds."""

    def __init__(self, backend: Backend, n: int, pair_seconds: float) -> None:
        self.backend, self.n, self.pair_seconds = backend, n, pair_seconds

    @property
    def pass_seconds(self) -> float:
        return self.n**2 * (self.pair_seconds + self.backend.rates(None).pair_seconds)

    @abstractmethod
    def distances(self, rows: Array) -> Array:
        """Return the float64 distances from `rows` of X to all its rows."""

    def places_of(self, rows: Array) -> Array:
        """Return the columns of `distances` that stand for these rows of X."""
        return rows

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        """Yield each range of `rows`, a source with the given columns, and the source's own rows."""
        return self.copied_blocks(rows, columns)

    def copied_blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        """Yield `blocks` that fit the workspace, and whose values are the caller's to change."""
        backend, row_seconds = self.backend, self.n * self.pair_seconds
        rates = backend.rates(None)
        backend.progress.expect(len(rows) * (row_seconds + self.n * rates.pair_seconds))
        # A block has as few rows as keep the machine busy, so that on a CPU it stays in the cache.
        busy = max(rates.slots * rates.tile_rows, 16 * backend.least_array_bytes // (8 * self.n))
        most = min(backend.workspace // (32 * self.n), int(ROUND_SECONDS / row_seconds))
        height = min(round_up(busy, rates.slots * rates.tile_rows), most)
        places = self.places_of(columns)
        for start, stop in ranges(len(rows), height):
            block = Block(self.distances(rows[start:stop]), places, self.places_of(rows[start:stop]))
            backend.progress.advance((stop - start) * row_seconds)
            yield start, stop, block, backend.xp.arange(stop - start)

    def to_own_copies(self, groups: Groups, rows: Array, block: Block, block_rows: Array) -> Array:
        """Sum each row's distances to its further copies. Tiles take them as 0, which they need not be."""
        if groups.weights is None:
            return 0.0
        further_copies = groups.company[rows] - (groups.masses[groups.codes[rows]] - groups.weights[rows])
        return block.values[block_rows, block.diagonal[block_rows]] * self.backend.xp.maximum(
            further_copies, 0
        )


class Precomputed(BlockDistances):
    """Reads `Rows` or a CSR matrix. Absent entries, and those that rounding made negative, are 0."""

    def __init__(self, backend: Backend, matrix: Any) -> None:
        super().__init__(backend, matrix.shape[0], costs.supplied_pair())
        self.matrix, is_dense = matrix, isinstance(matrix, Rows)
        require_square(matrix)
        found = (
            matrix.reduce(range_of_rows, DistanceRange.joined, first_row=0)
            if is_dense
            else range_of_rows(backend, matrix, 0)
        )
        require_distances(found, matrix.dtype)
        if not is_dense:
            require_complete(matrix, found.greatest, max(1, backend.workspace // (64 * self.n)))
        require_bounded_range(
            matrix if is_dense else Rows.streamed(backend, matrix.data[:, None]), found.greatest
        )
        self.scale = 2.0**-128 if found.greatest > 2.0**900 else 1.0  # Their sums could overflow.
        self.has_negatives = found.least < 0

    def distances(self, rows: Array) -> Array:
        backend, matrix = self.backend, self.matrix
        values = (
            matrix.gather(rows)
            if isinstance(matrix, Rows)
            else backend.asarray(matrix[backend.to_host(rows)].toarray())
        )
        values = backend.scaled_rows(values, backend.xp.arange(len(values)), self.scale, FLOAT64, self.n)
        return backend.xp.maximum(values, 0, out=values) if self.has_negatives else values

    def to_own_copies(self, groups: Groups, rows: Array, block: Block, block_rows: Array) -> Array:
        return 0.0  # The diagonal is 0 but for rounding.

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        """Tiles read a resident matrix of floats in place, as one block."""
        array = getattr(self.matrix, "array", None)
        if (
            self.scale != 1
            or self.has_negatives
            or array is None
            or array.dtype not in (np.float32, np.float64)
        ):
            return self.copied_blocks(rows, columns)
        block = Block(array, columns, self.backend.xp.arange(self.n))
        self.backend.progress.expect(len(rows) * self.n * self.backend.rates(block).pair_seconds)
        return iter([(0, len(rows), block, rows)])


class SciPyDistances(BlockDistances):
    """Calls `cdist` on the host, for SciPy's other metrics and for callables."""

    def __init__(self, X: Rows, metric: Metric) -> None:
        backend, self.function, self.options = X.backend, metric.function, dict(metric.options or {})
        self.dtype = np.dtype(bool if self.function in _BOOLEAN_METRICS else np.float64)
        largest_of(X)
        self._is_held = X.may_copy(2 * X.size * self.dtype.itemsize)
        if self._is_held:
            self.X = Rows.resident(backend, np.ascontiguousarray(backend.to_host(X.gather()), self.dtype))
        else:
            self.X = X.in_blocks(float64_copies=1)
        super().__init__(
            backend, len(X), costs.supplied_pair(X.shape[1], backend.threads, callable(self.function))
        )
        # Left to cdist, these would be estimated from each block.
        if self.function in ("seuclidean", "se", "s") and "V" not in self.options:
            self.options["V"] = self._covariance("ij,ij->j")
        if self.function in ("mahalanobis", "mahal", "mah") and "VI" not in self.options:
            self.options["VI"] = _inverse(self._covariance("ij,ik->jk"))

    def distances(self, rows: Array) -> Array:
        rows = self.backend.to_host(rows)
        values = self._computed(rows) if self._whole is None else self._whole[rows]
        found = DistanceRange(float(values.min()), float(values.max()))
        if not np.isfinite(found).all():
            raise ValueError(
                f"metric={self.function!r} gave NaN or infinity for some rows of X. Leave out the rows or "
                "constant features for which it is undefined."
            )
        if found.is_negative(FLOAT64):
            raise ValueError(
                f"metric={self.function!r} gave negative distances, such as {found.least:g}. "
                "Turn similarities into distances first."
            )
        return self.backend.asarray(values.clip(0) if found.least < 0 else values)

    def _computed(self, rows: np.ndarray) -> np.ndarray:
        left = self.backend.to_host(self.X.gather(rows)).astype(self.dtype, copy=False)
        function = functools.partial(_cdist, self.function, self.options, left, rows)
        return self.backend.to_host(self.X.map(function, first_row=0)).T

    @cached_property
    def _whole(self) -> np.ndarray | None:
        """SciPy's own metrics are symmetric, so a matrix that fits the workspace is mirrored."""
        backend, (n, d) = self.backend, self.X.shape
        is_suited = self._is_held and d >= _LEAST_MIRRORED_WIDTH and not callable(self.function)
        if not is_suited or 16 * n * n > backend.workspace:
            return None
        X, whole, row_seconds = self.X.gather(), np.empty((n, n)), n * self.pair_seconds
        height = min(max(n // 16, 4 * _TASK_COORDINATES // (n * d)), int(ROUND_SECONDS / row_seconds))
        for start, stop in ranges(n, height):
            rows = np.arange(start, stop)
            band = _cdist(self.function, self.options, X[start:stop], rows, backend, X[start:], start)
            whole[start:, start:stop], whole[start:stop, start:] = band, band.T
            backend.progress.advance(band.size * self.pair_seconds)
        return whole

    def _covariance(self, products: str) -> np.ndarray:
        """Return the entries of the covariance matrix that the `einsum` subscripts name."""

        def total(subscripts: str, centre: Any) -> np.ndarray:
            function = functools.partial(_centred_sum, subscripts, centre)
            return self.backend.to_host(self.X.reduce(function, operator.add))

        return total(products, total("ij->j", 0.0) / self.n) / (self.n - 1)


def _cdist(
    metric: Any,
    options: dict[str, Any],
    left: np.ndarray,
    rows: np.ndarray,
    backend: Backend,
    block: Array,
    first_row: int,
) -> np.ndarray:
    """Return the transposed distances from `left`, which is `X[rows]`, to a block of X."""
    cdist = imported("scipy.spatial.distance").cdist
    right = np.ascontiguousarray(backend.to_host(block), left.dtype)
    values, threads = np.empty((len(left), len(right))), 1 if callable(metric) else backend.threads

    def fill(share: tuple[int, int]) -> None:
        own, out = rows[slice(*share)] - first_row, values[slice(*share)]
        cdist(left[slice(*share)], right, metric, out=out, **options)
        is_inside = (own >= 0) & (own < len(right))
        # Only weights read a row's distance to itself, so an undefined one is no error.
        diagonal = out[is_inside, own[is_inside]]
        out[is_inside, own[is_inside]] = np.where((diagonal > 0) & (diagonal < np.inf), diagonal, 0)

    shortest = _TASK_COORDINATES // (len(right) * (right.shape[1] + 5))
    shares = ranges(len(left), max(shortest, -(-len(left) // threads)))
    backend.map(fill, list(shares))
    return values.T


def _centred_sum(subscripts: str, centre: Any, backend: Backend, block: Array) -> np.ndarray:
    offsets = np.subtract(backend.to_host(block), centre, dtype=np.float64)
    return np.einsum(subscripts, *[offsets] * (subscripts.count(",") + 1), optimize=True)


def _inverse(covariance: np.ndarray) -> Any:
    try:
        return np.linalg.inv(covariance).T.copy()
    except np.linalg.LinAlgError:
        raise ValueError("The covariance of X is singular. Pass VI= for metric='mahalanobis'.") from None
