"""Dask arrays as one task per chunk, and trees of tasks. Whatever scheduler is active runs them."""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

from .._warnings import local_filter

Delayed: TypeAlias = Any  # Dask is optional.

_FAN_IN = 8


class Chunk(NamedTuple):
    rows: slice
    blocks: tuple[Delayed, ...]  # Each holds these rows of one array, with all their columns.


def is_dask(value: object) -> bool:
    """Whether `value` is a Dask array. Nobody can hold one before Dask is imported."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def with_known_shape(array: Any) -> Any:
    """A Dask array that was filtered learns its length only in a pass over its chunks."""
    return array.copy().compute_chunk_sizes() if any(map(math.isnan, array.shape)) else array


def aligned_chunks(*arrays: Any) -> list[Chunk]:
    """Cut arrays of one length wherever any of the Dask arrays among them is cut. No chunk is empty.

    Other arrays are sliced here and travel with the tasks.
    """
    ends = {end for array in filter(is_dask, arrays) for end in accumulate(array.chunks[0], initial=0)}
    cuts = [slice(*pair) for pair in pairwise(sorted(ends))]
    if not cuts:
        return []
    blocks = [_cut(array, cuts) for array in arrays]
    return list(map(Chunk, cuts, zip(*blocks, strict=True)))


def constant(value: Any) -> Delayed:
    """Wrap `value` as a task, which is sent once however many tasks take it, and is never searched
    or hashed.
    """
    import dask

    return dask.delayed(value, traverse=False, pure=False)


def task(function: Callable[..., Any], *inputs: Any, **settings: Any) -> Delayed:
    """Delay `function(*inputs, **settings)`. Only `inputs` are searched for other tasks."""
    import dask

    return dask.delayed(functools.partial(function, **settings), pure=False)(*inputs)


def compute(*tasks: Delayed) -> tuple[Any, ...]:
    """Run tasks on the active scheduler."""
    import dask

    # Row numbers make our graphs large. Scattering them, as Dask advises, would lose them with their worker.
    with local_filter("ignore", "Sending large graph"):
        return dask.compute(*tasks, optimize_graph=False)


def merge_in_tree(merge: Callable[[Any, Any], Any], tasks: Sequence[Delayed]) -> Delayed:
    """Return one task for the merged results of at least one task. Neighbours merge, in a fixed order."""
    while len(tasks) > 1:
        groups = (tasks[start : start + _FAN_IN] for start in range(0, len(tasks), _FAN_IN))
        tasks = [task(_merged, *group, merge=merge) for group in groups]
    return tasks[0]


def _merged(*values: Any, merge: Callable[[Any, Any], Any]) -> Any:
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    return merge(_merged(*values[:half], merge=merge), _merged(*values[half:], merge=merge))


def _cut(array: Any, cuts: list[slice]) -> list[Delayed]:
    if not is_dask(array):
        return [constant(array[rows]) for rows in cuts]
    lengths = tuple(rows.stop - rows.start for rows in cuts)
    # Optimised on its own, each array would repeat the work that it shares with the others.
    return list(array.rechunk((lengths, *array.shape[1:])).to_delayed(optimize_graph=False).ravel())
