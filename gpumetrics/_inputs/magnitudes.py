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
        return float(min(0, int(X.min()))), float(max(0, int(X.max())))
    # Comparing bit patterns is quick for float16 too, and sees the subnormals that a GPU flushes to 0.
    unsigned, signed = backend.greatest_bits(X)
    bits = [max(0, unsigned - (1 << (8 * X.itemsize - 1))), max(0, signed)]
    below, above = np.array(bits, f"u{X.itemsize}").view(X.dtype).tolist()
    if not (below < np.inf and above < np.inf):
        raise ValueError("X contains NaN or infinity. Fill those values in, or leave those samples out.")
    return -below, above
