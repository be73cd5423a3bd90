"""How many samples are right when clusters are taken to stand for classes."""

from typing import NamedTuple

from .._backends import cpu_backend
from .._backends.label_loops import COLUMN_NOISE, SAMPLES, Matching
from .tables import Tables


class Hits(NamedTuple):
    right: int
    samples: int


def majority_hits(tables: Tables) -> list[Hits]:
    """Every cluster stands for its largest class."""
    right = tables.backend.sum_largest(tables.cells) + tables.total(COLUMN_NOISE)
    return list(map(Hits, right.tolist(), tables.totals[:, SAMPLES].tolist()))


def matched_hits(tables: Tables) -> list[Hits]:
    """Clusters and classes are paired one to one, in the way that gets the most samples right."""
    return list(map(Hits, tables.get(best_matching).totals.tolist(), tables.totals[:, SAMPLES].tolist()))


def best_matching(tables: Tables) -> Matching:
    """Each step of the search depends on the last, so it runs on the CPU for every back end."""
    keys, counts = map(tables.backend.to_host, tables.occupied())
    return cpu_backend().match(tables.cells.layout, keys, counts)
