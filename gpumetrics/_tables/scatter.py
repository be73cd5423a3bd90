"""The groups on one side of a table that are most scattered over the other side."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._inputs.labeling import as_objects
from .._pickles import public
from .best_matches import totals
from .tables import HostCells


@public
class Scattered(NamedTuple):
    """A class that is split over clusters, or a cluster that mixes classes."""

    label: Hashable
    size: int
    strays: int  # This many samples are outside its largest part.
    parts: dict[Hashable, int]  # These count its samples by their label on the other side, largest first.


def strays_of(cells: HostCells, side: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the size of each of k classes, if `side` is 0, or clusters, and its strays. Noise has none."""
    groups, parts, noises = cells[:2][side], cells[:2][1 - side], cells[3:]
    sizes, largest = totals(groups, cells.counts, k), np.zeros(k, cells.counts.dtype)
    np.maximum.at(largest, groups, np.where(parts == noises[1 - side], 1, cells.counts))
    return sizes, (sizes - largest) * (np.arange(k) != noises[side])


def most_scattered(
    table: HostCells, labels: tuple[np.ndarray, np.ndarray], side: int, limit: int
) -> list[Scattered]:
    """Rank the classes, if `side` is 0, or the clusters. Ties go by label."""
    groups, parts, counts = table[:2][side], table[:2][1 - side], table.counts
    labels = labels[side], labels[1 - side]
    sizes, strays = strays_of(table, side, len(labels[0]))
    worst = np.argsort(-strays, kind="stable")[: min(limit, np.count_nonzero(strays))]
    ranks = np.full(len(sizes), -1)
    ranks[worst] = np.arange(len(worst))
    [cells] = (ranks[groups] >= 0).nonzero()
    cells = cells[np.lexsort((parts[cells], -counts[cells], ranks[groups[cells]]))]
    pieces = list(zip(as_objects(labels[1][parts[cells]]), counts[cells].tolist(), strict=True))
    ends = ranks[groups[cells]].searchsorted(np.arange(len(worst) + 1)).tolist()
    summaries = zip(as_objects(labels[0][worst]), sizes[worst].tolist(), strays[worst].tolist(), strict=True)
    return [Scattered(*summary, dict(pieces[ends[i] : ends[i + 1]])) for i, summary in enumerate(summaries)]
