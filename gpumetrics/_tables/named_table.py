"""One contingency table under the user's own labels, in a form that depends on nothing but the samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._inputs.labeling import Labeling, as_objects, is_ascending
from .axes import Axes, ranked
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
    backend, (height, width) = tables.backend, tables.totals[0, field.ROWS :].tolist()
    classes, row_ranks = _side(backend, true, rows, tables.margins[: rows.span], height)
    clusters, column_ranks = _side(backend, pred, columns, tables.margins[rows.span :], width)
    keys, counts = tables.occupied()
    if row_ranks is not None or column_ranks is not None:
        row_ranks = backend.xp.arange(height) if row_ranks is None else row_ranks
        column_ranks = backend.xp.arange(width) if column_ranks is None else column_ranks
        keys = _rekeyed(backend, keys, row_ranks, column_ranks, width)
        if true.has_dictionary or pred.has_dictionary:
            order = backend.xp.argsort(keys)
            keys, counts = keys[order], counts[order]
    return NamedTable(classes, clusters, keys, counts)


def _side(
    backend: Backend, labeling: Labeling, axes: Axes, sizes: Array, used: int
) -> tuple[np.ndarray, Array]:
    """The sorted labels that occur, and the rank of each position in use, or None if that is the position."""
    if labeling.has_dictionary:
        values, ranks = ranked(labeling, axes, backend.to_host(sizes > 0))
    elif used == axes.span:
        values, ranks = axes.values_at(np.arange(used)), None
    else:
        is_used = sizes > 0
        values, ranks = axes.values_at(backend.to_host(is_used).nonzero()[0]), is_used.cumsum(dtype=np.int32)
        ranks -= 1
    return labeling.labels_of(values), ranks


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


def require_addable(first: NamedTable, second: NamedTable) -> None:
    """Raise as `add_tables` would for labels of clashing types, without reading more than one of each."""
    united([first.classes[:1], second.classes[:1]], "true labels")
    united([first.clusters[:1], second.clusters[:1]], "predicted labels")


def united(parts: Sequence[np.ndarray], what: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """From sorted sets of labels: all of them, sorted, and where those of each part went."""
    if all(part.dtype == parts[0].dtype and np.array_equal(part, parts[0]) for part in parts[1:]):
        return parts[0], [np.arange(len(parts[0]))] * len(parts)
    filled = [part for part in parts if len(part)] or [parts[0]]
    # NumPy would turn 1 into "1" beside a string, and round int64 beside uint64.
    if len({part.dtype.kind for part in filled}) > 1:
        filled = [np.fromiter(as_objects(part), object, len(part)) for part in filled]
    try:
        # Asking for the index selects the stable sort, which merges sorted runs in linear time.
        labels, _, ranks = np.unique(np.concatenate(filled), return_index=True, return_inverse=True)
        is_ordered = labels.dtype != object or set(map(type, labels[:1])) == {str} or is_ascending(labels)
    except TypeError:
        is_ordered = False
    if not is_ordered:
        examples = {type(label): repr(label) for part in filled for label in as_objects(part[:1])}
        raise TypeError(
            f"The {what} cannot be ordered together ({' and '.join(examples.values())}). "
            "Use the same type of label in every batch or chunk."
        )
    return labels, np.split(ranks, np.cumsum([len(part) for part in parts[:-1]]))


def split_keys(keys: Array, width: int) -> tuple[Array, Array]:
    """The rows and the columns of one table's cells. NumPy vectorises this division, but not `divmod`."""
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
