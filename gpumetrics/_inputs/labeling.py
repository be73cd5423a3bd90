"""Labels in the one form that the statistics read: integers, and what they stand for."""

import functools
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._backends import Array
from .._backends.gpu import require_cupy

MISSING = -1

# Makes a labeling of a range of another's values, given the position of the first. It can be pickled.
Reader: TypeAlias = Callable[[Array, int], "Labeling"]


class Labeling:
    """One integer per sample, in `values`: a NumPy or CuPy array of any integer dtype and any strides.

    With a `dictionary` (distinct labels in any order, as a NumPy array or a function that makes one), the
    values are positions in it, and MISSING if `has_missing`. Without one, the values are the labels
    themselves, once cast to `dtype`.
    """

    __slots__ = ("_dictionary", "dtype", "has_missing", "values")

    is_unread = False

    def __init__(
        self, values: Array, dictionary: Any = None, has_missing: bool = False, dtype: np.dtype | None = None
    ) -> None:
        self.values = values
        self._dictionary = dictionary
        self.has_missing = has_missing
        self.dtype = values.dtype if dtype is None else dtype

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dictionary(self) -> Any:
        # Strings become Python objects only now, which most scores never need.
        if callable(self._dictionary):
            self._dictionary = self._dictionary()
        return self._dictionary

    def take(self, positions: Array, has_nulls: bool = False) -> "Labeling":
        """Return the samples at these positions of a labeling on the host.

        With `has_nulls`, some are MISSING.
        """
        if not self.has_missing and np.array_equal(self.values, np.arange(len(self))):
            return Labeling(positions, self._dictionary, has_nulls)
        lookup = np.append(self.values, MISSING).astype(np.int32)
        values = (lookup if isinstance(positions, np.ndarray) else require_cupy().asarray(lookup))[positions]
        has_missing = has_nulls or (self.has_missing and bool((values == MISSING).any()))
        return Labeling(values, self._dictionary, has_missing)

    def with_values(self, values: Array) -> "Labeling":
        return Labeling(values, self._dictionary, self.has_missing, self.dtype)

    def reader(self) -> Reader:
        return functools.partial(_block, dictionary=self.dictionary, nulls=self.has_missing, dtype=self.dtype)

    @property
    def has_dictionary(self) -> bool:
        return self._dictionary is not None

    def count_missing(self) -> int:
        return int((self.values == MISSING).sum()) if self.has_missing else 0

    def labels_of(self, values: np.ndarray) -> np.ndarray:
        """Return the user's labels that these values stand for."""
        dictionary = self.dictionary
        return values.astype(self.dtype, copy=False) if dictionary is None else dictionary[values]

    def value_of(self, label: Any) -> int | None:
        """Return the value that stands for `label`, or None if none can."""
        if label is None:
            return None
        dictionary = self.dictionary
        if dictionary is not None:
            found = np.flatnonzero(dictionary == label)
            return int(found[0]) if len(found) else None
        is_whole = isinstance(label, Real | np.bool_) and float(label).is_integer()
        return int(label) if is_whole else None  # type: ignore[arg-type]


class UnreadLabeling(Labeling):
    """Holds labels that are too many to encode at once: a Dask array, or a memory map of anything but
    integers.

    The values are the user's own and are not checked yet. Only what `reader` makes of a range is of use.
    """

    __slots__ = ("_reader",)

    is_unread = True

    def __init__(self, values: Any, reader: Reader) -> None:
        super().__init__(values)
        self._reader = reader

    def reader(self) -> Reader:
        return self._reader


def is_ascending(labels: np.ndarray) -> bool:
    """Sorting leaves distinct labels in this state unless their order is partial, as that of sets is."""
    return bool((labels[:-1] < labels[1:]).all())


def as_objects(labels: np.ndarray) -> list[Any]:
    """Return labels as Python objects.

    `tolist` gives bare integers for times that Python's types cannot hold.
    """
    objects = labels.tolist()
    return list(labels) if labels.dtype.kind in "mM" and int in map(type, objects) else objects


def _block(values: Array, start: int, dictionary: Any, nulls: bool, dtype: np.dtype) -> Labeling:
    return Labeling(values, dictionary, nulls and bool((values == MISSING).any()), dtype)
