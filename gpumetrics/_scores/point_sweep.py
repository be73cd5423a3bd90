"""The scores of X for many clusterings, with each statistic computed once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.groups import Groups
from .._geometry.clustered import ClusteredPoints, RowWeights
from .._geometry.distances.router import PointSet
from .._geometry.short.call import ShortCall
from .._geometry.silhouette.sharing import BYTES_PER_LABEL
from .._geometry.tiling.work_lists import ranges
from .._inputs.clusterings import Clusterings
from .._inputs.weights import Weights
from .catalog import CATALOG, Score
from .label_sweep import Sweep

_MOST_COMPARED = 4  # Comparing with only so many clusterings that look alike keeps the search linear.


def score_points(
    points: PointSet, clusterings: Clusterings, scores: Sequence[Score], noise: Any, weights: Weights | None
) -> Sweep:
    backend, m, n, ranks = points.backend, len(clusterings.names), clusterings.n_samples, list(CATALOG)
    scores = sorted(scores, key=lambda score: ranks.index(score.name) if score.name in ranks else len(ranks))
    sweep = Sweep(
        {score.name: np.full(m, np.nan) for score in scores}, np.zeros(m, np.int64), np.zeros(m), {}
    )
    checked = None if weights is None else RowWeights.of(backend, weights)
    shorts = {score.statistic: score.short for score in scores if score.short}
    is_plain = shorts and weights is None and not any(each.is_unread for each in clusterings.labelings)
    call = ShortCall.start(points, clusterings.arrays) if is_plain else None
    first_read = (call.on_host, clusterings.with_arrays(call.labels)) if call else (points, clusterings)

    def read(
        index: int, points: PointSet = first_read[0], given: Clusterings = first_read[1]
    ) -> ClusteredPoints:
        return ClusteredPoints(points, given.labeling(index), noise, checked)

    duplicates, originals = _Duplicates(first_read[0].backend, read), np.arange(m)
    for start, stop in ranges(m, backend.workspace // (2 * BYTES_PER_LABEL * n)):
        batch = {}
        for index in range(start, stop):
            each = read(index)
            sweep.n_clusters[index], sweep.coverage[index] = (
                len(each.groups.sizes),
                min(1, each.n_clustered / each.n_given),
            )
            if reasons := {score.name: reason for score in scores if (reason := score.obstacle(each))}:
                sweep.reasons[index] = reasons
            if len(reasons) < len(scores):
                traits = each.n_labelled, *reasons
                originals[index] = duplicates.first_equal(index, each.groups, traits) if m > 1 else index
                if originals[index] == index:
                    batch[index] = each
            del each
        if call and batch:
            call.fill(list(batch.values()), shorts)
            for index, each in batch.items():
                if any(score.statistic not in each.known for score in _defined(scores, sweep, index)):
                    batch[index] = read(index, points, clusterings)
                    batch[index].known = each.known
        with backend.progress.share((stop - start) / (m - start)):
            _score_batch(backend, batch, scores, sweep)
    if sweep.reasons:
        _ = points.distances  # A bad X is an error even if no clustering read it.
    for values in sweep.scores.values():
        values[:] = values[originals]
    return sweep


def _score_batch(
    backend: Backend, batch: dict[int, ClusteredPoints], scores: list[Score], sweep: Sweep
) -> None:
    for score in scores:
        unknown = (index for index, each in batch.items() if score.statistic not in each.known)
        if (
            score.share
            and len(sharers := [index for index in unknown if _defined([score], sweep, index)]) > 1
        ):
            score.share([batch[index] for index in sharers])
    for index in list(batch):
        with backend.progress.share(1 / len(batch)):
            clustered = batch.pop(index)  # This frees each sorted order in turn.
            defined = _defined(scores, sweep, index)
            for place, score in enumerate(defined):
                slow_ones = len({later.statistic for later in defined[place:] if later.work != "passes"})
                with backend.progress.share(0 if score.work == "passes" else 1 / slow_ones):
                    sweep.scores[score.name][index] = score.of_points(clustered)


def _defined(scores: list[Score], sweep: Sweep, index: int) -> list[Score]:
    return [score for score in scores if score.name not in sweep.reasons.get(index, ())]


class _Duplicates:
    """Finds the clusterings that only rename an earlier one, without keeping any."""

    def __init__(self, backend: Backend, read: Callable[[int], ClusteredPoints]) -> None:
        self.backend, self._read = backend, read
        self._by_sizes: dict[tuple[Any, ...], list[int]] = {}

    def first_equal(self, index: int, groups: Groups, traits: tuple[Any, ...]) -> int:
        """`traits` are whatever else must be equal."""
        # Seeds of one method often give equal sizes; the first rows tell nearly all of those apart.
        firsts = self.backend.to_host(self.backend.first_rows(groups))
        similar = self._by_sizes.setdefault(
            (hash(np.sort(groups.sizes << 31 | firsts).tobytes()), *traits), []
        )
        for earlier in similar[:_MOST_COMPARED]:
            candidate = self._read(earlier).groups
            if (self._leaders(candidate) == self._leaders(groups)).all():
                return earlier
        similar.append(index)
        return index

    def _leaders(self, groups: Groups) -> Array:
        """For each row, return the first row of its cluster."""
        return self.backend.xp.where(groups.codes < 0, -1, self.backend.first_rows(groups)[groups.codes])
