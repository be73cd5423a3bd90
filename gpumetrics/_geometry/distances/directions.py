"""Unit vectors, between which cosine, correlation and haversine distances are functions of the chord."""

import numpy as np

from ..._backends import Array, Backend
from ..._inputs.magnitudes import largest_magnitude
from ..._inputs.points import is_narrow
from ..._streaming.rows import Deferred, Step
from ..._streaming.stores import picked
from ..matrices import FLOAT64, derived, gathered, largest, may_copy, per_row

# Shorter chords are what rounding leaves between rows that are exactly parallel or correlated.
ZERO_CHORD = 2e-15
_WIDEST_ANGLE = 1e3  # differences of wider ones would lose digits, or overflow


class Directions:
    """The rows of X at unit length, for cosine or correlation."""

    def __init__(self, backend: Backend, X: Array, metric: str) -> None:
        largest(backend, X)
        self.backend, self.X, self.is_centred = backend, X, metric == "correlation"
        if may_copy(backend, X, 8 * X.size):
            self.units, self.is_zero = backend.unit_rows(X, self.is_centred, False)
            backend.hold(self.units)
        else:
            self.units = self._derived(Deferred.of(X), remainders=False)
            self.is_zero = per_row(
                backend, Deferred.of(X).with_scratch(), _are_zero, lambda rows: (self.is_centred,)
            )
        # Rounding moves a unit row by 1e-16, which shorter chords than this would feel.
        self.shortest_chord = 1e-9 if is_narrow(X) else 1e-5
        if self.is_centred and self.is_zero.any():
            raise ValueError(
                f"Row {int(self.is_zero.argmax())} of X is constant, so its correlation with other rows is "
                "undefined. Leave such rows out, or use another metric."
            )

    def split(self) -> tuple[Array, Array]:
        """`units`, and what rounding took from them. Both are deferred unless both may be copied again."""
        if isinstance(self.units, Deferred) or not may_copy(self.backend, self.X, 3 * self.units.nbytes):
            X = Deferred.of(self.X)
            return self._derived(X, remainders=False), self._derived(X, remainders=True)
        return self.units, self._derived(self.X, remainders=True)

    def offsets(self, anchors: Array, codes: Array) -> Array:
        """Each unit row less its cluster's anchor, with the digits that rounding took from the row."""
        return derived(self.backend, self.X, Step(_offsets, (anchors, self.is_centred), (codes,)), FLOAT64)

    def _derived(self, X: Array, remainders: bool) -> Array:
        return derived(self.backend, X, Step(_unit_rows, (self.is_centred, remainders)), FLOAT64)


def _unit_rows(backend: Backend, X: Array, rows: Array, is_centred: bool, remainders: bool) -> Array:
    return backend.unit_rows(picked(X, rows), is_centred, remainders)[0]


def _are_zero(backend: Backend, X: Array, is_centred: bool) -> Array:
    return backend.unit_rows(X, is_centred, False)[1]


def _offsets(
    backend: Backend, X: Array, rows: Array, codes: Array, anchors: Array, is_centred: bool
) -> Array:
    offsets = _unit_rows(backend, X, rows, is_centred, False)
    offsets -= anchors[codes]
    offsets += _unit_rows(backend, X, rows, is_centred, True)
    return offsets


def sphere_points(backend: Backend, X: Array) -> Array:
    """Latitudes and longitudes as points on the unit sphere, as east, north and down from the first."""
    if X.shape[1] != 2:
        raise ValueError(f"X must have two columns, latitude and longitude, for haversine, not {X.shape[1]}.")
    X = backend.asarray(gathered(backend, X))  # two arrays of length n
    xp, angles = backend.xp, X.astype(np.float64)
    is_wide = largest_magnitude(backend, X) > _WIDEST_ANGLE
    rounding = 2 * float(np.finfo(X.dtype).eps) if X.dtype.kind == "f" else 0.0
    if (latitude := float(abs(angles[:, 0]).max())) > np.pi / 2 * (1 + rounding):
        raise ValueError(
            f"X has a latitude of ±{latitude:g}, beyond π/2. For haversine, pass the latitudes first and "
            "the longitudes second, both in radians: np.radians(X)."
        )
    if is_wide:
        angles = xp.where(abs(angles) > _WIDEST_ANGLE, xp.arctan2(xp.sin(angles), xp.cos(angles)), angles)
    latitudes, rises, turns = angles[:, 0], angles[:, 0] - angles[0, 0], angles[:, 1] - angles[0, 1]
    inward = 2 * xp.cos(latitudes) * xp.sin(turns / 2) ** 2
    east = xp.cos(latitudes) * xp.sin(turns)
    north = xp.sin(rises) + xp.sin(latitudes[0]) * inward
    down = 2 * xp.sin(rises / 2) ** 2 + xp.cos(latitudes[0]) * inward
    return xp.stack([east, north, down], axis=1)
