"""A contingency table as the dense matrix that the caller receives."""

import math
import os
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._inputs.labeling import Labeling
from .axes import Axes, count_labels, look_up, ranked, used_by_head
from .contingency import MOST_CELLS, contingency, count_densely, layout_of, most_dense_cells, pair_axes
from .counting import is_streamed, named_table_of
from .named_table import NamedTable, named_table

_SMALL_TABLE = 2**14  # cells
_HEAD_PER_POSITION = 12  # samples; clusters of equal size then all but surely occur


def matrix_or_cells(backend: Backend, true: Labeling, pred: Labeling) -> Array | NamedTable:
    """The int64 matrix if it can be counted in its final form, else its occupied cells."""
    if is_streamed(backend, true) or is_streamed(backend, pred):
        return named_table_of(backend, true, pred)
    rows, columns = pair_axes(backend, true, pred)
    # Empty lines are then found sooner in the labels than in the cells.
    most = max(_SMALL_TABLE, min(2 * len(true), most_dense_cells(backend, len(true))))
    is_large = math.prod(_shape(rows, columns)) > most
    # The result is allocated anyway, unless it belongs on the host and a GPU would have to hold it too.
    stays = backend.xp is np or backend.input_device is not None
    if is_large and stays and not (rows.is_guess or columns.is_guess):
        ordered = _in_order(backend, rows, true), _in_order(backend, columns, pred)
        if math.prod(_shape(*ordered)) <= MOST_CELLS:
            return _count_in_order(backend, *ordered)
        del ordered
    counted = contingency(backend, true, pred, axes=(rows, columns))
    (_, counts, keys), shape = counted.tables.cells, _shape(counted.rows, counted.columns)
    is_full = shape == tuple(counted.tables.totals[0, field.ROWS :].tolist())
    if keys is None and is_full and not (true.has_dictionary or pred.has_dictionary):
        return counts.reshape(shape)
    return named_table(counted, true, pred)


def allocate(xp: Any, shape: tuple[int, int], dtype: np.dtype, fill: float | None = None) -> Array:
    """The cells of a matrix, row by row."""
    height, width = shape
    size = height * width * dtype.itemsize
    try:
        # The host may grant more than it has, and end the process once the pages are touched.
        if (
            xp is np
            and hasattr(os, "sysconf")
            and size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        ):
            raise MemoryError
        return xp.full(height * width, fill, dtype) if fill else xp.zeros(height * width, dtype)
    except MemoryError:
        raise MemoryError(
            f"A dense table of the {height:,} classes in labels_true and the {width:,} clusters in "
            f"labels_pred needs {size / 1e9:,.1f} GB, more than there is. Pass sparse=True."
        ) from None


def _shape(rows: Axes, columns: Axes) -> tuple[int, int]:
    return rows.span, columns.span


def _in_order(backend: Backend, axes: Axes, labeling: Labeling) -> Axes:
    """An axis without empty positions, in the sorted order of the labels."""
    values, ranks = ranked(labeling, axes, _is_used(backend, axes))
    if ranks is None:
        return axes
    codes = look_up(backend, axes, backend.asarray(ranks.astype(np.int32)))
    return Axes.of_codes(codes, len(values))


def _is_used(backend: Backend, axes: Axes) -> np.ndarray:
    """If the first samples take every position, the rest need not be read."""
    length = _HEAD_PER_POSITION * axes.span
    if 4 * length <= axes.values.shape[1] and used_by_head(backend, axes, length) == axes.span:
        return np.ones(axes.span, bool)
    return backend.to_host(count_labels(backend, axes)) > 0


def _count_in_order(backend: Backend, rows: Axes, columns: Axes) -> Array:
    shape = _shape(rows, columns)
    counts = allocate(backend.xp, shape, np.dtype(np.int64))
    count_densely(backend, rows, columns, layout_of(rows.fields, columns.fields), counts)
    return counts.reshape(shape)
