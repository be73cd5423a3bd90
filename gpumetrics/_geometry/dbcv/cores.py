"""Each point's core distance: a power mean of its distances within its cluster, with a negative exponent."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.reductions import TileInversePowers
from ..._backends.work import Pairs
from ..tiling.running import run
from ..tiling.work_lists import rectangles

_LEAST_TERM = 1e-30  # Beside the largest term, which is 1, even 2**31 of these add nothing.
_TIED = 2.0**-46  # Equal sums in another order differ by less than this share.


class CoreRule(NamedTuple):
    """Says how the values of the tiles make a core, which is in the same unit as they are."""

    power: float  # The mean is of value ** -power. This is a multiple of 1/2.
    zero: float  # Values up to this are 0 but for rounding.


def core_distances(backend: Backend, source: Pairs, groups: Groups, rule: CoreRule) -> Array:
    xp, bounds = backend.xp, (groups.starts[:-1], groups.starts[1:])
    nearest, sums = out = xp.empty((2, len(groups.codes)))
    is_halved = rule.power % 1 > 0
    exponent, least_ratio = round(rule.power * (1 + is_halved)), _LEAST_TERM ** (1 / rule.power)
    items, _, _ = rectangles(backend.rates(source), bounds, bounds, 1)
    run(
        backend,
        source,
        groups.order,
        items,
        TileInversePowers(exponent, is_halved, rule.zero, least_ratio, out),
    )
    means = xp.maximum(sums, 1) / groups.company_of(slice(None))
    return nearest * (sums > 0.5) * means ** (-1 / rule.power)


def by_core(groups: Groups, cores: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """Return the order that sorts each cluster stably by core, and the sorted cores as `dtype`.

    Cores that only rounding tells apart become equal, so that ties on a lattice go by the coordinates.
    """
    xp, cores = groups.backend.xp, cores.astype(dtype, copy=False)
    order = groups.ordered_as(xp.argsort(cores)).order
    ascending, is_first = cores[order], xp.ones(len(cores), bool)
    is_first[1:] = (ascending[1:] * (1 - _TIED) > ascending[:-1]) | (groups.codes[1:] != groups.codes[:-1])
    firsts = xp.flatnonzero(is_first)
    if len(firsts) == len(cores):
        return order, ascending
    runs = is_first.cumsum() - 1
    keys = runs << 31 | order
    groups.backend.sort(keys)
    return keys & (2**31 - 1), ascending[firsts][runs]
