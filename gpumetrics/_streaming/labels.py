"""Runs over labelings one range of samples at a time: as Dask tasks, or in turn from memory maps."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from .._backends import Array, Backend, BackendName, select_backend, thread_limit
from .._inputs.labeling import Labeling, Reader
from .._tables.contingency import merge_in_turn
from . import dask_graphs

Result = TypeVar("Result")
Step: TypeAlias = Callable[[Backend, list[Labeling]], Result]  # of one piece of each labeling

_BYTES_PER_LABEL = 16  # its code, and the temporaries of numbering and counting it


def each_piece(backend: Backend, labelings: Sequence[Labeling], step: Step[Result]) -> Iterator[Result]:
    """The result of every piece, in order."""
    if not _has_dask(labelings):
        return _in_turn(backend, labelings, step)
    return iter(dask_graphs.task(list, _as_tasks(backend, labelings, step)).compute())


def merged_pieces(
    backend: Backend,
    labelings: Sequence[Labeling],
    step: Step[Result],
    merge: Callable[[Result, Result], Result],
    size: Callable[[Result], int],
) -> Result:
    if not _has_dask(labelings):
        return merge_in_turn(merge, _in_turn(backend, labelings, step), size)
    return dask_graphs.merge_in_tree(merge, _as_tasks(backend, labelings, step)).compute()


def _has_dask(labelings: Sequence[Labeling]) -> bool:
    return any(dask_graphs.is_dask(labeling.values) for labeling in labelings)


def _in_turn(backend: Backend, labelings: Sequence[Labeling], step: Step[Result]) -> Iterator[Result]:
    sample_bytes = sum(_BYTES_PER_LABEL + 2 * labeling.values.itemsize for labeling in labelings)
    length = max(1, backend.workspace // sample_bytes)
    for start in range(0, len(labelings[0]), length):
        yield step(backend, [each.reader()(each.values[start : start + length], start) for each in labelings])


def _as_tasks(
    backend: Backend, labelings: Sequence[Labeling], step: Step[Result]
) -> list[dask_graphs.Delayed]:
    readers = dask_graphs.constant([labeling.reader() for labeling in labelings])
    run = functools.partial(_run_task, step=step, name=backend.requested, cap=backend.cap)
    return [
        dask_graphs.task(run, readers, list(parts), start=rows.start)
        for rows, parts in dask_graphs.aligned_chunks(*(labeling.values for labeling in labelings))
    ]


def _run_task(
    readers: list[Reader],
    parts: list[Array],
    start: int,
    step: Step[Result],
    name: BackendName,
    cap: int | None,
) -> Result:
    with thread_limit(1):  # The scheduler fills the cores with other tasks.
        pieces = [read(part, start) for read, part in zip(readers, parts, strict=True)]
        chosen = select_backend(name, *(piece.values for piece in pieces))
        chosen.cap = cap or chosen.cap
        with chosen:
            return step(chosen, pieces)
