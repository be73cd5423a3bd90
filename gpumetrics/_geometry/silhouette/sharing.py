"""Silhouettes of many clusterings from one pass over the distances.

The columns are ordered so that labels change seldom. A cluster's sum is then a sum over a few aligned runs
of columns, which all clusterings take from one pyramid of partial sums.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.reductions import TileSpread
from ..._backends.work import LEVELS, LONGEST_RUN, Pairs, Source
from ..._plans import forced_plan, record
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.blocks import BlockDistances, Precomputed
from ..distances.norms import NormDistances, Space, Spaces
from ..tiling.running import run
from ..tiling.work_lists import across, column_ranges, ranges
from .fold import Fold
from .values import from_sums, mean_silhouette

BYTES_PER_LABEL = 40  # Each label takes this much while the runs are found.
_MIXED = -2


def share_silhouettes(batch: Sequence[ClusteredPoints]) -> None:
    """Fill in the mean silhouette of each clustering for which a shared pass is cheaper than its own plan."""
    backend, n = batch[0].backend, len(batch[0].groups.codes)
    if any(each.units is not None for each in batch):
        return  # A shared pass has one unit of weight for all clusters.
    match distances := batch[0].points.distances:
        # Under weights, only a plan of its own adds the distances between the copies of a row.
        case BlockDistances() if batch[0].groups.weights is None or isinstance(distances, Precomputed):
            rates, pass_seconds = backend.rates(None), distances.pass_seconds
            alone = np.full(len(batch), pass_seconds)
        # The shared pass reads every column for each few rows, so it needs them resident, at worst as
        # float64.
        case NormDistances() if distances.X.may_copy(8 * distances.X.size):
            problems = [distances.problem(each.groups.sizes) for each in batch]
            rates, alone = problems[0].rates, np.array(list(map(costs.alone, problems)))
            pass_seconds = costs.shared_pass(rates, n)
        case _:
            return
    if forced := forced_plan("sweep"):
        alone[:] = np.inf if forced == "shared" else 0
    counts = np.array([len(each.groups.sizes) for each in batch])
    savings = alone - costs.shared_clusterings(rates, n, counts)
    if savings.clip(0).sum() < 1.2 * pass_seconds:
        return
    # Coarse clusterings are the first sort keys, since finer ones tend to split their clusters.
    candidates = np.array([index for index in np.argsort(counts, kind="stable") if savings[index] > 0])
    codes = backend.xp.stack([batch[index].groups.codes for index in candidates[::-1]])
    order = backend.xp.lexsort(codes)
    codes = codes[::-1][:, order]
    changes = backend.to_host((codes[:, 1:] != codes[:, :-1]).sum(axis=1))
    runs = np.minimum(n, n / LONGEST_RUN + 3 * changes)
    savings = alone[candidates] - costs.shared_clusterings(rates, n, counts[candidates], runs)
    if savings.clip(0).sum() < pass_seconds:
        return
    chosen = [batch[index] for index in candidates[savings > 0]]
    sweep = _SharedPass(
        backend, [each.accompanied for each in chosen], codes[backend.asarray(savings > 0)], order
    )
    with backend.progress.share(len(chosen) / (len(batch) + 1)):
        for each, total in zip(chosen, _totals(distances, sweep), strict=True):
            each.known[mean_silhouette] = total / each.n_labelled
            record("sweep", "shared")


def _totals(distances: NormDistances | BlockDistances, sweep: "_SharedPass") -> list[float]:
    order = sweep.order
    if isinstance(distances, BlockDistances):
        return sweep.totals(distances.blocks(order, order))[0]
    everything = Groups(sweep.backend, sweep.backend.xp.zeros(len(order), np.int32), np.array([len(order)]))
    everything.order = order

    def attempt(space: Space) -> tuple[list[float], float]:
        space.backend.progress.expect(costs.rectangles(space.rates, space.n, space.n))
        return sweep.totals(iter([(0, space.n, space.pairs(), space.groups.order)]))

    return Spaces(distances, everything).compute(attempt)


class _SharedPass:
    def __init__(self, backend: Backend, clusterings: list[Groups], codes: Array, order: Array) -> None:
        """`codes` has a row for each clustering, in the `order` of the columns."""
        self.order, weights = order, clusterings[0].weights
        self.weights = None if weights is None else weights[order]
        self.backend, self.clusterings, self.codes = backend, clusterings, codes
        self.firsts = np.cumsum([0, *(len(groups.sizes) for groups in clusterings)])
        self.edges, self.runs = _runs(backend, codes, self.firsts)

    def totals(self, blocks: Iterator[tuple[int, int, Source, Array]]) -> tuple[list[float], float]:
        """Return each clustering's sum of silhouettes, and the least `max(a, b)` of any sample."""
        xp, totals, shortest = self.backend.xp, self.backend.xp.zeros(len(self.clusterings)), np.inf
        for first, sums, count in self._sums(blocks):
            least = xp.full(count, np.inf)
            for index, groups in enumerate(self.clusterings):
                labels = self.codes[index, first : first + count]
                fold = Fold(groups, labels)
                fold.add_sums(
                    sums[self.firsts[index] : self.firsts[index + 1], :count], np.arange(len(groups.sizes)), 0
                )
                silhouettes, larger = from_sums(groups, self.order[first : first + count], fold.result())
                weights = 1 if self.weights is None else self.weights[first : first + count]
                totals[index] += (silhouettes.values * (labels >= 0) * weights).sum()
                least = xp.minimum(least, larger)
            shortest = min(shortest, float(least.min()))
        return self.backend.to_host(totals).tolist(), shortest

    def _sums(self, blocks: Iterator[tuple[int, int, Source, Array]]) -> Iterator[tuple[int, Array, int]]:
        """Yield the start of each range of rows, their sums to every cluster, and their count."""
        backend, targets = self.backend, int(self.firsts[-1])
        for first, _, source, rows in blocks:
            rates, dtype = (
                backend.rates(source),
                source.left.dtype if isinstance(source, Pairs) else np.float64,
            )
            weights = None if self.weights is None else self.weights.astype(dtype, copy=False)
            height = costs.round_up(backend.workspace // (32 * targets) + 1, rates.tile_rows)
            for start, stop in ranges(len(rows), height):
                # With an odd number of tiles, one row's sums do not all compete for the same cache lines.
                sums = backend.xp.zeros(
                    (targets, (-(-(stop - start) // rates.tile_rows) | 1) * rates.tile_rows)
                )
                for columns in column_ranges(rates, self.codes.shape[1]):
                    items = across(rates, stop - start, *columns)
                    run(
                        backend,
                        source,
                        rows[start:stop],
                        items,
                        TileSpread(self.edges, self.runs, sums, weights),
                    )
                yield first + start, sums, stop - start


def _runs(backend: Backend, codes: Array, firsts: np.ndarray) -> tuple[Array, Array]:
    """Cover each cluster with the longest aligned runs of columns, as in a segment tree."""
    xp, (m, n) = backend.xp, codes.shape
    stretches = -(-n // LONGEST_RUN)
    targets = xp.full((stretches * LONGEST_RUN, m), -1, np.int32)
    targets[:n] = xp.where(codes < 0, codes, codes + backend.asarray(firsts[:-1, None].astype(np.int32))).T
    edges, runs, count = xp.empty((stretches, LEVELS, 2), np.int64), [], 0
    for level in range(LEVELS):
        is_run, parents = targets >= 0, None
        if level + 1 < LEVELS:
            is_whole = targets[::2] == targets[1::2]
            parents = xp.where(is_whole, targets[::2], np.int32(_MIXED))
            is_run &= ~xp.repeat(is_whole, 2, axis=0)
        places, per_stretch = xp.flatnonzero(is_run), LONGEST_RUN >> level
        runs.append(
            (targets.reshape(-1)[places] * LONGEST_RUN + (places // m & (per_stretch - 1))).astype(np.int32)
        )
        bounds = count + xp.searchsorted(places, xp.arange(stretches + 1) * (per_stretch * m))
        edges[:, level, 0], edges[:, level, 1] = bounds[:-1], bounds[1:]
        targets, count = parents, count + len(places)
    return edges, xp.concatenate(runs)
