"""Numbers the labels that occur from 0, without gaps."""

from typing import Any, NamedTuple

import numpy as np

from .._backends import Backend
from .._backends.groups import Groups
from .._backends.label_loops import LOW, NOISE
from .._inputs.labeling import MISSING, Labeling, is_ascending
from .._streaming.labels import is_in_place, label_jobs, stack_blocks
from .axes import WIDEST_GUESS, Axes, Stack, count_labels, find_axes
from .unions import united

_LONGEST_CAST = 2**20  # For more labels a look-up is faster, since it runs on all threads.


class Ranking(NamedTuple):
    """The positions of an axis that are in use."""

    values: np.ndarray  # These are the labeling's values there, by rank.
    ranks: np.ndarray | None  # Each position has this rank, or -1. With None, it is its own rank.
    is_reordered: bool = False


class Partition(NamedTuple):
    """One labeling as the point scores read it: clusters numbered in the sorted order of their labels."""

    groups: Groups
    labeling: Labeling
    values: np.ndarray

    @property
    def names(self) -> np.ndarray:
        """The caller's label of each cluster."""
        return self.labeling.labels_of(self.values)


def ranked(axes: Axes, is_used: np.ndarray, labeling: Labeling | None = None) -> Ranking:
    """Rank the positions in use, in the sorted order of their labels if the labeling is given."""
    [positions] = is_used.nonzero()
    values, order = axes.values_at(positions), None
    if labeling is not None and (labeling.has_dictionary or axes.originals is not None):
        labels = labeling.labels_of(values)
        order = None if is_ascending(labels) else np.argsort(labels)
    if order is None and len(positions) == len(is_used):
        return Ranking(values, None)
    ranks = np.full(len(is_used), -1, np.int32)
    ranks[positions if order is None else positions[order]] = np.arange(len(positions), dtype=np.int32)
    return Ranking(values if order is None else values[order], ranks, order is not None)


def renumbered(backend: Backend, axes: Axes, ranking: Ranking) -> Axes:
    """Return a single row as the int32 rank of each sample, or -1 where it has none."""
    values, ranks, noise = axes.values, ranking.ranks, axes.fields.item(0, NOISE)
    is_ranked = ranks is None and axes.fields.item(0, LOW) == 0 and is_in_place(backend, values)
    if is_ranked and (values.dtype == np.int32 or values.size <= _LONGEST_CAST):
        codes = values.astype(np.int32, copy=False)
    else:
        ranks = np.arange(axes.span, dtype=np.int32) if ranks is None else ranks
        codes, lookup = backend.xp.empty(values.shape, np.int32), backend.asarray(ranks)
        for samples, (block,) in stack_blocks(backend, values):
            backend.look_up(block, axes.fields[0], lookup, codes[0, samples])
        noise = ranks[noise] if noise >= 0 else noise
    return Axes(
        codes, np.array([[0, 0, len(ranking.values), noise]], np.int64), axes.is_guess, ranking.values
    )


def used_by_head(backend: Backend, axes: Axes, length: int) -> int:
    """Count the positions that the first `length` samples take, which is a cheap lower bound for all."""
    return int(backend.xp.count_nonzero(count_labels(backend, axes._replace(values=axes.values[:, :length]))))


def without_gaps(backend: Backend, axes: Axes) -> Axes:
    """Renumber a single row if most of its range is unused, as with the labels 0, 1000, 2000."""
    if (span := axes.span) <= WIDEST_GUESS:
        return axes
    if axes.values.shape[1] > 16 * span and 2 * used_by_head(backend, axes, 2 * span) > span:
        return axes
    is_used = backend.to_host(count_labels(backend, axes) > 0)
    return (
        renumbered(backend, axes, ranked(axes, is_used))
        if 0 < 2 * np.count_nonzero(is_used) <= span
        else axes
    )


def partition(backend: Backend, labeling: Labeling, noise: Any = None) -> Partition:
    """Noise and missing labels are in no cluster."""
    labeling = encoded(backend, labeling)
    [axes] = find_axes(backend, Stack.of(labeling, noise))
    counts = backend.to_host(count_labels(backend, axes))
    if (noise_position := axes.fields.item(0, NOISE)) >= 0:
        counts[noise_position] = 0
    ranking, sizes = ranked(axes, counts > 0, labeling), counts
    if ranking.ranks is not None:
        sizes = np.empty(len(ranking.values) + 1, np.int64)  # The last takes the unused positions.
        sizes[ranking.ranks] = counts
    codes = renumbered(backend, axes, ranking).values[0]
    return Partition(Groups(backend, codes, sizes[: len(ranking.values)]), labeling, ranking.values)


def encoded(backend: Backend, labeling: Labeling) -> Labeling:
    """Return an unread labeling as one code for each sample, on the host. Only codes leave Dask's workers."""
    if not labeling.is_unread:
        return labeling
    store, jobs = label_jobs(backend, [labeling], _encode_block)
    blocks = [result for _, result in store.run(backend, jobs)]
    names, ranks = united([names for _, names in blocks], "labels")
    codes, start = np.empty(len(labeling), np.int32), 0
    for (local, _), lookup in zip(blocks, ranks, strict=True):
        codes[start : start + len(local)] = np.append(lookup, MISSING).astype(np.int32)[local]
        start += len(local)
    return Labeling(codes, names, has_missing=bool(codes.min() == MISSING))


def _encode_block(backend: Backend, block: Labeling) -> tuple[np.ndarray, np.ndarray]:
    found = partition(backend, block)
    return backend.to_host(found.groups.codes.astype(np.min_scalar_type(-1 - len(found.values)))), found.names
