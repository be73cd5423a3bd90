"""The table of cases, with their peers and targets. Points are float32 unless the name says otherwise."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import datasets, tasks, thinning
from .case import QUICK_ENOUGH, Case, K, M, short
from .command import command_cases
from .datasets import Recipe, blobs, converted, from_file, labelings
from .density_cases import density_cases, gpu_density_cases
from .label_cases import label_cases
from .large import large_cases
from .linear_cases import gpu_linear_cases, linear_cases, resampled_cases
from .machines import Array
from .peers import CUML, FASTAMI, GENIECLUST, PYTORCH, SCIKIT_LEARN, SINGLE_CALLS, TORCHMETRICS, Peer
from .point_cases import point_cases
from .tasks import Task
from .weighted_cases import weighted_cases

ARI = tasks.label_score("adjusted_rand_score")
NMI = tasks.label_score("normalized_mutual_info_score")
AMI = tasks.label_score("adjusted_mutual_info_score")
MI = tasks.label_score("mutual_info_score")
RAND = tasks.label_score("rand_score")
FOWLKES_MALLOWS = tasks.label_score("fowlkes_mallows_score")
V_MEASURE = tasks.label_score("v_measure_score")
SILHOUETTE = tasks.silhouette()
COSINE = tasks.silhouette("cosine")
MANHATTAN = tasks.silhouette("manhattan")
DUNN = tasks.dunn()
DAVIES_BOULDIN = tasks.davies_bouldin()
CALINSKI_HARABASZ = tasks.calinski_harabasz()


def _on_labels(title: str, task: Task, n: int, k: int, *peers: Any, **targets: Any) -> Case:
    return Case(f"{title}, {short(n)} labels, k = {short(k)}", task, labelings(n, k), *peers, **targets)


def _on_blobs(
    title: str, task: Task, shape: tuple[int, int, int], *peers: Any, dtype: str = "float32", **targets: Any
) -> Case:
    n, d, k = shape
    name = f"{title}, blobs {short(n)} × {d}{'' if dtype == 'float32' else ' ' + dtype}, k = {short(k)}"
    return Case(name, task, blobs(n, d, k, dtype), *peers, **targets)


def _twice_any(name: str, task: Task, recipe: Recipe, *peers: Peer) -> Case:
    return Case(f"Other: {name}", task, recipe, dict.fromkeys(peers, 2), or_seconds=QUICK_ENOUGH)


def cpu_targets() -> Iterator[Case]:
    for n, k, ratio in ((10 * M, 100, 100), (10 * M, 100 * K, 10), (K, 10, 10)):
        yield _on_labels("NMI", NMI, n, k, {SCIKIT_LEARN: ratio})
        yield _on_labels("ARI", ARI, n, k, {SCIKIT_LEARN: ratio})
    yield _on_labels("AMI", AMI, M, 100, {SCIKIT_LEARN: 400, FASTAMI: 5})
    yield _on_blobs("Silhouette", SILHOUETTE, (40 * K, 32, 100), {SCIKIT_LEARN: 150})
    yield _on_blobs("Silhouette", SILHOUETTE, (M, 32, 100), {SCIKIT_LEARN: 800}, memory=True)
    yield _on_blobs("Silhouette", SILHOUETTE, (20 * K, 32, 2), {SCIKIT_LEARN: 20})
    yield _on_blobs("Silhouette", SILHOUETTE, (20 * K, 384, 2), {SCIKIT_LEARN: 5})
    yield _on_blobs("Silhouette", SILHOUETTE, (20 * K, 2, 20), {GENIECLUST: 30}, dtype="float64")
    yield _on_blobs("Cosine silhouette", COSINE, (40 * K, 32, 100), {SCIKIT_LEARN: 300})
    yield _on_blobs("Manhattan silhouette", MANHATTAN, (40 * K, 32, 100), {SCIKIT_LEARN: 50})
    yield _on_blobs("Dunn", DUNN, (20 * K, 32, 20), {GENIECLUST: 100})
    yield _on_blobs("Davies-Bouldin", DAVIES_BOULDIN, (M, 32, 100), {SCIKIT_LEARN: 6}, dtype="float64")
    yield _on_blobs("Calinski-Harabasz", CALINSKI_HARABASZ, (M, 32, 100), {SCIKIT_LEARN: 6}, dtype="float64")
    yield Case(
        "evaluate, silhouette of 32 k-means runs, 20,000 × 32",
        tasks.evaluate_silhouette(),
        datasets.k_means_sweep(20 * K, 32, range(2, 34)),
        {SCIKIT_LEARN: 150, SINGLE_CALLS: 3},
    )


def gpu_targets() -> Iterator[Case]:
    """For one H100, with its tensor cores."""
    on_labels = {TORCHMETRICS: 2, PYTORCH: 2}
    on_points = {PYTORCH: 2, CUML: 2}
    yield _on_blobs(
        "Silhouette", SILHOUETTE, (M, 128, 100), {PYTORCH: 30, CUML: 30}, seconds=0.3, memory=True
    )
    yield _on_labels("NMI", NMI, K * M, 100, on_labels, seconds=8e-3)
    yield _on_labels("ARI", ARI, K * M, 100, on_labels | {CUML: 2}, seconds=8e-3)
    # torchmetrics loops over the terms of the expectation in Python, so it would never finish this one.
    yield _on_labels("AMI", AMI, 100 * M, 10 * K, {PYTORCH: 2}, seconds=30e-3)
    yield Case(
        "evaluate, ARI of 1,000 clusterings of 1M labels, k = 100",
        tasks.evaluate_ari(),
        labelings(M, 100, clusterings=K),
        on_labels,
        seconds=10e-3,
    )
    yield _on_blobs("Davies-Bouldin", DAVIES_BOULDIN, (10 * M, 128, K), on_labels, seconds=10e-3)
    yield _on_blobs("Dunn", DUNN, (M, 128, 100), {PYTORCH: 2}, seconds=1)
    yield _on_blobs("Silhouette", SILHOUETTE, (10 * M, 32, K), on_points, seconds=2)
    yield _on_blobs("Silhouette", SILHOUETTE, (M, 128, 2), on_points, seconds=2)


def memory_bounds() -> Iterator[Case]:
    yield _on_labels("Memory: ARI", ARI, 10 * M, M, memory=True)
    # Their time is held to ten times that of our ARI.
    every_score = tasks.every_label_score()
    yield _on_labels("Memory: 18 label scores", every_score, 10 * M, M, {SINGLE_CALLS: 0.1}, memory=True)
    shape = (300 * K, 16, 100 * K)
    yield _on_blobs("Memory: Davies-Bouldin", tasks.davies_bouldin(checked=5 * K), shape, memory=True)
    yield _on_blobs("Memory: silhouette", SILHOUETTE, shape, memory=True)


def start_up() -> Iterator[Case]:
    labels, points = labelings(K, 10), blobs(5 * K, 32, 10)
    yield Case("Start: import", ARI, labels, seconds=0.3, new_process="import")
    for name, task, recipe in (("AMI", AMI, labels), ("silhouette", SILHOUETTE, points)):
        yield Case(f"Start: first {name}", task, recipe, seconds=1.5, new_process="warm cache")
        yield Case(
            f"Start: first {name} after installing", task, recipe, seconds=10, new_process="cold cache"
        )


def _as_text(labels: Array) -> Array:
    return np.char.add("cluster ", labels.astype(str))


def cpu_others() -> Iterator[Case]:
    """A spread of label scores, sizes and containers."""
    both, labels = (SCIKIT_LEARN, GENIECLUST), labelings(100 * K, 30)
    for name, task in (("MI", MI), ("Rand", RAND), ("Fowlkes-Mallows", FOWLKES_MALLOWS), ("ARI", ARI)):
        yield _twice_any(f"{name}, 100,000 labels", task, labels, *both)
    yield _twice_any("V-measure, 100,000 labels", V_MEASURE, labels, SCIKIT_LEARN)
    yield _twice_any("ARI, 100 labels", ARI, labelings(100, 3), *both)
    yield _twice_any("AMI, 1,000 labels", AMI, labelings(K, 10), SCIKIT_LEARN)
    for name, convert in (("strings", _as_text), ("lists", np.ndarray.tolist), ("floats", np.float64)):
        yield _twice_any(
            f"NMI, 100,000 labels as {name}", NMI, converted(labels, convert, convert), SCIKIT_LEARN
        )


def gpu_others() -> Iterator[Case]:
    both = (TORCHMETRICS, PYTORCH)
    yield _twice_any("ARI, 10,000 labels", ARI, labelings(10 * K, 10), *both)
    yield _twice_any("AMI, 300 labels", AMI, labelings(300, 3), *both)
    yield _twice_any("V-measure, 1M labels", V_MEASURE, labelings(M, 100), TORCHMETRICS)
    yield _twice_any("Calinski-Harabasz, 1M × 32", CALINSKI_HARABASZ, blobs(M, 32, 100), *both)
    yield _twice_any("silhouette, 10,000 × 32", SILHOUETTE, blobs(10 * K, 32, 10), PYTORCH, CUML)
    yield _twice_any("silhouette, 50,000 × 768", SILHOUETTE, blobs(50 * K, 768, 5), PYTORCH, CUML)
    yield _twice_any("cosine silhouette, 100,000 × 384", COSINE, blobs(100 * K, 384, 100), PYTORCH, CUML)


def outside(path: Path, backend: str) -> Iterator[Case]:
    """What fits a file of `X`, reference `labels` and a stack of `clusterings`, each of them optional."""
    with np.load(path) as arrays:
        keys = set(arrays)
        is_large = "X" in keys and len(arrays["X"]) > 20 * K
    name, on_cpu = path.stem, backend == "cpu"
    peer = SCIKIT_LEARN if on_cpu else PYTORCH
    ratio = {"letter": 60, "mnist70k_stack": 50}.get(name, 2) if on_cpu else 2
    if {"X", "labels"} <= keys:
        points = from_file(path, "X", "labels")
        yield Case(f"Silhouette, {name}", SILHOUETTE, points, {peer: ratio})
        yield Case(f"Dunn, {name}", DUNN, points, {GENIECLUST if on_cpu else PYTORCH: 2})
    if {"X", "clusterings"} <= keys:
        task = tasks.evaluate_silhouette(thinning.SAMPLE_PAIRS_OF_STACK if is_large else thinning.CLUSTERINGS)
        stack = from_file(path, "X", "clusterings")
        yield Case(f"evaluate, silhouette, {name}", task, stack, {peer: 2, SINGLE_CALLS: 1})
    if name == "worms_2" and on_cpu:
        yield from resampled_cases(path)
    if "clusterings" in keys:
        stack = from_file(path, "clusterings")
        yield Case(f"agreement, ARI, {name}", tasks.agreement(), stack, {peer: ratio, SINGLE_CALLS: 1})


_SECTIONS = {
    "cpu": {
        "The main targets": cpu_targets,
        "The silhouette in linear time": linear_cases,
        "DBCV and the forms of Dunn's index": density_cases,
        "Weights": weighted_cases,
        "Memory": memory_bounds,
        "Starting": start_up,
        "Memory maps and Dask": large_cases,
        "The command": command_cases,
        "Common label scores": cpu_others,
        "Labels of other shapes and containers": label_cases,
        "Points of other shapes and containers": point_cases,
    },
    "cuda": {
        "The main targets": gpu_targets,
        "Short calls": gpu_others,
        "DBCV": gpu_density_cases,
        "The silhouette in linear time": gpu_linear_cases,
        "Memory": memory_bounds,
    },
}
_HEADLINES = (
    "Silhouette, blobs 1M × 32, k = 100",
    "Silhouette, blobs 20,000 × 32, k = 2",
    "Silhouette, blobs 1M × 128, k = 100",
    "Silhouette, blobs 1M × 128, k = 2",
    "Cosine silhouette, blobs 40,000 × 32, k = 100",
    "Linear: silhouette, blobs 10M × 2 float32, k = 8",
    "Linear: estimate to ±0.0001, blobs 2M × 50, k = 20",
    "evaluate, silhouette of 32 k-means runs, 20,000 × 32",
    "DBCV, blobs 20,000 × 5 float64, k = 10",
    "DBCV, blobs 1M × 5 float32, k = 100",
    "Dunn, blobs 20,000 × 32, k = 20",
    "Davies-Bouldin, blobs 1M × 32 float64, k = 100",
    "ARI, 10M labels, k = 100",
    "ARI, 10M labels, k = 100,000",
    "ARI, 1B labels, k = 100",
    "AMI, 1M labels, k = 100",
    "Command: ARI and NMI, CSV of 1M rows joined by ID, k = 100",
    "Start: first silhouette after installing",
)


def all_cases(backend: str, data: Path | None) -> list[Case]:
    sections = [(title, table()) for title, table in _SECTIONS[backend].items()]
    sections += [
        ("Outside data", outside(path, backend)) for path in (sorted(data.glob("*.npz")) if data else [])
    ]
    places = {name: place for place, name in enumerate(_HEADLINES)}
    return [
        replace(case, section=title, headline=places.get(case.name))
        for title, cases in sections
        for case in cases
    ]
