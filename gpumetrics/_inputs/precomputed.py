"""Checks distances that the caller supplies, as a matrix or through a function."""

from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .magnitudes import signed_extremes

_ROUNDINGS = 100  # A distance may be off by this many machine epsilons.
_MOST_ROUNDED = 0.01  # No rounding error is a larger share of the greatest distance than this.


class DistanceRange(NamedTuple):
    """The least and the greatest of some distances and 0."""

    least: float
    greatest: float

    def joined(self, other: "DistanceRange") -> "DistanceRange":
        return DistanceRange(min(self.least, other.least), max(self.greatest, other.greatest))

    def is_negative(self, dtype: np.dtype) -> bool:
        """Whether a distance is below 0 by more than rounding. `1 - cosine` rounds at the scale of 1."""
        rounding = _rounding(dtype) * max(1.0, self.greatest)
        return -self.least > min(rounding, _MOST_ROUNDED * self.greatest)


def require_square(X: Array) -> None:
    if X.shape[0] != X.shape[1]:
        raise ValueError(f"X must be square for metric='precomputed', but has shape {X.shape}.")


def range_of_rows(backend: Backend, X: Any, first_row: int) -> DistanceRange:
    """Check dense or sparse rows of a distance matrix, from `first_row` on, and return their range."""
    found = DistanceRange(*signed_extremes(backend, X.data if hasattr(X, "indptr") else X))
    if float(X.diagonal(first_row).max()) > _rounding(X.dtype):
        raise ValueError(
            "X contains non-zero entries on its diagonal, but metric='precomputed' takes distances. "
            "Use np.fill_diagonal(X, 0)."
        )
    return found


def require_distances(found: DistanceRange, dtype: np.dtype) -> None:
    if found.is_negative(dtype):
        raise ValueError(
            f"X has negative values, such as {found.least:g}, but metric='precomputed' takes distances. "
            "Turn similarities into distances first."
        )


def require_complete(matrix: Any, greatest: float, block_rows: int) -> None:
    """Refuse a CSR matrix that leaves out distances other than 0, as a neighbour graph does.

    An absent entry (i, j) is 0 only if points i and j coincide, and then their rows are equal. Each row is
    compared with the first one that it lacks, so that m copies of a point take m comparisons, not m².
    """
    n = matrix.shape[0]
    # A distance from the expanded square |x|² - 2xy + |y|² keeps only half of its digits near 0.
    tolerance = _rounding(matrix.dtype) ** 0.5 * greatest

    def absent(rows: np.ndarray) -> np.ndarray:
        block, mask = matrix[rows].tocoo(), np.ones((len(rows), n), bool)
        mask[block.row, block.col] = False
        mask[np.arange(len(rows)), rows] = True
        return mask

    def require_equal(first: np.ndarray, second: np.ndarray) -> None:
        for start in range(0, len(first), block_rows):
            these, those = first[start : start + block_rows], second[start : start + block_rows]
            gaps = (matrix[these].astype(np.float64) - matrix[those].astype(np.float64)).tocoo()
            if len(unequal := gaps.row[abs(gaps.data) > tolerance]):
                raise ValueError(
                    f"X lacks distances between points that differ, such as {these[unequal[0]]} and "
                    f"{those[unequal[0]]}, as a neighbour graph does. metric='precomputed' needs all of "
                    "them. Pass the points themselves, or their full distance matrix."
                )

    [partial] = (np.diff(matrix.indptr) < n).nonzero()
    blocks, leaders = np.split(partial, range(block_rows, len(partial), block_rows)), np.arange(n)
    for rows in blocks:
        leaders[rows] = absent(rows).argmax(axis=1)
        require_equal(rows[leaders[rows] != rows], leaders[rows][leaders[rows] != rows])
    for rows in blocks:
        places, columns = (absent(rows) & (leaders != leaders[rows, None])).nonzero()
        require_equal(*np.divmod(np.unique(leaders[rows[places]] * n + leaders[columns]), n))


def _rounding(dtype: np.dtype) -> float:
    return _ROUNDINGS * float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0
