"""Places on a sphere. The haversine distance is the arc over the chord between their unit vectors."""

import numpy as np

from ..._backends import Array
from ..._inputs.points import has_few_bits
from ..._streaming.rows import Rows
from ..scales import largest_of

_WIDEST_ANGLE = 1e3  # Differences of wider angles would lose digits, or overflow.


class Sphere:
    """Holds the latitude and longitude of each row of X, as float64."""

    def __init__(self, X: Rows) -> None:
        if X.shape[1] != 2:
            raise ValueError(
                f"X must have two columns, latitude and longitude, for haversine, not {X.shape[1]}."
            )
        self.xp = xp = X.backend.xp
        is_wide, angles = largest_of(X) > _WIDEST_ANGLE, X.gather().astype(np.float64, order="C")
        rounding = 2 * float(np.finfo(X.dtype).eps) if X.dtype.kind == "f" else 0.0
        if (latitude := float(abs(angles[:, 0]).max())) > np.pi / 2 * (1 + rounding):
            raise ValueError(
                f"X has a latitude of ±{latitude:g}, beyond π/2. For haversine, pass the latitudes first and "
                "the longitudes second, both in radians: np.radians(X)."
            )
        if is_wide:
            angles = xp.where(abs(angles) > _WIDEST_ANGLE, xp.arctan2(xp.sin(angles), xp.cos(angles)), angles)
        self.angles, self.has_few_bits = angles, has_few_bits(X.dtype)

    def embedded(self, angles: Array) -> Array:
        """Return points on the unit sphere as east, north and down from the first row of X.

        Unit vectors would lose the digits of places that are close together.
        """
        xp, origin, meridian = self.xp, self.angles[0, 0], self.angles[0, 1]
        rises, turns, cosines = angles[:, 0] - origin, angles[:, 1] - meridian, xp.cos(angles[:, 0])
        inward, points = 2 * cosines * xp.sin(turns / 2) ** 2, xp.empty((len(angles), 3))
        points[:, 0] = cosines * xp.sin(turns)
        points[:, 1] = xp.sin(rises) + xp.sin(origin) * inward
        points[:, 2] = 2 * xp.sin(rises / 2) ** 2 + xp.cos(origin) * inward
        return points
