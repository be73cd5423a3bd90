"""The loops of tree_loops.py, and how they are cut into tasks for the threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ..tree_loops import MOST_NODES, TreeLoops
from .simd.jit import helper, read_only, tight_loop
from .simd.scalars import accumulate

_BATCH = 128  # The Lagrange bases of this many points are computed together, which vectorises across them.
_TASK_WORK = 2**17  # Less work does not repay waking a thread.
_LONGEST_WORK = 2**27  # Ctrl-C gets through between tasks of this length.


class CpuTreeLoops(TreeLoops):
    def bounding_boxes(self, points: np.ndarray, tasks: np.ndarray) -> np.ndarray:
        boxes, points = np.empty((len(tasks), 2, points.shape[1])), read_only(points)
        self._shared_out(
            lambda own: _bounding_boxes(points, tasks[own], boxes[own]), tasks[:, 1] - tasks[:, 0]
        )
        return boxes

    def morton_keys(
        self,
        points: np.ndarray,
        tasks: np.ndarray,
        frames: np.ndarray,
        bits: int,
        row_bits: int,
        keys: np.ndarray,
    ) -> None:
        arguments = frames, bits, row_bits, keys
        self._shared_out(
            lambda own: _morton_keys(read_only(points), tasks[own], *arguments), tasks[:, 1] - tasks[:, 0]
        )

    def anterpolate(self, points: np.ndarray, tasks: np.ndarray, degree: int, weights: np.ndarray) -> None:
        work = (tasks[:, 2] - tasks[:, 1] + tasks[:, 4] - tasks[:, 3]) * degree ** points.shape[1] // 4
        self._shared_out(lambda own: _anterpolate(points, tasks[own], degree, weights, *_scratch()), work)

    def interpolate(
        self, points: np.ndarray, rows: np.ndarray, tasks: np.ndarray, degree: int, values: np.ndarray
    ) -> None:
        work = (tasks[:, 2] - tasks[:, 1]) * degree ** points.shape[1] // 4
        self._shared_out(
            lambda own: _interpolate(points, rows, tasks[own], degree, values, *_scratch()), work
        )

    def _shared_out(self, run: Callable[[slice], None], work: np.ndarray) -> None:
        totals = np.append(0, work.cumsum())
        count = max(1, min(4 * self.threads, totals[-1] // _TASK_WORK), totals[-1] // _LONGEST_WORK)
        cuts = [*totals.searchsorted(np.arange(count) * (totals[-1] / count)).tolist(), len(work)]
        self.map(run, [slice(*ends) for ends in pairwise(cuts)])


def _scratch() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Allocate the nodes with their barycentric weights, the bases, and rows for coordinates and products."""
    return np.empty((3, 2, MOST_NODES)), np.ones((3, MOST_NODES, _BATCH)), np.empty((4, _BATCH))


@tight_loop
def _bounding_boxes(points: Any, tasks: Any, boxes: Any) -> None:
    for task in range(len(tasks)):
        own = points[tasks[task, 0] : tasks[task, 1]]
        for axis in range(points.shape[1]):
            low = high = own[0, axis]
            for i in range(len(own)):
                low = own[i, axis] if own[i, axis] < low else low
                high = own[i, axis] if own[i, axis] > high else high
            boxes[task, 0, axis], boxes[task, 1, axis] = low, high


@helper
def _spread_bits(x: int, d: int) -> int:
    """Put d - 1 zeros between the bits of x, by the usual cascade of shifts and masks."""
    if d == 2:
        x = (x | x << 16) & 0x0000FFFF0000FFFF
        x = (x | x << 8) & 0x00FF00FF00FF00FF
        x = (x | x << 4) & 0x0F0F0F0F0F0F0F0F
        x = (x | x << 2) & 0x3333333333333333
        return (x | x << 1) & 0x5555555555555555
    x = (x | x << 16) & 0x0000FF0000FF
    x = (x | x << 8) & 0x00F00F00F00F
    x = (x | x << 4) & 0x0C30C30C30C3
    return (x | x << 2) & 0x249249249249


