"""Checks the values of X, and finds the largest."""

import numpy as np

from .._backends import Array, Backend


def largest_magnitude(backend: Backend, X: Array, refuse_negative: bool = False) -> float:
    """The largest absolute value in X, which must be finite."""
    if X.size == 0:
        return 0.0
    if X.dtype.kind == "f":
        # Through the bits, which is quick for float16 too, and sees the subnormals that a GPU flushes.
        unsigned, signed = backend.greatest_bits(X)
        negative = unsigned - (1 << (8 * X.itemsize - 1))
        largest = float(np.dtype(f"u{X.itemsize}").type(max(signed, negative)).view(X.dtype))
    else:
        negative = -int(X.min())
        largest = float(max(int(X.max()), negative))
    if not largest < np.inf:
        raise ValueError("X contains NaN or infinity. Fill those values in, or leave those samples out.")
    if refuse_negative and negative > 0:
        raise ValueError("X has negative values, but metric='precomputed' takes distances.")
    return largest


def require_square(X: Array) -> None:
    if X.shape[0] != X.shape[1]:
        raise ValueError(f"X must be square for metric='precomputed', but has shape {X.shape}.")


def check_distances(backend: Backend, X: Array, first_row: int) -> float:
    """Refuse what are no rows of a matrix of distances, and return the largest entry."""
    largest = largest_magnitude(backend, X, refuse_negative=True)
    tolerance = 100 * np.finfo(X.dtype).eps if X.dtype.kind == "f" else 0
    if float(X.diagonal(first_row).max()) > tolerance:
        raise ValueError(
            "X contains non-zero entries on its diagonal, but metric='precomputed' takes distances. "
            "Use np.fill_diagonal(X, 0)."
        )
    return largest
