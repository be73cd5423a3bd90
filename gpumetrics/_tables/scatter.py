"""The groups on one side of a table that are most scattered over the other side."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._inputs.labeling import as_objects
from .._pickles import public


@public
class Scattered(NamedTuple):
    """A class that is split over clusters, or a cluster that mixes classes."""

    label: Hashable
    size: int
    strays: int  # This many samples are outside its largest part.
    parts: dict[Hashable, int]  # These count its samples by their label on the other side, largest first.


def most_scattered(
    groups: np.ndarray,
    parts: np.ndarray,
    counts: np.ndarray,
    are_singletons: np.ndarray,
    labels: tuple[np.ndarray, np.ndarray],
    limit: int,
) -> list[Scattered]:
    """Rank the groups, given the occupied cells as indexes into the two sides' `labels`. Ties go by label."""
    sizes, largest = np.zeros((2, len(labels[0])), np.int64)
    np.add.at(sizes, groups, counts)
    np.maximum.at(largest, groups, np.where(are_singletons, 1, counts))
    strays = sizes - largest
    worst = np.argsort(-strays, kind="stable")[: min(limit, np.count_nonzero(strays))]
    ranks = np.full(len(sizes), -1)
    ranks[worst] = np.arange(len(worst))
    [cells] = (ranks[groups] >= 0).nonzero()
    cells = cells[np.lexsort((parts[cells], -counts[cells], ranks[groups[cells]]))]
    pieces = list(zip(as_objects(labels[1][parts[cells]]), counts[cells].tolist(), strict=True))
    ends = ranks[groups[cells]].searchsorted(np.arange(len(worst) + 1)).tolist()
    summaries = zip(as_objects(labels[0][worst]), sizes[worst].tolist(), strays[worst].tolist(), strict=True)
    return [Scattered(*summary, dict(pieces[ends[i] : ends[i + 1]])) for i, summary in enumerate(summaries)]
