"""Checks the values of X, and finds their extremes."""

import numpy as np

from .._backends import Array, Backend


def largest_magnitude(backend: Backend, X: Array) -> float:
    """Return the largest absolute value in X, which must be finite."""
    return max(map(abs, signed_extremes(backend, X)))


def signed_extremes(backend: Backend, X: Array) -> tuple[float, float]:
    """Return the least and the greatest of 0 and the values in X, which must be finite."""
    if X.size == 0:
        return 0.0, 0.0
    if X.dtype.kind != "f":
        return extremes_from(X.dtype, *map(int, extreme_keys(X)))
    return extremes_from(X.dtype, *backend.greatest_bits(X))


def extreme_keys(X: Array) -> tuple[Array, Array]:
    """Reduce X to the two integers that `extremes_from` takes, without waiting for them.

    Comparing bit patterns is quick for float16 too, and sees the subnormals that a GPU flushes to 0.
    """
    if X.dtype.kind != "f":
        return X.min(), X.max()
    return X.view(f"u{X.itemsize}").max(), X.view(f"i{X.itemsize}").max()


def extremes_from(dtype: np.dtype, first: int, second: int) -> tuple[float, float]:
    if dtype.kind != "f":
        return float(min(0, first)), float(max(0, second))
    bits = [max(0, first - (1 << (8 * dtype.itemsize - 1))), max(0, second)]
    below, above = np.array(bits, f"u{dtype.itemsize}").view(dtype).tolist()
    if not (below < np.inf and above < np.inf):
        raise ValueError("X contains NaN or infinity. Fill those values in, or leave those samples out.")
    return -below, above