@tight_loop
def _morton_keys(points: Any, tasks: Any, frames: Any, bits: int, row_bits: int, keys: Any) -> None:
    d, last = points.shape[1], float((1 << bits) - 1)
    for task in range(len(tasks)):
        start, frame = tasks[task, 0], tasks[task, 2]
        own, out, scale = points[start : tasks[task, 1]], keys[tasks[task, 3] :], frames[frame, d]
        for i in range(len(own)):
            out[i] = frame << (d * bits + row_bits) | (start + i)
        for axis in range(d):
            origin = frames[frame, axis]
            for i in range(len(own)):
                cell = np.int32(min((own[i, axis] - origin) * scale, last))
                out[i] |= _spread_bits(np.int64(cell), d) << (row_bits + axis)


@helper
def _read_grid(points: Any, grid: int, degree: int, nodes: Any) -> None:
    """A grid in two dimensions takes the last two of three axes. Differences count in units of its width."""
    d, stride = points.shape[1], 1
    for axis in range(d - 1, -1, -1):
        own, weights = nodes[3 - d + axis, 0], nodes[3 - d + axis, 1]
        for j in range(degree):
            own[j] = points[grid + j * stride, axis]
        unit, stride = 1 / (own[degree - 1] - own[0]), stride * degree
        for j in range(degree):
            product = 1.0
            for other in range(degree):
                product *= (own[j] - own[other]) * unit if other != j else 1.0
            weights[j] = 1 / product


@helper
def _lagrange_bases(nodes: Any, d: int, degree: int, count: int, bases: Any, scratch: Any) -> None:
    """Prefix and suffix products need no division, and so no special case for a point that is a node."""
    running = scratch[3]
    for axis in range(3 - d, 3):
        x, own, weights = scratch[axis], nodes[axis, 0], nodes[axis, 1]
        unit = 1 / (own[degree - 1] - own[0])
        running[:] = 1.0
        for j in range(degree):
            basis, node, weight = bases[axis, j], own[j], weights[j]
            for i in range(count):
                basis[i] = running[i] * weight
                running[i] *= (x[i] - node) * unit
        running[:] = 1.0
        for j in range(degree - 1, -1, -1):
            basis, node = bases[axis, j], own[j]
            for i in range(count):
                basis[i] *= running[i]
                running[i] *= (x[i] - node) * unit


@tight_loop
def _anterpolate(
    points: Any, tasks: Any, degree: int, weights: Any, nodes: Any, bases: Any, scratch: Any
) -> None:
    d, line = points.shape[1], scratch[3]
    for task in range(len(tasks)):
        grid = tasks[task, 0]
        _read_grid(points, grid, degree, nodes)
        for field in (1, 3):
            for first in range(tasks[task, field], tasks[task, field + 1], _BATCH):
                count, own, own_weights = (
                    min(_BATCH, tasks[task, field + 1] - first),
                    points[first:],
                    weights[first:],
                )
                for axis in range(d):
                    for i in range(count):
                        scratch[np.uint64(3 - d + axis), i] = own[i, axis]
                _lagrange_bases(nodes, d, degree, count, bases, scratch)
                for ab in range(degree ** (d - 1)):
                    outer, middle = bases[0, ab // degree], bases[1, ab % degree]
                    for i in range(count):
                        line[i] = own_weights[i] * outer[i] * middle[i]
                    for c in range(degree):
                        inner, total = bases[2, c], 0.0
                        for i in range(count):
                            total = accumulate(total, line[i] * inner[i])
                        weights[grid + ab * degree + c] += total


@tight_loop
def _interpolate(
    points: Any, rows: Any, tasks: Any, degree: int, values: Any, nodes: Any, bases: Any, scratch: Any
) -> None:
    d, line = points.shape[1], scratch[3]
    for task in range(len(tasks)):
        known = values[tasks[task, 0] :]
        _read_grid(points, rows[tasks[task, 0]], degree, nodes)
        for first in range(tasks[task, 1], tasks[task, 2], _BATCH):
            count, own, out = min(_BATCH, tasks[task, 2] - first), rows[first:], values[first:]
            for axis in range(d):
                for i in range(count):
                    scratch[np.uint64(3 - d + axis), i] = points[np.uint64(own[i]), axis]
            _lagrange_bases(nodes, d, degree, count, bases, scratch)
            for ab in range(degree ** (d - 1)):
                line[:] = 0.0
                for c in range(degree):
                    inner, value = bases[2, c], known[ab * degree + c]
                    for i in range(count):
                        line[i] += value * inner[i]
                outer, middle = bases[0, ab // degree], bases[1, ab % degree]
                for i in range(count):
                    out[i] += line[i] * outer[i] * middle[i]
