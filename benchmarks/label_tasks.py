"""Every public label function, beside the few lines that give the same value with scikit-learn and SciPy.

Those lines are the peer, and on labels turned into codes they are also the check.
"""

import functools
import importlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.stats import entropy

import gpumetrics as gm

from . import plain, tasks, thinning
from .datasets import Inputs
from .machines import Array
from .peers import GENIECLUST, SCIKIT_LEARN, SINGLE_CALLS, Peer
from .tasks import Score, Task, require_close


class Function(NamedTuple):
    task: Task
    peers: dict[Peer, float]
    on_integers: tuple[Peer, ...] = ()  # peers that take nothing but compact integers


def as_codes(inputs: Inputs) -> Inputs:
    """Labels in any container as 0, 1, 2... in their sorted order, and -1 where they are missing."""
    import pandas

    arrays = (np.asarray(labels) for labels in inputs)
    return tuple(
        pandas.factorize(y if y.dtype.kind in "iub" and y.dtype.isnative else y.astype(object), sort=True)[0]
        for y in arrays
    )


def _sklearn(name: str) -> Score:
    def call(*inputs: Any, **options: Any) -> Any:
        return getattr(importlib.import_module("sklearn.metrics.cluster"), name)(*inputs, **options)

    return call


_ari, _mi, _pairs = map(_sklearn, ("adjusted_rand_score", "mutual_info_score", "pair_confusion_matrix"))
_cells = functools.partial(_sklearn("contingency_matrix"), sparse=True)


def _entropy(labels: Array) -> float:
    return entropy(np.unique(labels, return_counts=True)[1])


def _joint_entropy(true: Array, pred: Array) -> float:
    return entropy(_cells(true, pred).data)


def _given(table: Array, axis: int) -> float:
    return entropy(table.data) - entropy(np.ravel(table.sum(axis)))


def _variation(true: Array, pred: Array) -> float:
    table = _cells(true, pred)
    return _given(table, 0) + _given(table, 1)


def _jaccard(true: Array, pred: Array) -> float:
    pairs = _pairs(true, pred)
    return pairs[1, 1] / (pairs.sum() - pairs[0, 0])


def _accuracy(true: Array, pred: Array) -> float:
    table = _cells(true, pred)
    if table.max() == 1:  # the heaviest matching is then the largest, which needs no dense table
        return np.sum(maximum_bipartite_matching(table) >= 0) / len(true)
    table = table.toarray()
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(true)


def _strays(true: Array, pred: Array, axis: int) -> np.ndarray:
    table = _cells(true, pred)
    return np.sort(np.ravel(table.sum(axis) - table.max(axis).toarray()))[::-1][:10]


def _ari_with_noise(true: Array, pred: Array) -> float:
    return _ari(true, np.where(pred == 0, -1 - np.arange(len(pred)), pred))


def _ari_of_labelled(true: Array, pred: Array) -> float:
    import pandas

    kept = ~(pandas.isna(true) | pandas.isna(pred))
    return _ari(np.asarray(true)[kept], np.asarray(pred)[kept])


def _mapped_right(true: Array, pred: Array) -> float:
    """Ties leave a choice of mappings, so the value is the accuracy, which comes from the same matching."""
    comparison = gm.compare(true, pred)
    return comparison["accuracy"] if comparison.mapping() else np.nan


def _ari_of_halves(true: Array, pred: Array) -> float:
    half = len(true) // 2
    return (gm.compare(true[:half], pred[:half]) + gm.compare(true[half:], pred[half:]))["ari"]


def _genieclust(find: Callable[[Any], Score] | None = None) -> tuple[Peer, ...]:
    peer = replace(GENIECLUST, prepare=as_codes)
    return (replace(peer, find=lambda module, _: find(module.compare_partitions)) if find else peer,)


def _unscaled(partitions: Any, true: Array, pred: Array) -> float:
    """It maps an accuracy of 1/k to 0. Finding k from the first labels costs it next to nothing."""
    share = 1 / (true[:10_000].max() + 1)
    return share + (1 - share) * partitions.normalized_pivoted_accuracy(true, pred)


