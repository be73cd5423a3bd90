"""X and its working copies: arrays where there is room for them, and `Deferred` where there is not."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._backends import Array, Backend
from .._inputs.arrays import is_mapped
from .._inputs.magnitudes import largest_magnitude
from .._streaming.dask_store import by_chunk
from .._streaming.rows import Deferred, Step, at_rows, job
from .._streaming.stores import Job, Rows, picked
from .tiling.work_lists import ranges

FLOAT64 = np.dtype(np.float64)

_LONGEST_PASS_BYTES = 2**31  # of a file, in one loop, during which Ctrl-C is not seen


def is_remote(X: Array) -> bool:
    return isinstance(X, Deferred) and X.store.is_remote


def placed(backend: Backend, X: Array) -> Array:
    """X where the back end computes, if it is there or fits there."""
    if isinstance(X, Deferred):
        return X
    if isinstance(X, backend.xp.ndarray):
        return Deferred.of(X) if X.nbytes > _LONGEST_PASS_BYTES and is_mapped(X) else X
    if not backend.can_hold(X.nbytes, len(X)):
        return Deferred.of(X)
    # In blocks, because CuPy stages a transfer in a host buffer of its whole size.
    is_small = X.nbytes <= backend.window
    return backend.hold(backend.asarray(X) if is_small else gathered(backend, Deferred.of(X)))


def may_copy(backend: Backend, X: Array, size: int) -> bool:
    """Whether `size` bytes that are made from X may be held at once."""
    if isinstance(X, Deferred) or (size > backend.workspace and is_mapped(X)):
        return False
    return backend.can_hold(size, len(X))


def derived(backend: Backend, X: Array, step: Step, dtype: np.dtype, rows: Array = None) -> Array:
    """`X[rows]`, or X, after a step that keeps its width."""
    if may_copy(backend, X, len(X if rows is None else rows) * X.shape[1] * dtype.itemsize):
        return backend.hold(step.function(backend, X, rows, *step.per_row, *step.shared))
    return Deferred.of(X).then(step, dtype, X.shape[1], None if rows is None else backend.to_host(rows))


def scaling(scale: float, dtype: np.dtype, width: int) -> Step:
    return Step(_scaled, (scale, dtype, width))


def _scaled(backend: Backend, X: Array, rows: Array, scale: float, dtype: np.dtype, width: int) -> Array:
    return backend.scaled_rows(X, backend.xp.arange(len(X)) if rows is None else rows, scale, dtype, width)


def gathered(backend: Backend, X: Array, rows: Array = None) -> Array:
    """`X[rows]`, or X, as an array. For few rows, or few columns."""
    if not isinstance(X, Deferred):
        return picked(X, rows)
    if rows is None and X.order is None:
        return per_row(backend, X, _itself)
    rows = np.arange(len(X)) if rows is None else backend.to_host(rows)
    out = backend.xp.empty((len(rows), X.shape[1]), X.dtype)
    for places, block in over_rows(backend, [X], rows, X.window_rows(backend), _first_block):
        out[places] = block
    return out


def _itself(backend: Backend, block: Array) -> Array:
    return block


def _first_block(backend: Backend, blocks: list[Array], rows: Array) -> Array:
    return blocks[0]


def block_jobs(
    backend: Backend, X: Deferred, function: Callable[..., Any], arguments: Callable[[slice], tuple[Any, ...]]
) -> Iterator[Job]:
    """`function(backend, block, *arguments(rows))` for all of the store's rows, with those as the note."""
    for rows in X.blocks(backend):
        yield job(backend, [X], rows, _on_block, function, *arguments(rows))._replace(note=rows)


def _on_block(backend: Backend, blocks: list[Array], function: Callable[..., Any], *inputs: Any) -> Any:
    return function(backend, blocks[0], *inputs)


def per_row(
    backend: Backend,
    X: Array,
    function: Callable[..., Array],
    arguments: Callable[[slice], tuple[Any, ...]] = lambda rows: (),
) -> Array:
    """The joined results of a function that has one for each row of a block, in the store's order."""
    if not isinstance(X, Deferred):
        return function(backend, X, *arguments(slice(0, len(X))))
    out = None
    for rows, values in X.store.run(backend, block_jobs(backend, X, function, arguments)):
        if out is None:
            out = backend.xp.empty((int(X.store.bounds[-1]), *values.shape[1:]), values.dtype)
        out[rows] = backend.asarray(values)
    return out


def reduced(
    backend: Backend,
    X: Array,
    function: Callable[..., Any],
    merge: Callable[[Any, Any], Any],
    arguments: Callable[[slice], tuple[Any, ...]] = lambda rows: (),
) -> Any:
    """The merged results of a function of a block."""
    if not isinstance(X, Deferred):
        return function(backend, X, *arguments(slice(0, len(X))))
    return X.store.reduce(backend, block_jobs(backend, X, function, arguments), merge)


def largest(backend: Backend, X: Array) -> float:
    """The largest absolute value in X, which must be finite."""
    return reduced(backend, X, largest_magnitude, max)


def row_batches(X: Deferred, rows: np.ndarray, length: int, by_place: bool = True) -> Iterator[Rows]:
    """Ascending positions in `rows`, at most `length` at a time. `by_place` keeps each within one chunk."""
    length = min(length, -(-len(rows) // X.store.slots))
    if not (X.store.is_remote and by_place):
        yield from (slice(*span) for span in ranges(len(rows), length))
        return
    _, order, edges = by_chunk(X.store.bounds, X.stored_rows(rows))
    for positions in np.split(order, edges[1:-1]):
        if len(positions):
            yield from np.array_split(positions, -(-len(positions) // length))


def over_rows(
    backend: Backend,
    matrices: Sequence[Array],
    rows: Array,
    length: int,
    function: Callable[..., Any],
    per_row: tuple[Array, ...] = (),
    shared: tuple[Any, ...] = (),
) -> Iterator[tuple[Any, Any]]:
    """Positions in `rows`, and `function(backend, blocks, index, *per_row, *shared)` of them, in batches.

    The blocks hold those rows of each matrix at `index`. The matrices are all arrays, or all deferred alike.
    """
    X = matrices[0]
    if not isinstance(X, Deferred):
        for batch in itertools.starmap(slice, ranges(len(rows), length)):
            yield batch, function(backend, matrices, rows[batch], *(row[batch] for row in per_row), *shared)
        return
    rows = backend.to_host(rows)

    def batch_job(places: Rows) -> Job:
        inputs = (at_rows(backend, values, places) for values in per_row)
        made = job(backend, matrices, X.stored_rows(rows[places]), _on_all_rows, function, *inputs, *shared)
        return made._replace(note=places if isinstance(places, slice) else backend.asarray(places))

    length = min(length, X.window_rows(backend) // len(matrices))
    yield from X.store.run(backend, map(batch_job, row_batches(X, rows, max(1, length))))


def _on_all_rows(backend: Backend, blocks: list[Array], function: Callable[..., Any], *inputs: Any) -> Any:
    return function(backend, blocks, backend.xp.arange(len(blocks[0])), *inputs)
