"""Squared Euclidean distances. Cosine and correlation are half of those between rows of unit length."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Norm
from ..._inputs.points import has_few_bits
from ..._streaming.rows import Rows, Step
from ..._streaming.stores import picked
from ..hashes import row_hashes
from ..scales import FLOAT64
from .norms import DOUBLE_DOUBLE, NormDistances, Precision, Space

ZERO_CHORD = 2e-15  # Rounding leaves chords up to this between rows that are exactly parallel or correlated.
SHORTEST_ROUNDED_CHORD = 0.06  # Rounding unit rows to float32 moves the square of this by at most 4e-6.


class Directions:
    """Holds the finite rows of X at unit length, after subtracting each row's mean if `is_centred`.

    A row of zeros stays zero. It counts as perpendicular to every row, as in scikit-learn.
    """

    def __init__(self, X: Rows, is_centred: bool) -> None:
        self.X, self.is_centred, backend = X, is_centred, X.backend
        if X.may_copy(8 * X.size):
            units, self.is_zero = backend.unit_rows(X.gather(), is_centred, False)
            self.units = Rows.resident(backend, backend.hold(units))
        else:
            self.units = self._words(X, low=False)
            self.is_zero = X.in_blocks(float64_copies=1).map(_are_zero, is_centred)
        # Rounding moves a unit row by 1e-16, which would show in shorter chords than this.
        self.shortest_chord = 1e-9 if has_few_bits(X.dtype) else 1e-5
        if is_centred and self.is_zero.any():
            raise ValueError(
                f"Row {int(self.is_zero.argmax())} of X is constant, so its correlation with other rows is "
                "undefined. Leave such rows out, or use another metric."
            )

    def double_double(self) -> tuple[Rows, Rows]:
        """Return the high and the low words of the unit rows. Both are streamed unless both may be sorted."""
        if self.units.may_copy(0) and self.X.may_copy(3 * 8 * self.X.size):
            return self.units, self._words(self.X, low=True)
        return self._words(self.X.in_blocks(), low=False), self._words(self.X.in_blocks(), low=True)

    def space(self, groups: Groups, precision: Precision) -> Space:
        """Return the space in which distances are chords."""
        high, low = self.double_double() if precision is DOUBLE_DOUBLE else (self.units, None)
        return Space(high, groups, Norm.EUCLIDEAN, 2.0, precision, 2.0 ** (precision.exponent - 1), low)

    def stay_distinct_in_float32(self) -> bool:
        """Whether rounding makes no two unit rows equal. Hashes that collide can only give a false no."""
        xp, hashes = self.X.backend.xp, self.units.in_blocks(float64_copies=3).map(_hashes_before_and_after)
        return len(xp.unique(hashes[:, 0])) == len(xp.unique(hashes[:, 1]))

    def offsets(self, anchors: Array, codes: Array) -> Rows:
        """Return each unit row less its cluster's anchor, subtracted in double-double."""
        return self.X.derive(Step(_offsets, (anchors, self.is_centred), (codes,)), FLOAT64)

    def _words(self, X: Rows, low: bool) -> Rows:
        return X.derive(Step(_unit_rows, (self.is_centred, low)), FLOAT64)


class SquaredDistances(NamedTuple):
    """The second kind of distances: the squared Euclidean ones between `points`, whose means need
    no pairs.
    """

    points: Rows
    largest: float  # No magnitude among the points is above this.
    directions: Directions | None = None  # If the points are unit rows, they come from here.

    def roots(self) -> NormDistances:
        """Return the Euclidean distances of which these are the squares."""
        return NormDistances(self.points, self.largest, Norm.EUCLIDEAN)


def _unit_rows(backend: Backend, X: Array, rows: Array, is_centred: bool, low: bool) -> Array:
    return backend.unit_rows(picked(X, rows), is_centred, low)[0]


def _are_zero(backend: Backend, X: Array, is_centred: bool) -> Array:
    return backend.unit_rows(X, is_centred, False)[1]


def _hashes_before_and_after(backend: Backend, units: Array) -> Array:
    rounded = units.astype(np.float32).astype(np.float64)
    return backend.xp.stack([row_hashes(backend, each + 0.0) for each in (units, rounded)], axis=1)


def _offsets(
    backend: Backend, X: Array, rows: Array, codes: Array, anchors: Array, is_centred: bool
) -> Array:
    offsets = _unit_rows(backend, X, rows, is_centred, False)
    offsets -= anchors[codes]
    offsets += _unit_rows(backend, X, rows, is_centred, True)
    return offsets
