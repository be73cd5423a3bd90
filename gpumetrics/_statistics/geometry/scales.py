"""Exact changes of scale, which keep squares and sums within the range of floats."""

import math

from ..._backends import Array, Backend
from .matrices import FLOAT64, derived, scaling


def in_range(backend: Backend, X: Array, largest: float) -> tuple[Array, float]:
    """X and its largest magnitude, scaled if their sums could overflow or their means be subnormal."""
    if has_room(largest):
        return X, largest
    scale = power_of_two_scale(largest, 800)
    return derived(backend, X, scaling(scale, FLOAT64, X.shape[1]), FLOAT64), largest * scale


def has_room(largest: float) -> bool:
    return largest == 0 or 2.0**-900 < largest < 2.0**940


def power_of_two_scale(largest: float, exponent: int) -> float:
    """The exact factor that takes `largest` to just below `2**exponent`, as far as one float can."""
    return math.ldexp(1.0, min(exponent - math.frexp(largest)[1], 1023))
