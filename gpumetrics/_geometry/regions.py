"""Cuts the points into compact regions, whatever their clusters, for searches among near pairs."""

import math

import numpy as np

from .._backends import Array
from .._backends.groups import Groups
from .._backends.reductions import TileSums
from .._backends.work import Rule
from .distances.norms import Space
from .tiling.minima import least
from .tiling.running import run
from .tiling.work_lists import rectangles


def voronoi_count(space: Space) -> int:
    """Balance the pass over the centres against the pairs within and between neighbouring regions."""
    return max(2, min(math.isqrt(space.n), space.n // (2 * space.rates.tile_rows)))


def voronoi_groups(space: Space) -> Groups:
    """Give each row of X in the space to the nearest of some evenly spaced ones, and release the space."""
    backend, xp, count = space.backend, space.backend.xp, voronoi_count(space)
    source = space.centre_pairs()._replace(right=space.points.gather(xp.arange(count) * space.n // count))
    _, seeds = least(
        backend, source, space.groups.order, Rule.NEAREST, space.groups.codes, xp.full(count, -1, np.int32)
    )
    del source
    space.release()
    sizes = backend.to_host(backend.count_codes(seeds, count))
    codes = xp.full(len(space.X), -1, np.int32)
    codes[space.original_groups.order] = seeds
    return Groups(backend, codes, sizes).without_empty()


def labels_of_regions(regions: Groups, clusters: Array) -> np.ndarray:
    """Label each region by the cluster of its sorted points, or if those are mixed by a negative number."""
    lowest, highest = (
        operation.reduceat(regions.backend.to_host(clusters), regions.starts[:-1])
        for operation in (np.minimum, np.maximum)
    )
    return np.where(lowest == highest, lowest, -1 - np.arange(len(lowest))).astype(np.int32)


def centre_distances(space: Space) -> Array:
    """Return each point's distance from its own centre, squared if Euclidean."""
    starts, groups = space.groups.starts, np.arange(space.k)
    items, _, _ = rectangles(space.rates, (starts[:-1], starts[1:]), (groups, groups + 1), 1)
    distances = space.backend.xp.zeros(space.n)
    run(space.backend, space.centre_pairs(), space.groups.order, items, TileSums(distances))
    return distances