def _beside(
    run: Score,
    theirs: Score,
    on_integers: tuple[Peer, ...] = (),
    prepare: Callable[[Inputs], Inputs] = as_codes,
    name: str = "",
    reference: Score | None = None,
) -> Function:
    def check(inputs: Inputs, value: Array) -> str:
        require_close(value, (reference or theirs)(*prepare(inputs)), absolute=1e-10)
        return "in full"

    peer = Peer(
        "scikit-learn and SciPy" if not name else "scikit-learn", "sklearn", "sklearn", lambda *_: theirs
    )
    return Function(Task(name, run, check, thinning.SAMPLES), {peer: 2}, on_integers)


def _same_name(name: str, on_integers: tuple[Peer, ...] = (), **options: Any) -> Function:
    return _beside(getattr(gm, name), _sklearn(name), on_integers, name=name, **options)


def _at_any_size(name: str, on_integers: tuple[Peer, ...] = ()) -> Function:
    """With a check that is fast enough for 100M samples."""
    return _same_name(name, on_integers, reference=functools.partial(plain.label_score, name))


def _beside_single_calls(task: Task) -> Function:
    return Function(task, {SCIKIT_LEARN: 2, SINGLE_CALLS: 1})


FUNCTIONS = {
    "ARI": _at_any_size("adjusted_rand_score", _genieclust()),
    "Rand": _at_any_size("rand_score", _genieclust()),
    "Fowlkes-Mallows": _at_any_size("fowlkes_mallows_score", _genieclust()),
    "MI": _at_any_size("mutual_info_score"),
    "NMI": _at_any_size("normalized_mutual_info_score"),
    "AMI": _at_any_size("adjusted_mutual_info_score"),
    "V-measure": _at_any_size("v_measure_score"),
    "homogeneity": _same_name("homogeneity_score"),
    "completeness": _same_name("completeness_score"),
    "homogeneity_completeness_v_measure": _same_name("homogeneity_completeness_v_measure"),
    "pair_confusion_matrix": _same_name("pair_confusion_matrix"),
    "contingency_matrix": _same_name(
        "contingency_matrix", _genieclust(lambda module: module.confusion_matrix)
    ),
    "sparse contingency_matrix": _beside(
        lambda *pair: gm.contingency_matrix(*pair, sparse=True).data, lambda *pair: _cells(*pair).data
    ),
    "entropy": _beside(lambda true, _: gm.entropy(true), lambda true, _: _entropy(true)),
    "joint_entropy": _beside(gm.joint_entropy, _joint_entropy),
    "conditional_entropy": _beside(gm.conditional_entropy, lambda *pair: _given(_cells(*pair), 0)),
    "variation_of_information": _beside(gm.variation_of_information, _variation),
    "Jaccard": _beside(gm.pair_jaccard_score, _jaccard),
    "purity": _beside(gm.purity_score, lambda true, pred: _cells(true, pred).max(0).sum() / len(true)),
    "accuracy": _beside(
        lambda *pair: gm.compare(*pair)["accuracy"],
        _accuracy,
        _genieclust(lambda module: functools.partial(_unscaled, module)),
    ),
    "mapping": _beside(_mapped_right, _accuracy),
    "splits": _beside(
        lambda *pair: [each.strays for each in gm.compare(*pair).splits()], functools.partial(_strays, axis=1)
    ),
    "merges": _beside(
        lambda *pair: [each.strays for each in gm.compare(*pair).merges()], functools.partial(_strays, axis=0)
    ),
    "ARI of two halves added": _beside(_ari_of_halves, _ari),
    "ARI with noise": _beside(
        lambda true, pred: gm.compare(true, pred, noise=0, noise_true=None)["ari"], _ari_with_noise
    ),
    "ARI dropping missing labels": _beside(
        lambda true, pred: gm.compare(true, pred, "drop")["ari"], _ari_of_labelled, prepare=tuple
    ),
    # These take a table and its sum.
    "expected_mutual_information": _same_name("expected_mutual_information", prepare=tuple),
    "MI of a table": _beside(
        lambda table, _: gm.mutual_info_score(None, None, contingency=table),
        lambda table, _: _mi(None, None, contingency=table),
        prepare=tuple,
        name="mutual_info_score",
    ),
    # These take a stack of clusterings.
    "evaluate, ARI": _beside_single_calls(tasks.evaluate_ari()),
    "agreement, ARI": _beside_single_calls(tasks.agreement()),
}
