"""Reads `sample_weight=`. Its values are checked by whichever pass first sums them."""

from typing import Any, TypeAlias

import numpy as np

from .._backends import Array
from .._backends.label_loops import WeightFacts
from .._streaming.dask_graphs import is_dask, with_known_shape
from .arrays import as_array, refusing_complex, require_same_index

# One number per sample, in any container that labels may have, or None.
SampleWeight: TypeAlias = Any

TOO_HEAVY = "sample_weight sums to 2**63 or more, which is too much. Scale it down."
NO_WEIGHT = "sample_weight is 0 for every sample, which leaves nothing to score. Give some a positive weight."


class Weights:
    """Holds unchecked weights, and can be cut into blocks as a labeling can."""

    def __init__(self, values: Array, start: int = 0) -> None:
        self.values, self.is_unread = values, is_dask(values)

    def __len__(self) -> int:
        return len(self.values)

    def reader(self) -> type["Weights"]:
        return Weights


def read_weights(value: SampleWeight, n: int, **alongside: object) -> Weights | None:
    """Pandas inputs `alongside` must have the index of the weights."""
    if value is None:
        return None
    if np.isscalar(value):
        raise TypeError(f"sample_weight must hold one number for each sample, not {value!r}.")
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray):
        value = np.ma.filled(value.astype(np.float64), np.nan)
    values = with_known_shape(value) if is_dask(value) else as_array(value, "sample_weight")
    if values.shape != (n,):
        raise ValueError(
            f"sample_weight has shape {values.shape}. Pass one number for each of the {n:,} samples."
        )
    require_same_index(**alongside, sample_weight=value)
    if values.dtype.kind == "O" and not is_dask(values):
        values = _from_objects(values)
    if values.dtype.kind not in "biuf":
        raise TypeError(f"sample_weight has dtype {values.dtype}. It must hold real numbers.")
    return Weights(values)


def is_readable(dtype: np.dtype) -> bool:
    return dtype.isnative and dtype.char not in "?eg"


def as_numbers(block: Array) -> Array:
    """Return weights in a type that the loops read."""
    if is_readable(block.dtype):
        return block
    return block.astype(
        np.float64 if block.dtype.kind == "f" else np.uint64 if block.dtype.kind == "u" else np.int64
    )


def check_weights(facts: WeightFacts) -> None:
    if facts.has_negative or facts.total != facts.total:
        found = "a negative number" if facts.has_negative else "NaN or a null"
        raise ValueError(f"sample_weight holds {found}. Weights must be finite, and 0 or more.")
    # A float sum cannot tell the totals that are close to the limit apart.
    if facts.total > 2**63 * (1 + 1e-9 * facts.is_whole):
        raise ValueError(
            TOO_HEAVY if facts.total < np.inf else "sample_weight holds or sums to infinity. Scale it down."
        )


def _from_objects(values: np.ndarray) -> np.ndarray:
    try:
        if any(isinstance(value, str | bytes) for value in values):
            raise TypeError
        with refusing_complex():
            return values.astype(np.float64)
    except (TypeError, OverflowError, np.exceptions.ComplexWarning):
        raise ValueError(
            "sample_weight holds a null or something else that is no finite real number."
        ) from None
