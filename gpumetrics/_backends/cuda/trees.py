"""Launches the kernels of tree_loops.py, one thread block for each task."""

from typing import Any

import numpy as np

from ..runtime import Array
from ..tree_loops import TreeLoops
from .kernel import C_TYPES, Kernel

_THREADS = 128  # kernels/trees.cu has the same number.
_FLOATS = [("float",), ("double",)]
_BOUNDING_BOXES = Kernel("trees.cu", "bounding_boxes", _FLOATS)
_MORTON_KEYS = Kernel("trees.cu", "morton_keys", _FLOATS)
_ANTERPOLATE = Kernel("trees.cu", "anterpolate", _FLOATS)
_INTERPOLATE = Kernel("trees.cu", "interpolate", _FLOATS)


class CudaTreeLoops(TreeLoops):
    def bounding_boxes(self, points: Array, tasks: np.ndarray) -> np.ndarray:
        boxes = self.xp.empty((len(tasks), 2, points.shape[1]))
        self._over_tasks(_BOUNDING_BOXES, points, tasks, boxes, threads=32)
        return boxes.get()

    def morton_keys(
        self, points: Array, tasks: np.ndarray, frames: Array, bits: int, row_bits: int, keys: Array
    ) -> None:
        self._over_tasks(_MORTON_KEYS, points, tasks, frames, bits, row_bits, keys)

    def anterpolate(self, points: Array, tasks: np.ndarray, degree: int, weights: Array) -> None:
        self._over_tasks(_ANTERPOLATE, points, tasks, degree, weights)

    def interpolate(self, points: Array, rows: Array, tasks: np.ndarray, degree: int, values: Array) -> None:
        self._over_tasks(_INTERPOLATE, points, tasks, rows, degree, values)

    def _over_tasks(
        self, kernel: Kernel, points: Array, tasks: np.ndarray, *arguments: Any, threads: int = _THREADS
    ) -> None:
        inputs = points, points.shape[1], self.asarray(tasks)
        kernel.launch(self.xp, len(tasks), threads, *inputs, *arguments, variant=(C_TYPES[points.dtype],))
