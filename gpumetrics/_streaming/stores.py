"""Where the rows of a large X lie, and how work gets to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends.interface import Backend
from .._backends.runtime import Array

Rows: TypeAlias = slice | np.ndarray  # on the host

_COPY_TASK_BYTES = 2**20


class Job(NamedTuple):
    """`function(backend, block, index, *arguments)`. The block has `rows` at `index`, or is them for None."""

    rows: Rows
    function: Callable[..., Any]  # must pickle
    arguments: tuple[Any, ...]
    note: Any = None  # stays with the caller, and comes back beside the result
    seconds: float = 0.0


class Store(ABC):
    sample: Array  # an array that lives where the rows do
    bounds: np.ndarray  # no slice of a job may cross one of these rows
    is_remote = False
    slots = 1  # jobs that run at once
    step_seconds = 0.0  # for a round of jobs, however small

    @abstractmethod
    def run(self, backend: Backend, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        """Each job's note and result, in order. Jobs are drawn only as they are needed."""

    @abstractmethod
    def reduce(self, backend: Backend, jobs: Iterable[Job], merge: Callable[[Any, Any], Any]) -> Any:
        """The results of at least one job, merged in a fixed order."""


class ArrayStore(Store):
    """One array, in memory, in a file or on a GPU. Jobs run in turn, each on the whole back end."""

    def __init__(self, array: Array, dtype: np.dtype) -> None:
        self.sample, self.dtype, self.bounds = array, dtype, np.array([0, len(array)])

    def run(self, backend: Backend, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        for job in jobs:
            yield job.note, job.function(backend, *self._read(backend, job.rows), *job.arguments)

    def reduce(self, backend: Backend, jobs: Iterable[Job], merge: Callable[[Any, Any], Any]) -> Any:
        results = self.run(backend, jobs)
        _, total = next(results)
        for _, result in results:
            total = merge(total, result)
        return total

    def _read(self, backend: Backend, rows: Rows) -> tuple[Array, Array]:
        array = self.sample
        if isinstance(rows, slice):
            block = array[rows]
            return backend.asarray(block if block.dtype == self.dtype else block.astype(self.dtype)), None
        if isinstance(array, backend.xp.ndarray) and array.dtype == self.dtype:
            return array, backend.asarray(rows)
        if not isinstance(array, np.ndarray):
            return backend.asarray(array[backend.deliver(rows)]), None
        block = np.empty((len(rows), array.shape[1]), self.dtype)
        length = max(1, _COPY_TASK_BYTES // block.strides[0])

        def copy(start: int) -> None:
            block[start : start + length] = picked(array, rows[start : start + length])

        backend.map(copy, range(0, len(rows), length))
        return backend.asarray(block), None


def picked(X: Array, rows: Array) -> Array:
    """`X[rows]`, or X for None."""
    if rows is None:
        return X
    # `take` is three times as fast, but would first make a contiguous copy of all of X.
    return X.take(rows, axis=0) if X.flags.c_contiguous and getattr(X.flags, "aligned", True) else X[rows]


def each_array(function: Callable[[Array], Array], value: Any) -> Any:
    """`value` with `function` applied to the arrays in it, through any tuples and lists."""
    if isinstance(value, tuple | list):
        parts = [each_array(function, part) for part in value]
        return value._make(parts) if hasattr(value, "_make") else type(value)(parts)
    return function(value) if hasattr(value, "__dlpack_device__") else value
