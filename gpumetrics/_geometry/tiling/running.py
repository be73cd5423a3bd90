"""Runs a work list: directly on resident points, and as jobs on deferred ones."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.work import COLUMN_START, COLUMN_STOP, Pairs, Rule, Source
from ..._streaming.rows import Deferred, at_rows, job
from ..._streaming.stores import Job
from .split_work import Part, row_parts, window_phases
from .work_lists import item_seconds, run_rounds


class _Result(NamedTuple):
    """An argument that a loop writes to. The job makes it, filled with `initial`, and returns it."""

    shape: tuple[int, ...]
    dtype: Any
    initial: Any = 0


# The arguments of a loop for one part, and what takes that part's results into the whole list's.
_Local = tuple[tuple[Any, ...], Callable[..., None]]


def run(
    backend: Backend,
    loop: Callable[..., None],
    source: Source,
    rows: Array,
    items: np.ndarray,
    *arguments: Any,
) -> None:
    """Run one of the back end's `tile_` loops."""
    if not isinstance(source[0], Deferred):
        run_rounds(backend, loop, source, rows, items, *arguments)
    elif len(items):
        assert isinstance(source, Pairs)
        _run_jobs(backend, loop.__name__, source, backend.to_host(rows), items, arguments)


def part_job(
    backend: Backend, source: Pairs, part: Part, function: Callable[..., Any], *arguments: Any
) -> Job:
    """`function(backend, source, rows, items, *arguments)`, with the part's own source, rows and items."""
    matrices = [matrix for matrix in (source.left, source.left_low) if matrix is not None]
    rest = source._replace(left=None, left_low=None)
    if part.rows is not None:
        rest = rest._replace(right=None, right_low=None)
    if source.centres is not None:
        rest = rest._replace(right_codes=at_rows(backend, source.right_codes, part.columns))
    call = functools.partial(_with_local_source, function, part.items)
    made = job(backend, matrices, source.left.stored_rows(part.points), call, rest, part.rows, *arguments)
    return made._replace(seconds=float(item_seconds(backend.rates(source), part.items).sum()))


def _with_local_source(
    function: Callable[..., Any],
    items: np.ndarray,
    backend: Backend,
    blocks: list[Array],
    source: Pairs,
    rows: Array,
    *arguments: Any,
) -> Any:
    points, low = blocks[0], blocks[1] if len(blocks) > 1 else None
    source = source._replace(left=points, left_low=low)
    if rows is None:
        return function(backend, source, backend.xp.arange(len(points)), items, *arguments)
    return function(backend, source._replace(right=points, right_low=low), rows, items, *arguments)


def _run_jobs(
    backend: Backend,
    name: str,
    source: Pairs,
    rows: np.ndarray,
    items: np.ndarray,
    arguments: tuple[Any, ...],
) -> None:
    def loop_job(part: Part) -> Job:
        own_source, inputs = (
            _own_matrices(source, part, *arguments) if name == "tile_quadratic" else (source, arguments)
        )
        local, take_in = _LOCALISERS[name](backend, part, *inputs)
        return part_job(backend, own_source, part, _run_loop, name, *local)._replace(note=take_in)

    phases: Iterator[Iterator[Part]]
    if isinstance(source.right, Deferred):
        phases = window_phases(backend, source, rows, items, mirrored=name == "tile_sums" and arguments[1])
    else:
        phases = iter([row_parts(backend, source, rows, items)])
    # Only a fold starts from the results of the phase before, and has to wait for them.
    for parts in phases if name == "tile_fold" else [itertools.chain.from_iterable(phases)]:
        for take_in, results in source.left.store.run(backend, map(loop_job, parts)):
            take_in(*results)


def _own_matrices(
    source: Pairs, part: Part, centres: Array, linear: Array, out: Array
) -> tuple[Pairs, tuple[Array, ...]]:
    """Leaves out the matrices that a part does not use, and renumbers its columns."""
    low, high = int(part.items[:, COLUMN_START].min()), int(part.items[:, COLUMN_STOP].max())
    part.items[:, [COLUMN_START, COLUMN_STOP]] -= low
    own = slice(low // centres.shape[1], high // centres.shape[1])
    return source._replace(right=source.right[low:high]), (centres[own], linear[own], out)


def _run_loop(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, name: str, *arguments: Any
) -> list[Array]:
    local, results = list(arguments), []
    for index, argument in enumerate(arguments):
        if isinstance(argument, _Result):
            local[index] = backend.xp.empty(argument.shape, argument.dtype)
            local[index][...] = argument.initial
            results.append(local[index])
    run_rounds(backend, getattr(backend, name), source, rows, items, *local)
    return results


def _sums(backend: Backend, part: Part, out: Array, mirrored: bool) -> _Local:
    sides = [places for places in (part.places, part.mirror_places) if places is not None]

    def take_in(sums: Array) -> None:
        # One side at a time: an item on the diagonal may have the same places for both.
        for places, start in zip(sides, (0, len(part.places)), strict=False):
            out.reshape(-1)[backend.asarray(places)] += sums[start : start + len(places)]

    return (_Result((sum(map(len, sides)),), out.dtype), mirrored), take_in


def _fold(
    backend: Backend, part: Part, labels: Array, closes: Array, shares: Array, sums: Array, nearest: Array
) -> _Local:
    places = backend.asarray(part.places)

    def take_in(*state: Array) -> None:
        sums[:, places], nearest[places] = state

    inputs = at_rows(backend, labels, part.positions), at_rows(backend, closes, part.columns), shares
    state = (_Result(values.shape, values.dtype, values) for values in (sums[:, places], nearest[places]))
    return (*inputs, *state), take_in


def _least(
    backend: Backend,
    part: Part,
    rule: Rule,
    labels: tuple[Array, Array],
    weights: tuple[Array, Array],
    least: Array,
    columns: Array,
) -> _Local:
    def take_in(scores: Array, winners: Array) -> None:
        xp, places = backend.xp, backend.asarray(part.places)
        if part.rows is not None:
            winners = xp.where(winners < 0, winners, backend.asarray(part.points.astype(np.int32))[winners])
        if not part.is_first:
            winners = xp.where(scores < least[places], winners, columns[places])
            scores = xp.minimum(scores, least[places])
        least[places], columns[places] = scores, winners

    column_weights = at_rows(backend, weights[1], part.columns)
    row_weights = at_rows(backend, weights[0], part.positions) if rule == Rule.RATIO else column_weights
    own_labels = at_rows(backend, labels[0], part.positions), at_rows(backend, labels[1], part.columns)
    results = (_Result(part.places.shape, out.dtype) for out in (least, columns))
    return (rule, own_labels, (row_weights, column_weights), *results), take_in


def _stored(backend: Backend, part: Part, *arguments: Any) -> _Local:
    """For resident columns, and a last argument that has a column of results for each row."""
    *shared, out = arguments

    def take_in(values: Array) -> None:
        out[:, backend.asarray(part.places)] = values

    return (*shared, _Result((len(out), len(part.places)), out.dtype)), take_in


_LOCALISERS: dict[str, Callable[..., _Local]] = {
    "tile_sums": _sums,
    "tile_fold": _fold,
    "tile_least": _least,
    "tile_store": _stored,
    "tile_quadratic": _stored,
}
