"""Unit vectors, between which cosine, correlation and haversine distances are functions of the chord."""

import numpy as np

from ..._backends import Array, Backend
from ..._inputs.points import is_narrow, largest_magnitude


class Directions:
    """The rows of X at unit length, for cosine or correlation."""

    def __init__(self, backend: Backend, X: Array, metric: str) -> None:
        largest_magnitude(X)
        self.backend, self.X, self.is_centred = backend, X, metric == "correlation"
        self.units, self.is_zero = backend.unit_rows(X, self.is_centred, False)
        # Rounding moves a unit row by 1e-16, which shorter chords than this would feel.
        self.shortest_chord = 1e-9 if is_narrow(X) else 1e-5
        if self.is_centred and self.is_zero.any():
            raise ValueError(
                f"Row {int(self.is_zero.argmax())} of X is constant, so its correlation with other rows is "
                "undefined. Leave such rows out, or use another metric."
            )

    def remainders(self) -> Array:
        """What rounding took from `units`."""
        return self.backend.unit_rows(self.X, self.is_centred, True)[0]


def sphere_points(backend: Backend, X: Array) -> Array:
    """Latitudes and longitudes as points on the unit sphere, as east, north and down from the first."""
    if X.shape[1] != 2:
        raise ValueError(f"X must have two columns, latitude and longitude, for haversine, not {X.shape[1]}.")
    largest_magnitude(X)
    xp, angles = backend.xp, X.astype(np.float64)
    latitudes, rises, turns = angles[:, 0], angles[:, 0] - angles[0, 0], angles[:, 1] - angles[0, 1]
    inward = 2 * xp.cos(latitudes) * xp.sin(turns / 2) ** 2
    east = xp.cos(latitudes) * xp.sin(turns)
    north = xp.sin(rises) + xp.sin(latitudes[0]) * inward
    down = 2 * xp.sin(rises / 2) ** 2 + xp.cos(latitudes[0]) * inward
    return xp.stack([east, north, down], axis=1)
