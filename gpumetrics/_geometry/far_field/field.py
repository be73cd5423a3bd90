"""The far field of each cluster: its tree, the weights on the grids, and sums evaluated through them."""

import functools
from typing import NamedTuple

import numpy as np

from ..._backends import Array
from ..._backends.reductions import TileRangeSums
from ..._backends.runtime import running_sums
from ..._plans import record
from ..._streaming.rows import Rows
from ..distances.norms import Space
from ..summands import Summands
from ..tiling.running import run
from ..tiling.work_lists import cut, work_list
from . import errors
from .trees import NONE, bounding_boxes, grow
from .walk import Acceptance, Targets, interactions, targets_of


class Accuracy(NamedTuple):
    tolerance: float  # A sum may be off by this share. A silhouette is then off by at most twice as much.
    mean_tolerance: float  # The sums to one cluster may be off by this share on average.
    degrees: dict[int, int]  # For each dimension, a grid has this many nodes on an axis.


FLOAT32_ACCURACY = Accuracy(4e-6, 3e-7, {2: 8, 3: 6})
FLOAT64_ACCURACY = Accuracy(4e-10, 4e-10, {2: 11, 3: 10})

_LEAF_ROWS = 256  # Smaller leaves would save fewer pairs than their nodes cost.
_CHECKED_ROWS = 32
_TIGHTENINGS = (1.0, 1e-2, 1e-4, 0.0)  # With no error allowed, every sum is direct.


