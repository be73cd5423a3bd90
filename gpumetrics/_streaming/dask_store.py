"""Runs jobs as Dask tasks, beside the chunks whose rows they read."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._backends.cores import thread_limit
from .._backends.dispatch import BackendName, select_backend
from .._backends.interface import Backend
from .._backends.runtime import Array
from .._caching import cached_property
from .dask_graphs import Delayed, aligned_chunks, compute, constant, merge_in_tree, task
from .stores import Job, Rows, Store, each_array, picked

_JOBS_PER_SLOT = 4  # in a round. More would even out the load, but all their rows may be held at once
_LEAST_SHARED_BYTES = 2**18  # a smaller array travels faster inside each task than as a task of its own


class DaskStore(Store):
    is_remote = True
    step_seconds = 0.03

    def __init__(self, array: Any) -> None:
        chunks = aligned_chunks(array)
        self.sample, self._array = array._meta, array
        self.bounds = np.array([0, *(chunk.rows.stop for chunk in chunks)])
        self._chunks = [chunk.parts[0] for chunk in chunks]

    @cached_property
    def slots(self) -> int:  # type: ignore[override]
        import dask.base
        import dask.system

        client = getattr(dask.base.get_scheduler(collections=[self._array]), "__self__", None)
        if client is not None and hasattr(client, "nthreads"):
            return max(1, sum(client.nthreads().values()))
        return dask.config.get("num_workers", None) or dask.system.CPU_COUNT

    def run(self, backend: Backend, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        jobs = iter(jobs)
        while batch := list(itertools.islice(jobs, _JOBS_PER_SLOT * self.slots)):
            results = _computed(backend, self._tasks(backend, batch))
            for job, result in zip(batch, results, strict=True):
                backend.progress.advance(job.seconds)
                yield job.note, each_array(backend.asarray, result)

    def reduce(self, backend: Backend, jobs: Iterable[Job], merge: Callable[[Any, Any], Any]) -> Any:
        [total] = _computed(backend, [merge_in_tree(merge, self._tasks(backend, list(jobs)))])
        return each_array(backend.asarray, total)

    def _tasks(self, backend: Backend, jobs: list[Job]) -> list[Delayed]:
        settings = {"name": backend.requested, "workspace": backend.workspace}
        shared, tasks = _shared_arrays(jobs), []
        for job in jobs:
            pieces, index = self._pieces(job.rows)
            arguments = each_array(lambda array: shared.get(id(array), array), job.arguments)
            tasks.append(task(_run_job, pieces, arguments, job=job.function, index=index, **settings))
        return tasks

    def _pieces(self, rows: Rows) -> tuple[list[Delayed], Rows]:
        """Blocks, and where `rows` are once those are joined. Only the wanted rows leave their worker."""
        if isinstance(rows, slice):
            owner = int(self.bounds.searchsorted(rows.start, "right")) - 1
            first = int(self.bounds[owner])
            return [self._chunks[owner]], slice(rows.start - first, rows.stop - first)
        owners, by_owner, edges = by_chunk(self.bounds, rows)
        offsets = (rows - self.bounds[owners]).astype(np.int32)
        [used] = np.diff(edges).nonzero()
        if len(used) == 1:
            return [self._chunks[used[0]]], offsets
        index = np.empty(len(rows), np.int32)
        index[by_owner] = np.arange(len(rows), dtype=np.int32)
        wanted = np.split(offsets[by_owner], edges[1:-1])
        return [task(_pick_rows, self._chunks[owner], rows=wanted[owner]) for owner in used], index


def by_chunk(bounds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's chunk, the stable order by chunk, and where each chunk starts and ends in that order."""
    owners = bounds[1:].searchsorted(rows, "right")
    order = np.argsort(owners.astype(np.min_scalar_type(len(bounds))), kind="stable")  # short keys: by radix
    return owners, order, np.append(0, np.bincount(owners, minlength=len(bounds) - 1).cumsum())


def _shared_arrays(jobs: list[Job]) -> dict[int, Delayed]:
    """By identity, the large arrays that several jobs take, such as centroids. Each reaches a worker once."""
    arrays: list[Array] = []
    each_array(arrays.append, [job.arguments for job in jobs])
    uses = collections.Counter(id(array) for array in arrays if array.nbytes >= _LEAST_SHARED_BYTES)
    return {id(array): constant(array) for array in arrays if uses[id(array)] > 1}


def _computed(backend: Backend, tasks: list[Delayed]) -> tuple[Any, ...]:
    backend.synchronize()  # tasks read our arrays from other threads, and so on other streams
    return compute(*tasks)


def _pick_rows(chunk: Array, rows: np.ndarray) -> Array:
    with thread_limit(1), select_backend("auto", chunk) as backend:
        return picked(chunk, backend.asarray(rows))


def _run_job(
    pieces: list[Array],
    arguments: tuple[Any, ...],
    job: Callable[..., Any],
    index: Rows,
    name: BackendName,
    workspace: int,
) -> Any:
    # One thread, because the scheduler runs a task on every core.
    with thread_limit(1), select_backend(name, pieces[0], working_memory=workspace / 2**20) as backend:
        if isinstance(index, slice):
            result = job(backend, backend.asarray(pieces[0][index]), None, *arguments)
        else:
            blocks = [backend.asarray(piece) for piece in pieces]
            block = blocks[0] if len(blocks) == 1 else backend.xp.concatenate(blocks)
            result = job(backend, block, backend.asarray(index.astype(np.int64)), *arguments)
        return each_array(backend.to_host, result)
