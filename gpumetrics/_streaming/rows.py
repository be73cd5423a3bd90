"""A matrix that is never held whole: its rows are read and converted when a job needs them."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends.interface import Backend
from .._backends.runtime import Array
from .stores import ArrayStore, Job, Rows, Store, each_array, picked

_INDEX_BYTES = 96  # per row of a job, for its row numbers, labels and results


class Step(NamedTuple):
    """`function(backend, X, rows, *per_row, *shared)` makes a new matrix of `X[rows]`, or of X for None."""

    function: Callable[..., Array]
    shared: tuple[Any, ...] = ()
    per_row: tuple[Array, ...] = ()

    def apply(self, backend: Backend, X: Array, rows: Array) -> Array:
        return self.function(backend, X, rows, *each_array(backend.asarray, self.per_row + self.shared))


@dataclasses.dataclass(frozen=True, eq=False)
class Deferred:
    """The store's rows in `order` (None for all), after `steps`."""

    store: Store
    shape: tuple[int, int]
    dtype: np.dtype
    row_bytes: int  # that a row takes on its way through the steps
    order: np.ndarray | None = None
    steps: tuple[Step, ...] = ()

    @classmethod
    def over(cls, store: Store, shape: tuple[int, int], dtype: np.dtype) -> "Deferred":
        return cls(store, shape, dtype, shape[1] * dtype.itemsize + _INDEX_BYTES)

    @classmethod
    def of(cls, X: Array, dtype: np.dtype | None = None) -> "Deferred":
        """An array, read as `dtype` or else as it is."""
        dtype = X.dtype if dtype is None else dtype
        return X if isinstance(X, cls) else cls.over(ArrayStore(X, dtype), X.shape, dtype)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    def then(self, step: Step, dtype: np.dtype, width: int, rows: np.ndarray | None = None) -> "Deferred":
        """These rows, or all, after one more step. Its `per_row` arrays follow the store's order."""
        order = self.order if rows is None else self.stored_rows(rows)
        shape = len(self if order is None else order), width
        row_bytes = self.row_bytes + width * dtype.itemsize
        return Deferred(self.store, shape, dtype, row_bytes, order, (*self.steps, step))

    def with_scratch(self) -> "Deferred":
        """In blocks that leave room for a float64 copy of each."""
        return dataclasses.replace(self, row_bytes=self.row_bytes + 8 * self.shape[1])

    def stored_rows(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.order is None else self.order[rows]

    def window_rows(self, backend: Backend) -> int:
        """The most rows that a job may read."""
        return max(4, backend.window // self.row_bytes)

    def blocks(self, backend: Backend) -> Iterator[slice]:
        """All of the store's rows, in the ranges that are cheapest to read."""
        length = self.window_rows(backend)
        if self.store.is_remote and self.row_bytes == self.shape[1] * self.itemsize + _INDEX_BYTES:
            length = backend.window // _INDEX_BYTES  # part of a chunk, as it lies, takes no memory
        for start, stop in itertools.pairwise(self.store.bounds.tolist()):
            count = -((start - stop) // max(1, length))
            edges = (start + (stop - start) * block // count for block in range(count + 1))
            yield from itertools.starmap(slice, itertools.pairwise(edges))


def job(
    backend: Backend, matrices: Sequence[Deferred], rows: Rows, function: Callable[..., Any], *arguments: Any
) -> Job:
    """`function(backend, blocks, *arguments)`, on some of the rows of the store that `matrices` share.

    Arrays among the arguments are moved to the job's back end.
    """

    def cut(step: Step) -> Step:
        return step._replace(per_row=tuple(at_rows(backend, values, rows) for values in step.per_row))

    recipes = [[cut(step) for step in matrix.steps] for matrix in matrices]
    return Job(rows, functools.partial(_convert_and_call, recipes, function), arguments)


def at_rows(backend: Backend, values: Array, rows: Rows) -> Array:
    return values[rows if isinstance(rows, slice) else backend.asarray(rows)]


def _convert_and_call(
    recipes: list[list[Step]],
    function: Callable[..., Any],
    backend: Backend,
    block: Array,
    index: Array,
    *arguments: Any,
) -> Any:
    def converted(steps: list[Step]) -> Array:
        matrix, rows = block, index
        for step in steps:
            matrix, rows = step.apply(backend, matrix, rows), None
        return picked(matrix, rows)

    return function(backend, list(map(converted, recipes)), *each_array(backend.asarray, arguments))
