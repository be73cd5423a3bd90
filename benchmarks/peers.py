"""The libraries that gpumetrics is timed against, and how to ask each for a score."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .datasets import Inputs
from .tasks import Score, Task


def _same_name(module: Any, task: Task) -> Score:
    return functools.partial(getattr(module, task.function), **task.options)


@dataclass(frozen=True)
class Peer:
    name: str
    package: str
    module: str
    find: Callable[[Any, Task], Score] = _same_name
    prepare: Callable[[Inputs], Inputs] = lambda inputs: inputs  # not timed
    tolerance: float = 1e-4  # loose enough for float32 arithmetic

    def is_installed(self) -> bool:
        return importlib.util.find_spec(self.package) is not None

    def solver(self, task: Task) -> Score:
        return task.loop(self.find(importlib.import_module(self.module), task))


def _genieclust(module: Any, task: Task) -> Score:
    points, labels = module.cluster_validity, module.compare_partitions
    return {
        "silhouette_score": points.silhouette_index,
        "dunn_score": lambda X, y: points.generalised_dunn_index(X, y, 1, 1),
        "davies_bouldin_score": lambda X, y: -points.negated_davies_bouldin_index(X, y),
        "calinski_harabasz_score": points.calinski_harabasz_index,
        "rand_score": labels.rand_score,
        "adjusted_rand_score": labels.adjusted_rand_score,
        "fowlkes_mallows_score": labels.fm_score,
        "mutual_info_score": labels.mi_score,
        "normalized_mutual_info_score": labels.normalized_mi_score,
    }[task.function]


def _for_genieclust(inputs: Inputs) -> Inputs:
    """It needs float64 points and labels without gaps, and can abort the process on anything else."""
    return tuple(
        array.astype(float) if array.ndim == 2 else np.unique(array, return_inverse=True)[1]
        for array in inputs
    )


def _fastami(module: Any, task: Task) -> Score:
    return lambda true, pred: module.adjusted_mutual_info_mc(true, pred, seed=0)[0]


def _torchmetrics(module: Any, task: Task) -> Score:
    # It takes the prediction first, which matters to none of the scores timed here. Its Dunn index is
    # another one, of centroids.
    return getattr(module, task.function.replace("mallows_score", "mallows_index"))


SCIKIT_LEARN = Peer("scikit-learn", "sklearn", "sklearn.metrics")
GENIECLUST = Peer("genieclust", "genieclust", "genieclust", _genieclust, _for_genieclust)
FASTAMI = Peer("fastami (approximate)", "fastami", "fastami", _fastami, tolerance=0.03)
TORCHMETRICS = Peer("torchmetrics", "torchmetrics", "torchmetrics.functional.clustering", _torchmetrics)
PYTORCH = Peer("plain PyTorch", "torch", "benchmarks.torch_scores")
CUML = Peer("cuML", "cuml", "cuml.metrics.cluster")
SINGLE_CALLS = Peer("our single calls", "gpumetrics", "gpumetrics")
