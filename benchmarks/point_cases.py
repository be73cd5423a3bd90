"""The scores of X on sizes, shapes and containers that nothing was tuned to. Each must be twice any peer."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import gpumetrics as gm

from . import datasets, tasks
from .case import QUICK_ENOUGH, Case, K, M
from .datasets import Inputs, Recipe, blobs, converted
from .machines import Array, Host
from .peers import GENIECLUST, SCIKIT_LEARN, Peer
from .tasks import Task, require_close

_SILHOUETTE = tasks.silhouette()
_BOTH = SCIKIT_LEARN, GENIECLUST
_SCORES: dict[str, tuple[Task, tuple[Peer, ...]]] = {
    "silhouette": (_SILHOUETTE, _BOTH),
    "Dunn": (tasks.dunn(), (GENIECLUST,)),
    "Davies-Bouldin": (tasks.davies_bouldin(), _BOTH),
    "Calinski-Harabasz": (tasks.calinski_harabasz(), _BOTH),
}
_PAIRWISE, _LINEAR = ("silhouette", "Dunn"), ("Davies-Bouldin", "Calinski-Harabasz")

_SIZES = {  # n, d and k, in float64
    _PAIRWISE + _LINEAR: [(100, 3, 3), (100, 768, 5), (K, 768, 5), (2 * K, 16, 10), (10 * K, 50, 10)],
    _PAIRWISE: [(400, 3, 5), (10 * K, 1, 10), (M, 1, 10), (M, 3, 100)],
    _LINEAR: [(10 * K, 2, 10), (30 * K, 3, 5), (100 * K, 1, 5), (10 * K, 768, 10), (M, 50, 10)],
}

_SHAPES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "Zipf sizes": lambda rng, n: rng.zipf(1.5, n) % 300,
    "one giant cluster": lambda rng, n: rng.integers(20, size=n) * (rng.random(n) < 0.03),
    "k near n": lambda rng, n: rng.permutation(n) % (4 * n // 5),
    "sorted labels": lambda rng, n: np.sort(rng.integers(30, size=n)),
    "64-bit IDs": lambda rng, n: rng.integers(2**63, size=30)[rng.integers(30, size=n)],
    "string labels": lambda rng, n: np.char.add("cluster ", rng.integers(30, size=n).astype(str)),
}
_CODED_FIRST = ("64-bit IDs", "string labels")  # genieclust takes only small integers


def _case(name: str, task: Task, recipe: Recipe, peers: tuple[Peer, ...], memory: bool = False) -> Case:
    return Case(
        f"Points: {name}", task, recipe, dict.fromkeys(peers, 2), or_seconds=QUICK_ENOUGH, memory=memory
    )


def _sizes() -> Iterator[Case]:
    for names, shapes in _SIZES.items():
        for name in names:
            task, peers = _SCORES[name]
            for n, d, k in shapes:
                yield _case(f"{name}, {n:,} × {d} float64, k = {k}", task, blobs(n, d, k, "float64"), peers)
    for name in _LINEAR:
        task, peers = _SCORES[name]
        for n in (M, 10 * M, 100 * M):
            yield _case(f"{name}, {n:,} × 3, k = 10", task, blobs(n, 3, 10), peers, memory=True)


def _shaped(shape: str, n: int, d: int) -> Recipe:
    def make(machine: Host) -> Inputs:
        labels = _SHAPES[shape](machine.rng, n)
        codes = np.unique(labels, return_inverse=True)[1]
        centres = 20 * machine.uniform((codes.max() + 1, d)) - 10
        return 4 * machine.normal((n, d), "float32") + centres[codes], labels

    return make


def _shapes() -> Iterator[Case]:
    for shape in _SHAPES:
        for name, (task, peers) in _SCORES.items():
            n = 10 * K if name in _PAIRWISE or shape == "k near n" else M
            if shape in _CODED_FIRST and name != "Dunn":
                peers = (SCIKIT_LEARN,)
            whole = replace(task, thinning=None) if shape == "k near n" else task  # its k would shrink too
            yield _case(f"{name}, {n:,} × 50, {shape}", whole, _shaped(shape, n, 50), peers)


def _containers() -> Iterator[tuple[str, Callable[[Array], object]]]:
    yield "column-major", np.asfortranarray
    yield "float16", lambda X: X.astype(np.float16)
    yield "nested lists", np.ndarray.tolist
    for name, package, maker in (
        ("a pandas data frame", "pandas", "DataFrame"),
        ("a Polars data frame", "polars", "DataFrame"),
        ("a PyTorch tensor", "torch", "tensor"),
    ):
        if importlib.util.find_spec(package):
            yield name, _maker(package, maker)


def _maker(package: str, name: str) -> Callable[[Array], object]:
    return lambda X: getattr(importlib.import_module(package), name)(X)


def _checked_as_an_array(task: Task) -> Task:
    def check(inputs: Inputs, value: float) -> str:
        return task.check((np.asarray(inputs[0]), inputs[1]), value)

    return replace(task, check=check, thinning=None)


def _in_containers() -> Iterator[Case]:
    # Each peer gets the container too, and converts it in its own time. scikit-learn sums float16 as such.
    peers = replace(SCIKIT_LEARN, tolerance=0.01), replace(GENIECLUST, prepare=lambda inputs: inputs)
    for container, convert in _containers():
        for name, n in (("silhouette", 2 * K), ("Davies-Bouldin", 10 * K), ("Davies-Bouldin", 200 * K)):
            recipe = converted(blobs(n, 50, 10, "float64"), convert, np.asarray)
            task = _checked_as_an_array(_SCORES[name][0])
            yield _case(f"{name}, {n:,} × 50 as {container}", task, recipe, peers)


def _other_calls() -> Iterator[Case]:
    def check_mean(inputs: Inputs, samples: np.ndarray) -> str:
        return _SILHOUETTE.check(inputs, samples.mean(dtype=float))

    def check_estimate(inputs: Inputs, value: float) -> str:
        require_close(value, gm.silhouette_score(*inputs), absolute=0.005)
        return "against our exact score"

    calls = {
        "silhouette_samples": replace(
            _SILHOUETTE, function="silhouette_samples", run=gm.silhouette_samples, check=check_mean
        ),
        "silhouette with details": replace(_SILHOUETTE, run=lambda *inputs: gm.silhouette(*inputs).score),
        "estimate_silhouette": replace(
            _SILHOUETTE, run=lambda *inputs: gm.estimate_silhouette(*inputs).score, check=check_estimate
        ),
    }
    for name, task in calls.items():
        peer = replace(SCIKIT_LEARN, tolerance=0.005) if name == "estimate_silhouette" else SCIKIT_LEARN
        for n in (100, 10 * K, M):
            k = max(5, n // 2000)
            yield _case(f"{name}, {n:,} × 8, k = {k}", task, blobs(n, 8, k), (peer,))


def _as_bytes(X: Array) -> Array:
    return (4 * X + 128).clip(0, 255).astype(np.uint8)


def _other_silhouettes() -> Iterator[tuple[str, str, Recipe]]:
    yield "10,000 × 64 uint8", "euclidean", converted(blobs(10 * K, 64, 10), _as_bytes, np.asarray)
    yield "10,000 × 64 random labels", "euclidean", datasets.random_labels(10 * K, 64, 10)
    yield "300 × 768 float64", "euclidean", blobs(300, 768, 5, "float64")
    yield "5,000 × 768 float64, k = 5", "euclidean", blobs(5 * K, 768, 5, "float64")
    yield "2,000 × 4,096", "euclidean", blobs(2 * K, 4096, 10)
    yield "10,000 × 768, k near n", "cosine", _shaped("k near n", 10 * K, 768)
    for metric in ("cosine", "correlation", "sqeuclidean", "manhattan", "chebyshev"):
        yield "100 × 768", metric, blobs(100, 768, 5)
        yield "10,000 × 16", metric, blobs(10 * K, 16, 10)
    yield "1,000,000 × 50, k = 100", "cosine", blobs(M, 50, 100)
    for n in (100, 10 * K):
        yield f"{n:,} points", "precomputed", datasets.distance_matrix(n, 10)
        for metric in ("euclidean", "cosine"):
            yield f"sparse {n:,} × 2,000", metric, datasets.sparse_documents(n, 2 * K, 5)


def point_cases() -> Iterator[Case]:
    yield from (*_sizes(), *_shapes(), *_in_containers(), *_other_calls())
    task, peers = _SCORES["Dunn"]
    yield _case("Dunn, 20,000 × 64 random labels", task, datasets.random_labels(20 * K, 64, 10), peers)
    for name, metric, recipe in _other_silhouettes():
        yield _case(f"silhouette, {metric}, {name}", tasks.silhouette(metric), recipe, (SCIKIT_LEARN,))
    for n, d in ((100, 768), (3 * K, 16), (3 * K, 100)):
        name = f"Points: silhouette, SciPy's canberra, {n:,} × {d}"
        yield Case(name, tasks.silhouette("canberra"), blobs(n, d, 10), {SCIKIT_LEARN: 1})
