"""Tests rows against centres in bounded blocks, and lists the pairs that pass."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from .worklists import ranges

COLUMNS = 1024  # per block. Few, so that a block has many rows for each of its clusters
SURVIVOR_ELEMENTS = 25  # the cost of listing a survivor and using its result
MASK_ELEMENTS = 0.1  # the cost of looking through one entry of a mask


class Survivors(NamedTuple):
    """Rows that must be compared with whole clusters, in the order of those."""

    rows: Array
    clusters: Array
    counts: np.ndarray  # for each cluster from `first` on
    first: int


def rows_per_block(backend: Backend, columns: int) -> int:
    return max(1, min(backend.workspace // (8 * columns), _most_survivors(backend)))


def listed(backend: Backend, mask: Array, first: int, first_row: int = 0) -> Iterator[Survivors]:
    """The true entries of a mask that has a row for each cluster from `first` on, in bounded lists."""
    xp, n_rows, most = backend.xp, mask.shape[1], _most_survivors(backend)
    fits = mask.size <= most or int(xp.count_nonzero(mask)) <= most
    for low, high in ranges(len(mask), len(mask) if fits else most // n_rows):
        places = xp.flatnonzero(mask[low:high])
        if len(places):
            counts = np.diff(backend.to_host(xp.searchsorted(places, xp.arange(high - low + 1) * n_rows)))
            clusters = places // n_rows
            places -= clusters * n_rows - first_row
            clusters += first + low
            yield Survivors(places, clusters, counts, first + low)


def joined(backend: Backend, lists: Iterator[Survivors]) -> Iterator[Survivors]:
    """Short lists as fewer long ones, which fill the tiles better and read each cluster less often."""
    held: list[Survivors] = []
    for survivors in lists:
        if held and sum(len(part.rows) for part in (*held, survivors)) > _most_survivors(backend):
            yield _join(backend, held)
        held.append(survivors)
    if held:
        yield _join(backend, held)


def _join(backend: Backend, held: list[Survivors]) -> Survivors:
    """Empties `held`."""
    if len(held) == 1:
        return held.pop()
    first = min(part.first for part in held)
    counts = np.zeros(max(part.first + len(part.counts) for part in held) - first, np.int64)
    for part in held:
        counts[part.first - first :][: len(part.counts)] += part.counts
    rows, clusters = (backend.xp.concatenate([part[field] for part in held]) for field in range(2))
    held.clear()
    order = Groups(backend, (clusters - first).astype(np.int32), counts).order
    return Survivors(rows[order], clusters[order], counts, first)


def _most_survivors(backend: Backend) -> int:
    return max(1, backend.workspace // 200)
