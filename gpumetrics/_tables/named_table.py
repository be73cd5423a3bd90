"""One contingency table under the user's own labels, in a form that depends on nothing but the samples."""

from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend, cpu_backend
from .._inputs.labeling import Labeling
from .axes import Axes, position_of
from .contingency import Contingency
from .renumbering import ranked
from .tables import Tables, split_keys
from .unions import united
from .weighing import Weighed, add_cells


class NamedTable(NamedTuple):
    """Labels are sorted and all occur. Only occupied cells are held, by key: row * len(clusters) + column."""

    classes: np.ndarray
    clusters: np.ndarray
    keys: Array
    counts: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.classes), len(self.clusters)

    def on_host(self) -> "NamedTable":
        return self._replace(keys=Backend.to_host(self.keys), counts=Backend.to_host(self.counts))

    def on(self, backend: Backend) -> "NamedTable":
        return self._replace(keys=backend.asarray(self.keys), counts=backend.asarray(self.counts))

    def kept(self, backend: Backend) -> "NamedTable":
        """Return the table in memory that outlives the call. One on the host stays there."""
        if isinstance(self.keys, np.ndarray):
            return self
        return self._replace(keys=backend.keep(self.keys), counts=backend.keep(self.counts))

    def tables(
        self, backend: Backend, noise: object = None, true_noise: object = None, outside: Any = None
    ) -> Tables:
        shape = max(1, self.shape[0]), max(1, self.shape[1])
        lines = position_of(self.classes, true_noise), position_of(self.clusters, noise)
        return Tables.single(backend, shape, self.counts, self.keys, lines, outside)


def named_table(counted: Contingency, true: Labeling, pred: Labeling) -> NamedTable:
    tables, rows, columns = counted
    is_used = tables.backend.to_host(tables.margins > 0)
    return _named(tables.backend, *tables.occupied(), is_used, (rows, true), (columns, pred))


def named_weights(weighed: Weighed, rows: Axes, columns: Axes, true: Labeling, pred: Labeling) -> NamedTable:
    is_used, (own_rows, own_columns) = (
        np.zeros(rows.span + columns.span, bool),
        split_keys(weighed.keys, columns.span),
    )
    is_used[own_rows] = is_used[rows.span :][own_columns] = True
    return _named(cpu_backend(), weighed.keys, weighed.sums, is_used, (rows, true), (columns, pred))


def _named(
    backend: Backend,
    keys: Array,
    counts: Array,
    is_used: np.ndarray,
    true: tuple[Axes, Labeling],
    pred: tuple[Axes, Labeling],
) -> NamedTable:
    height = true[0].span
    classes, clusters = ranked(true[0], is_used[:height], true[1]), ranked(pred[0], is_used[height:], pred[1])
    if classes.ranks is not None or clusters.ranks is not None:
        ranks = (
            np.arange(len(side.values)) if side.ranks is None else side.ranks for side in (classes, clusters)
        )
        keys = _rekeyed(backend, keys, next(ranks), next(ranks), len(clusters.values))
    if classes.is_reordered or clusters.is_reordered:
        order = backend.xp.argsort(keys)
        keys, counts = keys[order], counts[order]
    return NamedTable(true[1].labels_of(classes.values), pred[1].labels_of(clusters.values), keys, counts)


def add_tables(backend: Backend, first: NamedTable, second: NamedTable) -> NamedTable:
    """Return the table of both sets of samples, whose labels may differ."""
    classes, row_ranks = united([first.classes, second.classes], "true labels")
    clusters, column_ranks = united([first.clusters, second.clusters], "predicted labels")
    cells = []
    for table, rows, columns in zip((first, second), row_ranks, column_ranks, strict=True):
        keys = backend.asarray(table.keys)
        if table.shape != (len(classes), len(clusters)):
            keys = _rekeyed(backend, keys, rows, columns, len(clusters))
        cells.append((keys, backend.asarray(table.counts)))
    return NamedTable(classes, clusters, *add_cells(backend, *cells))


def require_addable(first: NamedTable, second: NamedTable) -> None:
    """Raise as `add_tables` would for labels of clashing types, without reading more than one of each."""
    united([first.classes[:1], second.classes[:1]], "true labels")
    united([first.clusters[:1], second.clusters[:1]], "predicted labels")


def _rekeyed(backend: Backend, keys: Array, row_ranks: Array, column_ranks: Array, width: int) -> Array:
    rows, columns = split_keys(keys, len(column_ranks))
    keys = backend.asarray(row_ranks)[rows].astype(np.int64, copy=False)
    del rows
    keys *= width
    keys += backend.asarray(column_ranks)[columns]
    return keys
