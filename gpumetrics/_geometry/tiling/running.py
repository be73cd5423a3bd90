"""Runs a reduction over a work list: in rounds on resident points, and as one job for each part on others."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.reductions import Reduction
from ..._backends.work import Pairs, Source
from ..._streaming.batching import batches
from ..._streaming.rows import Rows, at_rows
from ..._streaming.stores import Job
from .. import costs
from .split_work import Part, row_parts, window_phases


class _Output(NamedTuple):
    """Stands for an output that the job allocates and returns."""

    shape: tuple[int, ...]
    dtype: Any
    initial: Any


def run(backend: Backend, source: Source, rows: Array, items: np.ndarray, reduction: Reduction) -> None:
    if (resident := as_resident(source)) is not None:
        run_rounds(backend, resident, rows, items, reduction)
    elif len(items):
        assert isinstance(source, Pairs)
        _run_parts(backend, source, backend.to_host(rows), items, reduction)


def as_resident(source: Source) -> Source | None:
    """Return the source over arrays, as a back end takes it, or None if its points are streamed."""
    if not isinstance(source[0], Rows):
        return source
    if source[0].array is None:
        return None
    return Pairs._make(field.array if isinstance(field, Rows) else field for field in source)


def run_rounds(
    backend: Backend, source: Source, rows: Array, items: np.ndarray, reduction: Reduction
) -> None:
    if len(items) == 1:
        backend.reduce_tiles(source, rows, items, reduction)
        return
    seconds = costs.items(backend.rates(source), items)
    for start, stop in batches(seconds, costs.ROUND_SECONDS):
        cost = float(seconds[start:stop].sum())
        if cost > costs.ROUND_SECONDS / 100:
            # Waiting first lets the next list be planned while this one runs, but lets none queue up.
            backend.synchronize()
        backend.reduce_tiles(source, rows, items[start:stop], reduction)
        backend.progress.advance(cost)


def part_job(
    backend: Backend, source: Pairs, part: Part, function: Callable[..., Any], *arguments: Any
) -> Job:
    """Describe `function(backend, source, rows, items, *arguments)` on the part's own source, rows
    and items.
    """
    rest = source._replace(left=None, left_low=None)
    if part.rows is not None:
        rest = rest._replace(right=None, right_low=None)
    elif part.columns != slice(None):
        rest = rest._replace(right=source.right[part.columns])
    if source.centres is not None:
        rest = rest._replace(right_codes=at_rows(backend, source.right_codes, part.columns))
    call = functools.partial(_with_local_source, function, part.items)
    job = source.left.job(part.points, call, rest, part.rows, *arguments, low=source.left_low)
    return job._replace(note=part, seconds=float(costs.items(backend.rates(source), part.items).sum()))


def _run_parts(
    backend: Backend, source: Pairs, rows: np.ndarray, items: np.ndarray, reduction: Reduction
) -> None:
    def job(part: Part) -> Job:
        fields = (
            _cut(backend, part, name, value, reduction.resumes) for name, value in vars(reduction).items()
        )
        return part_job(backend, source, part, _reduce_part, type(reduction), *fields)

    phases: Iterator[Iterator[Part]]
    if isinstance(source.right, Rows):
        phases = window_phases(backend, source, rows, items, getattr(reduction, "mirrored", False))
    else:
        phases = iter([row_parts(backend, source, rows, items)])
    reduction.clear()
    # A reduction that resumes from the results of the phase before has to wait for them.
    for parts in phases if reduction.resumes else [itertools.chain.from_iterable(phases)]:
        for part, results in source.left.run(map(job, parts)):
            is_range, start = isinstance(part.columns, slice), 0
            columns = backend.asarray(
                np.arange(len(source.right))[part.columns] if is_range else part.columns
            )
            for places in part.places:
                own = [result[..., start : start + len(places)] for result in results]
                reduction.absorb(backend.xp, backend.asarray(places), own, columns)
                start += len(places)


def _cut(backend: Backend, part: Part, name: str, value: Any, resumes: bool) -> Any:
    """Return the part's share of one field of a reduction."""
    if name.startswith("out"):
        initial = value[..., backend.asarray(part.places[0])] if resumes else 0
        return _Output((*value.shape[:-1], sum(map(len, part.places))), value.dtype, initial)
    if value is None or not name.startswith(("row_", "column_")):
        return value
    return at_rows(backend, value, part.positions if name.startswith("row_") else part.columns)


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


def _reduce_part(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, kind: type[Reduction], *fields: Any
) -> list[Array]:
    def allocated(output: _Output) -> Array:
        array = backend.xp.empty(output.shape, output.dtype)
        array[...] = output.initial
        return array

    reduction = kind(*(allocated(field) if isinstance(field, _Output) else field for field in fields))
    run_rounds(backend, source, rows, items, reduction)
    return reduction.outputs
