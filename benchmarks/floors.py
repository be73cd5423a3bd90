"""What the hardware allows: one read of the inputs, or all pairs at the rate of a matrix product."""

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .datasets import Inputs
from .machines import Host
from .tasks import Task
from .timing import timed

_PAIRWISE = ("silhouette_score", "silhouette_samples", "dunn_score")
_READ_FLOATS = 2**27  # beyond any cache
_MATRIX_SIDE = 3072


def floor(machine: Host, task: Task, inputs: Inputs) -> tuple[str, float]:
    """Which floor applies, and its seconds. Bounds take a pairwise score below that of all pairs."""
    X = inputs[0]
    if task.function not in _PAIRWISE or task.options.get("metric") == "precomputed" or issparse(X):
        return "one read", sum(map(_size, inputs[:2])) / _bytes_per_second(machine)
    n, d = np.shape(X)
    is_double = str(getattr(X, "dtype", "float64")).endswith("64")
    return "all pairs", n * n / 2 * d / _products_per_second(machine, "float64" if is_double else "float32")


def _size(value: Any) -> int:
    if issparse(value):
        return value.data.nbytes + value.indices.nbytes
    return value.nbytes if hasattr(value, "nbytes") else np.asarray(value).nbytes


@functools.cache
def _bytes_per_second(machine: Host) -> float:
    values, threads = machine.uniform((_READ_FLOATS,)), os.cpu_count() or 1
    parts = np.array_split(values, threads) if machine.backend == "cpu" else [values]
    with ThreadPoolExecutor(threads) as pool:
        return values.nbytes / _best(machine, lambda: list(pool.map(lambda part: part.max(), parts)))


@functools.cache
def _products_per_second(machine: Host, dtype: str) -> float:
    left, right = (machine.normal((_MATRIX_SIDE, _MATRIX_SIDE), dtype) for _ in range(2))
    return _MATRIX_SIDE**3 / _best(machine, lambda: left @ right)


def _best(machine: Host, call: Any) -> float:
    return min(timed(machine, call)[1] for _ in range(4))
