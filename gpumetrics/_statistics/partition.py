"""One labeling as dense cluster numbers, which is how the geometric scores read it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import LOW, NOISE
from .._inputs.labeling import MISSING, Labeling
from .axes import Stack, count_labels, find_axes, is_in_place, look_up
from .named_table import united
from .pieces import each_piece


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
    labeling = encoded(backend, labeling)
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


def encoded(backend: Backend, labeling: Labeling) -> Labeling:
    """The labeling, with one code per sample on the host if it was deferred. Only those leave the workers."""
    if not labeling.is_deferred:
        return labeling
    pieces = list(each_piece(backend, [labeling], _number_piece))
    names, ranks = united([names for _, names in pieces], "labels")
    codes, start = np.empty(len(labeling), np.int32), 0
    for (local, _), lookup in zip(pieces, ranks, strict=True):
        codes[start : start + len(local)] = np.append(lookup, MISSING).astype(np.int32)[local]
        start += len(local)
    return Labeling(codes, names, has_missing=bool(codes.min() == MISSING))


def _number_piece(backend: Backend, pieces: list[Labeling]) -> tuple[np.ndarray, np.ndarray]:
    found = partition(backend, pieces[0])
    smallest = np.min_scalar_type(-1 - len(found.sizes))
    return backend.to_host(found.codes.astype(smallest)), found.names
