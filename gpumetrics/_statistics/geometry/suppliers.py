"""Distances that come as blocks of a matrix: precomputed, from SciPy, on the sphere, or of sparse rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._backends import Array, Backend
from ..._backends.work import Block, Norm, Pairs
from ..._inputs.metrics import Metric
from ..._inputs.points import check_distance_matrix, largest_magnitude
from .directions import sphere_points
from .worklists import ROUND_SECONDS, across, ranges, round_up, run

_BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")


class Supplier(ABC):
    """Makes whole rows of the distance matrix, so no distance is assumed to equal its mirror image."""

    def __init__(self, backend: Backend, n: int, pair_seconds: float) -> None:
        self.backend, self.n, self.pair_seconds = backend, n, pair_seconds

    @abstractmethod
    def distances(self, rows: Array) -> Array:
        """From `rows` of X to all its rows, as float64."""

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        """For each range of `rows`, a source with the given columns, and its rows for them."""
        backend, row_seconds = self.backend, self.n * self.pair_seconds
        rates = backend.rates(Block(None, None, None))
        backend.progress.expect(len(rows) * (row_seconds + self.n * rates.pair_seconds))
        # As few rows as keep the machine busy: on a CPU, they then stay in the cache.
        busy = max(rates.slots * rates.tile_rows, 16 * backend.least_chunk_bytes // (8 * self.n))
        most = min(backend.workspace // (32 * self.n), int(ROUND_SECONDS / row_seconds))
        height = min(round_up(busy, rates.slots * rates.tile_rows), most)
        for start, stop in ranges(len(rows), height):
            block = Block(self.distances(rows[start:stop]), columns, rows[start:stop])
            backend.progress.advance((stop - start) * row_seconds)
            yield start, stop, block, backend.xp.arange(stop - start)


class Precomputed(Supplier):
    def __init__(self, backend: Backend, matrix: Array) -> None:
        super().__init__(backend, len(matrix), 2e-9)
        self.matrix = matrix
        self.is_huge = check_distance_matrix(matrix) > 2.0**900  # its sums could overflow

    def distances(self, rows: Array) -> Array:
        rows = (
            self.backend.to_host(rows) if isinstance(self.matrix, np.ndarray) else self.backend.deliver(rows)
        )
        values = self.backend.asarray(self.matrix[rows]).astype(np.float64, copy=False)
        return values * 2.0**-128 if self.is_huge else values

    def blocks(self, rows: Array, columns: Array) -> Iterator[tuple[int, int, Block, Array]]:
        xp = self.backend.xp
        if self.is_huge or not (
            isinstance(self.matrix, xp.ndarray) and self.matrix.dtype in (np.float32, np.float64)
        ):
            return super().blocks(rows, columns)
        block = Block(self.matrix, columns, xp.arange(self.n))
        self.backend.progress.expect(len(rows) * self.n * self.backend.rates(block).pair_seconds)
        return iter([(0, len(rows), block, rows)])


class Haversine(Supplier):
    def __init__(self, backend: Backend, X: Array) -> None:
        points = sphere_points(backend, backend.asarray(X))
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
        X = backend.to_host(X)
        largest_magnitude(X)
        self.X = np.ascontiguousarray(X, bool if self.function in _BOOLEAN_METRICS else np.float64)
        # Left to cdist, these would be estimated from each block.
        if self.function in ("seuclidean", "se", "s") and "V" not in self.options:
            self.options["V"] = self.X.var(axis=0, ddof=1)
        if self.function in ("mahalanobis", "mahal", "mah") and "VI" not in self.options:
            self.options["VI"] = _inverse_covariance(self.X)
        is_python = callable(self.function)
        self.threads = 1 if is_python else backend.threads
        super().__init__(backend, len(X), 5e-6 if is_python else (X.shape[1] + 5) * 2e-9 / self.threads)

    def distances(self, rows: Array) -> Array:
        from scipy.spatial.distance import cdist

        rows = self.backend.to_host(rows)
        values = np.empty((len(rows), self.n))

        def fill(span: tuple[int, int]) -> bool:
            own, out = rows[slice(*span)], values[slice(*span)]
            cdist(self.X[own], self.X, self.function, out=out, **self.options)
            out[np.arange(len(own)), own] = 0
            return bool(np.isfinite(out.max()))

        spans = ranges(len(rows), max(2**14 // self.n, -(-len(rows) // self.threads)))
        if not all(self.backend.map(fill, list(spans))):
            raise ValueError(
                f"metric={self.function!r} gave NaN or infinity for some rows of X. Leave out the rows or "
                "constant features for which it is undefined."
            )
        return self.backend.asarray(values)


def _inverse_covariance(X: np.ndarray) -> Any:
    try:
        return np.linalg.inv(np.atleast_2d(np.cov(X.T))).T.copy()
    except np.linalg.LinAlgError:
        raise ValueError("The covariance of X is singular. Pass VI= for metric='mahalanobis'.") from None
