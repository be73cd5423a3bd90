"""The mean silhouette from a random sample of rows, each scored exactly. docs/estimates.md has the method."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.runtime import running_sums
from ..._backends.work import Norm
from ..._pickles import public, unversioned, versioned
from ..._plans import choose, forced_plan
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.norms import NormDistances
from .guesses import guessed, model_of, sampled_means
from .sharing import share_silhouettes
from .values import from_sums, mean_silhouette, scorer

_LEAST_PILOT_ROWS = 200
_FIRST_RISK = 0.04  # Further draws risk 0.005, 0.0025 and so on, which makes 0.05 in all.
_VARIANCE_ALLOWANCE = 1.25  # With this much over the pilot's variance, one draw is nearly always enough.
_UNSEEN_OUTLIERS = 2
_GAMBLE = 2  # A plan is tried only if the exact score would take this many times as long.
# Before a pilot, the terms of each plan are supposed to have this range and this variance.
_USUAL_TERMS = {"plain": (2.0, 0.02), "centroids": (0.6, 1e-3), "moments": (0.06, 1e-5)}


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


class _Sampler(NamedTuple):
    """Draws independent terms whose mean is the silhouette, and which lie within a range of `reach`."""

    draw: Callable[[int], np.ndarray]
    reach: float


def estimate(clustered: ClusteredPoints, tolerance: float, seed: Sequence[int]) -> Estimate:
    """Try plans from the cheapest on. Each draw's size is fixed before it is made, so its interval holds."""
    coverage, random = min(1, clustered.n_clustered / clustered.n_labelled), np.random.default_rng(seed)
    seconds, risk = _predicted(clustered, tolerance), _FIRST_RISK
    tolerance = min(tolerance / coverage, 2)
    while (plan := choose("estimate", seconds)) != "exact":
        del seconds[plan]
        sampler = (
            _plain(clustered, random) if plan == "plain" else _guided(clustered, random, plan == "moments")
        )
        if sampler is None:
            continue
        pilot = _pilot_rows(sampler.reach, tolerance)
        count, variance = pilot, None
        while plan == forced_plan("estimate") or _row_seconds(clustered, count) < min(seconds.values()):
            terms = sampler.draw(count)
            mean, is_pilot, variance = float(terms.mean()), variance is None, float(terms.var(ddof=1))
            if not is_pilot:
                if (half := _half_width(variance, sampler.reach, count, risk)) <= tolerance:
                    return Estimate(
                        *(min(max(mean + step, -1.0), 1.0) * coverage for step in (0, -half, half))
                    )
                risk /= 8 if risk == _FIRST_RISK else 2
            count = _rows_to_draw(variance, sampler.reach, tolerance, risk)
    exact = clustered.get(mean_silhouette)
    return Estimate(exact, exact, exact)


def share_exact_scores(batch: Sequence[ClusteredPoints], tolerance: float) -> None:
    """Let the clusterings that would not be sampled share a pass."""
    if len(batch := [each for each in batch if len(_predicted(each, tolerance)) == 1]) > 1:
        share_silhouettes(batch)


def _predicted(clustered: ClusteredPoints, tolerance: float) -> dict[str, float]:
    """Price the exact score, and the plans that are well below it."""
    distances = clustered.points.distances
    tolerance = min(tolerance * clustered.n_labelled / clustered.n_clustered, 2)
    exact, fixed = 1.0, {"plain": 0.0}
    if isinstance(distances, NormDistances):
        problem = distances.problem(clustered.groups.sizes)
        exact = costs.alone(problem)
        if distances.norm == Norm.EUCLIDEAN:
            fixed |= {plan: costs.guesses(problem, plan == "moments") for plan in ("centroids", "moments")}
            # The plain plan would gather the rows of each cluster from all workers.
            if distances.X.store.is_remote:
                del fixed["plain"]
    seconds = {"exact": exact}
    for plan, before in fixed.items():
        reach, variance = _USUAL_TERMS[plan]
        cost = before + _row_seconds(
            clustered, _pilot_rows(reach, tolerance) + _rows_to_draw(variance, reach, tolerance)
        )
        if _GAMBLE * cost < exact or plan == forced_plan("estimate"):
            seconds[plan] = cost
    return seconds


