"""From labelings to their tables. Streamed labelings are counted block by block, and the tables are added."""

import functools
from collections.abc import Sequence
from typing import Any

from .._backends import Array, Backend, select_backend
from .._backends.label_loops import SAMPLES
from .._inputs.labeling import Labeling
from .._streaming.labels import is_streamed, label_jobs
from .axes import Stack, count_labels, counting_seconds, find_axes
from .contingency import Contingency, count_pair
from .named_table import NamedTable, add_tables, named_table
from .tables import Tables


def contingency(
    backend: Backend, true: Labeling, pred: Labeling, noise: Any = None, true_noise: Any = None
) -> Contingency:
    """Count two labelings that are not streamed."""
    stacks = Stack.of(true, true_noise), Stack.of(pred, noise)
    rows, columns = find_axes(backend, *stacks, may_guess=True)
    counted = count_pair(backend, rows, columns)
    if (rows.is_guess or columns.is_guess) and counted.tables.totals.item(0, SAMPLES) < len(true):
        return count_pair(backend, *find_axes(backend, *stacks))
    return counted


def table_of(
    backend: Backend, true: Labeling, pred: Labeling, noise: Any = None, true_noise: Any = None
) -> Tables:
    if is_streamed(backend, true) or is_streamed(backend, pred):
        return named_tables(backend, [true, pred])[0].tables(backend, noise, true_noise)
    return contingency(backend, true, pred, noise, true_noise).tables


def named_tables(
    backend: Backend, labelings: Sequence[Labeling], pairs: Sequence[Sequence[int]] = ((0, 1),)
) -> list[NamedTable]:
    """Count these pairs of the labelings. Streamed ones are read once for all pairs."""
    if any(is_streamed(backend, labeling) for labeling in labelings):
        store, jobs = label_jobs(backend, labelings, functools.partial(_on_host, pairs))
        totals = store.reduce(backend, jobs, _added, lambda tables: sum(len(table.keys) for table in tables))
        return [
            table._replace(keys=backend.asarray(table.keys), counts=backend.asarray(table.counts))
            for table in totals
        ]
    return _named(backend, labelings, pairs)


def cluster_sizes(backend: Backend, labeling: Labeling) -> Array:
    """Return the size of every cluster, in no order, and perhaps with zeros among them."""
    if is_streamed(backend, labeling):
        return named_tables(backend, [labeling], [(0, 0)])[0].counts
    return count_labels(backend, find_axes(backend, Stack.of(labeling))[0], counting_seconds(1))


def _named(
    backend: Backend, labelings: Sequence[Labeling], pairs: Sequence[Sequence[int]]
) -> list[NamedTable]:
    sides = ((labelings[true], labelings[pred]) for true, pred in pairs)
    return [named_table(contingency(backend, *pair), *pair) for pair in sides]


def _on_host(pairs: Sequence[Sequence[int]], backend: Backend, *blocks: Labeling) -> list[NamedTable]:
    return [table.on_host() for table in _named(backend, blocks, pairs)]


def _added(first: list[NamedTable], second: list[NamedTable]) -> list[NamedTable]:
    with select_backend("cpu") as cpu:
        return [add_tables(cpu, *tables) for tables in zip(first, second, strict=True)]
