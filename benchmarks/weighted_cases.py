"""Weighted scores, each beside our own call without the weights."""

from collections.abc import Callable, Iterator
from types import ModuleType

import gpumetrics as gm

from .case import Case, K, M, short
from .datasets import Inputs, Recipe, blobs, labelings
from .machines import Array, Host, to_host
from .peers import Peer
from .tasks import Score, Task, require_close

_CHECKED_ROWS = 20 * K


def _unweighted(module: ModuleType, task: Task) -> Score:
    return lambda first, second, _: getattr(module, task.function)(first, second, **task.options)


# Its value is another one, and so is not compared.
_UNWEIGHTED = Peer("our call without weights", "gpumetrics", "gpumetrics", _unweighted, tolerance=1e9)


def _case(name: str, function: str, recipe: Recipe, most: float, **options: str) -> Case:
    score: Callable[..., float] = getattr(gm, function)

    def run(first: Array, second: Array, weights: Array) -> float:
        return score(first, second, sample_weight=weights, **options)

    def check(inputs: Inputs, value: float) -> str:
        require_close(value, value)  # no NaN
        first, second, weights = (to_host(each[:_CHECKED_ROWS]) for each in inputs)
        repeated = (each.repeat(weights.astype(int), axis=0) for each in (first, second))
        require_close(run(first, second, weights), score(*repeated, **options), 1e-5, 1e-6)
        return f"against repeated rows, on {len(weights):,} samples"

    def make(machine: Host) -> Inputs:
        first, second = recipe(machine)
        return first, second, machine.labels(5, (len(second),)) + 1.0

    return Case(f"Weighted: {name}", Task(function, run, check, None, options), make, {_UNWEIGHTED: 1 / most})


def weighted_cases() -> Iterator[Case]:
    for n, k in ((10 * M, 100), (10 * M, 100 * K), (100 * K, 30)):
        yield _case(f"ARI, {short(n)} labels, k = {short(k)}", "adjusted_rand_score", labelings(n, k), 3)
    for title, function, (n, d, k), options in (
        ("silhouette", "silhouette_score", (200 * K, 32, 100), {}),
        ("silhouette", "silhouette_score", (20 * K, 32, 2), {}),
        ("silhouette", "silhouette_score", (M, 2, 8), {}),
        ("cosine silhouette", "silhouette_score", (200 * K, 32, 100), {"metric": "cosine"}),
        ("Manhattan silhouette", "silhouette_score", (40 * K, 32, 10), {"metric": "manhattan"}),
        ("Dunn", "dunn_score", (100 * K, 32, 20), {}),
        ("Davies-Bouldin", "davies_bouldin_score", (M, 32, 100), {}),
        ("Calinski-Harabasz", "calinski_harabasz_score", (M, 32, 100), {}),
        ("Davies-Bouldin", "davies_bouldin_score", (10 * M, 3, 10), {}),
    ):
        yield _case(f"{title}, blobs {short(n)} × {d}, k = {k}", function, blobs(n, d, k), 1.3, **options)