def _row_seconds(clustered: ClusteredPoints, count: int) -> float:
    """Price scoring sampled rows. Without a norm, the unit is the time of the exact score."""
    share, distances = count / int(clustered.groups.starts[-1]), clustered.points.distances
    if not isinstance(distances, NormDistances):
        return 1.5 * share
    return costs.some_rows(distances.problem(clustered.groups.sizes), count) if share < 1 else math.inf


def _plain(clustered: ClusteredPoints, random: np.random.Generator) -> _Sampler:
    backend, score_rows = clustered.backend, scorer(clustered)
    totals = running_sums(_shares(clustered))

    def draw(count: int) -> np.ndarray:
        positions, repeats = _drawn(backend, random, totals, count)
        return backend.to_host(score_rows(positions).values).repeat(repeats)

    return _Sampler(draw, 2.0)


def _shares(clustered: ClusteredPoints) -> Array:
    """Return each sorted row's share of the weight in clusters."""
    groups, total = clustered.groups, clustered.n_clustered
    if groups.weights is None:
        return clustered.backend.xp.full(int(total), 1 / total)
    return groups.weights[clustered.accompanied.order] / total


def _drawn(
    backend: Backend, random: np.random.Generator, totals: Array, count: int
) -> tuple[Array, np.ndarray]:
    """Draw positions by their running totals of chances. Return the distinct ones, and their repeats."""
    drawn = totals.searchsorted(backend.asarray(np.sort(random.random(count))) * totals[-1])
    distinct, repeats = np.unique(backend.to_host(drawn), return_counts=True)
    return backend.asarray(distinct), repeats


def _guided(
    clustered: ClusteredPoints, random: np.random.Generator, with_covariances: bool
) -> _Sampler | None:
    """Sample rows in proportion to the widths of their intervals, and correct the mean guess by them.

    Return None if the range of X is too wide for the precision of the guesses.
    """
    backend, distances = clustered.backend, clustered.points.distances
    assert isinstance(distances, NormDistances)
    space = distances.space(clustered.accompanied, distances.precisions[0])
    model = model_of(space, with_covariances)
    lows, guesses, highs, shortest = guessed(space, model)
    if not space.resolves(shortest):
        return None
    widths, shares = highs - lows, _shares(clustered)
    places, totals = (guesses - lows) / widths, running_sums(widths * shares)
    mean_guess, mean_width = float((guesses * shares).sum()), float(totals[-1])

    def draw(count: int) -> np.ndarray:
        rows, repeats = _drawn(backend, random, totals, count)
        exact = from_sums(space.groups, rows, sampled_means(space, model, rows))[0].values
        return mean_guess + mean_width * backend.to_host((exact - guesses[rows]) / widths[rows]).repeat(
            repeats
        )

    return _Sampler(draw, mean_width * (1 + float(places.max() - places.min())))


def _pilot_rows(reach: float, tolerance: float) -> int:
    return max(_LEAST_PILOT_ROWS, _rows_needed(0.0, reach, tolerance, _FIRST_RISK) // 6)


def _rows_to_draw(variance: float, reach: float, tolerance: float, risk: float = _FIRST_RISK) -> int:
    """Leave room for a few outliers that the pilot missed. Drawing again for each would bias the mean."""
    unseen = _UNSEEN_OUTLIERS * reach**2 / _rows_needed(0.0, reach, tolerance, risk)
    return _rows_needed(_VARIANCE_ALLOWANCE * variance + unseen, reach, tolerance, risk)


def _terms(variance: float, reach: float, risk: float) -> tuple[float, float]:
    """Return the two terms of Maurer and Pontil's (2009) two-sided bound."""
    logarithm = math.log(4 / risk)
    return math.sqrt(2 * variance * logarithm), 7 / 3 * reach * logarithm


def _half_width(variance: float, reach: float, count: int, risk: float) -> float:
    by_variance, by_range = _terms(variance, reach, risk)
    return by_variance / math.sqrt(count) + by_range / (count - 1)


def _rows_needed(variance: float, reach: float, tolerance: float, risk: float) -> int:
    by_variance, by_range = _terms(variance, reach, risk)
    root = (by_variance + math.sqrt(by_variance**2 + 4 * tolerance * by_range)) / (2 * tolerance)
    return math.ceil(min(root, 2.0**30) ** 2) + 2
