"""How many samples are right when clusters are taken to stand for classes."""

from typing import NamedTuple

import numpy as np

from .._backends import label_loops as field
from .tables import Overlaps, Tables, overlaps


class Hits(NamedTuple):
    right: int
    samples: int


def majority_hits(tables: Tables) -> list[Hits]:
    """Every cluster stands for its largest class."""
    xp, cells = tables.backend.xp, tables.get(overlaps)
    largest = xp.zeros(len(tables.margins), np.uint64)  # CuPy has no atomic maximum of int64
    xp.maximum.at(largest, cells.columns, xp.where(cells.in_noise_row, 1, cells.counts).view(np.uint64))
    in_clusters = xp.where(tables.margins > 0, largest.view(np.int64), 0)
    right = _sum_by_table(tables, tables.backend.to_host(in_clusters)) + tables.total(field.COLUMN_NOISE)
    return list(map(Hits, right.tolist(), tables.total(field.SAMPLES).tolist()))


def matched_hits(tables: Tables) -> list[Hits]:
    """Clusters and classes are paired one to one, in the way that gets the most samples right."""
    matched = tables.get(best_matching)
    by_row = np.zeros(len(tables.margins), np.int64)
    np.add.at(by_row, matched.rows, matched.counts)
    return list(map(Hits, _sum_by_table(tables, by_row).tolist(), tables.total(field.SAMPLES).tolist()))


def best_matching(tables: Tables) -> Overlaps:
    """The matched cells of all tables, on the host, each with the number of samples that it gets right."""
    cells = Overlaps(*map(tables.backend.to_host, tables.get(overlaps)))
    rows, columns, counts = cells.rows, cells.columns, cells.counts
    if cells.in_noise_row.any() or cells.in_noise_column.any():
        # A cell of noise stands for singletons, which no other cell competes for. One of them can be matched,
        # or all if they are noise on both sides.
        rows = np.where(cells.in_noise_row, -1 - np.arange(len(rows)), rows)
        own_columns = len(tables.margins) + np.cumsum(cells.in_noise_column)
        columns = np.where(cells.in_noise_column, own_columns, columns)
        counts = np.where(cells.in_noise_row != cells.in_noise_column, 1, counts)
    chosen = tables.backend.match(rows, columns, counts)
    return Overlaps(*(part[chosen] for part in cells._replace(counts=counts)))


def _sum_by_table(tables: Tables, by_margin: np.ndarray) -> np.ndarray:
    return np.add.reduceat(by_margin, tables.cells.layout[:, field.FIRST_MARGIN])
