"""Bounded lists of the rows and clusters that a bound has not ruled out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from .work_lists import ranges

COLUMNS = 1024  # With so few clusters in a mask, it has many rows for each.


class Survivors(NamedTuple):
    """Rows that must be compared with whole clusters, in the order of those."""

    rows: Array
    clusters: Array
    counts: np.ndarray  # These are on the host, for each cluster from `first` on.
    first: int


def listed(backend: Backend, mask: Array, first: int, first_row: int = 0) -> Iterator[Survivors]:
    """List the true entries of a mask that has a row for each cluster from `first` on, in bounded lists."""
    xp, (k, n_rows) = backend.xp, mask.shape
    places = xp.flatnonzero(mask)
    edges = backend.to_host(xp.searchsorted(places, xp.arange(k + 1) * n_rows))
    for start, stop in ranges(len(places), _most_survivors(backend)):
        clusters = places[start:stop] // n_rows
        rows = places[start:stop] - (clusters * n_rows - first_row)
        yield Survivors(rows, clusters + first, np.diff(edges.clip(start, stop)), first)


def joined(backend: Backend, lists: Iterator[Survivors]) -> Iterator[Survivors]:
    """Join short lists for the same clusters into fewer long ones, which fill the tiles better."""
    held: list[Survivors] = []
    for survivors in lists:
        if held and sum(len(each.rows) for each in (*held, survivors)) > _most_survivors(backend):
            yield _join(backend, held)
        held.append(survivors)
    if held:
        yield _join(backend, held)


def _join(backend: Backend, held: list[Survivors]) -> Survivors:
    """This empties `held`, so that the short lists are freed."""
    if len(held) == 1:
        return held.pop()
    first, counts = held[0].first, np.sum([each.counts for each in held], axis=0)
    rows, clusters = (backend.xp.concatenate([each[field] for each in held]) for field in range(2))
    held.clear()
    order = Groups(backend, (clusters - first).astype(np.int32), counts).order
    return Survivors(rows[order], clusters[order], counts, first)


def _most_survivors(backend: Backend) -> int:
    return max(1, backend.workspace // 200)
