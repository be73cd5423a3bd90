"""DBCV and the generalised Dunn indexes, beside hdbscan and genieclust."""

import functools
import importlib
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any

from . import tasks, thinning
from .case import QUICK_ENOUGH, Case, K, M, short
from .datasets import blobs
from .machines import Array, to_host
from .peers import GENIECLUST, Peer
from .tasks import Score, Task

_CHECKED_ROWS = 1_500

# It breaks ties by the order of the rows, so its value is another one, and is not compared.
_HDBSCAN = Peer(
    "hdbscan",
    "hdbscan",
    "hdbscan.validity",
    lambda module, task: module.validity_index,
    lambda inputs: (inputs[0].astype(float), inputs[1]),
    tolerance=2,
)
# These are genieclust's numbers for a form, and the factor that turns its index into ours.
_GENIECLUST_FORMS = {("average", "average"): (3, 2, 0.5), ("centroid", "mean_radius"): (4, 3, 2.0)}


def _task(function: str, smaller: thinning.Thinning, **options: str) -> Task:
    def reference(X: Array, labels: Array) -> float:
        textbook: Any = importlib.import_module("tests.reference_points")
        return getattr(textbook, function.removesuffix("_score"))(to_host(X), to_host(labels), **options)

    return tasks.point_score(function, reference, smaller, _CHECKED_ROWS, least=-1, **options)


def _generalised(module: ModuleType, task: Task) -> Score:
    separation, diameter, factor = _GENIECLUST_FORMS[task.options["separation"], task.options["diameter"]]
    return lambda X, y: factor * module.cluster_validity.generalised_dunn_index(X, y, separation, diameter)


def _case(title: str, task: Task, n: int, d: int, k: int, dtype: str, *peers: Any, **targets: Any) -> Case:
    name = f"{title}, blobs {short(n)} × {d} {dtype}, k = {short(k)}"
    return Case(name, task, blobs(n, d, k, dtype), *peers, **targets)


_DBCV = _task("dbcv_score", thinning.SAMPLE_PAIRS)
_AVERAGES = _task("dunn_score", thinning.SAMPLE_PAIRS, separation="average", diameter="average")
_CENTROIDS = _task("dunn_score", thinning.SAMPLES, separation="centroid", diameter="mean_radius")


def density_cases() -> Iterator[Case]:
    dbcv, genieclust = functools.partial(_case, "DBCV", _DBCV), replace(GENIECLUST, find=_generalised)
    yield dbcv(20 * K, 5, 10, "float64", {_HDBSCAN: 50})
    # On fewer samples, hdbscan's time is mostly a fixed cost for each pair of clusters.
    coarse = replace(_DBCV, thinning=thinning.SAMPLE_PAIRS._replace(least=60 * K))
    yield _case("DBCV", coarse, M, 5, 100, "float32", {_HDBSCAN: 50}, memory=True)
    for shape in ((300, 2, 3), (100 * K, 2, 4), (20 * K, 384, 20)):
        yield dbcv(*shape, "float32", {_HDBSCAN: 2}, or_seconds=QUICK_ENOUGH, memory=True)
    yield dbcv(M, 5, 100 * K, "float32", memory=True)
    averages = functools.partial(_case, "Dunn by averages", _AVERAGES)
    yield averages(20 * K, 5, 10, "float64", {genieclust: 30})
    for shape in ((300, 2, 3), (M, 2, 5), (100 * K, 50, 20)):
        yield averages(*shape, "float32", {genieclust: 2}, or_seconds=QUICK_ENOUGH, memory=True)
    for shape in ((20 * K, 5, 10), (M, 5, 10), (M, 50, 100)):
        yield _case(
            "Dunn by centroids", _CENTROIDS, *shape, "float64", {genieclust: 2}, or_seconds=QUICK_ENOUGH
        )


def gpu_density_cases() -> Iterator[Case]:
    yield _case("DBCV", _DBCV, M, 8, 100, "float32", seconds=0.5)
