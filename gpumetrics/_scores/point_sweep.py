"""The scores of X for many clusterings, with each statistic computed once."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

import numpy as np

from .._backends import Array
from .._backends.point_loops import Groups
from .._geometry.dispersion import Dispersion
from .._geometry.dunn.extent import extent
from .._geometry.pointset import PointSet
from .._geometry.silhouette.sharing import BYTES_PER_LABEL, shared_silhouettes
from .._geometry.silhouette.values import scorer
from .._geometry.tiling.work_lists import ranges
from .._inputs.clusterings import Clusterings
from .._inputs.labeling import Labeling
from .._tables.partition import encoded, partition
from . import geometric
from .label_sweep import Sweep

_MOST_COMPARED = 4  # of the clusterings that look alike, so that the search stays linear
_OF_DISPERSION = {
    "davies_bouldin": geometric.davies_bouldin,
    "calinski_harabasz": geometric.calinski_harabasz,
}


def score_points(points: PointSet, clusterings: Clusterings, names: Sequence[str], noise: Any) -> Sweep:
    backend, m, n = points.backend, len(clusterings.names), clusterings.n_samples
    sweep = Sweep({name: np.full(m, np.nan) for name in names}, np.zeros(m, np.int64), np.zeros(m), {})
    partitions, labelled = _Partitions(points, clusterings, noise), np.zeros(m)
    originals = np.arange(m)
    for start, stop in ranges(m, backend.workspace // (2 * BYTES_PER_LABEL * n)):
        batch = {}
        for index in range(start, stop):
            labeling = encoded(backend, clusterings.labeling(index))
            groups, is_missing = partitions.groups(labeling), labeling.is_missing()
            labelled[index] = n if is_missing is None else n - int(is_missing.sum())
            sweep.n_clusters[index], sweep.coverage[index] = len(groups.sizes), groups.starts[-1] / n
            if reason := geometric.why_undefined(len(groups.sizes), int(groups.starts[-1]), n):
                sweep.reasons[index] = reason
            elif (original := partitions.first_equal(index, groups)) != index:
                originals[index] = original
            else:
                batch[index] = groups
        with backend.progress.part((stop - start) / (m - start)):
            _score_batch(points, batch, sweep.scores)
    if sweep.reasons:
        points.check()  # a bad X is an error even if no clustering read it
    for values in sweep.scores.values():
        values[:] = values[originals]
    if "silhouette" in names:
        sweep.scores["silhouette"] /= np.maximum(labelled, 1)
    return sweep


def _score_batch(points: PointSet, batch: dict[int, Groups], scores: dict[str, np.ndarray]) -> None:
    """Silhouettes are left as sums."""
    progress, shared = points.backend.progress, {}
    if "silhouette" in scores:
        shared = shared_silhouettes(points, list(batch.values()))
    for position, index in enumerate(list(batch)):
        with progress.part(1 / len(batch)):
            # Popped, so that each sorted order is freed in turn.
            for name, value in _scores_of(points, batch.pop(index), scores.keys(), shared.get(position)):
                scores[name][index] = value


def _scores_of(
    points: PointSet, groups: Groups, names: Set[str], silhouettes: float | None
) -> Iterator[tuple[str, float]]:
    if "silhouette" in names:
        with points.backend.progress.part(0.5 if "dunn" in names else 1.0):
            if silhouettes is None:
                silhouettes = float(scorer(points, groups)(None).values.sum())
        yield "silhouette", silhouettes
    if wanted := names & _OF_DISPERSION.keys():
        dispersion = Dispersion(points, groups, by_cluster="davies_bouldin" in wanted)
        yield from ((name, _OF_DISPERSION[name](dispersion)) for name in wanted)
    if "dunn" in names:
        yield "dunn", geometric.dunn(extent(points, groups))


class _Partitions:
    """Finds the clusterings that only rename an earlier one, without keeping any."""

    def __init__(self, points: PointSet, clusterings: Clusterings, noise: Any) -> None:
        self.backend, self.clusterings, self.noise = points.backend, clusterings, noise
        self._by_sizes: dict[int, list[int]] = {}

    def groups(self, labeling: Labeling) -> Groups:
        found = partition(self.backend, labeling, noise=self.noise)
        return Groups(self.backend, found.codes, found.sizes)

    def first_equal(self, index: int, groups: Groups) -> int:
        # Seeds of one method often give equal sizes; the first rows tell nearly all of those apart.
        firsts = self.backend.to_host(self.backend.first_rows(groups))
        similar = self._by_sizes.setdefault(hash(np.sort(groups.sizes << 31 | firsts).tobytes()), [])
        for earlier in similar[:_MOST_COMPARED]:
            candidate = self.groups(self.clusterings.labeling(earlier))
            if (self._leaders(candidate) == self._leaders(groups)).all():
                return earlier
        similar.append(index)
        return index

    def _leaders(self, groups: Groups) -> Array:
        """For each row, the first row of its cluster."""
        return self.backend.xp.where(groups.codes < 0, -1, self.backend.first_rows(groups)[groups.codes])
