"""The least distance between points of different clusters. docs/bounds.md derives the bounds."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from ..._backends import Array
from ..._backends.reductions import TileStore
from ..._backends.work import EXTRA, Norm, Pairs, Rule
from ..._plans import choose, forced_plan
from .. import costs
from ..distances.norms import Space
from ..regions import centre_distances, labels_of_regions, voronoi_count, voronoi_groups
from ..tiling.minima import least
from ..tiling.running import run
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, Survivors, joined
from ..tiling.work_lists import across, ranges, rectangles
from .extremes import Extreme

_FIRST_PAIRS = 4
_PILOT_ROWS = 256


def separation(space: Space, found: Extreme) -> None:
    """Search with the clusters as regions, with Voronoi regions, or through all pairs."""
    forced = forced_plan("separation")
    seconds, tried = {"all_pairs": costs.pairs_between(space.problem)}, {}
    # Clusters as regions cost little until their search starts, but Voronoi regions take a pass to make.
    for name, make, count, gamble in (
        ("clusters", _cluster_regions, space.k, 1.0),
        ("voronoi", _voronoi_regions, voronoi_count(space), costs.VORONOI_GAMBLE),
    ):
        known = min(seconds.values())
        is_long = known > costs.overhead(space.rates, steps=50)
        is_affordable = is_long and costs.regions(space.problem, count) < gamble * known
        if space.has_bounds and (forced == name if forced else is_affordable and not found.is_final):
            tried[name] = make(space)
            tried[name].seed(found)
            seconds[name] = tried[name].seconds(found)
    plan = choose("separation", seconds)
    if "voronoi" in tried and plan != "voronoi":
        tried.pop("voronoi").space.release()
    space.backend.progress.expect(seconds[plan])
    if plan == "all_pairs":
        found.visit_between(space)
    else:
        tried[plan].search(found)


class Regions:
    """Holds groups of points with a centre each.

    Of a closest pair, one point lies near the bisector of the two centres. So only such points are compared
    with the other region.
    """

    def __init__(self, space: Space, labels: Array, region_labels: np.ndarray) -> None:
        """`labels` are the points' clusters.

        A region has the label of its points, or if mixed a negative one.
        """
        self.space, self.labels, self.mixed = space, labels, np.flatnonzero(region_labels < 0)
        self.region_labels = space.backend.asarray(region_labels.astype(np.int32))
        self.radii = centre_distances(space)
        self.between = Pairs(space.centres, space.centres, space.norm, space.p)
        # Projecting takes a bias for each pair of regions, which tiny regions do not repay.
        self.projects = space.norm == Norm.EUCLIDEAN and space.n >= space.k * space.rates.tile_rows / 4

    def seed(self, found: Extreme) -> None:
        """Start from the most promising points of a few regions, so that the bounds have something
        to beat.
        """
        space, backend, xp = self.space, self.space.backend, self.space.backend.xp
        labels = self.region_labels, self.region_labels
        gaps, partners = map(
            backend.to_host, least(backend, self.between, xp.arange(space.k), Rule.NEAREST, *labels)
        )
        nearest = np.argsort(gaps, kind="stable")[:_FIRST_PAIRS]
        regions = np.concatenate([nearest[partners[nearest] >= 0], self.mixed[:_FIRST_PAIRS]])
        partners[self.mixed[:_FIRST_PAIRS]] = self.mixed[:_FIRST_PAIRS]
        for region in regions.tolist():
            rows, partner = (
                space.groups.order[slice(*space.groups.starts[region : region + 2])],
                int(partners[region]),
            )
            distances = xp.empty((1, len(rows)), space.precision.dtype)
            items = across(space.rates, len(rows), partner, partner + 1)
            run(backend, space.centre_pairs(), rows, items, TileStore(distances))
            rows = rows[xp.argsort(distances[0] - self.radii[rows])[:_PILOT_ROWS]]
            found.visit_listed(space, self.labels, rows, np.array([len(rows)]), partner)

    def seconds(self, found: Extreme) -> float:
        space, rates, sizes = self.space, self.space.rates, self.space.groups.sizes
        count = min(_PILOT_ROWS, space.n)
        cost = costs.regions(space.problem, space.k) + costs.pairs_within(rates, sizes[self.mixed])
        for _, survivors in self._survivors((2 * np.arange(count) + 1) * space.n // (2 * count), found):
            counts = survivors.counts * (space.n / count)
            cost += costs.survivors(rates, counts, sizes[survivors.first :][: len(counts)])
        return cost

    def search(self, found: Extreme) -> None:
        found.visit_within(self.space, self.labels, self.mixed)
        for rows, survivors in self._survivors(np.arange(self.space.n), found):
            found.visit_listed(
                self.space, self.labels, rows[survivors.rows], survivors.counts, survivors.first
            )

    def _survivors(self, host_rows: np.ndarray, found: Extreme) -> Iterator[tuple[Array, Survivors]]:
        space, backend, dtype = self.space, self.space.backend, self.space.precision.dtype
        for first, last in ranges(space.k, COLUMNS):
            for start, stop in ranges(len(host_rows), self._block_rows(last - first)):
                if found.is_final:
                    return
                rows = backend.asarray(host_rows[start:stop])
                best = found.distance * (1 + 4 * space.precision.margin) + space.precision.floor
                items, bias, limits = self._test(host_rows[start:stop], self.radii[rows], first, last, best)
                labels = self.region_labels[space.groups.codes[rows]], self.region_labels
                test = Test(*labels, bias, (limits * (1 + 4 * space.precision.margin)).astype(dtype))
                for survivors in joined(backend, selected(backend, space.centre_pairs(), rows, items, test)):
                    yield rows, survivors

    def _block_rows(self, columns: int) -> int:
        """Streamed points come in longer blocks, as far as the biases of their regions stay small."""
        space = self.space
        usual = rows_per_block(space.backend, columns)
        return min(
            rows_per_block(space.backend, columns, space.centre_pairs()), usual * max(1, space.n // space.k)
        )

    def _test(
        self, host_rows: np.ndarray, radii: Array, first: int, last: int, best: float
    ) -> tuple[np.ndarray, Array, Array]:
        """Return the items, biases and limits that select the rows that could beat `best`."""
        space, backend, xp = self.space, self.space.backend, self.space.backend.xp
        if not (self.projects and best < np.inf):
            limits = xp.square(xp.sqrt(radii) + best) if space.norm == Norm.EUCLIDEAN else radii + best
            bias = xp.zeros(last - first, space.precision.dtype)
            return across(space.rates, len(host_rows), first, last), bias, limits
        edges = host_rows.searchsorted(space.groups.starts)
        regions = np.flatnonzero(np.diff(edges))
        gaps = xp.empty((len(regions), last - first), space.precision.dtype)
        source = self.between._replace(right=space.centres[backend.asarray(regions)])
        items = across(space.rates, last - first, 0, len(regions))
        run(backend, source, xp.arange(first, last), items, TileStore(gaps))
        columns = np.full_like(regions, first), np.full_like(regions, last)
        items, owners, _ = rectangles(space.rates, (edges[regions], edges[regions + 1]), columns, 1)
        items[:, EXTRA] = owners * (last - first)
        gaps *= -best
        return items, gaps, radii + space.precision.floor**2


def _cluster_regions(space: Space) -> Regions:
    return Regions(space, space.groups.codes, np.arange(space.k))


def _voronoi_regions(space: Space) -> Regions:
    """These suit overlapping or tiny clusters."""
    groups = voronoi_groups(space)
    clusters = space.original_groups.codes[groups.order]
    regions = dataclasses.replace(space, original_groups=groups)
    return Regions(regions, clusters, labels_of_regions(groups, clusters))
