"""Mean squared distances from sparse centroids, as closed_form.py has them for dense rows."""

from collections.abc import Iterator

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.work import Block, Rule
from ..centroids import cluster_means
from ..distances.sparse import SparseColumns, SparseDistances
from ..nearest import RESOLVED_SHARE
from ..tiling.minima import least
from ..tiling.work_lists import ranges
from .fold import without_own_copy


class SparseSquaredMeans:
    def __init__(self, points: SparseDistances, groups: Groups) -> None:
        import scipy.sparse

        self.points, self.groups, self.backend = points, groups, points.backend
        backend, xp, k = self.backend, self.backend.xp, len(groups.sizes)
        weights = 1 if groups.weights is None else backend.to_host(groups.weights[groups.order])
        shares = weights / backend.to_host(groups.masses).repeat(groups.sizes)
        members = scipy.sparse.csr_array(
            (shares, backend.to_host(groups.order), groups.starts), (k, points.n)
        )
        # Converting to CSC and back sorts the indexes of a product in linear time.
        self.centroids = SparseColumns(backend, (members @ points.matrix).tocsc().tocsr(), 2)
        self.squares = xp.zeros(points.n)
        for start, stop in self._ranges(len(groups.order)):
            rows = groups.order[start:stop]
            self.squares[rows] = self._distances(rows)[xp.arange(len(rows)), groups.codes[rows]]
        self.spreads = cluster_means(self.squares + points.zero_rows, groups)

    def means(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        """Return a, b, the nearest cluster, and whether the centroids are too coarse for each row."""
        backend, xp, k = self.backend, self.backend.xp, len(self.spreads)
        labels, sizes = self.groups.codes[rows], self.groups.masses
        other, nearest = xp.empty(len(rows)), xp.empty(len(rows), np.int32)
        for start, stop in self._ranges(len(rows)):
            block = Block(
                self._distances(rows[start:stop]), xp.arange(k), xp.full(stop - start, -1, np.int64)
            )
            columns = xp.arange(k, dtype=np.int32), self.spreads
            found = least(backend, block, xp.arange(stop - start), Rule.NEAREST, labels[start:stop], *columns)
            other[start:stop], nearest[start:stop] = found
        own = (self.squares[rows] + self.spreads[labels]) * without_own_copy(
            sizes[labels], self.groups.company_of(rows)
        )
        own = xp.where(self.points.zero_rows[rows] > 0, other, own)
        # A centroid summed over many rows carries more than one rounding.
        is_coarse = xp.maximum(own, other) < self.points.norms[rows] * (100 * RESOLVED_SHARE) ** 2
        return own, other, nearest, is_coarse

    def _distances(self, rows: Array) -> Array:
        return self.centroids.distances(self.points.by_row, rows)

    def _ranges(self, n_rows: int) -> Iterator[tuple[int, int]]:
        return ranges(n_rows, self.backend.workspace // (32 * self.centroids.n))
