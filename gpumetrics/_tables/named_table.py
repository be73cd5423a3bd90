"""One contingency table under the user's own labels, in a form that depends on nothing but the samples."""

from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._inputs.labeling import Labeling
from .contingency import Contingency
from .renumbering import ranked
from .tables import Tables
from .unions import united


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

    def tables(self, backend: Backend, noise: object = None, true_noise: object = None) -> Tables:
        shape = max(1, self.shape[0]), max(1, self.shape[1])
        lines = _position(self.classes, true_noise), _position(self.clusters, noise)
        return Tables.single(backend, shape, self.counts, self.keys, lines)


def named_table(counted: Contingency, true: Labeling, pred: Labeling) -> NamedTable:
    tables, rows, columns = counted
    backend, (keys, counts) = tables.backend, tables.occupied()
    is_used = backend.to_host(tables.margins > 0)
    classes, clusters = ranked(rows, is_used[: rows.span], true), ranked(columns, is_used[rows.span :], pred)
    if classes.ranks is not None or clusters.ranks is not None:
        ranks = (
            np.arange(len(side.values)) if side.ranks is None else side.ranks for side in (classes, clusters)
        )
        keys = _rekeyed(backend, keys, next(ranks), next(ranks), len(clusters.values))
    if classes.is_reordered or clusters.is_reordered:
        order = backend.xp.argsort(keys)
        keys, counts = keys[order], counts[order]
    return NamedTable(true.labels_of(classes.values), pred.labels_of(clusters.values), keys, counts)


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
    return NamedTable(classes, clusters, *backend.add_cells(*cells))


def require_addable(first: NamedTable, second: NamedTable) -> None:
    """Raise as `add_tables` would for labels of clashing types, without reading more than one of each."""
    united([first.classes[:1], second.classes[:1]], "true labels")
    united([first.clusters[:1], second.clusters[:1]], "predicted labels")


def split_keys(keys: Array, width: int) -> tuple[Array, Array]:
    """Return the row and column of each cell. NumPy vectorises this division, but not `divmod`."""
    rows = keys // max(1, width)
    columns = rows * -width
    columns += keys
    return rows, columns


def _rekeyed(backend: Backend, keys: Array, row_ranks: Array, column_ranks: Array, width: int) -> Array:
    rows, columns = split_keys(keys, len(column_ranks))
    keys = backend.asarray(row_ranks)[rows].astype(np.int64, copy=False)
    del rows
    keys *= width
    keys += backend.asarray(column_ranks)[columns]
    return keys


def _position(labels: np.ndarray, label: object) -> int:
    found = Labeling(labels, labels).value_of(label)
    return -1 if found is None else found
