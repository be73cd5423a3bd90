"""Chooses, by estimated cost, how to find the mean distances under a norm."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._backends import Array
from ..._backends.work import Norm
from ..._plans import choose, forced_plan
from ..distances.norms import Space
from ..matrices import is_remote
from ..tiling.survivors import MASK_ELEMENTS, SURVIVOR_ELEMENTS, Survivors
from ..tiling.work_lists import seconds
from . import all_pairs, manhattan
from .covariance_bounds import shape_seconds
from .pruned import Bound, Search
from .sums import MeanDistances, listed_sums, own_sums

_GAMBLE = 0.08  # the share of the best known cost that may be spent on finding out whether bounds help
_PILOT_ROWS = 256
_PILOT_STEPS = 8


class Plan(NamedTuple):
    name: str
    seconds: float
    run: Callable[[], MeanDistances]


def mean_distances(space: Space, rows: Array = None) -> MeanDistances:
    """For the given positions in the sorted points, in ascending order, or for all."""
    plans = {plan.name: plan for plan in _candidates(space, rows)}
    plan = plans[choose("silhouette", {name: plan.seconds for name, plan in plans.items()})]
    space.backend.progress.expect(plan.seconds)
    return plan.run()


def _candidates(space: Space, rows: Array) -> list[Plan]:
    chosen = space.groups.order if rows is None else rows
    one_sided = Plan(
        "one_sided",
        all_pairs.one_sided_seconds(space, len(chosen)),
        lambda: all_pairs.one_sided(space, chosen),
    )
    if one_sided.seconds < 2 * space.rates.step_seconds and not forced_plan("silhouette"):
        return [one_sided]
    plans = [one_sided]
    if rows is None:
        plans.append(
            Plan("symmetric", all_pairs.symmetric_seconds(space), lambda: all_pairs.symmetric(space))
        )
    # It takes X by columns, all of which would pass through this process.
    if space.norm == Norm.MANHATTAN and not is_remote(space.X):
        cost = manhattan.separable_seconds(space, len(chosen))
        plans.append(Plan("separable", cost, lambda: manhattan.separable(space, chosen)))
    if space.has_bounds:
        plans += _pruned_plans(space, rows, min(plan.seconds for plan in plans))
    return plans


def pruned(search: Search, rows: Array, bound: Bound) -> MeanDistances:
    space = search.space
    if rows is None:
        return MeanDistances(own_sums(space), *search.nearest(space.groups.order, bound))
    counts = space.backend.to_host(space.backend.xp.bincount(space.groups.codes[rows], minlength=space.k))
    return MeanDistances(listed_sums(space, rows, counts), *search.nearest(rows, bound))


def _pruned_plans(space: Space, rows: Array, known: float) -> list[Plan]:
    """Tries the bounds on a few rows, from the cheapest on, while the trial costs little."""
    rates, n_rows = space.rates, space.n if rows is None else len(rows)
    if (forced := (forced_plan("silhouette") or "").upper()) in Bound.__members__:
        search = Search(space)
        search.repays_variance = space.groups.sizes >= space.d
        return [Plan(forced.lower(), known, lambda: pruned(search, rows, Bound[forced]))]
    fixed = _fixed_seconds(space, n_rows, is_mirrored=rows is None)
    trial = _PILOT_STEPS * rates.step_seconds + space.n * (space.d + 8) * rates.element_seconds
    if fixed > known or trial > _GAMBLE * known:
        return []
    pilot = _Pilot(Search(space), n_rows)
    costs = {Bound.CENTRE: fixed + pilot.centre_seconds()}
    shapes = shape_seconds(space) if pilot.search.is_euclidean else np.inf
    # Where the centres alone nearly pay, the tighter bounds are no gamble.
    is_affordable = trial + shapes < 1.25 * _GAMBLE * known or costs[Bound.CENTRE] < 1.2 * known
    if is_affordable and 2 * shapes < costs[Bound.CENTRE] - fixed:
        costs.update({bound: fixed + cost for bound, cost in pilot.shape_seconds().items()})

    def plan(bound: Bound) -> Plan:
        return Plan(bound.name.lower(), costs[bound], lambda: pruned(pilot.search, rows, bound))

    return [plan(bound) for bound in costs]


def _fixed_seconds(space: Space, n_rows: int, is_mirrored: bool) -> float:
    """Own clusters, two passes over the centres, and one more cluster for each row."""
    rates, sizes, share = space.backend.rates(space.cluster_pairs()), space.groups.sizes, n_rows / space.n
    own = seconds(rates, np.ceil(sizes * share), sizes // 2 if is_mirrored else sizes).sum()
    others = seconds(rates, np.ceil((n_rows - sizes * share) / (space.k - 1)), sizes).sum()
    elements = n_rows * (space.k * MASK_ELEMENTS + 2 * SURVIVOR_ELEMENTS) * rates.element_seconds
    return float(own + others + 2 * seconds(space.rates, n_rows, space.k) + elements + 8 * rates.step_seconds)


class _Pilot:
    """Evenly spaced rows, whose survivors stand for those of all rows."""

    def __init__(self, search: Search, n_rows: int) -> None:
        self.search, space = search, search.space
        count = min(_PILOT_ROWS, space.n)
        self.rows = (2 * space.backend.xp.arange(count) + 1) * space.n // (2 * count)
        self.best, self.guesses = search.guess(self.rows)
        self.weight = n_rows / count

    def centre_seconds(self) -> float:
        found = self.search.survivors(self.rows, self.best, self.guesses, Bound.CENTRE)
        return sum(map(self._seconds, found))

    def shape_seconds(self) -> dict[Bound, float]:
        search, costs = self.search, {Bound.EIGENVALUE: 0.0, Bound.VARIANCE: 0.0}
        for survivors in search.survivors(self.rows, self.best, self.guesses, Bound.VARIANCE):
            refined = search.refine(self.rows, self.best, survivors)
            costs[Bound.EIGENVALUE] += self._seconds(survivors)
            costs[Bound.VARIANCE] += (
                self._seconds(refined) + len(survivors.rows) * self.weight * search.variance_seconds
            )
        return costs

    def _seconds(self, survivors: Survivors) -> float:
        space, counts = self.search.space, survivors.counts * self.weight
        rates = space.backend.rates(space.cluster_pairs())
        sizes = space.groups.sizes[survivors.first : survivors.first + len(counts)]
        return float(
            seconds(rates, counts, sizes).sum() + counts.sum() * SURVIVOR_ELEMENTS * rates.element_seconds
        )