class FarField(Summands):
    """Holds the summands in the order of their trees, followed by the grids of all nodes that have children.

    Grid nodes are rounded to the type of the tiles before any weight is computed. So they are exact
    coordinates, like the points, and a difference loses no digits however far they are from the origin.
    """

    def __init__(self, summands: Summands, mean_radii: np.ndarray, is_forced: bool) -> None:
        space, backend = summands.space, summands.space.backend
        self.accuracy = FLOAT32_ACCURACY if space.has_few_bits else FLOAT64_ACCURACY
        chart = summands.chart().copy()
        space.release()  # From here on, the chart is the one working copy.
        self.degree = self.accuracy.degrees[chart.shape[1]]
        self.grid, self.n = self.degree ** chart.shape[1], len(chart)
        self._leaf = max(self.grid, _LEAF_ROWS)
        self.forest, self.order = grow(backend, chart, summands.groups.starts, self._leaf, self.grid)
        [self._gridded] = (self.forest.children[:, 0] != NONE).nonzero()
        self._columns = np.stack([self.forest.starts, self.forest.stops], axis=1)
        self._columns[self._gridded] = self.n + self.grid * (np.arange(len(self._gridded))[:, None] + [0, 1])
        boxes, dtype = self._boxes(space, chart)
        self._chart = self._with_grids(space, chart, boxes, dtype)
        del chart
        coordinates = (
            self._chart if space.sphere is None else space.sphere.embedded(self._chart) * space.scale
        )
        weights, totals = self._weights(
            space, None if summands.weights is None else summands.weights[self.order]
        )
        super().__init__(space, Rows.resident(backend, coordinates), summands.groups, weights.astype(dtype))
        # No point is closer to a cluster, on average, than half of the cluster's mean radius.
        tolerance, least_sums = (
            self.accuracy.tolerance / 2,
            backend.to_host(space.groups.masses) * mean_radii / 2,
        )
        separate = (
            errors.in_space
            if space.sphere is None
            else functools.partial(errors.on_sphere, radius=space.scale)
        )
        boxes = np.ascontiguousarray(boxes.transpose(1, 2, 0))
        self._acceptance = Acceptance(boxes, totals, separate, self.degree, tolerance * least_sums, tolerance)
        self._served, self._next_checks = np.zeros((2, space.k))
        self._tightenings = list(_TIGHTENINGS)
        # Within a cluster, direct sums visit each pair once, so they win up to twice the size.
        self._is_direct = summands.groups.sizes < 2 * space.problem.far_pairs * (not is_forced)
        self._direct_sums = self.within(self._is_direct) if self._is_direct.any() else None

    def own(self, rows: Array) -> Array:
        if self._direct_sums is None:
            return super().own(rows)
        sums, is_far = (
            self._direct_sums[rows],
            ~self.backend.asarray(self._is_direct)[self.groups.codes[rows]],
        )
        sums[is_far] = super().own(rows[is_far])
        return sums

    def listed(self, rows: Array, counts: np.ndarray, first: int = 0) -> Array:
        """The rows of each cluster must ascend. A few are checked whenever its sums have grown by half."""
        if not len(rows):
            return self.backend.xp.zeros(0)
        own, sums = slice(first, first + len(counts)), self._interpolated(rows, counts, first)
        self._served[own] += counts
        is_due = (self._served[own] > self._next_checks[own]) & (self.groups.sizes[own] > self.grid)
        self._next_checks[own][is_due] = 1.5 * self._served[own][is_due]
        while self._tightenings[0] and not self._agrees(rows, counts, first, sums, is_due):
            self._tightenings.pop(0)
            record("far_field", "tightened")
            sums = self._interpolated(rows, counts, first)
        return sums

    def _boxes(self, space: Space, chart: Array) -> tuple[np.ndarray, np.dtype]:
        """Return the (m, 2, d) boxes, widened where the nodes of a grid would round to the same float.

        If float32 would need that, the tiles take float64, or the widened boxes would never separate.
        """
        forest = self.forest
        [leaves], boxes = (
            (forest.children[:, 0] == NONE).nonzero(),
            np.empty((len(forest.starts), 2, chart.shape[1])),
        )
        boxes[leaves] = bounding_boxes(space.backend, chart, forest.starts[leaves], forest.stops[leaves])
        for dtype in dict.fromkeys([chart.dtype, np.dtype(np.float64)]):
            is_too_coarse = False
            for parents in reversed(forest.levels):
                first, second = (
                    boxes[forest.children[parents, 0]],
                    boxes[forest.children[parents].max(axis=1)],
                )
                low, high = np.minimum(first[:, 0], second[:, 0]), np.maximum(first[:, 1], second[:, 1])
                widest = (high - low).max(axis=1, keepdims=True)
                least = self.degree**2 * float(np.finfo(dtype).eps) * np.maximum(abs(low), abs(high))
                is_too_coarse |= bool((least > widest / 2).any())
                least = np.maximum(np.maximum(least, widest * 2.0**-20), space.precision.floor)
                padding = np.maximum(least - (high - low), 0) / 2
                boxes[parents, 0], boxes[parents, 1] = low - padding, high + padding
            if not is_too_coarse:
                break
        return boxes, dtype

    def _with_grids(self, space: Space, chart: Array, boxes: np.ndarray, dtype: np.dtype) -> Array:
        (low, high), d, degree = (
            boxes[self._gridded].transpose(1, 0, 2)[..., None],
            chart.shape[1],
            self.degree,
        )
        chebyshev = (1 - np.cos((np.arange(degree) + 0.5) * np.pi / degree)) / 2
        nodes = space.backend.asarray((low + (high - low) * chebyshev).astype(dtype))
        whole = space.backend.xp.empty((self.n + len(nodes) * self.grid, d), dtype)
        whole[: self.n] = chart
        for axis in range(d):
            grids = whole[self.n :].reshape(len(nodes), degree**axis, degree, degree ** (d - 1 - axis), d)
            grids[..., axis] = nodes[:, axis, None, :, None]
        return whole

    def _weights(self, space: Space, given: Array) -> tuple[Array, np.ndarray]:
        """Return the weights of the points and, by the upward pass, of the grids. Also total them by node."""
        backend, forest = space.backend, self.forest
        weights, totals = (
            backend.xp.zeros(len(self._chart)),
            (forest.stops - forest.starts).astype(np.float64),
        )
        weights[: self.n] = 1 if given is None else given
        if given is not None:
            edges = backend.asarray(np.stack([forest.starts, forest.stops - 1]))
            first, last = backend.to_host(running_sums(weights[: self.n])[edges])
            # The running sum rounds light nodes away, so they are taken to weigh as much as its error.
            totals = last - first + backend.to_host(weights[edges[0]]) + 1e-12 * last + 1e-300
        for parents in reversed(forest.levels):
            ranges = self._columns[forest.children[parents]] * (forest.children[parents] != NONE)[..., None]
            tasks = np.column_stack([self._columns[parents, 0], ranges.reshape(-1, 4)])
            backend.anterpolate(self._chart, tasks, self.degree, weights)
        return weights, totals

    def _interpolated(self, rows: Array, counts: np.ndarray, first: int) -> Array:
        backend, xp = self.backend, self.backend.xp
        targets = self._targets(rows, counts, first)
        # The values of the listed rows are followed by those on the grid of each target that has children.
        [gridded], places = (
            (targets.children != NONE).any(axis=1).nonzero(),
            np.stack([targets.starts, targets.stops], axis=1),
        )
        places[gridded] = len(rows) + self.grid * (np.arange(len(gridded))[:, None] + [0, 1])
        grid_rows = backend.asarray(self._columns[targets.nodes[gridded], :1]) + xp.arange(self.grid)
        all_rows = xp.concatenate([rows, grid_rows.reshape(-1)])
        values = xp.zeros(len(all_rows))
        self._add_interactions(targets, places, all_rows, values)
        for level in targets.levels:  # This is the downward pass.
            parents, sides = (targets.children[level] != NONE).nonzero()
            tasks = np.column_stack(
                [places[level[parents], 0], places[targets.children[level[parents], sides]]]
            )
            backend.interpolate(self._chart, all_rows, tasks, self.degree, values)
        return values[: len(rows)]

    def _targets(self, rows: Array, counts: np.ndarray, first: int) -> Targets:
        backend, xp = self.backend, self.backend.xp
        # A running sum of steps at the start of each cluster's rows gives every row its cluster.
        [listed], keys = counts.nonzero(), xp.zeros(len(rows), np.int64)
        keys[backend.asarray((counts.cumsum() - counts)[listed])] = backend.asarray(
            np.diff(listed + first, prepend=0) << 31
        )
        keys = keys.cumsum()
        owners = keys | self.groups.codes[rows]
        is_first = xp.ones(len(rows), bool)
        is_first[1:] = owners[1:] != owners[:-1]
        roots = backend.to_host(owners[is_first])
        keys |= rows
        return targets_of(backend, self.forest, keys, roots & (2**31 - 1), roots >> 31, self.grid)

    def _add_interactions(self, targets: Targets, places: np.ndarray, rows: Array, values: Array) -> None:
        backend, factor, exact = self.backend, self._tightenings[0], self._acceptance
        acceptance = exact._replace(allowances=exact.allowances * factor, share=exact.share * factor)
        # One packed sort groups the sources by target, and puts neighbouring sources side by side.
        pairs = np.concatenate(
            [own[0] << 32 | own[1] for own in interactions(self.forest, targets, acceptance)]
        )
        pairs.sort()
        ranges, pairs = self._columns[pairs & (2**32 - 1)], pairs >> 32
        [firsts] = np.diff(pairs, prepend=-1).nonzero()
        widths, own = np.add.reduceat(ranges[:, 1] - ranges[:, 0], firsts), places[pairs[firsts]]
        pieces = cut(own[:, 0], own[:, 1], self._leaf)
        items = work_list(
            pieces.starts, pieces.stops, 0, widths[pieces.owners], pieces.starts, firsts[pieces.owners]
        )
        run(backend, self.pairs(), rows, items, TileRangeSums(backend.asarray(ranges), self.weights, values))

    def _agrees(self, rows: Array, counts: np.ndarray, first: int, sums: Array, is_due: np.ndarray) -> bool:
        """Check evenly spaced rows of each list. Its first and its last lie at corners of the tree."""
        checked = np.minimum(counts, _CHECKED_ROWS) * is_due
        if not checked.any():
            return True
        owners, ranks, _, _ = cut(np.zeros_like(checked), checked, 1)
        steps = ranks * (counts[owners] - 1) // np.maximum(checked[owners] - 1, 1)
        places = self.backend.asarray((counts.cumsum() - counts)[owners] + steps)
        direct = super().listed(rows[places], checked, first)
        found, direct = self.backend.to_host(self.backend.xp.stack([sums[places], direct]))
        shares = abs(found - direct) / np.maximum(direct, 1e-300)
        means = np.bincount(owners, shares / checked[owners])
        return bool(shares.max() <= self.accuracy.tolerance and means.max() <= self.accuracy.mean_tolerance)
