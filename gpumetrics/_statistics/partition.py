"""One labeling as dense cluster numbers, which is how the geometric scores read it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import LOW, NOISE
from .._inputs.labeling import Labeling
from .axes import Stack, count_labels, find_axes, is_in_place, look_up


class Partition:
    """Clusters numbered from 0 in the sorted order of their labels."""

    def __init__(self, codes: Array, sizes: np.ndarray, names: Callable[[], np.ndarray]) -> None:
        self.codes = codes  # int32, -1 for noise and missing labels; may be the user's array, so only read it
        self.sizes = sizes  # int64 on the host, all positive
        self._names = names

    @property
    def names(self) -> np.ndarray:
        """The user's label of each cluster."""
        return self._names()


def partition(backend: Backend, labeling: Labeling, *, noise: Any = None) -> Partition:
    axes = find_axes(backend, Stack.of(labeling, noise))
    counts = backend.to_host(count_labels(backend, axes))
    if (noise_position := axes.fields.item(0, NOISE)) >= 0:
        counts[noise_position] = 0
    [positions] = counts.nonzero()
    values = axes.values_at(positions)
    order = labeling.sort_order(values)
    if order is not None:
        positions, values = positions[order], values[order]
    is_dense = order is None and len(positions) == len(counts) and axes.fields.item(0, LOW) == 0
    if is_dense and axes.values.dtype == np.int32 and is_in_place(backend, axes.values):
        codes = axes.values[0]
    else:
        lookup = np.full(len(counts), -1, np.int32)
        lookup[positions] = np.arange(len(positions))
        codes = look_up(backend, axes, backend.asarray(lookup))
    return Partition(codes, counts[positions], lambda: labeling.labels_of(values))
