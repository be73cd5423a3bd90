"""X in a memory map under a cap, and X on a Dask cluster, each beside the same call on X in memory."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import gpumetrics as gm

from .case import Case
from .datasets import Inputs, blobs
from .machines import Array, Host
from .peers import Peer
from .tasks import Task, require_close

_CAP = 256 * 10**6
_CHUNKS = 8
_SCORES = {"silhouette": "silhouette_score", "Davies-Bouldin": "davies_bouldin_score"}

# The inputs are X as it is stored, the labels, and X in memory.
_IN_MEMORY = Peer(
    "our call in memory",
    "gpumetrics",
    "gpumetrics",
    prepare=lambda inputs: (inputs[2], inputs[1]),
    tolerance=1e-6,
)


def _mapped(X: Array, resources: ExitStack) -> Array:
    path = Path(resources.enter_context(tempfile.TemporaryDirectory()), "X.npy")
    np.save(path, X)
    return np.load(path, mmap_mode="r")


def _on_a_cluster(X: Array, resources: ExitStack) -> Array:
    """Held by one worker process for each core."""
    import dask.array
    import distributed

    options = {"threads_per_worker": 1, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    workers = distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options)
    client = resources.enter_context(distributed.Client(resources.enter_context(workers)))
    parts = np.array_split(X, _CHUNKS)
    held = zip(client.scatter(parts), parts, strict=True)
    return dask.array.concatenate(
        [dask.array.from_delayed(future, part.shape, X.dtype) for future, part in held]
    )


def _inputs(store: Callable[[Array, ExitStack], Array], n: int, k: int, machine: Host) -> Inputs:
    X, labels = blobs(n, 128, k)(machine)
    X, resources = X.astype(np.float16), ExitStack()
    weakref.finalize(X, resources.close)
    return store(X.copy(), resources), labels, X


def _task(function: str, cap: int | None) -> Task:
    def run(stored: Array, labels: Array, X: Array) -> float:
        with mock.patch.dict(os.environ, GPUMETRICS_MEMORY=str(cap or "")):
            return getattr(gm, function)(stored, labels)

    def check(inputs: Inputs, value: float) -> str:
        require_close(value, getattr(gm, function)(inputs[2], inputs[1]), absolute=1e-6)
        return "against X in memory"

    return Task(function, run, check, None)


def _estimate(X: Array, labels: Array) -> float:
    return gm.estimate_silhouette(X, labels, tolerance=1e-4).score


def _estimates(n: int) -> Iterator[Case]:
    def check(inputs: Inputs, value: float) -> str:
        require_close(value, _estimate(inputs[2], inputs[1]), absolute=1e-4)
        return "against X in memory"

    task = Task("estimate_silhouette", lambda stored, labels, X: _estimate(stored, labels), check, None)
    peer = replace(_IN_MEMORY, find=lambda module, task: _estimate, tolerance=1e-4)
    for place, store in (("map", _mapped), ("Dask", _on_a_cluster)):
        name = f"Large: estimate to ±0.0001, {place}, blobs {n / 1e6:g}M × 128 float16, k = 20"
        yield Case(name, task, partial(_inputs, store, n, 20), {peer: 0.5})


def large_cases(sizes: tuple[int, ...] = (10**6, 4 * 10**6)) -> Iterator[Case]:
    """Each may take twice the time in memory."""
    for n in sizes:
        data = f"blobs {n / 1e6:g}M × 128 float16, k = {n // 1000:,}"
        for title, function in _SCORES.items():
            name, recipe = f"Large: {title}, map under 256MB, {data}", partial(_inputs, _mapped, n, n // 1000)
            yield Case(name, _task(function, _CAP), recipe, {_IN_MEMORY: 0.5}, memory=True, cap=_CAP)
            name, recipe = f"Large: {title}, Dask, {data}", partial(_inputs, _on_a_cluster, n, n // 1000)
            yield Case(name, _task(function, None), recipe, {_IN_MEMORY: 0.5})
    yield from _estimates(sizes[-1])
