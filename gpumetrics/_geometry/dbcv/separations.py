"""Each cluster's least mutual reachability distance to another. docs/bounds.md derives the bound."""

import dataclasses

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.work import Norm, Rule
from ..._plans import choose
from .. import costs
from ..distances.norms import Space
from ..regions import centre_distances, labels_of_regions, voronoi_count, voronoi_groups
from ..tiling.minima import least, least_reach
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, joined
from ..tiling.work_lists import across, ranges


def separations(space: Space, cores: Array) -> Array:
    """The space holds the points that count. `cores` has an entry for each row of X, as a ranking value."""
    backend, clusters = space.backend, space.original_groups
    seconds = {"all_pairs": costs.rectangles(space.rates, space.n, space.n)}
    if space.has_bounds:
        seconds["voronoi"] = 4 * costs.regions(space.problem, voronoi_count(space))
    plan = choose("density_separation", seconds)
    backend.progress.expect(seconds[plan])
    if plan == "voronoi":
        regions = voronoi_groups(space)
    else:
        regions = Groups(backend, backend.xp.minimum(clusters.codes, 0), np.array([space.n]))
    regions = regions.ordered_as(clusters.order[backend.xp.argsort(cores[clusters.order])])
    search = _Reaches(dataclasses.replace(space, original_groups=regions), clusters, cores[regions.order])
    if plan == "voronoi":
        search.by_regions()
    else:
        search.visit(search.space.groups.order, regions.sizes)
    return search.best


class _Reaches:
    """Holds the least reach so far from each cluster. The space's groups are regions, each sorted by core."""

    def __init__(self, space: Space, clusters: Groups, cores: Array) -> None:
        self.space, self.backend, self.cores = space, space.backend, cores
        self.labels = clusters.codes[space.original_groups.order]
        self.best = self.backend.xp.full(len(clusters.sizes), np.inf)

    def visit(self, rows: Array, counts: np.ndarray, first: int = 0) -> None:
        """Compare rows with whole regions. They come by region, `counts` of them for each from `first` on."""
        source, edges = self.space.ranking_pairs(), self.space.groups.starts[first : first + len(counts) + 1]
        scores, _ = least_reach(self.backend, source, rows, counts, edges, self.labels, self.cores)
        self.backend.lower_at(self.best, self.labels[rows], scores)

    def by_regions(self) -> None:
        """Visit each row's nearest foreign region, then all whose bounding ball is near enough to improve."""
        space, backend, xp, dtype = self.space, self.backend, self.backend.xp, self.cores.dtype
        region_labels = backend.asarray(labels_of_regions(space.groups, self.labels))
        source, slack = space.centre_pairs(), 1 + 4 * space.precision.margin
        _, nearest = least(backend, source, space.groups.order, Rule.NEAREST, self.labels, region_labels)
        by_nearest = Groups.counted(backend, nearest, space.k)
        self.visit(by_nearest.order, by_nearest.sizes)
        radii = backend.greatest_by(space.groups.codes, centre_distances(space), space.k)
        if space.has_chords:
            source, radii = source._replace(norm=Norm.EUCLIDEAN), xp.sqrt(radii)
        hopeful = xp.flatnonzero(self.cores < self.best[self.labels])
        for first, last in ranges(space.k, COLUMNS):
            bias = (-slack * radii[first:last] - space.precision.floor).astype(dtype)
            for start, stop in ranges(len(hopeful), rows_per_block(backend, last - first, source)):
                rows = hopeful[start:stop]
                limits = self.best[self.labels[rows]] ** (0.5 if space.ranks_are_squares else 1) * slack
                test = Test(self.labels[rows], region_labels, bias, limits.astype(dtype), nearest[rows])
                items = across(space.rates, len(rows), first, last)
                for survivors in joined(backend, selected(backend, source, rows, items, test)):
                    self.visit(rows[survivors.rows], survivors.counts, survivors.first)
