"""Reads the arguments that govern random samples."""

from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


def read_random_state(seed: Seed) -> Any:
    """Read `random_state` as scikit-learn does, so that the same seed draws the same rows."""
    if seed is None:
        return np.random
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return seed
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise ValueError(f"random_state must be None, a NumPy generator or a 32-bit seed, not {seed!r}.")
    return np.random.RandomState(seed)


def read_sampling(tolerance: Any, random_state: Seed) -> tuple[float, list[int]]:
    """Return the tolerance of an estimate, and a seed from which each clustering can draw afresh."""
    if isinstance(tolerance, bool) or not (isinstance(tolerance, Real) and float(tolerance) > 0):
        raise ValueError(f"tolerance must be a number above 0, not {tolerance!r}.")
    return float(tolerance), list(read_random_state(random_state).bytes(16))
