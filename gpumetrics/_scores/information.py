"""Scores made of entropies."""

import math
import sys
from collections.abc import Callable
from numbers import Real
from typing import Literal, TypeAlias

from .._tables.expected_mi import Chance
from .._tables.tables import Entropies

AverageMethod: TypeAlias = Literal["min", "geometric", "arithmetic", "max"]

# How far each mean of two entropies lies above the smaller, given the smaller and their difference.
_EXCESS: dict[str, Callable[[float, float], float]] = {
    "min": lambda low, gap: 0.0,
    "geometric": lambda low, gap: gap / (1 + math.sqrt(1 + gap / low)),
    "arithmetic": lambda low, gap: gap / 2,
    "max": lambda low, gap: gap,
}


def check_average_method(average_method: object) -> None:
    if not isinstance(average_method, str) or average_method not in _EXCESS:
        raise ValueError(
            f"average_method must be 'min', 'geometric', 'arithmetic' or 'max', not {average_method!r}."
        )


def check_beta(beta: float) -> None:
    if not (isinstance(beta, Real) and 0 <= beta < math.inf):
        raise ValueError(f"beta must be a finite number, 0 or more, not {beta!r}.")


def nats_per_unit(base: float | None) -> float:
    if base is None:
        return 1.0
    if not (isinstance(base, Real) and 1 < base < math.inf):
        raise ValueError(f"base must be a finite number above 1, such as 2 for bits, not {base!r}.")
    return math.log(base)


def mutual_information(h: Entropies) -> float:
    return _less(min(h.true, h.pred), min(h.true_given_pred, h.pred_given_true))


def expected_mutual_information(chance: Chance) -> float:
    return _less(min(chance.observed.true, chance.observed.pred), chance.conditional)


def variation_of_information(h: Entropies) -> float:
    return h.true_given_pred + h.pred_given_true


def joint_entropy(h: Entropies) -> float:
    return max(h.true, h.pred) + min(h.true_given_pred, h.pred_given_true)


def homogeneity(h: Entropies) -> float:
    return mutual_information(h) / h.true if h.true_given_pred else 1.0


def completeness(h: Entropies) -> float:
    return mutual_information(h) / h.pred if h.pred_given_true else 1.0


def v_measure(h: Entropies, beta: float = 1.0) -> float:
    return weighted_harmonic_mean(homogeneity(h), completeness(h), beta)


def weighted_harmonic_mean(first: float, second: float, beta: float = 1.0) -> float:
    """`second` weighs `beta` times as much as `first`."""
    return min(1.0, (1 + beta) * first * second / (beta * first + second)) if first and second else 0.0


def normalized_mutual_information(h: Entropies, average_method: str) -> float:
    if not variation_of_information(h):
        return 1.0
    shared = mutual_information(h)
    return shared / (min(h.true, h.pred) + _excess(h, average_method)) if shared else 0.0


def adjusted_mutual_information(chance: Chance, average_method: str) -> float:
    """(MI - E[MI]) / (mean entropy - E[MI]), with the smaller entropy cancelled from both on paper."""
    h, expected = chance
    if not variation_of_information(h):
        return 1.0
    if not expected:  # One side is a single cluster or all singletons, so shuffling changes nothing.
        return 0.0
    return (expected - min(h.true_given_pred, h.pred_given_true)) / (expected + _excess(h, average_method))


def _excess(h: Entropies, average_method: str) -> float:
    # The conditional entropies differ by as much as the entropies do, and are smaller, so more precise.
    return _EXCESS[average_method](min(h.true, h.pred), abs(h.true_given_pred - h.pred_given_true))


def _less(entropy: float, conditional: float) -> float:
    """Return the difference, or 0 if it is only their rounding, as it is for independent labelings."""
    difference = entropy - conditional
    return difference if difference > 4 * sys.float_info.epsilon * entropy else 0.0
