"""Scaling by powers of two, which is exact, and keeps squares and sums within the range of floats."""

import math

import numpy as np

from .._backends import Array, Backend
from .._inputs.magnitudes import largest_magnitude
from .._streaming.rows import Rows, Step

FLOAT64 = np.dtype(np.float64)
MAY_EXCEED_RANGE = 1e76  # No float is 1e400 times smaller than a value up to this.


def largest_of(X: Rows) -> float:
    """Return the largest absolute value in X, and raise unless it is finite."""
    return X.reduce(largest_magnitude, max)


def scaled(X: Rows, scale: float, dtype: np.dtype, rows: Array = None) -> Rows:
    return X.derive(Step(_scaled_block, (scale, dtype)), dtype, rows)


def in_range(X: Rows, largest: float) -> tuple[Rows, float]:
    """Return X, scaled if its sums could overflow or its means be subnormal, and the factor."""
    if has_room(largest):
        return X, 1.0
    scale = power_of_two_scale(largest, 800)
    return scaled(X, scale, FLOAT64), scale


def has_room(largest: float) -> bool:
    return largest == 0 or 2.0**-900 < largest < 2.0**940


def power_of_two_scale(largest: float, exponent: int) -> float:
    """Return the factor that takes `largest` to just below `2**exponent`, as far as one float can."""
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1023))


def require_bounded_range(X: Rows, largest: float) -> None:
    """Refuse values so far below the largest that no common scale keeps the digits of both."""
    if largest > MAY_EXCEED_RANGE and has_values_below(X, largest * 1e-200 * 1e-200):
        raise ValueError(
            f"The values of X may differ in scale by at most 1e400, but some are that far below "
            f"{largest:g}. Leave out the largest, or round the smallest to 0."
        )


def has_values_below(X: Rows, tiny: float) -> bool:
    """Whether X has a value that is not 0, but smaller in magnitude than `tiny`."""
    return scaled(X.in_blocks(float64_copies=2), 1.0, FLOAT64).reduce(_has_values_below, max, tiny)


def _has_values_below(backend: Backend, block: Array, tiny: float) -> bool:
    magnitudes = abs(block)
    return bool(((magnitudes > 0) & (magnitudes < tiny)).any())


def _scaled_block(backend: Backend, X: Array, rows: Array, scale: float, dtype: np.dtype) -> Array:
    return backend.scaled_rows(
        X, backend.xp.arange(len(X)) if rows is None else rows, scale, dtype, X.shape[1]
    )
