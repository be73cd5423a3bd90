"""The CUDA back end's loops over points, besides those over tiles."""

import itertools
from typing import Any

import numpy as np

from ..groups import Groups
from ..point_loops import length_of
from ..runtime import Array
from ..work import Compressed, RadiusTotals
from .kernel import C_TYPES, Kernel
from .tiles import CudaTileLoops, element_strides

_THREADS = 256
_WARP = 32
_ROWS_PER_LANE = 128  # A lane sums this many rows of one piece of a cluster.

_ELEMENTS = [name for name in C_TYPES.values() if name != "bool"]
_FLOATS = ("float", "double")
_SCALED_ROWS = Kernel("rows.cu", "scaled_rows", itertools.product(_ELEMENTS, _FLOATS))
_UNIT_ROWS = Kernel("rows.cu", "unit_rows", zip(_ELEMENTS))
_PIECE_SUMS = Kernel("rows.cu", "piece_sums", zip(_ELEMENTS))
_RADII = Kernel("rows.cu", "radii", zip(_ELEMENTS))
_ABSOLUTE_SUMS = Kernel("manhattan.cu", "add_absolute_sums", zip(_FLOATS))
_SPARSE_DISTANCES = Kernel("sparse.cu", "sparse_distances")


class CudaPointLoops(CudaTileLoops):
    least_array_bytes = 2**26

    def synchronize(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def sort_rows(self, groups: Groups) -> Array:
        # A radix sort takes a pass per byte. Unsigned keys put -1 last.
        keys = groups.codes.astype(np.min_scalar_type(len(groups.sizes)))
        return self.xp.argsort(keys, kind="stable")[: groups.starts[-1]]

    def first_rows(self, groups: Groups) -> Array:
        return groups.order[self.asarray(groups.starts[:-1])]

    def scaled_rows(self, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
        out, lanes = self.xp.empty((len(rows), width), dtype), _lanes(width // 4)
        self._over_rows(
            _SCALED_ROWS, X, len(rows), lanes, rows, len(rows), scale, out, width, to=(C_TYPES[dtype],)
        )
        return out

    def unit_rows(self, X: Array, centred: bool, low_words: bool) -> tuple[Array, Array]:
        out, is_empty = self.xp.empty(X.shape), self.xp.empty(len(X), bool)
        self._over_rows(
            _UNIT_ROWS, X, len(X), _lanes(X.shape[1] // 4), len(X), centred, low_words, out, is_empty
        )
        return out, is_empty

    def cluster_sums(self, X: Array, groups: Groups, anchors: Array) -> Array:
        """Sums pieces of the clusters, then pieces of those sums, until each cluster has one."""
        sizes, order, weights, d = groups.sizes, groups.order, groups.weights, X.shape[1]
        lanes = _lanes(d)
        length = _ROWS_PER_LANE * (_WARP // lanes)
        while True:
            pieces = -(-sizes // length)
            bounds = np.zeros((2, len(sizes) + 1), np.int64)
            bounds[:, 1:] = sizes.cumsum(), pieces.cumsum()
            sums = self.xp.empty((bounds[1, -1], d))
            groups_of_lanes = len(sums) * -(-d // lanes) * (_WARP // lanes)
            arguments = order, self.asarray(bounds), len(sizes), length, anchors, weights, sums
            self._over_rows(_PIECE_SUMS, X, groups_of_lanes, lanes, *arguments)
            if len(sums) == len(sizes):
                return sums
            X, sizes, order, anchors, weights = sums, pieces, None, None, None

    def sum_runs(self, values: Array, order: Array, lengths: Array) -> Array:
        runs = Groups(self, None, self.to_host(lengths))
        runs.order = order
        return self.cluster_sums(values[:, None], runs, None)[:, 0]

    def radii(self, X: Array, groups: Groups, anchors: Array, offsets: Array) -> Array:
        out, order = self.xp.zeros(len(X)), groups.order
        arguments = order, len(order), groups.codes[order], anchors, offsets, out
        self._over_rows(_RADII, X, len(order), _lanes(-(-X.shape[1] // 16)), *arguments)
        return out

    def radius_totals(
        self, X: Array, groups: Groups, anchors: Array, offsets: Array, by_cluster: bool
    ) -> RadiusTotals:
        radii, sums = self.radii(X, groups, anchors, offsets), None
        if by_cluster:
            sums = self.cluster_sums(radii[:, None], groups, None)[:, 0]
        terms = radii if groups.weights is None else radii * self.xp.sqrt(groups.weights)
        return RadiusTotals(sums, length_of(terms), float(radii.max()))

    def add_absolute_sums(
        self, coordinates: Array, knots: Array, costs: Array, slopes: Array, sizes: Array, out: Array
    ) -> None:
        arguments = (
            coordinates,
            *coordinates.shape,
            knots,
            costs,
            slopes,
            knots.shape[2],
            sizes,
            len(sizes),
            out,
        )
        _ABSOLUTE_SUMS.launch(
            self.xp, -(-out.size // _THREADS), _THREADS, *arguments, variant=(C_TYPES[knots.dtype],)
        )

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
        out = self.xp.empty((len(rows), len(norms)))
        arguments = *left, rows, *right, *by_feature, norms, len(norms), p, root, out
        _SPARSE_DISTANCES.launch(self.xp, len(rows), _THREADS, *arguments)
        return out

    def _over_rows(
        self, kernel: Kernel, X: Array, count: int, lanes: int, *arguments: Any, to: tuple[str, ...] = ()
    ) -> None:
        """Launch `count` groups of `lanes` threads."""
        matrix = X, *element_strides(X), X.shape[1], lanes
        blocks = -(-count * lanes // _THREADS)
        kernel.launch(self.xp, blocks, _THREADS, *matrix, *arguments, variant=(C_TYPES[X.dtype], *to))


def _lanes(wanted: int) -> int:
    """Return the next power of two, within a warp."""
    return min(_WARP, 1 << max(0, wanted - 1).bit_length())
