"""The label scores as the textbooks define them, in exact fractions and 60-digit logarithms. Slow on purpose.

A table is a Counter of (true label, predicted label).
"""

import functools
import math
from collections import Counter
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
from scipy.optimize import linear_sum_assignment

AVERAGES = {
    "min": min,
    "geometric": lambda x, y: (x * y).sqrt(),
    "arithmetic": lambda x, y: (x + y) / 2,
    "max": max,
}
_DIGITS = 60
_ZERO = Decimal(10) ** -45


def table_of(true, pred):
    return Counter(zip(np.asarray(true).tolist(), np.asarray(pred).tolist(), strict=True))


def as_singletons(labels, noise):
    """Integer labels in which every noise sample has a label of its own."""
    labels = np.asarray(labels, np.int64)
    return np.where(labels == noise, labels.max() + 1 + np.arange(len(labels)), labels)


def margins(table):
    rows, columns = Counter(), Counter()
    for (row, column), count in table.items():
        rows[row] += count
        columns[column] += count
    return rows, columns


def dense(table):
    rows, columns = map(sorted, margins(table))
    return [[table.get((row, column), 0) for column in columns] for row in rows]


@functools.cache
def _log(integer):
    return Decimal(integer).ln()


def _entropy(sizes, n):
    return sum((size * (_log(n) - _log(size)) / n for size in sizes), Decimal(0))


def _expected_mutual_information(rows, columns, n):
    total = Decimal(0)
    for a, row_repeats in Counter(rows.values()).items():
        for b, column_repeats in Counter(columns.values()).items():
            small, large = sorted((a, b))
            ways = math.comb(n, small)
            for z in range(max(1, a + b - n), small + 1):
                probability = Decimal(math.comb(large, z) * math.comb(n - large, small - z)) / ways
                information = z * (_log(n) + _log(z) - _log(a) - _log(b)) / n
                total += row_repeats * column_repeats * probability * information
    return total


def information_scores(table, average_method="arithmetic", with_chance=True):
    with localcontext(prec=_DIGITS):
        rows, columns = margins(table)
        n = table.total()
        true, pred, joint = (_entropy(sizes.values(), n) for sizes in (rows, columns, table))
        mi, mean = true + pred - joint, AVERAGES[average_method](true, pred)
        are_equal = len(table) == len(rows) == len(columns)
        homogeneity, completeness = (mi / side if side else 1 for side in (true, pred))
        scores = {
            "entropy": true,
            "joint_entropy": joint,
            "conditional_entropy": joint - pred,
            "mi": mi,
            "vi": joint - mi,
            "vi_split": joint - true,
            "vi_merge": joint - pred,
            "nmi": mi / mean if mean else int(are_equal),
            "homogeneity": homogeneity,
            "completeness": completeness,
            "v_measure": _harmonic_mean(homogeneity, completeness),
        }
        if with_chance:
            emi = scores["emi"] = _expected_mutual_information(rows, columns, n)
            scores["ami"] = (mi - emi) / (mean - emi) if abs(mean - emi) > _ZERO else int(are_equal)
        return {name: float(value) for name, value in scores.items()}


def _harmonic_mean(x, y):
    return 2 * x * y / (x + y) if x + y else 0


def pair_scores(table):
    rows, columns = margins(table)
    both, true, pred = (sum(math.comb(size, 2) for size in part.values()) for part in (table, rows, columns))
    total = math.comb(table.total(), 2)
    neither = total - true - pred + both
    precision, recall = Fraction(both, pred or 1), Fraction(both, true or 1)
    expected, highest = Fraction(true * pred, total or 1), Fraction(true + pred, 2)
    scores = {
        "rand": Fraction(both + neither, total) if total else 1,
        "ari": (both - expected) / (highest - expected) if highest != expected else 1,
        "jaccard": Fraction(both, total - neither or 1),
        "fowlkes_mallows": math.sqrt(precision * recall),
        "pair_precision": precision,
        "pair_recall": recall,
        "pair_f1": _harmonic_mean(precision, recall),
    }
    return {name: float(value) for name, value in scores.items()}


def sample_scores(table):
    rows, columns = margins(table)
    n = table.total()
    largest = Counter()
    for (_, column), count in table.items():
        largest[column] = max(largest[column], count)
    precision = math.fsum(count * count / columns[column] for (_, column), count in table.items()) / n
    recall = math.fsum(count * count / rows[row] for (row, _), count in table.items()) / n
    return {
        "purity": largest.total() / n,
        "bcubed_precision": precision,
        "bcubed_recall": recall,
        "bcubed_f1": _harmonic_mean(precision, recall),
    }


def accuracy(table):
    counts = np.array(dense(table))
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / table.total()


def all_scores(true, pred, average_method="arithmetic"):
    table = table_of(true, pred)
    matched = {"accuracy": accuracy(table)}
    return information_scores(table, average_method) | pair_scores(table) | sample_scores(table) | matched
