"""The rows of X by cluster."""

import copy
from typing import Any

import numpy as np

from .._caching import cached_property
from .runtime import Array


class Groups:
    """Holds each row's cluster as an int32 code, or -1 for none, and on the host the size of each cluster.

    The codes may be the caller's own array, so they are only read. The loops take no empty cluster.
    With `weights`, which are float64 and positive in clusters, every sum over a cluster is weighted.
    """

    company: Array = None  # With weights, this divides each row's sum within its cluster.
    _is_sorted = False

    def __init__(self, backend: Any, codes: Array, sizes: np.ndarray, weights: Array = None) -> None:
        self.backend, self.codes, self.sizes, self.weights = backend, codes, sizes, weights
        self.starts = np.concatenate(([0], sizes.cumsum()))

    @classmethod
    def counted(cls, backend: Any, codes: Array, k: int, weights: Array = None) -> "Groups":
        """Count the sizes of k clusters from codes of any integer type."""
        codes = codes.astype(np.int32, copy=False)
        return cls(backend, codes, backend.to_host(backend.count_codes(codes, k)), weights)

    @classmethod
    def in_order(cls, backend: Any, codes: Array, sizes: np.ndarray, weights: Array = None) -> "Groups":
        """Take codes that are sorted already."""
        groups = cls(backend, codes, sizes, weights)
        groups._is_sorted = True
        return groups

    @cached_property
    def order(self) -> Array:
        """The int64 numbers of the rows that are in a cluster, sorted stably by cluster."""
        return self.backend.xp.arange(len(self.codes)) if self._is_sorted else self.backend.sort_rows(self)

    @cached_property
    def masses(self) -> Array:
        """The total weight of each cluster, which without weights is its size, as float64 on the back end."""
        if self.weights is None:
            return self.backend.asarray(self.sizes.astype(np.float64))
        return self.with_weights(None).sums(self.weights)

    def sums(self, values: Array) -> Array:
        """Sum one number for each row, by cluster."""
        zeros = self.backend.xp.zeros((len(self.sizes), 1))
        return self.backend.cluster_sums(values.reshape(-1, 1), self, zeros)[:, 0]

    def company_of(self, rows: Array) -> Array:
        """Return the weight of these rows' clusters, less one copy of the row. `rows` may be a slice."""
        return (self.masses - 1)[self.codes[rows]] if self.company is None else self.company[rows]

    def counts_of(self, positions: Array) -> np.ndarray:
        """Count the ascending positions in `order` that each cluster has."""
        backend = self.backend
        return np.diff(backend.to_host(backend.xp.searchsorted(positions, backend.asarray(self.starts))))

    def with_weights(self, weights: Array) -> "Groups":
        groups = copy.copy(self)
        groups.weights, groups.company = weights, None
        vars(groups).pop("masses", None)
        return groups

    def without_empty(self) -> "Groups":
        """Return the groups that have rows, numbered anew."""
        is_present = self.sizes > 0
        if is_present.all():
            return self
        numbers = self.backend.asarray(np.append(is_present.cumsum() - 1, -1).astype(np.int32))
        return Groups(self.backend, numbers[self.codes], self.sizes[is_present], self.weights)

    def of_rows(self, is_kept: Array) -> "Groups":
        """Return the groups that some of the rows make up, without weights. Some may be empty."""
        codes = self.backend.xp.where(is_kept, self.codes, np.int32(-1))
        return Groups.counted(self.backend, codes, len(self.sizes))

    def ordered_as(self, rows: Array) -> "Groups":
        """Return the same groups, with the rows of each in the order that they have in `rows`."""
        groups = copy.copy(self)
        groups.order = rows[Groups(self.backend, self.codes[rows], self.sizes).order]
        return groups

    def sorted(self) -> "Groups":
        """Return the groups that the rows have once they stand in `order`."""
        groups = self.in_order(self.backend, self.codes[self.order], self.sizes)
        if self.weights is not None:
            groups.weights, groups.masses = self.weights[self.order], self.masses
            groups.company = None if self.company is None else self.company[self.order]
        return groups
