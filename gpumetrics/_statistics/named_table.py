"""One contingency table under the user's own labels, in a form that depends on nothing but the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._inputs.labeling import Labeling
from .axes import ranked
from .contingency import Contingency
from .tables import Tables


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
    backend = tables.backend
    height = rows.fields.item(0, field.SPAN)
    is_used = backend.to_host(tables.margins > 0)
    classes, row_ranks = ranked(true, rows, is_used[:height])
    clusters, column_ranks = ranked(pred, columns, is_used[height:])
    keys, counts = tables.occupied()
    if row_ranks is not None or column_ranks is not None:
        row_ranks = np.arange(len(classes)) if row_ranks is None else row_ranks
        column_ranks = np.arange(len(clusters)) if column_ranks is None else column_ranks
        keys = _rekeyed(backend, keys, row_ranks, column_ranks, len(clusters))
        if true.has_dictionary or pred.has_dictionary:
            order = backend.xp.argsort(keys)
            keys, counts = keys[order], counts[order]
    return NamedTable(true.labels_of(classes), pred.labels_of(clusters), keys, counts)


def add_tables(backend: Backend, first: NamedTable, second: NamedTable) -> NamedTable:
    """The table of both sets of samples, whose labels may differ."""
    classes, row_ranks = united([first.classes, second.classes], "true labels")
    clusters, column_ranks = united([first.clusters, second.clusters], "predicted labels")
    cells = []
    for table, rows, columns in zip((first, second), row_ranks, column_ranks, strict=True):
        keys = backend.asarray(table.keys)
        if table.shape != (len(classes), len(clusters)):
            keys = _rekeyed(backend, keys, rows, columns, len(clusters))
        cells.append((keys, backend.asarray(table.counts)))
    return NamedTable(classes, clusters, *backend.add_cells(*cells))


def united(parts: Sequence[np.ndarray], what: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """From sorted sets of labels: all of them, sorted, and where those of each part went."""
    if all(part.dtype == parts[0].dtype and np.array_equal(part, parts[0]) for part in parts[1:]):
        return parts[0], [np.arange(len(parts[0]))] * len(parts)
    filled = [part for part in parts if len(part)] or [parts[0]]
    # NumPy would turn 1 into "1" beside a string, and round int64 beside uint64.
    dtype = None if len({part.dtype.kind for part in filled}) == 1 else object
    try:
        labels, ranks = np.unique(np.concatenate(filled, dtype=dtype), return_inverse=True)
    except TypeError:
        examples = {type(label): repr(label) for part in filled for label in part[:1].tolist()}
        raise TypeError(
            f"The {what} cannot be ordered together ({' and '.join(examples.values())}). "
            "Use the same type of label in every batch or chunk."
        ) from None
    return labels, np.split(ranks, np.cumsum([len(part) for part in parts[:-1]]))


def _rekeyed(
    backend: Backend, keys: Array, row_ranks: np.ndarray, column_ranks: np.ndarray, width: int
) -> Array:
    rows = keys // max(1, len(column_ranks))
    columns = keys - rows * len(column_ranks)
    return backend.asarray(row_ranks * width)[rows] + backend.asarray(column_ranks)[columns]


def _position(labels: np.ndarray, label: object) -> int:
    found = Labeling(labels, labels).value_of(label)
    return -1 if found is None else found
