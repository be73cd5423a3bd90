"""The silhouette where it takes linear time, each case beside our own quadratic plans."""

import functools
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from gpumetrics._plans import traced

from . import datasets, tasks
from .case import Case, K, M, short
from .datasets import Recipe, blobs, with_k_means
from .machines import Array
from .peers import SCIKIT_LEARN, Peer
from .tasks import Score, Task

_SILHOUETTE = tasks.silhouette()


def _by_pairs(module: ModuleType, task: Task) -> Score:
    def score(X: Array, labels: Array) -> float:
        with traced(silhouette="variance"):
            return module.silhouette_score(X, labels, **task.options)

    return score


_BY_PAIRS = Peer("our pruned pairs", "gpumetrics", "gpumetrics", _by_pairs, tolerance=1e-3)


def _case(name: str, task: Task, recipe: Recipe, ratio: float) -> Case:
    return Case(f"Linear: {name}", task, recipe, {_BY_PAIRS: ratio}, memory=True)


def _blobs(n: int, d: int, k: int, dtype: str = "float32") -> Recipe:
    return with_k_means(lambda host: blobs(n, d, k, dtype)(host)[0], k, dtype)


def linear_cases() -> Iterator[Case]:
    for n, d, dtype, ratio in (
        (M, 3, "float32", 5),
        (M, 3, "float64", 3),
        (10 * M, 2, "float32", 200),
        (10 * M, 3, "float32", 38),
    ):
        yield _case(
            f"silhouette, blobs {short(n)} × {d} {dtype}, k = 8", _SILHOUETTE, _blobs(n, d, 8, dtype), ratio
        )
    pixels = with_k_means(functools.partial(datasets.patches, 1, 546_560), 8)
    yield _case("silhouette, 546,560 pixels, k = 8", _SILHOUETTE, pixels, 10)
    places = with_k_means(functools.partial(datasets.places, M), 10)
    yield Case(
        "Linear: haversine silhouette, 1M places, k = 10",
        tasks.silhouette("haversine"),
        places,
        {SCIKIT_LEARN: 200},
        memory=True,
    )
    yield _case("estimate to ±0.0001, blobs 2M × 50, k = 20", tasks.estimate(1e-4), _blobs(2 * M, 50, 20), 40)
    patches = with_k_means(functools.partial(datasets.patches, 4, 500 * K), 20)
    yield _case("estimate to ±0.001, patches 500,000 × 48, k = 20", tasks.estimate(1e-3), patches, 8)
    sweep = datasets.k_means_sweep(M, 50, range(2, 22))
    yield _case("evaluate to ±0.001, blobs 1M × 50, k = 2…21", tasks.evaluate_estimates(1e-3), sweep, 15)


def resampled_cases(path: Path) -> Iterator[Case]:
    for n, dtype, ratio in ((M, "float32", 30), (M, "float64", 25), (10 * M, "float32", 230)):
        recipe = with_k_means(functools.partial(datasets.jittered, path, n), 5, dtype)
        yield _case(
            f"silhouette, {path.stem} resampled to {short(n)} {dtype}, k = 5", _SILHOUETTE, recipe, ratio
        )


def gpu_linear_cases() -> Iterator[Case]:
    yield Case("Linear: silhouette, blobs 100M × 2, k = 10", _SILHOUETTE, blobs(100 * M, 2, 10), seconds=2)
    name = "Linear: estimate to ±0.0001, blobs 100M × 64, k = 100"
    yield Case(name, tasks.estimate(1e-4), blobs(100 * M, 64, 100), seconds=1)
