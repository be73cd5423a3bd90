"""Exact changes of scale, which keep squares and sums within the range of floats."""

import math

from .._backends import Array, Backend
from .._streaming.rows import Deferred
from .matrices import FLOAT64, derived, reduced, scaling
from .tiling.work_lists import ranges

MAY_EXCEED_RANGE = 1e76  # No float is 1e400 times smaller than a value up to this.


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


def require_bounded_range(backend: Backend, X: Array, largest: float) -> None:
    """Refuse values so far below the largest that no common scale keeps the digits of both."""
    if largest > MAY_EXCEED_RANGE and has_values_below(backend, X, largest * 1e-200 * 1e-200):
        raise ValueError(
            f"The values of X may differ in scale by at most 1e400, but some are that far below "
            f"{largest:g}. Leave out the largest, or round the smallest to 0."
        )


def has_values_below(backend: Backend, X: Array, tiny: float) -> bool:
    """Whether X has a value that is not 0, but smaller in size than `tiny`."""
    if isinstance(X, Deferred):
        return reduced(backend, X, has_values_below, max, lambda rows: (tiny,))
    n, d = X.shape
    for start, stop in ranges(n, backend.workspace // (32 * d)):
        sizes = abs(
            backend.scaled_rows(
                backend.asarray(X[start:stop]), backend.xp.arange(stop - start), 1.0, FLOAT64, d
            )
        )
        if ((sizes > 0) & (sizes < tiny)).any():
            return True
    return False
