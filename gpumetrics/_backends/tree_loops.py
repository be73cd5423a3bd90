"""The inner loops that build a tree over points in two or three dimensions, and interpolate on its boxes.

Each loop takes a host int64 array with a row for each task. `points` is a contiguous float matrix. A *grid*
is a run of `degree ** d` of its rows: the tensor product of `degree` nodes on each axis, last axis fastest.
"""

from abc import abstractmethod

import numpy as np

from .runtime import Array, Runtime

MOST_NODES = 12  # No grid has more on one axis, here and in kernels/trees.cu.


class TreeLoops(Runtime):
    @abstractmethod
    def bounding_boxes(self, points: Array, tasks: np.ndarray) -> np.ndarray:
        """For each task (start, stop), return the least and greatest coordinates, as a host (m, 2, d)."""

    @abstractmethod
    def morton_keys(
        self, points: Array, tasks: np.ndarray, frames: Array, bits: int, row_bits: int, keys: Array
    ) -> None:
        """For each task (start, stop, frame, place), write the int64 keys of those rows from `keys[place]`
        on.

        A row of `frames` holds an origin and a scale, which map a point onto a lattice of `bits` bits on each
        axis. A key holds the frame's number, then the interleaved bits of the point, then the row's number.
        """

    @abstractmethod
    def anterpolate(self, points: Array, tasks: np.ndarray, degree: int, weights: Array) -> None:
        """For each task (grid, start, stop, start, stop), move the float64 weights of two ranges onto a grid.

        This is the transpose of `interpolate`. It adds to the weights of the grid, which no two tasks share.
        """

    @abstractmethod
    def interpolate(self, points: Array, rows: Array, tasks: np.ndarray, degree: int, values: Array) -> None:
        """For each task (first, start, stop), add the Lagrange interpolant of a grid to `values[start:stop]`.

        `values` has one float64 for each of `rows`. The grid and its values are those from position `first`.
        """
