"""The greatest distance within a cluster."""

import numpy as np

from ..._backends import Array
from ..._backends.work import Norm, Rule
from ..._plans import choose
from .. import costs
from ..distances.norms import Space
from .extremes import Extreme, centre_distances

_FIRST_ROWS = 256


def diameter(space: Space) -> float:
    """By the triangle inequality, two points over D apart cannot both be within D / 2 of their centre."""
    xp, sizes, labels = space.backend.xp, space.groups.sizes, space.groups.codes
    found, whole = Extreme(Rule.FARTHEST), sizes > 1
    all_pairs = costs.pairs_within(space.rates, sizes)
    space.backend.progress.expect(all_pairs)
    bounded = {"outermost": costs.outermost(space.problem)} if space.has_bounds else {}
    if choose("diameter", {"all_pairs": all_pairs} | bounded) == "outermost":
        radii = centre_distances(space)
        radii = xp.sqrt(radii) if space.norm == Norm.EUCLIDEAN else radii
        outermost = xp.sort(xp.argsort(radii)[-_FIRST_ROWS:])
        found.visit_listed(space, labels, outermost, _counts(space, outermost))
        is_outer = 2 * radii * (1 + space.precision.margin) + space.precision.floor > found.distance
        if space.low is None:
            is_outer &= radii > 0  # Copies of the centre are never outer, even while D is still 0.
        # Past half of a cluster, visiting each of its pairs once is cheaper.
        whole &= 2 * _counts(space, xp.flatnonzero(is_outer)) > sizes
        outer = xp.flatnonzero(is_outer & ~space.backend.asarray(whole)[labels])
        found.visit_listed(space, labels, outer, _counts(space, outer))
    found.visit_within(space, labels, np.flatnonzero(whole))
    return found.distance


def _counts(space: Space, rows: Array) -> np.ndarray:
    """Count the ascending `rows` in each cluster."""
    backend = space.backend
    return np.diff(backend.to_host(backend.xp.searchsorted(rows, backend.asarray(space.groups.starts))))
