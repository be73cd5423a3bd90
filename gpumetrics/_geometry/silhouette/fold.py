"""Folds sums of distances, cluster by cluster, into each row's mean distances."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.reductions import TileFold
from ..._backends.work import Block, Source
from ..tiling.running import run
from ..tiling.work_lists import across, column_ranges


class MeanDistances(NamedTuple):
    """What every plan finds for each row."""

    own_sums: Array  # This is the sum of the row's distances within its cluster.
    best: Array  # This is its least mean distance to another cluster.
    nearest: Array  # This is that cluster.


class Fold:
    """Gathers the mean distances of rows with these labels, from values that arrive by cluster."""

    def __init__(self, groups: Groups, labels: Array) -> None:
        self.backend, self.labels = groups.backend, labels
        self.shares = 1 / groups.masses
        self.sums = self.backend.xp.zeros((3, len(labels)))
        self.sums[2] = np.inf
        self.nearest = self.backend.xp.zeros(len(labels), np.int32)

    def reduction(self, closes: Array, rows: slice = slice(None), weights: Array = None) -> TileFold:
        return TileFold(self.labels[rows], closes, self.shares, self.sums, self.nearest, weights)

    def add(self, source: Source, rows: Array, closes: Array, first: int = 0, weights: Array = None) -> None:
        """Take in all of the source's columns, for `rows`, which are ours from `first` on."""
        rates, reduction = (
            self.backend.rates(source),
            self.reduction(closes, slice(first, first + len(rows)), weights),
        )
        for start, stop in column_ranges(rates, len(closes)):
            run(self.backend, source, rows, across(rates, len(rows), start, stop, first), reduction)

    def add_sums(self, sums: Array, closes: np.ndarray, first: int) -> None:
        """Take in a matrix with a row of sums for each cluster, or for each piece of one."""
        xp = self.backend.xp
        block = Block(sums.T, xp.arange(len(sums)), xp.full(sums.shape[1], -1, np.int64))
        self.add(block, xp.arange(sums.shape[1]), self.backend.asarray(closes.astype(np.int32)), first)

    def result(self) -> MeanDistances:
        return MeanDistances(self.sums[1], self.sums[2], self.nearest)


def closing_columns(groups: Groups) -> Array:
    """For each sorted row, return the cluster that ends with it, or -1."""
    closes = np.full(groups.starts[-1], -1, np.int32)
    closes[groups.starts[1:] - 1] = np.arange(len(groups.sizes))
    return groups.backend.asarray(closes)


def without_own_copy(masses: Array, company: Array) -> Array:
    """Return the factor that turns a row's mean distance to its whole cluster into a, or 1 if it is alone."""
    return masses / (company + masses * (company <= 0))
