"""The minimum spanning tree of each cluster, by Borůvka's algorithm. docs/bounds.md explains its cost."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Pairs
from ..tiling.minima import least_reach


class Edges(NamedTuple):
    starts: Array
    ends: Array
    weights: Array


def spanning_trees(backend: Backend, source: Pairs, groups: Groups, cores: Array) -> Edges:
    """The points must be sorted by cluster, then by core, then by their coordinates.

    Among a row's equally light edges, the first column then has the least in the order of all edges. That
    order is total, so no round can close a cycle other than two components that choose the same edge.
    """
    forest, rounds = _Components(backend, source, groups, cores), []
    while len(rows := forest.choosing_rows()):
        rounds.append(forest.join(forest.lightest_edges(rows)))
    return Edges(*map(backend.xp.concatenate, zip(*rounds, strict=True)))


class _Components:
    """Holds each point's component, which is named by its root, and its lightest edge when last searched.

    If that edge still leaves the component, it is still the lightest. Otherwise its weight is a lower bound.
    """

    def __init__(self, backend: Backend, source: Pairs, groups: Groups, cores: Array) -> None:
        self.backend, self.xp, self.source, self.groups, self.cores = (
            backend,
            backend.xp,
            source,
            groups,
            cores,
        )
        self.n = len(cores)
        self.roots, self.partners = (self.xp.arange(self.n, dtype=np.int32) for _ in range(2))
        self.weights = cores.astype(np.float64)

    def choosing_rows(self) -> Array:
        """Each cluster's largest component chooses no edge. It would cost most, and others will reach it."""
        xp, codes = self.xp, self.groups.codes
        sizes = self.backend.count_codes(self.roots, self.n)
        roots = xp.flatnonzero(sizes)
        largest = self.backend.greatest_by(codes[roots], sizes[roots] << 31 | roots, len(self.groups.sizes))
        return xp.flatnonzero(self.roots != (largest & (2**31 - 1)).astype(np.int32)[codes])

    def lightest_edges(self, rows: Array) -> Array:
        """Return the one row of each component whose edge is the least.

        The row with the least bound is searched first, and its edge rules out most of the others.
        """
        roots = self.roots[rows]
        self._search(rows[self.weights[rows] == self._least(roots, self.weights[rows])])
        is_current = self.roots[self.partners[rows]] != roots
        known = self._least(roots, self.xp.where(is_current, self.weights[rows], np.inf))
        rows = rows[self.weights[rows] <= known]
        self._search(rows)
        rows = rows[self.weights[rows] == self._least(self.roots[rows], self.weights[rows])]
        lower, upper = (pick(rows, self.partners[rows]) for pick in (self.xp.minimum, self.xp.maximum))
        ties = [self.cores[ends].astype(np.float64) for ends in (lower, upper)]
        ties.append(lower << 31 | upper)
        while ties:
            keys = ties.pop(0)
            kept = self.xp.flatnonzero(keys == self._least(self.roots[rows], keys))
            rows, ties = rows[kept], [each[kept] for each in ties]
        return rows

    def join(self, rows: Array) -> Edges:
        """Hook each component onto the one that its row's edge reaches, and return the new edges."""
        parents, own, other = self.xp.arange(self.n, dtype=np.int32), *self._ends(rows)
        parents[own] = other
        is_new = (parents[other] != own) | (own > other)
        parents[own] = above = self.xp.where(is_new, other, own)
        # This is pointer jumping, which halves every path to a root.
        while ((higher := parents[above]) != above).any():
            parents[own] = above = higher
        self.roots, rows = parents[self.roots], rows[is_new]
        return Edges(rows.astype(np.int32), self.partners[rows], self.weights[rows])

    def _ends(self, rows: Array) -> tuple[Array, Array]:
        return self.roots[rows], self.roots[self.partners[rows]]

    def _search(self, rows: Array) -> None:
        """Bring the edges of these ascending rows up to date."""
        own, other = self._ends(rows)
        if len(rows := rows[own == other]):
            ranges = self.groups.counts_of(rows), self.groups.starts
            self.weights[rows], self.partners[rows] = least_reach(
                self.backend, self.source, rows, *ranges, self.roots, self.cores
            )

    def _least(self, roots: Array, keys: Array) -> Array:
        """For each of the 64-bit keys, return the least in its component."""
        least = self.xp.empty(self.n, keys.dtype)
        least[roots] = keys
        self.backend.lower_at(least, roots, keys)
        return least[roots]
