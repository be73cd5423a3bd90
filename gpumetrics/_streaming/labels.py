"""Reads labels in blocks: as jobs of a store if they need encoding, or through the workspace if not."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._backends import Array, Backend
from .dask_store import store_of
from .stores import Job, Store, is_mapped

_BYTES_PER_LABEL = 12  # A label's code takes four, and the rest is for numbering and counting it.


def is_streamed(backend: Backend, labeling: Any, copies: int = 1) -> bool:
    """Whether a labeling is unread, or a memory map with more codes in its copies than the
    workspace holds.
    """
    return labeling.is_unread or (
        4 * copies * len(labeling) > backend.workspace and is_mapped(labeling.values)
    )


def label_jobs(backend: Backend, labelings: Sequence[Any], function: Any) -> tuple[Store, Iterator[Job]]:
    """Return a store, and jobs that call `function(backend, *blocks)` with a labeling for each block."""
    store = store_of(*(labeling.values for labeling in labelings))
    sample_bytes = sum(_BYTES_PER_LABEL + 2 * each.values.itemsize * each.is_unread for each in labelings)
    call = functools.partial(_read_and_call, [labeling.reader() for labeling in labelings], function)
    return store, (Job(rows, call, (rows.start,)) for rows in store.blocks(backend.workspace // sample_bytes))


def _read_and_call(
    readers: list[Any],
    function: Callable[..., Any],
    backend: Backend,
    blocks: list[Array],
    _: None,
    start: int,
) -> Any:
    return function(backend, *(read(block, start) for read, block in zip(readers, blocks, strict=True)))


def stack_blocks(
    backend: Backend, *stacks: Array, longest: int = 2**62, seconds: float = 0.0
) -> Iterator[tuple[slice, Sequence[Array]]]:
    """Yield ranges of samples, with those columns of each stack of integers as the loops need them.

    Stacks that are strided or live elsewhere, such as a memory map read by a GPU, pass through the workspace.
    Each sample advances the progress bar by `seconds`.
    """
    n = stacks[0].shape[1]
    if all(len(stack) == 1 for stack in stacks):  # A range of several rows would have to be copied.
        longest = min(longest, backend.samples_per_step)
    if n > longest or not all(is_in_place(backend, stack) for stack in stacks):
        copied = sum(len(s) * s.itemsize for s in stacks if len(s) > 1 or not is_in_place(backend, s))
        longest = min(longest, max(1, backend.workspace // (2 * copied))) if copied else longest
    for start in range(0, n, longest):
        samples = slice(start, min(n, start + longest))
        yield samples, [in_place(backend, stack[:, samples]) for stack in stacks]
        backend.progress.advance(seconds * (samples.stop - start))


def is_in_place(backend: Backend, values: Array) -> bool:
    return isinstance(values, backend.xp.ndarray) and values.flags.c_contiguous


def in_place(backend: Backend, values: Array) -> Array:
    return values if is_in_place(backend, values) else backend.xp.ascontiguousarray(backend.asarray(values))
