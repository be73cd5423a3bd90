"""Reads X from Arrow, Polars or pandas columns whose cells hold whole rows, as embeddings are stored."""

from typing import Any

import numpy as np

from .._backends import imported
from .columns import as_arrow, without_extension


def matrix_of_lists(column: Any) -> np.ndarray:
    """Return the rows in a column of equally long lists, or of Arrow's 1-D tensors.

    One chunk is not copied.
    """
    pa, compute = imported("pyarrow"), imported("pyarrow.compute")
    column = as_arrow(column)
    if len(getattr(column.type, "shape", ())) > 1:
        raise ValueError(f"its cells are tensors of shape {column.type.shape}, which need flattening")
    column = without_extension(column)
    if not hasattr(column.type, "value_type") or pa.types.is_dictionary(column.type):
        return column.to_numpy(zero_copy_only=False)  # The caller explains that X must be 2-D.
    lengths = compute.min_max(compute.list_value_length(column)).as_py()
    if column.null_count or lengths["min"] != lengths["max"]:
        raise ValueError("its cells are null, or lists of different lengths")
    values = compute.list_flatten(column).to_numpy(zero_copy_only=False)
    return values.reshape(len(column), lengths["max"] or 0)
