"""One contingency table under the user's own labels, in a form that depends on nothing but the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._inputs.labeling import Labeling
from .axes import Axes
from .contingency import Contingency, add_cells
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
    classes, row_ranks = _ranked(true, rows, is_used[:height])
    clusters, column_ranks = _ranked(pred, columns, is_used[height:])
    keys, counts = tables.occupied()
    if not (_is_identity(row_ranks) and _is_identity(column_ranks)):
        keys = _rekeyed(backend, keys, row_ranks, column_ranks, len(clusters))
    if true.dictionary is not None or pred.dictionary is not None:
        order = backend.xp.argsort(keys)
        keys, counts = keys[order], counts[order]
    return NamedTable(classes, clusters, keys, counts)


def finished_matrix(counted: Contingency, true: Labeling, pred: Labeling) -> Array | None:
    """The table as it was counted, if that is already dense, in order of label and without empty lines."""
    layout, counts, keys = counted.tables.cells
    shape = layout.item(0, field.HEIGHT), layout.item(0, field.WIDTH)
    is_full = shape == (
        counted.tables.totals.item(0, field.ROWS),
        counted.tables.totals.item(0, field.COLUMNS),
    )
    is_sorted = true.dictionary is None and pred.dictionary is None
    return counts.reshape(shape) if keys is None and is_full and is_sorted else None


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
    return NamedTable(classes, clusters, *add_cells(backend, *cells))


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


def _ranked(labeling: Labeling, axes: Axes, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels in use, sorted, and for each position of the axis its rank among them."""
    [positions] = is_used.nonzero()
    values = axes.values_at(positions)
    if (order := labeling.sort_order(values)) is not None:
        positions, values = positions[order], values[order]
    ranks = np.full(len(is_used), -1)
    ranks[positions] = np.arange(len(positions))
    return labeling.labels_of(values), ranks


def _is_identity(ranks: np.ndarray) -> bool:
    return bool((ranks == np.arange(len(ranks))).all())


def _rekeyed(
    backend: Backend, keys: Array, row_ranks: np.ndarray, column_ranks: np.ndarray, width: int
) -> Array:
    rows = keys // max(1, len(column_ranks))
    columns = keys - rows * len(column_ranks)
    return backend.asarray(row_ranks * width)[rows] + backend.asarray(column_ranks)[columns]


def _position(labels: np.ndarray, label: object) -> int:
    found = Labeling(labels, labels).value_of(label)
    return -1 if found is None else found
