"""Unit vectors, between which cosine, correlation and haversine distances are functions of the chord."""

import numpy as np

from ..._backends import Array, Backend
from ..._inputs.points import largest_magnitude

_SAMPLED_ROWS = 15


def unit_rows(backend: Backend, X: Array, metric: str) -> tuple[Array, Array]:
    """X's rows at unit length, all moved by one offset, and which rows are zero.

    The offset puts a typical row at the origin, which keeps the digits of nearly parallel rows.
    """
    xp, is_centred = backend.xp, metric == "correlation"
    largest_magnitude(X)
    sample, _ = backend.unit_rows(X[:: -(-len(X) // _SAMPLED_ROWS)], is_centred, xp.zeros(X.shape[1]))
    units, is_zero = backend.unit_rows(X, is_centred, xp.sort(sample, axis=0)[len(sample) // 2].copy())
    if is_centred and is_zero.any():
        raise ValueError(
            f"Row {int(is_zero.argmax())} of X is constant, so its correlation with other rows is undefined. "
            "Leave such rows out, or use another metric."
        )
    return units, is_zero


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
