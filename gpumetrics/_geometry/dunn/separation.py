"""The least distance between points of different clusters. docs/bounds.md derives the bounds."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from ..._backends import Array
from ..._backends.point_loops import Groups
from ..._backends.work import EXTRA, Norm, Pairs, Rule
from ..._plans import choose, forced_plan
from ..distances.norms import Space
from ..matrices import gathered
from ..nearest import least
from ..tiling.running import run
from ..tiling.selection import Test, rows_per_block, selected
from ..tiling.survivors import COLUMNS, MASK_ELEMENTS, SURVIVOR_ELEMENTS, Survivors, joined
from ..tiling.work_lists import across, ranges, rectangles, seconds
from .extremes import Extreme, centre_distances

_FIRST_PAIRS = 4
_PILOT_ROWS = 256
_GAMBLE = 0.2  # the share of the best known cost that may be spent on trying another kind of cell


def separation(space: Space) -> float:
    """Searches with the clusters as cells, with cells of nearby points, or through all pairs."""
    found, sizes = Extreme(Rule.NEAREST), space.groups.sizes
    cost = (float(space.n) ** 2 - np.square(sizes, dtype=float).sum()) / 2 * space.rates.pair_seconds
    costs, tried, forced = {"all_pairs": cost}, {}, forced_plan("separation")
    kinds = (
        ("clusters", _cluster_cells, space.k, 1),
        ("regions", _spatial_cells, _spatial_count(space), _GAMBLE),
    )
    for name, make, count, share in kinds:
        known = min(costs.values())
        is_affordable = _pass_seconds(space, count) < share * known and 50 * space.rates.step_seconds < known
        if space.has_bounds and (forced == name if forced else is_affordable and not found.is_final):
            tried[name] = make(space)
            tried[name].seed(found)
            costs[name] = tried[name].seconds(found)
    plan = choose("separation", costs)
    if "regions" in tried and plan != "regions":
        tried.pop("regions").space.release()
    space.backend.progress.expect(costs[plan])
    if plan == "all_pairs":
        found.visit_between(space)
    else:
        tried[plan].search(found)
    return found.distance


class Cells:
    """Groups of points with a centre each. Of a closest pair, one point is nearly as near the other's centre
    as its own, so only such points are compared with that cell."""

    def __init__(self, space: Space, labels: Array, cell_labels: np.ndarray) -> None:
        """`labels` are the points' clusters. Cells of one label hold no pair; a mixed cell's is negative."""
        self.space, self.labels, self.mixed = space, labels, np.flatnonzero(cell_labels < 0)
        self.cell_labels = space.backend.asarray(cell_labels.astype(np.int32))
        self.radii = centre_distances(space)
        self.between = Pairs(space.centres, space.centres, space.norm, space.p)
        # Projecting takes a bias for each pair of cells, which tiny cells do not repay.
        self.projects = space.norm == Norm.EUCLIDEAN and space.n >= space.k * space.rates.tile_rows / 4

    def seed(self, found: Extreme) -> None:
        """Start from the most promising points of a few cells, so that the bounds have something to beat."""
        space, backend, xp = self.space, self.space.backend, self.space.backend.xp
        zeros, labels = xp.zeros(space.k, space.precision.dtype), (self.cell_labels, self.cell_labels)
        gaps, partners = map(
            backend.to_host,
            least(backend, self.between, xp.arange(space.k), Rule.NEAREST, labels, (zeros, zeros)),
        )
        nearest = np.argsort(gaps, kind="stable")[:_FIRST_PAIRS]
        cells = np.concatenate([nearest[partners[nearest] >= 0], self.mixed[:_FIRST_PAIRS]])
        partners[self.mixed[:_FIRST_PAIRS]] = self.mixed[:_FIRST_PAIRS]
        for cell in cells.tolist():
            rows, partner = (
                space.groups.order[slice(*space.groups.starts[cell : cell + 2])],
                int(partners[cell]),
            )
            distances = xp.empty((1, len(rows)), space.precision.dtype)
            items = across(space.rates, len(rows), partner, partner + 1)
            run(backend, backend.tile_store, space.centre_pairs(), rows, items, distances)
            rows = rows[xp.argsort(distances[0] - self.radii[rows])[:_PILOT_ROWS]]
            found.visit_listed(space, self.labels, rows, np.array([len(rows)]), partner)

    def seconds(self, found: Extreme) -> float:
        space, rates, sizes = self.space, self.space.rates, self.space.groups.sizes
        count = min(_PILOT_ROWS, space.n)
        cost = _pass_seconds(space, space.k) + float(
            seconds(rates, sizes[self.mixed], sizes[self.mixed] // 2).sum()
        )
        for _, survivors in self._survivors((2 * np.arange(count) + 1) * space.n // (2 * count), found):
            counts = survivors.counts * (space.n / count)
            cost += float(seconds(rates, counts, sizes[survivors.first :][: len(counts)]).sum())
            cost += counts.sum() * SURVIVOR_ELEMENTS * rates.element_seconds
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
                labels = self.cell_labels[space.groups.codes[rows]], self.cell_labels
                test = Test(labels, bias, (limits * (1 + 4 * space.precision.margin)).astype(dtype))
                for survivors in joined(backend, selected(backend, space.centre_pairs(), rows, items, test)):
                    yield rows, survivors

    def _block_rows(self, columns: int) -> int:
        """Deferred points come in longer blocks, as far as the biases of their cells stay small."""
        space = self.space
        usual = rows_per_block(space.backend, columns)
        return min(rows_per_block(space.backend, columns, space.points), usual * max(1, space.n // space.k))

    def _test(
        self, host_rows: np.ndarray, radii: Array, first: int, last: int, best: float
    ) -> tuple[np.ndarray, Array, Array]:
        """The items, biases and limits that select the rows that could beat `best`."""
        space, backend, xp = self.space, self.space.backend, self.space.backend.xp
        if not (self.projects and best < np.inf):
            limits = xp.square(xp.sqrt(radii) + best) if space.norm == Norm.EUCLIDEAN else radii + best
            bias = xp.zeros(last - first, space.precision.dtype)
            return across(space.rates, len(host_rows), first, last), bias, limits
        edges = host_rows.searchsorted(space.groups.starts)
        cells = np.flatnonzero(np.diff(edges))
        gaps = xp.empty((len(cells), last - first), space.precision.dtype)
        source = self.between._replace(right=space.centres[backend.asarray(cells)])
        run(
            backend,
            backend.tile_store,
            source,
            xp.arange(first, last),
            across(space.rates, last - first, 0, len(cells)),
            gaps,
        )
        columns = np.full_like(cells, first), np.full_like(cells, last)
        items, owners, _ = rectangles(space.rates, (edges[cells], edges[cells + 1]), columns, 1)
        items[:, EXTRA] = owners * (last - first)
        gaps *= -best
        return items, gaps, radii + space.precision.floor**2


def _pass_seconds(space: Space, cells: int) -> float:
    rates = space.rates
    elements = space.n * (cells * MASK_ELEMENTS + space.d + 20)
    return float(seconds(rates, space.n, cells) + elements * rates.element_seconds + 30 * rates.step_seconds)


def _cluster_cells(space: Space) -> Cells:
    return Cells(space, space.groups.codes, np.arange(space.k))


def _spatial_count(space: Space) -> int:
    """Balances the pass over the centres against the pairs within and between neighbouring cells."""
    return max(2, min(math.isqrt(space.n), space.n // (2 * space.rates.tile_rows)))


def _spatial_cells(space: Space) -> Cells:
    """Each point goes to the nearest of some evenly spaced points. For overlapping or tiny clusters."""
    backend, xp, count = space.backend, space.backend.xp, _spatial_count(space)
    source = space.centre_pairs()._replace(
        right=gathered(backend, space.points, xp.arange(count) * space.n // count)
    )
    zeros, labels = xp.zeros(count, space.precision.dtype), (space.groups.codes, xp.full(count, -1, np.int32))
    _, seeds = least(backend, source, space.groups.order, Rule.NEAREST, labels, (zeros, zeros))
    del source
    space.release()
    sizes = backend.to_host(xp.bincount(seeds))
    codes = xp.full(len(space.X), -1, np.int32)
    codes[space.original_groups.order] = seeds
    groups = Groups(backend, codes, sizes).without_empty()
    clusters = space.original_groups.codes[groups.order]
    host_clusters = backend.to_host(clusters)
    lowest, highest = (
        operation.reduceat(host_clusters, groups.starts[:-1]) for operation in (np.minimum, np.maximum)
    )
    return Cells(
        dataclasses.replace(space, original_groups=groups),
        clusters,
        np.where(lowest == highest, lowest, -1 - np.arange(len(lowest))),
    )
