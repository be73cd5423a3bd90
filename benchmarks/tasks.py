"""What is timed: a public call, how its value is checked, and how a peer does the same work."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

import gpumetrics as gm
from gpumetrics._plans import traced

from . import plain, thinning
from .datasets import Inputs
from .machines import Array, to_host
from .thinning import Thinning

Score: TypeAlias = Callable[..., Any]

_CHECKED_PER_BATCH = 4
_SCORES_OF_A_TABLE = (
    "ari mi nmi ami vi homogeneity completeness v_measure rand jaccard fowlkes_mallows pair_precision "
    "pair_recall pair_f1 purity bcubed_precision bcubed_recall bcubed_f1"
)


class WrongValueError(Exception):
    pass


def is_close(value: Array, expected: Array, relative: float, absolute: float) -> bool:
    """Never for NaN, nor for a different shape."""
    value, expected = to_host(value), to_host(expected)
    return value.shape == expected.shape and bool(np.allclose(value, expected, relative, absolute))


def require_close(value: Array, expected: Array, relative: float = 0.0, absolute: float = 0.0) -> None:
    if not is_close(value, expected, relative, absolute):
        raise WrongValueError(f"gpumetrics gave {to_host(value)}, where {to_host(expected)} is right")


@dataclass(frozen=True)
class Task:
    function: str  # the name of the single score, here and in scikit-learn
    run: Score
    check: Callable[[Inputs, Any], str]  # raises WrongValueError, or says what it covered
    thinning: Thinning | None
    options: dict[str, Any] = field(default_factory=dict)
    loop: Callable[[Score], Score] = lambda score: score  # a peer's single score to the whole task


def _public(function: str, **options: Any) -> Score:
    return lambda *inputs: getattr(gm, function)(*inputs, **options)


def _point_tolerance(X: Array) -> float:
    return 1e-9 if str(X.dtype).endswith(("64", "int32")) else 1e-5


def label_score(function: str) -> Task:
    def check(inputs: Inputs, value: float) -> str:
        require_close(value, plain.label_score(function, *inputs), absolute=1e-10)
        return "in full"

    return Task(function, _public(function), check, thinning.SAMPLES)


def every_label_score() -> Task:
    """All but `accuracy`, from one comparison. The value is its ARI."""

    def run(true: Array, pred: Array) -> float:
        comparison = gm.compare(true, pred)
        scores = {name: comparison[name] for name in _SCORES_OF_A_TABLE.split()}
        return scores["ari"] if np.isfinite(list(scores.values())).all() else math.nan

    return replace(label_score("adjusted_rand_score"), run=run)


def silhouette(metric: str = "euclidean") -> Task:
    def check(inputs: Inputs, value: float) -> str:
        X, labels = inputs
        n, d = X.shape
        count = min(n, int(np.clip(2**28 // (n * d), 16, 128)))
        rows = np.random.default_rng(0).choice(n, count, replace=False).tolist()
        samples = to_host(gm.silhouette_samples(X, labels, metric=metric))
        require_close(samples[rows], plain.silhouettes(X, labels, rows, metric), absolute=_point_tolerance(X))
        require_close(value, samples.mean(dtype=float), absolute=_point_tolerance(X))
        return f"{count} rows against all"

    smaller = None if metric == "precomputed" else thinning.SAMPLE_PAIRS
    return Task(
        "silhouette_score", _public("silhouette_score", metric=metric), check, smaller, {"metric": metric}
    )


def estimate(tolerance: float) -> Task:
    """The exact score would take too long, so the check is a plain sample with its own interval."""

    def run(X: Array, labels: Array) -> float:
        return gm.estimate_silhouette(X, labels, tolerance=tolerance).score

    def check(inputs: Inputs, value: float) -> str:
        with traced(estimate="plain"):
            sampled = gm.estimate_silhouette(*inputs, tolerance=0.02)
        require_close(value, sampled.score, absolute=(sampled.high - sampled.low) / 2 + tolerance + 1e-6)
        few = thinning.SAMPLES.apply(inputs, max(1, len(inputs[1]) // 100_000))
        with traced(estimate="moments"):
            require_close(run(*few), gm.silhouette_score(*few), absolute=tolerance)
        return f"against a plain sample, and our exact score of {len(few[1]):,} samples"

    return Task("silhouette_score", run, check, thinning.SAMPLE_PAIRS)


def point_score(
    function: str, reference: Score, smaller: Thinning, checked: float, least: float = 0, **options: str
) -> Task:
    run = _public(function, **options)

    def check(inputs: Inputs, value: float) -> str:
        if not value >= least:
            raise WrongValueError(f"gpumetrics gave {value}")
        step = max(1, math.ceil(smaller.size(inputs) / checked))
        part = smaller.apply(inputs, step)
        if least < 0 and len(np.unique(to_host(part[1]))) > len(part[1]) / 4:
            # Thinning would leave only clusters of one point, so a few whole clusters are taken.
            part = tuple(
                each[inputs[1] < checked * (inputs[1].max() + 1) / len(inputs[1])] for each in inputs
            )
        require_close(value if step == 1 else run(*part), reference(*part), _point_tolerance(inputs[0]))
        return "in full" if step == 1 else f"on {smaller.size(part):,} samples"

    return Task(function, run, check, smaller, options)


def dunn() -> Task:
    return point_score("dunn_score", plain.dunn, thinning.SAMPLE_PAIRS, checked=5_000)


def davies_bouldin(checked: float = math.inf) -> Task:
    return point_score("davies_bouldin_score", plain.davies_bouldin, thinning.SAMPLES, checked)


def calinski_harabasz() -> Task:
    return point_score("calinski_harabasz_score", plain.calinski_harabasz, thinning.SAMPLES, math.inf)


def _spread_over(stack: Array) -> list[int]:
    return sorted(set(np.linspace(0, len(stack) - 1, _CHECKED_PER_BATCH).astype(int).tolist()))


def _sweep(single: Task, score: str, argument: str, smaller: Thinning, **options: Any) -> Task:
    """`evaluate` of one score. The inputs are `argument`, which is X or the truth, and a stack."""

    def run(shared: Array, stack: Array) -> np.ndarray:
        return gm.evaluate(stack, scores=[score], **{argument: shared}, **options)[score]

    def check(inputs: Inputs, values: np.ndarray) -> str:
        shared, stack = inputs
        require_close(values, values)  # no NaN
        covered = [single.check((shared, stack[index]), values[index]) for index in _spread_over(stack)]
        return f"{len(covered)} clusterings, {covered[0]}"

    def loop(function: Score) -> Score:
        return lambda shared, stack: np.array([float(function(shared, labels)) for labels in stack])

    return Task(single.function, run, check, smaller, loop=loop)


def evaluate_silhouette(smaller: Thinning = thinning.SAMPLE_PAIRS_OF_STACK) -> Task:
    return _sweep(silhouette(), "silhouette", "X", smaller)


def evaluate_estimates(tolerance: float) -> Task:
    return _sweep(estimate(tolerance), "silhouette", "X", thinning.SAMPLE_PAIRS_OF_STACK, tolerance=tolerance)


def evaluate_ari() -> Task:
    return _sweep(label_score("adjusted_rand_score"), "ari", "labels_true", thinning.CLUSTERINGS)


def agreement() -> Task:
    single = label_score("adjusted_rand_score")

    def check(inputs: Inputs, values: Array) -> str:
        [stack], matrix = inputs, to_host(values)
        require_close(matrix, matrix.T, absolute=1e-12)
        pairs = list(itertools.combinations(_spread_over(stack), 2))
        for first, second in pairs:
            single.check((stack[first], stack[second]), matrix[first, second])
        return f"{len(pairs)} pairs, in full"

    def loop(function: Score) -> Score:
        return functools.partial(_each_pair_once, function)

    return Task(
        single.function, _public("agreement", score="ari"), check, thinning.CLUSTERING_PAIRS, loop=loop
    )


def _each_pair_once(function: Score, stack: Array) -> np.ndarray:
    matrix = np.eye(len(stack))
    for first, second in itertools.combinations(range(len(stack)), 2):
        matrix[first, second] = matrix[second, first] = float(function(stack[first], stack[second]))
    return matrix
