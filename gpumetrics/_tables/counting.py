"""From labelings to their tables. Streamed labelings are counted block by block, and the tables are added."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends import Array, Backend, select_backend
from .._backends.label_loops import SAMPLES
from .._inputs.labeling import Labeling
from .._inputs.weights import NO_WEIGHT, Weights
from .._streaming.labels import is_streamed, label_jobs
from .axes import Stack, count_labels, counting_seconds, find_axes
from .contingency import Contingency, count_pair, weigh_pair
from .named_table import NamedTable, add_tables, named_table, named_weights
from .tables import Tables
from .weighing import checked_total

# Each pair indexes two labelings. None stands for one that puts all samples together.
Pairs: TypeAlias = Sequence[Sequence[int | None]]


class Counted(NamedTuple):
    tables: list[NamedTable]
    total: float  # This is the number or the weight of all samples, the dropped ones included.


def contingency(
    backend: Backend,
    true: Labeling,
    pred: Labeling,
    noise: Any = None,
    true_noise: Any = None,
    may_move: bool = False,
) -> Contingency:
    """Count two labelings that are not streamed."""
    stacks = Stack.of(true, true_noise), Stack.of(pred, noise)
    rows, columns = find_axes(backend, *stacks, may_guess=True)
    counted = count_pair(backend, rows, columns, may_move)
    if (rows.is_guess or columns.is_guess) and counted.tables.totals.item(0, SAMPLES) < len(true):
        rows, columns = find_axes(backend, *stacks)
        return count_pair(backend, rows, columns)
    return counted


def table_of(
    backend: Backend,
    true: Labeling,
    pred: Labeling,
    noise: Any = None,
    true_noise: Any = None,
    weights: Weights | None = None,
) -> Tables:
    if weights is not None or is_streamed(backend, true) or is_streamed(backend, pred):
        return (
            named_tables(backend, [true, pred], weights=weights).tables[0].tables(backend, noise, true_noise)
        )
    return contingency(backend, true, pred, noise, true_noise, may_move=True).tables


def named_tables(
    backend: Backend, labelings: Sequence[Labeling], pairs: Pairs = ((0, 1),), weights: Weights | None = None
) -> Counted:
    """Count these pairs of the labelings. Streamed ones are read once for all pairs."""
    columns = [*labelings, *([] if weights is None else [weights])]
    if any(is_streamed(backend, column) for column in columns):
        store, jobs = label_jobs(backend, columns, functools.partial(_on_host, pairs, len(labelings)))
        tables, total = store.reduce(
            backend, jobs, _added, lambda part: sum(len(table.keys) for table in part.tables)
        )
        tables = [table.on(backend) for table in tables] if weights is None else tables
    else:
        tables, total = _named(backend, labelings, pairs, weights)
    if not total and len(labelings[0]):
        raise ValueError(NO_WEIGHT)
    return Counted(tables, total)


def cluster_sizes(backend: Backend, labeling: Labeling, weights: Weights | None) -> Array:
    """Return the size of every cluster, in any unit and order, and perhaps with zeros among them."""
    if weights is not None:
        return named_tables(backend, [labeling], [(0, None)], weights).tables[0].tables(backend).cells.counts
    if is_streamed(backend, labeling):
        return named_tables(backend, [labeling], [(0, 0)]).tables[0].counts
    return count_labels(backend, find_axes(backend, Stack.of(labeling))[0], counting_seconds(1))


def _named(
    backend: Backend, labelings: Sequence[Labeling], pairs: Pairs, weights: Weights | None = None
) -> Counted:
    def side(index: int | None) -> Labeling:
        return Labeling(backend.xp.zeros(len(labelings[0]), np.uint8)) if index is None else labelings[index]

    sides = ((side(true), side(pred)) for true, pred in pairs)
    if weights is None or not len(weights):
        return Counted([named_table(contingency(backend, *pair), *pair) for pair in sides], len(labelings[0]))
    tables, totals = zip(*(_weighed(backend, *pair, weights) for pair in sides), strict=True)
    return Counted(list(tables), totals[0])


def _weighed(backend: Backend, true: Labeling, pred: Labeling, weights: Weights) -> tuple[NamedTable, float]:
    stacks = Stack.of(true), Stack.of(pred)
    for may_guess in (True, False):
        rows, columns = find_axes(backend, *stacks, may_guess=may_guess)
        weighed, *axes = weigh_pair(backend, rows, columns, weights.values)
        if not ((rows.is_guess or columns.is_guess) and weighed.n_outside):
            break
    return named_weights(weighed, axes[0], axes[1], true, pred), weighed.total


def _on_host(pairs: Pairs, count: int, backend: Backend, *blocks: Any) -> Counted:
    tables, total = _named(backend, blocks[:count], pairs, *blocks[count:])
    return Counted([table.on_host() for table in tables], total)


def _added(first: Counted, second: Counted) -> Counted:
    total = checked_total(first.total + second.total)
    with select_backend("cpu") as cpu:
        return Counted(
            [add_tables(cpu, *pair) for pair in zip(first.tables, second.tables, strict=True)], total
        )
