"""The table of labelings of any size: counted at once if they can be read in place, else piece by piece."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._backends import Array, Backend, select_backend
from .._inputs.arrays import is_mapped
from .._inputs.labeling import Labeling
from .._streaming.labels import merged_pieces
from .axes import NeedsCodes, Stack, count_labels, find_axes, hashed
from .contingency import Contingency, contingency
from .named_table import NamedTable, add_tables, named_table
from .tables import Tables

_TABLES_PER_PASS = 32  # they are all held until the pass ends


def is_streamed(backend: Backend, labeling: Labeling, copies: int = 1) -> bool:
    """Whether the labels are out of core, with more codes in this many copies than the workspace holds."""
    if labeling.is_deferred:
        return True
    return 4 * copies * len(labeling) > backend.workspace and is_mapped(labeling.values)


def _counted(
    backend: Backend, true: Labeling, pred: Labeling, noise: Any = None, true_noise: Any = None
) -> Contingency | NamedTable:
    if not (is_streamed(backend, true) or is_streamed(backend, pred)):
        return contingency(backend, true, pred, noise, true_noise)
    if not (true.is_deferred or pred.is_deferred):
        with contextlib.suppress(NeedsCodes):
            return contingency(backend, true, pred, noise, true_noise, may_recode=False)
    return _in_pieces(backend, [true, pred], [(0, 1)])[0]


def table_of(
    backend: Backend, true: Labeling, pred: Labeling, noise: Any = None, true_noise: Any = None
) -> Tables:
    counted = _counted(backend, true, pred, noise, true_noise)
    return counted.tables if isinstance(counted, Contingency) else counted.tables(backend, noise, true_noise)


def named_table_of(backend: Backend, true: Labeling, pred: Labeling) -> NamedTable:
    counted = _counted(backend, true, pred)
    if isinstance(counted, Contingency):
        return named_table(counted, true, pred)
    return counted._replace(keys=backend.asarray(counted.keys), counts=backend.asarray(counted.counts))


def tables_one_by_one(
    backend: Backend, labelings: Sequence[Labeling], pairs: np.ndarray, noise: Any, true_noise: Any
) -> Iterator[tuple[np.ndarray, Tables]]:
    """The table of each row of `pairs`, which index `labelings`, with the number of that row."""
    if not any(labeling.is_deferred for labeling in labelings):
        for index, (true, pred) in enumerate(pairs.tolist()):
            yield np.array([index]), table_of(backend, labelings[true], labelings[pred], noise, true_noise)
        return
    for start in range(0, len(pairs), _TABLES_PER_PASS):
        needed, renumbered = np.unique(pairs[start : start + _TABLES_PER_PASS], return_inverse=True)
        tables = _in_pieces(backend, [labelings[index] for index in needed], renumbered.tolist())
        for index, table in enumerate(tables, start):
            yield np.array([index]), table.tables(backend, noise, true_noise)


def cluster_sizes(backend: Backend, labeling: Labeling) -> Array:
    """The size of every cluster, in no order, and perhaps with zeros among them."""
    if not labeling.is_deferred:
        with contextlib.suppress(NeedsCodes):
            axes = find_axes(backend, Stack.of(labeling), may_recode=False)
            return count_labels(backend, axes, shows_progress=True)
        if not is_streamed(backend, labeling):
            return count_labels(backend, hashed(labeling.values)[0], shows_progress=True)
    return backend.asarray(merged_pieces(backend, [labeling], _count_sizes, _added, _cells)[0].counts)


def _in_pieces(
    backend: Backend, labelings: Sequence[Labeling], pairs: Sequence[Sequence[int]]
) -> list[NamedTable]:
    return merged_pieces(backend, labelings, functools.partial(_count_pairs, pairs=pairs), _added, _cells)


def _count_pairs(
    backend: Backend, pieces: list[Labeling], pairs: Sequence[Sequence[int]]
) -> list[NamedTable]:
    sides = ((pieces[true], pieces[pred]) for true, pred in pairs)
    return [named_table(contingency(backend, *pair), *pair).on_host() for pair in sides]


def _count_sizes(backend: Backend, pieces: list[Labeling]) -> list[NamedTable]:
    one_cluster = Labeling(backend.xp.zeros(len(pieces[0]), np.uint8))
    return _count_pairs(backend, [*pieces, one_cluster], [(0, 1)])


def _added(first: list[NamedTable], second: list[NamedTable]) -> list[NamedTable]:
    with select_backend("cpu") as cpu:
        return [add_tables(cpu, *tables) for tables in zip(first, second, strict=True)]


def _cells(tables: list[NamedTable]) -> int:
    return sum(len(table.keys) for table in tables)
