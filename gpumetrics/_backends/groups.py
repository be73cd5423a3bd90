"""The rows of X by cluster."""

from typing import Any

import numpy as np

from .._caching import cached_property
from .runtime import Array


class Groups:
    """Holds each row's cluster as an int32 code, or -1 for none, and on the host the size of each cluster.

    The codes may be the caller's own array, so they are only read. The loops take no empty cluster.
    """

    def __init__(self, backend: Any, codes: Array, sizes: np.ndarray) -> None:
        self.backend = backend
        self.codes = codes
        self.sizes = sizes
        self.starts = np.concatenate(([0], sizes.cumsum()))

    @classmethod
    def counted(cls, backend: Any, codes: Array, k: int) -> "Groups":
        """Count the sizes of k clusters from codes of any integer type."""
        codes = codes.astype(np.int32, copy=False)
        return cls(backend, codes, backend.to_host(backend.xp.bincount(codes + 1, minlength=k + 1))[1:])

    @classmethod
    def in_order(cls, backend: Any, codes: Array, sizes: np.ndarray) -> "Groups":
        """Take codes that are sorted already."""
        groups = cls(backend, codes, sizes)
        groups.order = backend.xp.arange(len(codes))
        return groups

    @cached_property
    def order(self) -> Array:
        """The int64 numbers of the rows that are in a cluster, sorted stably by cluster."""
        return self.backend.sort_rows(self)

    @cached_property
    def float_sizes(self) -> Array:
        return self.backend.asarray(self.sizes.astype(np.float64))

    def without_empty(self) -> "Groups":
        """Return the groups that have rows, numbered anew."""
        is_present = self.sizes > 0
        if is_present.all():
            return self
        numbers = self.backend.asarray(np.append(is_present.cumsum() - 1, -1).astype(np.int32))
        return Groups(self.backend, numbers[self.codes], self.sizes[is_present])

    def sorted(self) -> "Groups":
        """Return the groups that the rows have once they stand in `order`."""
        return self.in_order(self.backend, self.codes[self.order], self.sizes)
