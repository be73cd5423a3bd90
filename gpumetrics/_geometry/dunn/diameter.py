"""The greatest distance within a cluster."""

import numpy as np

from ..._backends.work import Norm
from ..._plans import choose
from .. import costs
from ..distances.norms import Space
from ..regions import centre_distances
from .extremes import Extreme

_FIRST_ROWS = 256


def diameter(space: Space, found: Extreme) -> None:
    """By the triangle inequality, two points over D apart cannot both be within D / 2 of their centre."""
    xp, sizes, labels = space.backend.xp, space.groups.sizes, space.groups.codes
    whole = sizes > 1
    all_pairs = costs.pairs_within(space.rates, sizes)
    space.backend.progress.expect(all_pairs)
    bounded = {"outermost": costs.outermost(space.problem)} if space.has_bounds else {}
    if choose("diameter", {"all_pairs": all_pairs} | bounded) == "outermost":
        radii = centre_distances(space)
        radii = xp.sqrt(radii) if space.norm == Norm.EUCLIDEAN else radii
        outermost = xp.sort(xp.argsort(radii)[-_FIRST_ROWS:])
        found.visit_listed(space, labels, outermost, space.groups.counts_of(outermost))
        is_outer = 2 * radii * (1 + space.precision.margin) + space.precision.floor > found.distance
        if space.low is None:
            is_outer &= radii > 0  # Copies of the centre are never outer, even while D is still 0.
        # Past half of a cluster, visiting each of its pairs once is cheaper.
        whole &= 2 * space.groups.counts_of(xp.flatnonzero(is_outer)) > sizes
        outer = xp.flatnonzero(is_outer & ~space.backend.asarray(whole)[labels])
        found.visit_listed(space, labels, outer, space.groups.counts_of(outer))
    found.visit_within(space, labels, np.flatnonzero(whole))
