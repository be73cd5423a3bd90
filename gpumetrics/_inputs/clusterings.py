"""Reads many clusterings of the same samples."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array
from .._streaming.dask_graphs import is_dask, with_known_shape
from .arrays import as_array, require_same_index
from .labeling import Labeling
from .labels import Missing, check_missing, read_labels, require_same_length
from .noise import require_noise_type

_FORMS = "a mapping of name to labels, a data frame, a sequence of labelings or an (m, n) array"


class Clusterings(NamedTuple):
    """Held as one labeling each, or as the (m, n) array of integers that the caller passed."""

    names: list[Hashable]
    n_samples: int
    labelings: Sequence[Labeling] = ()
    stack: Array | None = None

    def labeling(self, index: int) -> Labeling:
        return self.labelings[index] if self.stack is None else Labeling(self.stack[index])

    def with_arrays(self, arrays: Sequence[Array]) -> "Clusterings":
        """Return the same clusterings, held in copies of `arrays`."""
        if self.stack is not None:
            return self._replace(stack=arrays[0])
        return self._replace(labelings=list(map(Labeling.with_values, self.labelings, arrays)))

    @property
    def may_have_missing(self) -> bool:
        return any(labeling.has_missing or labeling.is_unread for labeling in self.labelings)

    @property
    def arrays(self) -> list[Array]:
        """What `select_backend` should see."""
        return [labeling.values for labeling in self.labelings] if self.stack is None else [self.stack]


def read_clusterings(
    value: Any, missing: Missing = "raise", noise: Any = None, **alongside: object
) -> Clusterings:
    """Clusterings without names are numbered from 0. Pandas inputs `alongside` must have their index."""
    check_missing(missing)
    columns = _named_columns(value)
    if columns is None and (hasattr(value, "shape") or hasattr(value, "__cuda_array_interface__")):
        value = _checked_stack(value)
        is_plain = not (hasattr(value, "mask") or is_dask(value))
        if is_plain and value.dtype.kind in "iu" and value.dtype.isnative:
            require_noise_type(Labeling(value), noise, "clusterings")
            return Clusterings(list(range(len(value))), value.shape[1], stack=value)
        columns = [(index, value[index]) for index in range(len(value))]
    elif columns is None:
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise TypeError(f"clusterings must be {_FORMS}, not {type(value).__name__}.")
        columns = list(enumerate(value))
    return _read_columns(columns, missing, noise, alongside)


def _named_columns(value: Any) -> list[tuple[Hashable, Any]] | None:
    if hasattr(value, "column_names"):  # Arrow's tables have this.
        return list(zip(value.column_names, value.columns, strict=True))
    if hasattr(value, "get_columns"):  # Polars' frames have this.
        return [(column.name, column) for column in value.get_columns()]
    if isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items")):
        return list(value.items())
    return None


def _checked_stack(value: Any) -> Array:
    if is_dask(value):
        stack = with_known_shape(value)
    else:
        stack = value if isinstance(value, np.ma.MaskedArray) else as_array(value, "clusterings")
    if stack.ndim != 2 or len(stack) == 0:
        raise ValueError(
            f"clusterings must be {_FORMS}, but has shape {stack.shape}. Put a single clustering in a list."
        )
    if stack.shape[0] > stack.shape[1]:
        raise ValueError(
            f"clusterings has shape {stack.shape}, with more clusterings (rows) than samples, so it is "
            "probably transposed. Pass clusterings.T, or list(clusterings) if the shape is right."
        )
    return stack


def _read_columns(
    columns: list[tuple[Hashable, Any]], missing: Missing, noise: Any, alongside: dict[str, object]
) -> Clusterings:
    names = [name for name, _ in columns]
    if not names:
        raise ValueError("clusterings is empty. Pass at least one.")
    if len(set(names)) < len(names):
        raise ValueError("clusterings has two columns of the same name. Rename one.")
    if np.isscalar(columns[0][1]):
        raise ValueError(
            f"clusterings must be {_FORMS}, but holds labels. Put a single clustering in a list."
        )
    arguments = [f"clusterings[{name!r}]" for name in names]
    values = [labels for _, labels in columns]
    labelings = [
        read_labels(labels, name, missing, noise) for labels, name in zip(values, arguments, strict=True)
    ]
    for argument, labeling in zip(arguments, labelings, strict=True):
        require_same_length(arguments[0], len(labelings[0]), argument, len(labeling))
    require_same_index(**alongside, **dict(zip(arguments, values, strict=True)))
    return Clusterings(names, len(labelings[0]), labelings)
