"""Chooses, by predicted cost, how to find the mean distances under a norm. docs/bounds.md lists the plans."""

import numpy as np

from ..._backends import Array
from ..._backends.work import Norm
from ..._plans import choose, forced_plan
from .. import costs
from ..copies import Merged, has_many_copies
from ..distances.norms import Space
from ..tiling.survivors import Survivors
from ..tiling.work_lists import ranges
from . import all_pairs, manhattan
from .covariance_bounds import covariance_seconds
from .fold import MeanDistances
from .pruned import Bound, Search

_PILOT_ROWS = 256


def mean_distances(space: Space, rows: Array = None) -> MeanDistances:
    """Run the cheapest plan for these ascending positions in the sorted points, or for all."""
    search = Search(space)
    seconds = _predicted(search, space.n if rows is None else len(rows), is_whole=rows is None)
    merged = _merged(space, seconds) if rows is None else None
    plan = choose("silhouette", seconds)
    space.backend.progress.expect(seconds[plan])
    match plan:
        case "one_sided":
            return all_pairs.one_sided(space, space.groups.order if rows is None else rows)
        case "symmetric":
            return all_pairs.symmetric(space)
        case "separable":
            return manhattan.separable(space, space.groups.order if rows is None else rows)
        case "far_field":
            search.summands = merged or search.summands
            found = _by_far_field(search)
        case "merged":
            search.summands = merged or search.summands
            found = search.mean_distances(None, Bound.EIGENVALUE if search.is_euclidean else Bound.CENTRE)
        case _:
            return search.mean_distances(rows, Bound[plan.upper()])
    return found if merged is None else MeanDistances(*(values[merged.places] for values in found))


def _merged(space: Space, seconds: dict[str, float]) -> Merged | None:
    """Merge copies if a sample shows many and that is cheap, and price the plans for the distinct points."""
    is_forced, is_far = forced_plan("silhouette") == "merged", "far_field" in seconds
    # The far field holds its few columns anyway, but other plans need room for the distinct points.
    if not is_far:
        is_cheap = is_forced or costs.merging(space.problem) < costs.GAMBLE * min(seconds.values())
        if not (
            is_cheap and space.has_bounds and space.points.may_copy(space.points.size * space.points.itemsize)
        ):
            return None
    if not (is_forced or has_many_copies(space)):
        return None
    merged = Merged(space)
    problem = space.problem._replace(sizes=merged.groups.sizes, n=len(merged.originals))
    seconds["merged"] = costs.pruned(problem, problem.n, True, others=2) + 4 * costs.pilot(space.problem)
    if is_far:
        seconds["far_field"] = costs.far_field(problem)
    return merged


def _by_far_field(search: Search) -> MeanDistances:
    """Rows go in batches, in the order of the trees, so that all but the results fit the workspace."""
    space, xp, n = search.space, search.xp, len(search.summands.groups.codes)
    search.summands = field = search.far_field(forced_plan("silhouette") == "far_field")
    found = MeanDistances(xp.empty(n), xp.empty(n), xp.empty(n, np.int32))
    for start, stop in ranges(n, space.backend.workspace // costs.FAR_ROW_BYTES):
        batch = search.mean_distances(xp.arange(start, stop), Bound.CENTRE)
        for whole, values in zip(found, batch, strict=True):
            whole[field.order[start:stop]] = values
    return found


def _predicted(search: Search, n_rows: int, is_whole: bool) -> dict[str, float]:
    space, problem = search.space, search.space.problem
    seconds = {"one_sided": costs.one_sided(problem, n_rows)}
    if seconds["one_sided"] < costs.overhead(space.rates, steps=2) and not forced_plan("silhouette"):
        return seconds
    if is_whole:
        seconds["symmetric"] = costs.symmetric(problem)
    # The separable plan takes X by columns, all of which would pass through this process.
    if space.norm == Norm.MANHATTAN and not space.is_remote:
        seconds["separable"] = costs.separable(problem, n_rows)
    if is_whole and problem.far_pairs < np.inf:
        far_field = costs.far_field(problem)
        is_cheap = costs.has_far_clusters(problem) and far_field < min(seconds.values())
        if is_cheap or forced_plan("silhouette") == "far_field":
            seconds["far_field"] = far_field
    if space.has_bounds:
        seconds |= _pruned_seconds(search, n_rows, is_whole, min(seconds.values()))
    return seconds


def _pruned_seconds(search: Search, n_rows: int, is_whole: bool, known: float) -> dict[str, float]:
    """Try the bounds on a few rows, from the cheapest on, for as long as the trial costs little."""
    problem = search.space.problem
    fixed, trial = costs.pruned(problem, n_rows, is_mirrored=is_whole), costs.pilot(problem)
    if forced := forced_plan("silhouette"):
        search.repays_variance = problem.sizes >= problem.d
        return {forced: fixed} if forced.upper() in Bound.__members__ else {}
    if fixed > known or trial > search.space.gamble * known:
        return {}
    pilot = _Pilot(search, n_rows)
    seconds = {"centre": pilot.by_centres()}
    covariances = covariance_seconds(search.space) if search.is_euclidean else np.inf
    # Where the centres alone nearly pay, the tighter bounds are no gamble.
    is_affordable = (
        trial + covariances < 1.25 * search.space.gamble * known or fixed + seconds["centre"] < 1.2 * known
    )
    if is_affordable and 2 * covariances < seconds["centre"]:
        seconds |= pilot.by_covariances()
    return {plan: fixed + cost for plan, cost in seconds.items()}


class _Pilot:
    """Prices the survivors of evenly spaced rows, which stand for those of all rows."""

    def __init__(self, search: Search, n_rows: int) -> None:
        self.search, space = search, search.space
        count = min(_PILOT_ROWS, space.n)
        self.rows = (2 * space.backend.xp.arange(count) + 1) * space.n // (2 * count)
        self.best, self.guesses = search.guess(self.rows)
        self.weight = n_rows / count

    def by_centres(self) -> float:
        return sum(
            map(self._seconds, self.search.survivors(self.rows, self.best, self.guesses, Bound.CENTRE))
        )

    def by_covariances(self) -> dict[str, float]:
        search, seconds = self.search, {"eigenvalue": 0.0, "variance": 0.0}
        for survivors in search.survivors(self.rows, self.best, self.guesses, Bound.VARIANCE):
            seconds["eigenvalue"] += self._seconds(survivors)
            seconds["variance"] += self._seconds(search.refine(self.rows, self.best, survivors))
            seconds["variance"] += (
                len(survivors.rows) * self.weight * costs.variance_bound(search.space.problem)
            )
        return seconds

    def _seconds(self, survivors: Survivors) -> float:
        problem = self.search.space.problem
        sizes = problem.sizes[survivors.first : survivors.first + len(survivors.counts)]
        return costs.survivors(problem.cluster_rates, survivors.counts * self.weight, sizes)
