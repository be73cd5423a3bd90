"""Scores that count pairs of samples. Each is a ratio of exact integers, rounded once."""

import math

from .._tables.tables import PairCounts


def confusion(pairs: PairCounts) -> list[list[int]]:
    """Rows are apart and together in the truth; columns likewise in the prediction."""
    total, in_both, in_true, in_pred = pairs
    return [[total - in_true - in_pred + in_both, in_pred - in_both], [in_true - in_both, in_both]]


def rand(pairs: PairCounts) -> float:
    total, in_both, in_true, in_pred = pairs
    return (total - in_true - in_pred + 2 * in_both) / total if total else 1.0


def adjusted_rand(pairs: PairCounts) -> float:
    total, in_both, in_true, in_pred = pairs
    if in_true == in_pred == in_both:
        return 1.0
    by_chance = 2 * in_true * in_pred
    return (2 * total * in_both - by_chance) / (total * (in_true + in_pred) - by_chance)


def jaccard(pairs: PairCounts) -> float:
    return _ratio(pairs.in_both, pairs.in_true + pairs.in_pred - pairs.in_both)


def fowlkes_mallows(pairs: PairCounts) -> float:
    return math.sqrt(_ratio(pairs.in_both**2, pairs.in_true * pairs.in_pred))


def precision(pairs: PairCounts) -> float:
    return _ratio(pairs.in_both, pairs.in_pred)


def recall(pairs: PairCounts) -> float:
    return _ratio(pairs.in_both, pairs.in_true)


def f1(pairs: PairCounts) -> float:
    return _ratio(2 * pairs.in_both, pairs.in_true + pairs.in_pred)


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0
