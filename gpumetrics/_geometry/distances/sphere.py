"""Places on a sphere. The haversine distance is the arc over the chord between their unit vectors."""

import numpy as np

from ..._backends import Array
from ..._streaming.rows import Rows
from ..scales import largest_of

_WIDEST_ANGLE = 1e3  # Differences of wider angles would lose digits, or overflow.


def sphere_points(X: Rows) -> Array:
    """Turn latitudes and longitudes into points on the unit sphere, as east, north and down from
    the first.
    """
    if X.shape[1] != 2:
        raise ValueError(f"X must have two columns, latitude and longitude, for haversine, not {X.shape[1]}.")
    xp, angles = X.backend.xp, X.gather().astype(np.float64)
    is_wide = largest_of(X) > _WIDEST_ANGLE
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
