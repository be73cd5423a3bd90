"""One interface for the rows of X, resident or not: map, reduce, gather, and derive a working copy."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.groups import Groups
from .dask_graphs import is_dask
from .dask_store import by_chunk, store_of
from .merging import Merge
from .stores import Job, RowNumbers, Store, each_array, is_mapped, picked, readable_type

_INDEX_BYTES = 96  # Each row of a job also has a number, a label and results.
_LONGEST_PASS_BYTES = 2**31  # Ctrl-C is not seen during one loop over a file, so a larger one is streamed.


class Step(NamedTuple):
    """`function(backend, X, rows, *per_row, *shared)` makes a new matrix of `X[rows]`, or of X for None."""

    function: Callable[..., Array]
    shared: tuple[Any, ...] = ()
    per_row: tuple[Array, ...] = ()  # These arrays follow the order of the stored rows.

    def apply(self, backend: Backend, X: Array, rows: Array) -> Array:
        return self.function(backend, X, rows, *each_array(backend.asarray, self.per_row + self.shared))


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """A matrix whose rows are those of a store, in `order` (None for all), after `steps`.

    A pass is written once, as a function of a block. A resident matrix has an `array` and no steps, and is
    its own single block. Any other is read and converted block by block, each time that it is needed.
    """

    backend: Backend
    store: Store
    shape: tuple[int, int]
    dtype: np.dtype
    row_bytes: int  # A row takes this much memory on its way through the steps.
    array: Array = None
    order: np.ndarray | None = None
    steps: tuple[Step, ...] = ()

    @classmethod
    def resident(cls, backend: Backend, array: Array) -> "Rows":
        row_bytes = array.shape[1] * array.itemsize + _INDEX_BYTES
        return cls(backend, Store(array), array.shape, array.dtype, row_bytes, array)

    @classmethod
    def streamed(cls, backend: Backend, X: Any) -> "Rows":
        dtype = readable_type(X.dtype)
        store = store_of(X.astype(dtype) if is_dask(X) else X)
        return cls(backend, store, X.shape, dtype, X.shape[1] * dtype.itemsize + _INDEX_BYTES)

    @classmethod
    def of(cls, backend: Backend, X: Any) -> "Rows":
        """Make the caller's matrix resident if it is on the back end already, or fits there."""
        if is_dask(X) or X.dtype != readable_type(X.dtype):
            return cls.streamed(backend, X)
        if isinstance(X, backend.xp.ndarray):
            is_long = X.nbytes > _LONGEST_PASS_BYTES and is_mapped(X)
            return cls.streamed(backend, X) if is_long else cls.resident(backend, X)
        if not backend.can_hold(X.nbytes, len(X)):
            return cls.streamed(backend, X)
        # CuPy stages a transfer in a host buffer of its whole size, so a large matrix moves in blocks.
        moved = backend.asarray(X) if X.nbytes <= backend.window else cls.streamed(backend, X).gather()
        return cls.resident(backend, backend.hold(moved))

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def block_rows(self) -> int:
        """The most rows that a job may read."""
        return max(4, len(self) if self.array is not None else self.backend.window // self.row_bytes)

    def may_copy(self, size: int) -> bool:
        """Whether there is room to hold `size` bytes that are made from these rows."""
        if self.array is None or (size > self.backend.workspace and is_mapped(self.array)):
            return False
        return self.backend.can_hold(size, len(self))

    def derive(self, step: Step, dtype: np.dtype, rows: Array = None, width: int = 0) -> "Rows":
        """Return these rows, or all, after one more step. They are resident if there is room for them."""
        backend, shape = self.backend, (len(self if rows is None else rows), width or self.shape[1])
        if self.may_copy(dtype.itemsize * shape[0] * shape[1]):
            return Rows.resident(backend, backend.hold(step.apply(backend, self.array, rows)))
        order = self.order if rows is None else self.stored_rows(backend.to_host(rows))
        row_bytes = self.row_bytes + shape[1] * dtype.itemsize
        return Rows(backend, self.store, shape, dtype, row_bytes, None, order, (*self.steps, step))

    def in_blocks(self, float64_copies: int = 0) -> "Rows":
        """Return the same rows as streamed, in blocks that leave room for temporary copies of each."""
        row_bytes = self.row_bytes + 8 * float64_copies * self.shape[1]
        return dataclasses.replace(self, array=None, row_bytes=row_bytes)

    def columns(self, low: int, high: int) -> "Rows":
        """Return a range of the columns. The store must be local, and the steps must work value by value."""
        stored = self.store.arrays[0][:, low:high]
        array, shape = None if self.array is None else stored, (len(self), high - low)
        row_bytes = (self.row_bytes - _INDEX_BYTES) * shape[1] // self.shape[1] + _INDEX_BYTES
        return dataclasses.replace(self, store=Store(stored), shape=shape, row_bytes=row_bytes, array=array)

    def map(self, function: Callable[..., Array], *shared: Any, **cut: Any) -> Array:
        """Join the results of `function(backend, block, *shared, **cut)`, which has one for each row.

        The keywords `groups` and `first_row` describe all rows, and each block gets its own share of them.
        """
        if self.array is not None:
            return function(self.backend, self.array, *shared, **cut)
        out = None
        for rows, values in self.run(self._block_jobs(function, shared, **cut)):
            if out is None:
                out = self.backend.xp.empty((int(self.store.bounds[-1]), *values.shape[1:]), values.dtype)
            out[rows] = self.backend.asarray(values)
        return picked(out, None if self.order is None else self.backend.asarray(self.order))

    def reduce(self, function: Callable[..., Any], merge: Merge[Any], *shared: Any, **cut: Any) -> Any:
        """Merge the results of a function as in `map`, in a fixed order.

        The blocks hold all stored rows. Those that `order` leaves out are in none of the `groups`.
        """
        if self.array is not None:
            return function(self.backend, self.array, *shared, **cut)
        total = self.store.reduce(self.backend, self._block_jobs(function, shared, **cut), merge)
        return each_array(self.backend.asarray, total)

    def gather(self, rows: Array = None) -> Array:
        """Return these rows, or all, as an array. This is for few rows, or few columns."""
        if self.array is not None:
            return picked(self.array, rows)
        if rows is None and self.order is None:
            return self.map(_itself)
        rows = np.arange(len(self)) if rows is None else self.backend.to_host(rows)
        out = self.backend.xp.empty((len(rows), self.shape[1]), self.dtype)
        for places, block in self.map_at(rows, len(rows), _first_block):
            out[places] = block
        return out

    def map_at(
        self,
        rows: Array,
        longest: int,
        function: Callable[..., Any],
        per_row: tuple[Array, ...] = (),
        shared: tuple[Any, ...] = (),
        low: "Rows | None" = None,
    ) -> Iterator[tuple[Any, Any]]:
        """Yield positions in `rows`, and `function(backend, blocks, index, *per_row, *shared)` of those.

        The blocks hold the rows at `index`, from this matrix and from its `low` words if it has any.
        """
        backend, matrices = self.backend, [self] if low is None else [self, low]
        if self.array is not None:
            arrays = [matrix.array for matrix in matrices]
            for places in self.batches(rows, longest):
                inputs = (values[places] for values in per_row)
                yield places, function(backend, arrays, rows[places], *inputs, *shared)
            return
        rows = backend.to_host(rows)

        def job(places: RowNumbers) -> Job:
            inputs = (at_rows(backend, values, places) for values in per_row)
            made = self.job(rows[places], _on_all_rows, function, *inputs, *shared, low=low)
            return made._replace(note=places if isinstance(places, slice) else backend.asarray(places))

        yield from self.run(map(job, self.batches(rows, min(longest, self.block_rows // len(matrices)))))

    def batches(self, rows: Array, longest: int, by_chunks: bool = True) -> Iterator[RowNumbers]:
        """Cut the positions in `rows` into ascending batches.

        `by_chunks` keeps each within one Dask chunk.
        """
        length = max(1, min(longest, -(-len(rows) // self.store.slots)))
        if not (self.store.is_remote and by_chunks):
            yield from (slice(start, start + length) for start in range(0, len(rows), length))
            return
        _, order, edges = by_chunk(self.store.bounds, self.stored_rows(rows))
        for positions in np.split(order, edges[1:-1]):
            if len(positions):
                yield from np.array_split(positions, -(-len(positions) // length))

    def job(
        self, rows: RowNumbers, function: Callable[..., Any], *arguments: Any, low: "Rows | None" = None
    ) -> Job:
        """Describe `function(backend, blocks, *arguments)` on some rows.

        Arrays move to the job's back end.
        """
        if low is not None and low.array is not None:  # Resident low words have a store of their own.
            blocks = [at_rows(self.backend, matrix.array, rows) for matrix in (self, low)]
            return Job(slice(0), lambda backend, *_: function(backend, blocks, *arguments))
        return self._job(self.stored_rows(rows), function, arguments, low)

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        """Yield each job's note, and its result on our back end."""
        for note, result in self.store.run(self.backend, jobs):
            yield note, each_array(self.backend.asarray, result) if self.store.is_remote else result

    def stored_rows(self, rows: Any) -> Any:
        return rows if self.order is None else self.order[rows]

    def _job(
        self, stored: RowNumbers, function: Callable[..., Any], arguments: Any, low: "Rows | None" = None
    ) -> Job:
        def cut(step: Step) -> Step:
            return step._replace(per_row=tuple(at_rows(self.backend, each, stored) for each in step.per_row))

        recipes = [list(map(cut, matrix.steps)) for matrix in (self, low) if matrix is not None]
        return Job(stored, functools.partial(_convert_and_call, recipes, function), arguments)

    def _block_jobs(
        self, function: Callable[..., Any], shared: Any, groups: Groups | None = None, first_row: Any = None
    ) -> Iterator[Job]:
        """The stored rows are read where and as they lie, whatever our `order`."""
        backend, k, by_row = self.backend, 0, []
        if groups is not None:
            k = len(groups.sizes)
            # The codes may travel, so they get the fewest bits that will do.
            by_row = [self._as_stored(groups.codes, -1, np.min_scalar_type(-1 - k))]
            by_row += [
                self._as_stored(each, 0, each.dtype)
                for each in (groups.weights, groups.company)
                if each is not None
            ]
        # A slice of a Dask chunk takes no memory of its own, unless it is converted.
        is_view = self.store.is_remote and self.row_bytes == self.shape[1] * self.itemsize + _INDEX_BYTES
        for rows in self.store.blocks(backend.window // _INDEX_BYTES if is_view else self.block_rows):
            cut = (
                [each[rows] for each in by_row],
                k,
                None if first_row is None else first_row + rows.start,
            )
            yield self._job(rows, _on_block, (function, *cut, *shared))._replace(note=rows)

    def _as_stored(self, values: Array, elsewhere: int, dtype: np.dtype) -> Array:
        if self.order is None:
            return values.astype(dtype, copy=False)
        stored = self.backend.xp.full(int(self.store.bounds[-1]), elsewhere, dtype)
        stored[self.backend.asarray(self.order)] = values
        return stored


def at_rows(backend: Backend, values: Array, rows: RowNumbers) -> Array:
    return values[rows if isinstance(rows, slice) else backend.asarray(rows)]


def _convert_and_call(
    recipes: list[list[Step]],
    function: Callable[..., Any],
    backend: Backend,
    stored: list[Array],
    index: Array,
    *arguments: Any,
) -> Any:
    block = backend.asarray(stored[0].astype(readable_type(stored[0].dtype), copy=False))

    def converted(steps: list[Step]) -> Array:
        matrix, rows = block, None if index is None else backend.asarray(index)
        for step in steps:
            matrix, rows = step.apply(backend, matrix, rows), None
        return picked(matrix, rows)

    return function(backend, list(map(converted, recipes)), *each_array(backend.asarray, arguments))


def _on_block(
    backend: Backend,
    blocks: list[Array],
    function: Any,
    by_row: list[Array],
    k: int,
    first_row: Any,
    *shared: Any,
) -> Any:
    groups = Groups.counted(backend, by_row[0], k, *by_row[1:2]) if by_row else None
    if groups and by_row[2:]:
        groups.company = by_row[2]
    cut = {"groups": groups, "first_row": first_row}
    return function(
        backend, blocks[0], *shared, **{key: each for key, each in cut.items() if each is not None}
    )


def _on_all_rows(backend: Backend, blocks: list[Array], function: Callable[..., Any], *inputs: Any) -> Any:
    return function(backend, blocks, backend.xp.arange(len(blocks[0])), *inputs)


def _itself(backend: Backend, block: Array) -> Array:
    return block


def _first_block(backend: Backend, blocks: list[Array], index: Array) -> Array:
    return blocks[0]
