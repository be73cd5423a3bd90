"""Silhouettes of many clusterings from one pass over the distances.

The columns are ordered so that labels change seldom. A cluster's sum is then a sum over a few aligned runs
of columns, which all clusterings take from one pyramid of partial sums.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import LEVELS, SPAN, Rates, Source
from ..._plans import forced_plan, record
from ..distances.norms import Space
from ..matrices import may_copy
from ..pointset import SQUARED_METRICS, PointSet
from ..tiling.running import run
from ..tiling.work_lists import across, ranges, round_up, seconds
from .sums import Fold, column_ranges
from .values import from_sums

BYTES_PER_LABEL = 40  # while the runs are found
_RUN_ELEMENTS = 0.04  # the cost of adding one run to one row's sums
_PLANNING_ELEMENTS = 25  # per label
_MIXED = -2


def shared_silhouettes(points: PointSet, clusterings: Sequence[Groups]) -> dict[int, float]:
    """By index, the sum of the silhouettes of each clustering that is cheaper shared than planned alone."""
    if len(clusterings) < 2 or points.metric.name in SQUARED_METRICS:
        return {}
    backend, n = points.backend, len(clusterings[0].codes)
    # The shared pass reads every column for each few rows, so it needs them resident, at worst as float64.
    if not (points.supplier or may_copy(backend, points.X, 8 * points.X.size)):
        return {}
    rates = backend.rates(None) if points.supplier else points.rates
    if points.supplier:
        pass_seconds = n * n * (points.supplier.pair_seconds + rates.pair_seconds)
    else:
        pass_seconds = seconds(rates, max(n, rates.slots * rates.tile_rows), n) + 10 * rates.step_seconds
    savings = np.array([_seconds_alone(points, rates, groups.sizes) for groups in clusterings])
    if forced := forced_plan("sweep"):
        savings[:] = np.inf if forced == "shared" else 0
    counts = np.array([len(groups.sizes) for groups in clusterings])
    savings -= n * (counts + _PLANNING_ELEMENTS) * rates.element_seconds + rates.step_seconds
    if savings.clip(0).sum() < 1.2 * pass_seconds:
        return {}
    # Coarse clusterings first: they order the columns most, and finer ones tend to split them.
    candidates = np.array([index for index in np.argsort(counts, kind="stable") if savings[index] > 0])
    codes = backend.xp.stack([clusterings[index].codes for index in candidates[::-1]])
    order = backend.xp.lexsort(codes)
    codes = codes[::-1][:, order]
    changes = backend.to_host((codes[:, 1:] != codes[:, :-1]).sum(axis=1))
    run_counts = np.minimum(n, n / SPAN + 3 * changes)
    savings = (
        savings[candidates]
        - max(n, rates.slots * rates.tile_rows) * run_counts * _RUN_ELEMENTS * rates.element_seconds
    )
    if savings.clip(0).sum() < pass_seconds:
        return {}
    chosen = candidates[savings > 0].tolist()
    for _ in chosen:
        record("sweep", "shared")
    sweep = _Sweep(backend, [clusterings[index] for index in chosen], codes[backend.asarray(savings > 0)])
    with backend.progress.part(len(chosen) / (len(clusterings) + 1)):
        return dict(zip(chosen, _totals(points, sweep, order), strict=True))


def _seconds_alone(points: PointSet, rates: Rates, sizes: np.ndarray) -> float:
    """If the bounds work well."""
    n = float(sizes.sum())
    if points.supplier:
        return n * n * (points.supplier.pair_seconds + rates.pair_seconds)
    pruned = (2.5 * np.square(sizes, dtype=float).sum() + 2 * n * len(sizes)) * rates.pair_seconds
    pruned += n * (100 + 5 * points.X.shape[1]) * rates.element_seconds + 30 * rates.step_seconds
    return float(min(pruned, n * n / 2 * rates.pair_seconds + 6 * rates.step_seconds))


def _totals(points: PointSet, sweep: "_Sweep", order: Array) -> list[float]:
    xp = points.backend.xp
    if points.supplier:
        return sweep.totals(points.supplier.blocks(order, order))[0]
    everything = Groups(points.backend, xp.zeros(len(order), np.int32), np.array([len(order)]))
    everything.order = order

    def attempt(space: Space) -> tuple[list[float], float]:
        space.backend.progress.expect(seconds(space.rates, space.n, space.n))
        return sweep.totals(iter([(0, space.n, space.pairs(), space.groups.order)]))

    return points.spaces(everything).compute(attempt)


class _Sweep:
    def __init__(self, backend: Backend, clusterings: list[Groups], codes: Array) -> None:
        """`codes` has a row for each clustering, in the order of the columns."""
        self.backend, self.clusterings, self.codes = backend, clusterings, codes
        self.firsts = np.cumsum([0, *(len(groups.sizes) for groups in clusterings)])
        self.edges, self.runs = _runs(backend, codes, self.firsts)

    def totals(self, blocks: Iterator[tuple[int, int, Source, Array]]) -> tuple[list[float], float]:
        """Each clustering's sum of silhouettes, and the least `max(a, b)` of any sample."""
        xp, totals, shortest = self.backend.xp, self.backend.xp.zeros(len(self.clusterings)), np.inf
        for first, sums, count in self._sums(blocks):
            least = xp.full(count, np.inf)
            for index, groups in enumerate(self.clusterings):
                labels = self.codes[index, first : first + count]
                fold = Fold(self.backend, groups, labels)
                fold.add_sums(
                    sums[self.firsts[index] : self.firsts[index + 1], :count], np.arange(len(groups.sizes)), 0
                )
                silhouettes, larger = from_sums(groups, labels, fold.result())
                totals[index] += (silhouettes.values * (labels >= 0)).sum()
                least = xp.minimum(least, larger)
            shortest = min(shortest, float(least.min()))
        return self.backend.to_host(totals).tolist(), shortest

    def _sums(self, blocks: Iterator[tuple[int, int, Source, Array]]) -> Iterator[tuple[int, Array, int]]:
        """For ranges of rows: the first, their sums to all clusterings' clusters, and their number."""
        backend, targets = self.backend, int(self.firsts[-1])
        for first, _, source, rows in blocks:
            rates = backend.rates(source)
            for start, stop in ranges(
                len(rows), round_up(backend.workspace // (32 * targets) + 1, rates.tile_rows)
            ):
                # An odd number of tiles, so that one row's sums do not all compete for the same cache lines.
                sums = backend.xp.zeros(
                    (targets, (-(-(stop - start) // rates.tile_rows) | 1) * rates.tile_rows)
                )
                for columns in column_ranges(rates, self.codes.shape[1]):
                    items = across(rates, stop - start, *columns)
                    run(
                        backend,
                        backend.tile_spread,
                        source,
                        rows[start:stop],
                        items,
                        self.edges,
                        self.runs,
                        sums,
                    )
                yield first + start, sums, stop - start


def _runs(backend: Backend, codes: Array, firsts: np.ndarray) -> tuple[Array, Array]:
    """The longest aligned runs of columns within one cluster, as `tile_spread` takes them."""
    xp, (m, n) = backend.xp, codes.shape
    spans = -(-n // SPAN)
    targets = xp.full((spans * SPAN, m), -1, np.int32)
    targets[:n] = xp.where(codes < 0, codes, codes + backend.asarray(firsts[:-1, None].astype(np.int32))).T
    edges, runs, count = xp.empty((spans, LEVELS, 2), np.int64), [], 0
    for level in range(LEVELS):
        is_run, parents = targets >= 0, None
        if level + 1 < LEVELS:
            is_whole = targets[::2] == targets[1::2]
            parents = xp.where(is_whole, targets[::2], np.int32(_MIXED))
            is_run &= ~xp.repeat(is_whole, 2, axis=0)
        places, per_span = xp.flatnonzero(is_run), SPAN >> level
        runs.append((targets.reshape(-1)[places] * SPAN + (places // m & (per_span - 1))).astype(np.int32))
        bounds = count + xp.searchsorted(places, xp.arange(spans + 1) * (per_span * m))
        edges[:, level, 0], edges[:, level, 1] = bounds[:-1], bounds[1:]
        targets, count = parents, count + len(places)
    return edges, xp.concatenate(runs)
