"""A contingency table as the dense matrix that the caller receives."""

import os
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._backends import label_loops as field
from .._inputs.labeling import Labeling
from .axes import Axes, count_labels, look_up, ranked
from .contingency import MOST_CELLS, contingency, count_densely, layout_of, most_dense_cells, pair_axes
from .counting import is_streamed, named_table_of
from .named_table import NamedTable, named_table

_SMALL_TABLE = 2**14  # cells


def matrix_or_cells(backend: Backend, true: Labeling, pred: Labeling) -> Array | NamedTable:
    """The int64 matrix if it can be counted in its final form, else its occupied cells."""
    if is_streamed(backend, true) or is_streamed(backend, pred):
        return named_table_of(backend, true, pred)
    rows, columns = pair_axes(backend, true, pred)
    shape = rows.fields.item(0, field.SPAN), columns.fields.item(0, field.SPAN)
    # Empty lines are then found sooner in the labels than in the cells.
    is_large = shape[0] * shape[1] > max(
        _SMALL_TABLE, min(2 * len(true), most_dense_cells(backend, len(true)))
    )
    # The result is allocated anyway, unless it belongs on the host and a GPU would have to hold it too.
    stays = backend.xp is np or backend.input_device is not None
    if is_large and stays and shape[0] * shape[1] <= MOST_CELLS and not (rows.is_guess or columns.is_guess):
        return _count_in_order(backend, _in_order(backend, rows, true), _in_order(backend, columns, pred))
    counted = contingency(backend, true, pred, axes=(rows, columns))
    layout, counts, keys = counted.tables.cells
    shape = layout.item(0, field.HEIGHT), layout.item(0, field.WIDTH)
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


def _in_order(backend: Backend, axes: Axes, labeling: Labeling) -> Axes:
    """An axis without empty positions, in the sorted order of the labels."""
    values, ranks = ranked(labeling, axes, backend.to_host(count_labels(backend, axes)) > 0)
    if ranks is None:
        return axes
    codes = look_up(backend, axes, backend.asarray(ranks.astype(np.int32)))
    return Axes(codes[None], np.array([[0, 0, len(values), -1]], np.int64))


def _count_in_order(backend: Backend, rows: Axes, columns: Axes) -> Array:
    shape = rows.fields.item(0, field.SPAN), columns.fields.item(0, field.SPAN)
    counts = allocate(backend.xp, shape, np.dtype(np.int64))
    count_densely(backend, rows, columns, layout_of(rows.fields, columns.fields), counts)
    return counts.reshape(shape)
