"""Label scores on shapes that nothing was tuned to, in every container, and out of core."""

import functools
import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import gpumetrics as gm

from . import tasks
from .case import Case
from .datasets import Inputs, Recipe, converted, labelings
from .machines import Array, Host
from .peers import GENIECLUST, SCIKIT_LEARN, Peer
from .tasks import Task, require_close

K, M = 1_000, 1_000_000

ARI = tasks.label_score("adjusted_rand_score")
NMI = tasks.label_score("normalized_mutual_info_score")

_CHUNK = 10 * M


def _as_codes(inputs: Inputs) -> Inputs:
    return tuple(np.unique(np.asarray(labels), return_inverse=True)[1] for labels in inputs)


_IN_MEMORY = Peer(
    "our call in memory", "gpumetrics", "gpumetrics", prepare=lambda pair: tuple(map(np.array, pair))
)
_ON_INTEGERS = Peer("our call on integers", "gpumetrics", "gpumetrics", prepare=_as_codes)
_TABLE_OF_SCIKIT_LEARN = replace(SCIKIT_LEARN, module="sklearn.metrics.cluster")
_TABLE_OF_GENIECLUST = replace(GENIECLUST, find=lambda module, _: module.compare_partitions.confusion_matrix)
_ACCURACY_OF_GENIECLUST = replace(GENIECLUST, find=lambda module, _: functools.partial(_unscaled, module))


def _unscaled(genieclust: Array, true: Array, pred: Array) -> float:
    """It maps an accuracy of 1/k to 0. Finding k from the first labels costs it next to nothing."""
    share = 1 / (true[:K].max() + 1)
    return share + (1 - share) * genieclust.compare_partitions.normalized_pivoted_accuracy(true, pred)


def _plain_table(true: Array, pred: Array) -> np.ndarray:
    rows, columns = _as_codes((true, pred))
    table = np.zeros((rows.max() + 1, columns.max() + 1), np.int64)
    np.add.at(table, (rows, columns), 1)
    return table


def _plain_accuracy(true: Array, pred: Array) -> float:
    from scipy.optimize import linear_sum_assignment

    table = _plain_table(true, pred)
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(true)


def _checked_by(reference: tasks.Score, function: str, run: tasks.Score, covered: str = "in full") -> Task:
    def check(inputs: Inputs, value: Array) -> str:
        require_close(value, reference(*inputs), absolute=1e-12)
        return covered

    return Task(function, run, check, thinning=None)


_TABLE = _checked_by(_plain_table, "contingency_matrix", gm.contingency_matrix)
_ACCURACY = _checked_by(_plain_accuracy, "accuracy", lambda true, pred: gm.compare(true, pred)["accuracy"])
_ARI_OUT_OF_CORE = _checked_by(
    lambda *inputs: ARI.run(*map(np.array, inputs)), ARI.function, ARI.run, "against the labels in memory"
)


def _mostly_copied(n: int, draw: Callable[[np.random.Generator, int], np.ndarray]) -> Recipe:
    def make(machine: Host) -> Inputs:
        true = draw(machine.rng, n)
        return true, np.where(machine.uniform((n,)) < 0.7, true, draw(machine.rng, n))

    return make


def _as_ids(labels: Array) -> Array:
    return labels.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def _as_names(labels: Array) -> Array:
    return np.array([f"cluster {label}" for label in range(labels.max() + 1)], object)[labels]


def _in_library(name: str, hold: Callable[[Array, Array], Array]) -> Callable[[Array], Array]:
    return lambda labels: hold(importlib.import_module(name), labels)


def _mapped(labels: Array) -> Array:
    with tempfile.TemporaryFile() as file:  # the map outlives it
        labels.tofile(file)
        return np.memmap(file, labels.dtype, "r", shape=labels.shape)


def _both(recipe: Recipe, convert: Callable[[Array], Array]) -> Recipe:
    return converted(recipe, convert, convert)


def _shapes() -> Iterator[tuple[str, Task, Recipe, tuple[Peer, ...]]]:
    both = SCIKIT_LEARN, GENIECLUST
    yield "ARI, 1M labels, Zipf sizes", ARI, _mostly_copied(M, lambda rng, n: rng.zipf(1.5, n) % 2000), both
    giant = _mostly_copied(M, lambda rng, n: rng.integers(50, size=n) * (rng.random(n) < 0.01))
    yield "ARI, 1M labels, one giant cluster", ARI, giant, both
    yield "ARI, 1M sorted labels", ARI, _both(labelings(M, 40), np.sort), both
    yield "NMI, 1M labels, k = 1M", NMI, labelings(M, M), (SCIKIT_LEARN,)
    yield "NMI, 1M 64-bit IDs, k = 100,000", NMI, _both(labelings(M, 100 * K), _as_ids), (SCIKIT_LEARN,)
    tables = _TABLE_OF_SCIKIT_LEARN, _TABLE_OF_GENIECLUST
    for n, k in ((10 * K, K), (100 * K, K), (M, 100)):
        yield f"contingency_matrix, {n:,} labels, k = {k:,}", _TABLE, labelings(n, k), tables
    for n, k in ((100 * K, 30), (M, 30), (100 * K, K)):
        yield f"accuracy, {n:,} labels, k = {k:,}", _ACCURACY, labelings(n, k), (_ACCURACY_OF_GENIECLUST,)


def _containers() -> Iterator[tuple[str, Callable[[Array], Array]]]:
    yield "Arrow strings", _in_library("pyarrow", lambda pa, labels: pa.array(_as_names(labels)))
    yield "an object array", _as_names
    yield "a list of strings", lambda labels: _as_names(labels).astype(str).tolist()
    if importlib.util.find_spec("polars"):
        categorical = _in_library("polars", lambda pl, y: pl.Series(_as_names(y), dtype=pl.Categorical))
        yield "a Polars categorical", categorical


def _out_of_core() -> Iterator[tuple[str, Recipe]]:
    few, many = labelings(100 * M, 100), labelings(100 * M, 100 * K)
    yield "100M mapped labels, k = 100", _both(few, _mapped)
    yield "100M mapped float32 labels, k = 100", _both(few, lambda labels: _mapped(labels.astype(np.float32)))
    if importlib.util.find_spec("dask"):
        chunked = _in_library("dask.array", lambda da, labels: da.from_array(labels, _CHUNK, name=False))
        yield "100M Dask labels, k = 100", _both(few, chunked)
        yield "100M Dask labels, k = 100,000", _both(many, chunked)


def label_cases() -> Iterator[Case]:
    for name, task, recipe, peers in _shapes():
        yield Case(f"Labels: {name}", task, recipe, dict.fromkeys(peers, 2), or_seconds=150e-6)
    whole = replace(ARI, thinning=None)
    for name, convert in _containers():
        # Within ten times the time of integers.
        yield Case(
            f"Labels: ARI, 1M as {name}", whole, _both(labelings(M, 100), convert), {_ON_INTEGERS: 0.1}
        )
    for name, recipe in _out_of_core():
        yield Case(f"Large: ARI, {name}", _ARI_OUT_OF_CORE, recipe, {_IN_MEMORY: 0.5})
