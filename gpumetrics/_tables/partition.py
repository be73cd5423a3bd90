"""One labeling as dense cluster numbers, which is how the geometric scores read it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import LOW, NOISE
from .._inputs.labeling import MISSING, Labeling
from .._streaming.labels import each_piece
from .axes import Stack, count_labels, find_axes, is_in_place, look_up, ranked
from .named_table import united

_LONGEST_CAST = 2**20  # labels; a look-up is slower on one thread, but takes them all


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
    values, ranks = ranked(labeling, axes, counts > 0)
    is_dense = ranks is None and axes.fields.item(0, LOW) == 0
    is_quick_to_cast = axes.values.dtype == np.int32 or len(labeling) <= _LONGEST_CAST
    if is_dense and is_quick_to_cast and is_in_place(backend, axes.values):
        codes = axes.values[0].astype(np.int32, copy=False)
        return Partition(codes, counts, lambda: labeling.labels_of(values))
    ranks = np.arange(len(counts)) if ranks is None else ranks
    sizes = np.empty(len(values) + 1, np.int64)  # the last takes the unused positions
    sizes[ranks] = counts
    codes = look_up(backend, axes, backend.asarray(ranks.astype(np.int32)))
    return Partition(codes, sizes[:-1], lambda: labeling.labels_of(values))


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
