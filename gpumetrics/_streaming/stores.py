"""The one streaming engine. A store holds arrays of one length, and runs jobs on blocks of their rows."""

import itertools
import mmap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends import Array, Backend
from .merging import Merge, Size, merge_in_turn

RowNumbers: TypeAlias = slice | np.ndarray  # They are always on the host.

_COPY_TASK_BYTES = 2**20


class Job(NamedTuple):
    """A call of `function(backend, blocks, index, *arguments)`, with a block of each array as it is stored.

    The blocks hold `rows` at the positions `index`. If that is None, they hold exactly those rows.
    Only a store of one array takes rows that are no slice.
    """

    rows: RowNumbers
    function: Callable[..., Any]  # It has to pickle.
    arguments: tuple[Any, ...] = ()
    note: Any = None  # This stays with the caller, and comes back beside the result.
    seconds: float = 0.0  # This is the job's share of the progress bar.


class Store:
    """Arrays in memory, in files or on a GPU. Jobs run in turn, each on the whole back end."""

    is_remote = False
    slots = 1  # This many jobs run at once.
    step_seconds = 0.0  # A round of jobs takes this long, however small it is.

    def __init__(self, *arrays: Array) -> None:
        self.arrays = arrays
        self.bounds = np.array([0, len(arrays[0])])  # No slice of a job may cross one of these rows.

    def blocks(self, longest: int) -> Iterator[slice]:
        """Cut all rows into even slices that jobs can take."""
        for start, stop in itertools.pairwise(self.bounds.tolist()):
            count = -((start - stop) // max(1, longest))
            edges = (start + (stop - start) * block // count for block in range(count + 1))
            yield from itertools.starmap(slice, itertools.pairwise(edges))

    def run(self, backend: Backend, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        """Yield each job's note and result, in order. Jobs are drawn only as they are needed."""
        for job in jobs:
            yield job.note, job.function(backend, *self._read(backend, job.rows), *job.arguments)

    def reduce(
        self, backend: Backend, jobs: Iterable[Job], merge: Merge[Any], size: Size[Any] = lambda _: 0
    ) -> Any:
        """Merge the results of at least one job, in a fixed order. Results that grow need their `size`."""
        return merge_in_turn(merge, (result for _, result in self.run(backend, jobs)), size)

    def _read(self, backend: Backend, rows: RowNumbers) -> tuple[list[Array], Array]:
        if isinstance(rows, slice):
            return [array[rows] for array in self.arrays], None
        [array] = self.arrays
        if isinstance(array, backend.xp.ndarray) and array.dtype == readable_type(array.dtype):
            return [array], rows
        if not isinstance(array, np.ndarray):
            return [array[backend.deliver(rows)]], None
        block = np.empty((len(rows), array.shape[1]), readable_type(array.dtype))
        length = max(1, _COPY_TASK_BYTES // block.strides[0])

        def copy(start: int) -> None:
            block[start : start + length] = picked(array, rows[start : start + length])

        backend.map(copy, range(0, len(rows), length))
        return [block], None


def readable_type(dtype: np.dtype) -> np.dtype:
    """Return the type in which the loops read real numbers of this type. Kind V is bfloat16."""
    if dtype.kind in "bV":
        return np.dtype(np.uint8 if dtype.kind == "b" else np.float32)
    if dtype.itemsize > 8:
        return np.dtype(np.float64)
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def is_mapped(array: object) -> bool:
    """Whether this is a NumPy array over a memory map, or any view of one."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def picked(X: Array, rows: Array) -> Array:
    """Return `X[rows]`, or X for None."""
    if rows is None:
        return X
    # `take` is three times as fast, but would first make a contiguous copy of all of X.
    return X.take(rows, axis=0) if X.flags.c_contiguous and getattr(X.flags, "aligned", True) else X[rows]


def each_array(function: Callable[[Array], Array], value: Any) -> Any:
    """Return `value` with `function` applied to the arrays in it, through any tuples and lists."""
    if isinstance(value, tuple | list):
        members = [each_array(function, member) for member in value]
        return value._make(members) if hasattr(value, "_make") else type(value)(members)
    return function(value) if hasattr(value, "__dlpack_device__") else value
