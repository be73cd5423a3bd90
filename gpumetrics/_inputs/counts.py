"""Reads a contingency table that the caller counted."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array
from .arrays import as_array, as_integers, on_device_of


class Counts(NamedTuple):
    shape: tuple[int, int]
    counts: Array  # These are int64, or float64 if any is fractional, row by row.
    keys: np.ndarray | None  # In a sparse table, each count has the key row * width + column.


def read_counts(table: Any, name: str, may_be_fractional: bool) -> Counts:
    """Read a dense table on any device, or a SciPy sparse one."""
    is_sparse = hasattr(table, "tocoo")
    table = table if is_sparse else as_array(table, name)
    if table.ndim != 2:
        raise ValueError(
            f"{name} must be a 2-D table of counts, but has shape {table.shape}. "
            "Make one with contingency_matrix."
        )
    shape = max(1, table.shape[0]), max(1, table.shape[1])
    checked = functools.partial(_checked, name=name, may_be_fractional=may_be_fractional)
    if is_sparse:
        return _read_sparse(table, shape, checked)
    if table.size == 0:
        return Counts((1, 1), np.zeros(1, np.int64), None)
    with on_device_of(table):
        return Counts(shape, checked(table.ravel()), None)


def _read_sparse(table: Any, shape: tuple[int, int], checked: Callable[[Array], Array]) -> Counts:
    if table.format != "csr" or not table.has_canonical_format:
        from scipy.sparse import csr_array

        # The counts are widened first, since repeated entries are added up.
        entries = table.tocoo()
        table = csr_array((checked(entries.data), (entries.row, entries.col)), shape)
    starts = table.indptr
    counts = checked(table.data[: starts[-1]])
    keys = (np.arange(len(starts) - 1) * shape[1]).repeat(starts[1:] - starts[:-1])
    keys += table.indices[: starts[-1]]
    if counts.all():
        return Counts(shape, counts, keys)
    return Counts(shape, counts[counts > 0], keys[counts > 0])


def _checked(values: Array, name: str, may_be_fractional: bool) -> Array:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {values.dtype}. It must hold counts, as integers below 2**63.")
    is_float = values.dtype.kind == "f"
    counts = as_integers(values, np.int64) if is_float else values.astype(np.int64, order="C", copy=False)
    if counts is None and may_be_fractional:
        if not (values.min() >= 0 and values.sum(dtype=np.float64) < 2**63):
            raise ValueError(
                f"{name} must hold counts or sums of weights: 0 or more, and below 2**63 in all."
            )
        return values.astype(np.float64)
    # As unsigned, a negative count is 2**63 or more.
    if counts is None or (largest := int(counts.view(np.uint64).max()) if len(counts) else 0) >= 2**63:
        raise ValueError(f"{name} must hold counts: whole numbers, 0 or more. Do not normalise or smooth it.")
    if largest * len(counts) < 2**63:
        return counts
    # The float sum shows a total far beyond the limit, and the sign of the integer sum one just beyond it.
    if float(counts.sum(dtype=np.float64)) > 1.5 * 2**63 or int(counts.sum()) < 0:
        raise ValueError(f"{name} counts 2**63 samples or more, which is too many. Scale it down.")
    return counts
