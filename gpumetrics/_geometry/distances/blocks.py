"""Distances that come as blocks of a matrix: precomputed, from SciPy, on the sphere, or of sparse rows."""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._backends import Array, Backend, device_of, imported
from ..._backends.work import Block, Norm, Pairs
from ..._caching import cached_property
from ..._inputs.metrics import Metric
from ..._inputs.points import is_sparse
from ..._inputs.precomputed import (
    DistanceRange,
    range_of_rows,
    require_complete,
    require_distances,
    require_square,
)
from ..._streaming.rows import Deferred
from ..matrices import FLOAT64, gathered, largest, may_copy, per_row, reduced
from ..scales import require_bounded_range
from ..tiling.running import run
from ..tiling.work_lists import ROUND_SECONDS, across, ranges, round_up
from .directions import sphere_points

_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_TASK_COORDINATES = 2**18  # fewer do not repay waking a thread
_NARROWEST_MIRRORED = 24  # a distance of fewer coordinates is sooner computed again than copied


class Supplier(ABC):
    """Makes whole rows of the distance matrix, which need not be symmetric."""

    def __init__(self, backend: Backend, n: int, pair_seconds: float) -> None:
        self.backend, self.n, self.pair_seconds = backend, n, pair_seconds

    @abstractmethod
    def distances(self, rows: Array) -> Array:
        """From `rows` of X to all its rows, as float64."""

    def places_of(self, rows: Array) -> Array:
        """The columns of `distances` that stand for these rows of X."""
        return rows

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        """For each range of `rows`, a source with the given columns, and its rows for them."""
        backend, row_seconds = self.backend, self.n * self.pair_seconds
        rates = backend.rates(None)
        backend.progress.expect(len(rows) * (row_seconds + self.n * rates.pair_seconds))
        # As few rows as keep the machine busy: on a CPU, they then stay in the cache.
        busy = max(rates.slots * rates.tile_rows, 16 * backend.least_chunk_bytes // (8 * self.n))
        most = min(backend.workspace // (32 * self.n), int(ROUND_SECONDS / row_seconds))
        height = min(round_up(busy, rates.slots * rates.tile_rows), most)
        places = self.places_of(columns)
        for start, stop in ranges(len(rows), height):
            block = Block(self.distances(rows[start:stop]), places, self.places_of(rows[start:stop]))
            backend.progress.advance((stop - start) * row_seconds)
            yield start, stop, block, backend.xp.arange(stop - start)


class Precomputed(Supplier):
    """A dense or sparse matrix. Absent entries, and those that rounding made negative, are 0."""

    def __init__(self, backend: Backend, matrix: Any) -> None:
        super().__init__(backend, matrix.shape[0], 2e-9)
        self.matrix = matrix
        require_square(matrix)
        if is_sparse(matrix):
            found = range_of_rows(backend, matrix, 0)
        else:
            found = reduced(backend, matrix, range_of_rows, DistanceRange.joined, lambda rows: (rows.start,))
        require_distances(found, matrix.dtype)
        if is_sparse(matrix):
            require_complete(matrix, found.greatest, max(1, backend.workspace // (64 * self.n)))
        require_bounded_range(backend, matrix.data[:, None] if is_sparse(matrix) else matrix, found.greatest)
        self.scale = 2.0**-128 if found.greatest > 2.0**900 else 1.0  # Their sums could overflow.
        self.has_negatives = found.least < 0

    def distances(self, rows: Array) -> Array:
        backend, matrix = self.backend, self.matrix
        rows = backend.to_host(rows) if device_of(matrix) is None else backend.deliver(rows)
        values = backend.asarray(
            matrix[rows].toarray() if is_sparse(matrix) else gathered(backend, matrix, rows)
        )
        values = backend.scaled_rows(values, backend.xp.arange(len(values)), self.scale, FLOAT64, self.n)
        return backend.xp.maximum(values, 0, out=values) if self.has_negatives else values

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        xp = self.backend.xp
        is_readable = isinstance(self.matrix, xp.ndarray) and self.matrix.dtype in (np.float32, np.float64)
        if self.scale != 1 or self.has_negatives or not is_readable:
            return super().blocks(rows, columns)
        block = Block(self.matrix, columns, xp.arange(self.n))
        self.backend.progress.expect(len(rows) * self.n * self.backend.rates(block).pair_seconds)
        return iter([(0, len(rows), block, rows)])


class Haversine(Supplier):
    def __init__(self, backend: Backend, X: Array) -> None:
        points = sphere_points(backend, X)
        self.source = Pairs(points, points, Norm.MINKOWSKI)
        super().__init__(backend, len(X), 5 * backend.rates(self.source).element_seconds)

    def distances(self, rows: Array) -> Array:
        backend, xp = self.backend, self.backend.xp
        chords = xp.empty((len(rows), self.n))
        source = self.source._replace(right=self.source.left[rows])
        items = across(backend.rates(source), self.n, 0, len(rows))
        run(backend, backend.tile_store, source, xp.arange(self.n), items, chords)
        chords *= 0.5
        return xp.arcsin(xp.minimum(chords, 1, out=chords), out=chords)  # half the angle: scores ignore scale


class SciPy(Supplier):
    def __init__(self, backend: Backend, X: Array, metric: Metric) -> None:
        self.function, self.options = metric.function, dict(metric.options or {})
        self.dtype = np.dtype(bool if self.function in _BOOLEAN_METRICS else np.float64)
        largest(backend, X)
        if may_copy(backend, X, 2 * X.size * self.dtype.itemsize):
            self.X: Array = np.ascontiguousarray(backend.to_host(X), self.dtype)
        else:
            self.X = Deferred.of(X).with_scratch()
        is_python = callable(self.function)
        super().__init__(backend, len(X), 5e-6 if is_python else (X.shape[1] + 5) * 2e-9 / backend.threads)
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
        left = self.backend.to_host(gathered(self.backend, self.X, rows)).astype(self.dtype, copy=False)
        function = functools.partial(_cdist, self.function, self.options, left, rows)
        return self.backend.to_host(per_row(self.backend, self.X, function, lambda block: (block.start,))).T

    @cached_property
    def _whole(self) -> np.ndarray | None:
        """All distances from half of them, for SciPy's own metrics, which are symmetric, if there is room."""
        backend, X, (n, d) = self.backend, self.X, self.X.shape
        is_suited = isinstance(X, np.ndarray) and d >= _NARROWEST_MIRRORED and not callable(self.function)
        if not is_suited or 16 * n * n > backend.workspace:
            return None
        whole, row_seconds = np.empty((n, n)), n * self.pair_seconds
        height = min(max(n // 16, 4 * _TASK_COORDINATES // (n * d)), int(ROUND_SECONDS / row_seconds))
        for start, stop in ranges(n, height):
            rows = np.arange(start, stop)
            band = _cdist(self.function, self.options, X[start:stop], rows, backend, X[start:], start)
            whole[start:, start:stop], whole[start:stop, start:] = band, band.T
            backend.progress.advance(band.size * self.pair_seconds)
        return whole

    def _covariance(self, products: str) -> np.ndarray:
        """The entries that the subscripts `products` name."""

        def total(subscripts: str, centre: Any) -> np.ndarray:
            function = functools.partial(_centred_sum, subscripts, centre)
            return self.backend.to_host(reduced(self.backend, self.X, function, operator.add))

        return total(products, total("ij->j", 0.0) / self.n) / (self.n - 1)


def _cdist(
    metric: Any,
    options: dict[str, Any],
    left: np.ndarray,
    rows: np.ndarray,
    backend: Backend,
    block: Array,
    first: int,
) -> np.ndarray:
    """The transposed distances from `left`, which is `X[rows]`, to the block of X from `first` on."""
    cdist = imported("scipy.spatial.distance").cdist
    right = np.ascontiguousarray(backend.to_host(block), left.dtype)
    values, threads = np.empty((len(left), len(right))), 1 if callable(metric) else backend.threads

    def fill(span: tuple[int, int]) -> None:
        own, out = rows[slice(*span)] - first, values[slice(*span)]
        cdist(left[slice(*span)], right, metric, out=out, **options)
        is_inside = (own >= 0) & (own < len(right))
        out[is_inside, own[is_inside]] = 0

    shortest = _TASK_COORDINATES // (len(right) * (right.shape[1] + 5))
    spans = ranges(len(left), max(shortest, -(-len(left) // threads)))
    backend.map(fill, list(spans))
    return values.T


def _centred_sum(subscripts: str, centre: Any, backend: Backend, block: Array) -> np.ndarray:
    offsets = np.subtract(backend.to_host(block), centre, dtype=np.float64)
    return np.einsum(subscripts, *[offsets] * (subscripts.count(",") + 1), optimize=True)


def _inverse(covariance: np.ndarray) -> Any:
    try:
        return np.linalg.inv(covariance).T.copy()
    except np.linalg.LinAlgError:
        raise ValueError("The covariance of X is singular. Pass VI= for metric='mahalanobis'.") from None
