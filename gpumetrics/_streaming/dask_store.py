"""Runs jobs as Dask tasks, beside the chunks whose rows they read."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._backends import Array, Backend, BackendName, select_backend, thread_limit
from .._caching import cached_property
from .dask_graphs import Delayed, aligned_chunks, compute, constant, is_dask, merge_in_tree, task
from .merging import Merge, Size
from .stores import Job, RowNumbers, Store, each_array, picked

_JOBS_PER_SLOT = 4  # More in a round would even out the load, but all their rows may be held at once.
_LEAST_SHARED_BYTES = 2**18  # A smaller array travels faster inside each task than as a task of its own.


def store_of(*arrays: Any) -> Store:
    return DaskStore(*arrays) if any(map(is_dask, arrays)) else Store(*arrays)


class DaskStore(Store):
    """Jobs run on the active scheduler, with one thread each. Their results come back on the host."""

    is_remote = True
    step_seconds = 0.03

    def __init__(self, *arrays: Any) -> None:
        self.arrays, self._chunks = arrays, aligned_chunks(*arrays)
        self.bounds = np.array([0, *(chunk.rows.stop for chunk in self._chunks)])

    @cached_property
    def slots(self) -> int:  # type: ignore[override]
        import dask.base
        import dask.system

        scheduler = dask.base.get_scheduler(collections=list(filter(is_dask, self.arrays)))
        client = getattr(scheduler, "__self__", None)
        if client is not None and hasattr(client, "nthreads"):
            return max(1, sum(client.nthreads().values()))
        return dask.config.get("num_workers", None) or dask.system.CPU_COUNT

    def run(self, backend: Backend, jobs: Iterable[Job]) -> Iterator[tuple[Any, Any]]:
        jobs = iter(jobs)
        while batch := list(itertools.islice(jobs, _JOBS_PER_SLOT * self.slots)):
            for job, result in zip(batch, _computed(backend, self._tasks(backend, batch)), strict=True):
                backend.progress.advance(job.seconds)
                yield job.note, result

    def reduce(
        self, backend: Backend, jobs: Iterable[Job], merge: Merge[Any], size: Size[Any] = lambda _: 0
    ) -> Any:
        """The results merge in a tree on the workers, so that only their total reaches the client."""
        return _computed(backend, [merge_in_tree(merge, self._tasks(backend, list(jobs)))])[0]

    def _tasks(self, backend: Backend, jobs: list[Job]) -> list[Delayed]:
        settings = {"name": backend.requested, "workspace": backend.workspace}
        shared, tasks = _shared_values(jobs), []
        for job in jobs:
            blocks, index = self._blocks(job.rows)
            function = shared.get(id(job.function), job.function)
            arguments = each_array(lambda array: shared.get(id(array), array), job.arguments)
            tasks.append(task(_run_job, function, blocks, arguments, index=index, **settings))
        return tasks

    def _blocks(self, rows: RowNumbers) -> tuple[list[Delayed], RowNumbers]:
        """Return blocks to join, and where the rows then are. Only the wanted rows leave their worker."""
        if isinstance(rows, slice):
            chunk = self._chunks[int(self.bounds.searchsorted(rows.start, "right")) - 1]
            return list(chunk.blocks), slice(rows.start - chunk.rows.start, rows.stop - chunk.rows.start)
        owners, by_owner, edges = by_chunk(self.bounds, rows)
        offsets = (rows - self.bounds[owners]).astype(np.int32)
        [used] = np.diff(edges).nonzero()
        if len(used) == 1:
            return list(self._chunks[used[0]].blocks), offsets
        index = np.empty(len(rows), np.int32)
        index[by_owner] = np.arange(len(rows), dtype=np.int32)
        wanted = np.split(offsets[by_owner], edges[1:-1])
        return [task(_pick_rows, *self._chunks[owner].blocks, rows=wanted[owner]) for owner in used], index


def by_chunk(bounds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's chunk, the stable order by chunk, and the edges of the chunks in that order."""
    owners = bounds[1:].searchsorted(rows, "right")
    # NumPy sorts keys of up to 16 bits by radix.
    order = np.argsort(owners.astype(np.min_scalar_type(len(bounds))), kind="stable")
    return owners, order, np.append(0, np.bincount(owners, minlength=len(bounds) - 1).cumsum())


def _shared_values(jobs: list[Job]) -> dict[int, Delayed]:
    """Find, by identity, the functions and large arrays of several jobs, so that each is sent only once."""
    arrays: list[Array] = []
    each_array(arrays.append, [job.arguments for job in jobs])
    values = [array for array in arrays if array.nbytes >= _LEAST_SHARED_BYTES] + [
        job.function for job in jobs
    ]
    uses = collections.Counter(map(id, values))
    return {
        key: constant(value) for key, value in {id(each): each for each in values}.items() if uses[key] > 1
    }


def _computed(backend: Backend, tasks: list[Delayed]) -> tuple[Any, ...]:
    backend.synchronize()  # Tasks read our arrays from other threads, and so on other streams.
    return compute(*tasks)


def _pick_rows(chunk: Array, rows: np.ndarray) -> Array:
    with thread_limit(1), select_backend("auto", chunk) as backend:
        return picked(chunk, backend.asarray(rows))


def _run_job(
    function: Callable[..., Any],
    blocks: list[Array],
    arguments: tuple[Any, ...],
    index: RowNumbers,
    name: BackendName,
    workspace: int,
) -> Any:
    # One thread is enough, because the scheduler runs a task on every core.
    with thread_limit(1), select_backend(name, *blocks, working_memory=workspace / 2**20) as backend:
        if isinstance(index, slice):
            result = function(backend, [block[index] for block in blocks], None, *arguments)
        else:
            if len(blocks) > 1:
                blocks = [backend.xp.concatenate([backend.asarray(block) for block in blocks])]
            result = function(backend, blocks, index.astype(np.int64), *arguments)
        return each_array(backend.to_host, result)
