"""X in a memory map under a cap, and X on a Dask cluster, each beside the same call on X in memory."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import gpumetrics as gm

from .case import Case
from .datasets import Inputs, blobs
from .machines import Array, Host
from .peers import Peer
from .tasks import Score, Task, require_close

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


def _new_scores(n: int) -> Iterator[Case]:
    """DBCV, Dunn's averages and weights, each through `evaluate`."""
    calls: dict[str, dict[str, Any]] = {
        "DBCV": {"scores": "dbcv"},
        "Dunn by averages": {"scores": "dunn", "separation": "average", "diameter": "average"},
        "weighted silhouette": {"scores": "silhouette", "sample_weight": 1.0 + np.arange(n) % 5},
    }
    for title, options in calls.items():
        score = partial(_evaluated, options)

        def check(inputs: Inputs, value: float, score: Score = score) -> str:
            require_close(value, score(inputs[2], inputs[1]), 1e-5)
            return "against X in memory"

        task = Task("evaluate", partial(_of_stored, score), check, None)
        peer = replace(_IN_MEMORY, find=partial(_given, score), tolerance=1e-5)
        for place, store in (("map", _mapped), ("Dask", _on_a_cluster)):
            name = f"Large: {title}, {place}, blobs {n:,} × 128 float16, k = 200"
            yield Case(name, task, partial(_inputs, store, n, 200), {peer: 0.5})


def _evaluated(options: dict[str, Any], X: Array, labels: Array) -> float:
    return gm.evaluate([labels], X, **options)[options["scores"]][0]


def _of_stored(score: Score, stored: Array, labels: Array, X: Array) -> float:
    with mock.patch.dict(os.environ, GPUMETRICS_MEMORY=str(_CAP)):
        return score(stored, labels)


def _given(score: Score, *_: object) -> Score:
    return score


def large_cases(sizes: tuple[int, ...] = (10**6, 4 * 10**6)) -> Iterator[Case]:
    """Each may take twice the time in memory."""
    for n in sizes:
        data = f"blobs {n / 1e6:g}M × 128 float16, k = {n // 1000:,}"
        for title, function in _SCORES.items():
            if title == "silhouette" and n > sizes[0]:
                continue  # It would take a quarter of the whole run.
            name, recipe = f"Large: {title}, map under 256MB, {data}", partial(_inputs, _mapped, n, n // 1000)
            yield Case(name, _task(function, _CAP), recipe, {_IN_MEMORY: 0.5}, memory=True, cap=_CAP)
            name, recipe = f"Large: {title}, Dask, {data}", partial(_inputs, _on_a_cluster, n, n // 1000)
            yield Case(name, _task(function, None), recipe, {_IN_MEMORY: 0.5})
    yield from _estimates(sizes[-1])
    yield from _new_scores(300_000)
