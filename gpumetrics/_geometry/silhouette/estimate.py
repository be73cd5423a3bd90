"""The mean silhouette from a random sample of rows, each scored exactly against all points."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._backends import Backend
from ..._pickles import public, unversioned, versioned
from ..clustered import ClusteredPoints
from .values import Scorer, scorer

_PILOT_ROWS = 1000
_FIRST_RISK = 0.04  # Further draws risk 0.005, 0.0025 and so on, which makes 0.05 in all.
_VARIANCE_ALLOWANCE = 1.25  # With this much over the pilot's variance, one draw is nearly always enough.


@public
class Estimate(NamedTuple):
    """A silhouette score, and an interval that holds the exact one at least 95% of the time."""

    score: float
    low: float
    high: float

    def __getstate__(self) -> dict[str, Any]:
        return versioned()

    def __setstate__(self, state: dict[str, Any]) -> None:
        unversioned(state)


def estimate(clustered: ClusteredPoints, tolerance: float, random: np.random.Generator) -> Estimate:
    n = int(clustered.groups.starts[-1])
    coverage = n / clustered.n_labelled
    found = _among_clusters(clustered.backend, scorer(clustered), n, min(tolerance / coverage, 2), random)
    return Estimate(*(value * coverage for value in found))


def _among_clusters(
    backend: Backend, score_rows: Scorer, n: int, tolerance: float, random: np.random.Generator
) -> Estimate:
    """Each draw's size is fixed before it is made, so its empirical Bernstein interval holds."""

    def draw(count: int) -> tuple[float, float]:
        positions, repeats = np.unique(random.integers(n, size=count), return_counts=True)
        values = backend.to_host(score_rows(backend.asarray(positions)).values).repeat(repeats)
        return float(values.mean()), float(values.var(ddof=1))

    def is_cheaper(count: int) -> bool:
        """Than the exact score, which gains from symmetry and from fuller tiles."""
        return 3 * count < n

    risk = _FIRST_RISK
    # Room for a few outliers that the pilot missed. Drawing again whenever one turned up would bias the mean.
    unseen = 4 * (3 / _PILOT_ROWS + 3 / _rows_needed(0.0, tolerance, risk))
    if is_cheaper(_PILOT_ROWS + _rows_needed(unseen, tolerance, risk)):
        _, variance = draw(_PILOT_ROWS)
        while is_cheaper(count := _rows_needed(_VARIANCE_ALLOWANCE * variance + unseen, tolerance, risk)):
            mean, variance = draw(count)
            half_width = _half_width(variance, count, risk)
            if half_width <= tolerance:
                return Estimate(mean, max(-1.0, mean - half_width), min(1.0, mean + half_width))
            risk /= 8 if risk == _FIRST_RISK else 2
    exact = float(score_rows(None).values.mean())
    return Estimate(exact, exact, exact)


def _terms(variance: float, risk: float) -> tuple[float, float]:
    """Return the two terms of Maurer and Pontil's (2009) two-sided bound, for values in a range of 2."""
    logarithm = math.log(4 / risk)
    return math.sqrt(2 * variance * logarithm), 14 / 3 * logarithm


def _half_width(variance: float, count: int, risk: float) -> float:
    spread, reach = _terms(variance, risk)
    return spread / math.sqrt(count) + reach / (count - 1)


def _rows_needed(variance: float, tolerance: float, risk: float) -> int:
    spread, reach = _terms(variance, risk)
    root = (spread + math.sqrt(spread**2 + 4 * tolerance * reach)) / (2 * tolerance)
    return math.ceil(min(root, 2.0**40) ** 2) + 2
