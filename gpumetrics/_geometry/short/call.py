"""Decides whether a call is short, and brings its labels to the host."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._backends import Array, cpu_backend
from ..._inputs.magnitudes import extreme_keys, extremes_from
from ..._plans import may_be_short, record
from ..clustered import ClusteredPoints
from ..distances.router import PointSet
from ..tiling.work_lists import ranges
from .batch import Batch

# This gives a statistic for each clustering, or None where it needs a longer plan or a wider precision.
ShortStatistic: TypeAlias = Callable[[Batch], Sequence[Any]]

_MOST_VALUES = 2**23  # Beyond so many values in X, a copy for each clustering costs more than it saves.
_MOST_LABELS = 2**25
_ROW_BYTES = 96


class ShortCall(NamedTuple):
    points: PointSet
    on_host: PointSet  # The host's clusterings have these. They copy X only if a formula needs it again.
    labels: list[np.ndarray]

    @classmethod
    def start(cls, points: PointSet, labels: Sequence[Array]) -> "ShortCall | None":
        """Check X and fetch the labels with one wait, if the call may be short."""
        backend, given = points.backend, points.given
        if given.shape[0] > backend.most_short_rows or not may_be_short():
            return None
        is_small = given.size <= _MOST_VALUES and sum(each.size for each in labels) <= _MOST_LABELS
        if not (is_small and points.has_tiles and points.X.may_copy(3 * 8 * given.size)):
            return None
        first, second, *fetched = backend.fetch(*extreme_keys(points.X.gather()), *labels)
        points.magnitude = max(map(abs, extremes_from(points.X.dtype, int(first), int(second))))
        on_host = points.on(cpu_backend(backend))
        on_host.magnitude = points.magnitude
        return cls(points, on_host, fetched)

    def fill(self, members: Sequence[ClusteredPoints], statistics: dict[Any, ShortStatistic]) -> None:
        """Enter what the short forms of these statistics find in each clustering's `known`."""
        n, d = self.points.X.shape
        for start, stop in ranges(len(members), self.points.backend.window // (n * (8 * d + _ROW_BYTES))):
            batch = Batch(self.points, members[start:stop])
            for statistic, short in statistics.items():
                for each, value in zip(batch.members, batch.get(short), strict=True):
                    if value is not None:
                        each.known[statistic] = value
                        record("call", "short")
