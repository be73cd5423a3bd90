"""Scores many clusterings in one call."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ._backends import Array, Backend, BackendName, Workload, on_backend, thread_limit
from ._geometry.distances.router import PointSet, workload
from ._geometry.dunn.extent import Diameter, Form, Separation
from ._inputs.clusterings import read_clusterings
from ._inputs.labels import Labels, Missing, read_labels, require_same_length
from ._inputs.metrics import Metric, MetricName, read_metric
from ._inputs.noise import check_noise
from ._inputs.points import Points, read_points, whereabouts
from ._inputs.sampling import Seed, read_sampling
from ._inputs.truth import UNSAID, MissingTruth, read_rules
from ._inputs.weights import SampleWeight, read_weights
from ._scores.catalog import (
    CATALOG,
    DEFAULT_LABEL_SCORES,
    DEFAULT_POINT_SCORES,
    LABEL_SCORES,
    OUTSIDE_SCORES,
    Score,
    dunn_in,
    estimated_silhouette,
    find_score,
    why_not_for,
)
from ._scores.information import AverageMethod, check_average_method
from ._scores.label_sweep import Sweep, score_against_truth, score_all_pairs
from ._scores.point_sweep import score_points
from ._tables.axes import counting_seconds
from .evaluation import Evaluation


def evaluate(
    clusterings: Any,
    X: Points = None,
    labels_true: Labels = None,
    scores: str | Iterable[str] | None = None,
    metric: MetricName = "euclidean",
    missing: MissingTruth = "raise",
    noise: Hashable = None,
    *,
    noise_true: Hashable = UNSAID,
    ignore: Hashable = None,
    sample_weight: SampleWeight = None,
    separation: Separation = "single",
    diameter: Diameter = "complete",
    tolerance: float | None = None,
    random_state: Seed = 0,
    average_method: AverageMethod = "arithmetic",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Evaluation:
    """Score many clusterings of the same samples, against a truth, by their points, or both.

    Whatever the scores and the clusterings have in common is computed once. A score that is undefined for
    a clustering is NaN, with a reason in the result's `reasons`.

    Parameters
    ----------
    clusterings : mapping, data frame, sequence or array of shape (m, n_samples)
        A data frame has one clustering per column.
    X : matrix of shape (n_samples, n_features), optional
        For silhouette, davies_bouldin, calinski_harabasz, inertia, dunn and dbcv.
    labels_true : one label per sample, optional
        For the scores of `compare`.
    scores : names, optional
        By default ari, nmi, ami, jaccard and fowlkes_mallows given `labels_true`, and silhouette given `X`,
        with davies_bouldin and calinski_harabasz if it is dense and the metric is Euclidean.
    metric, n_jobs, working_memory, backend, progress, **kwds
        As for `silhouette_score`.
    missing : {"raise", "drop", "outside"}, default="raise"
        With "drop", a score leaves out the samples for which a label that it needs is None, NaN or null.
        "outside" is as for `compare`, and makes pair and BCubed precision, recall and F1 the default.
    noise : label, optional
        The predicted label that means no cluster, such as -1. Against a truth each such sample is a cluster
        of its own, its silhouette and DBCV are 0, and the other scores of X leave it out.
    noise_true, ignore : label, optional
        As for `compare`. They affect only the scores against `labels_true`.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    separation, diameter : str, optional
        The form of dunn, as for `dunn_score`.
    tolerance : float, optional
        Estimate each silhouette to within this, as `estimate_silhouette` does, and add its interval as the
        columns silhouette_low and silhouette_high. Other scores stay exact.
    random_state : int, NumPy generator or None, default=0
        The seed of those estimates.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies in NMI and AMI.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> runs = {"two": [0, 0, 0, 1, 1, 1], "three": [0, 0, 1, 1, 2, 2]}
    >>> table = gm.evaluate(runs, X=[[0], [1], [2], [8], [9], [10]], scores=["silhouette", "dunn"])
    >>> table
    clustering  silhouette    dunn  n_clusters  coverage
    two             0.8313  3.0000           2    1.0000
    three           0.2667  0.1667           3    1.0000
    >>> table.best("silhouette")
    'two'
    """
    with thread_limit(n_jobs):
        check_average_method(average_method)
        rules, reading = read_rules(missing, noise, noise_true, ignore)
        if labels_true is None and (rules.is_outside or not (rules.noise_true is ignore is None)):
            raise ValueError("ignore, noise_true and missing='outside' describe labels_true. Pass that too.")
        distance, points = read_metric(metric, kwds), None if X is None else read_points(X)
        dunn = dunn_in(Form(separation, diameter).checked())
        wanted = _wanted_scores(scores, points, labels_true is not None, distance, rules.is_outside, dunn)
        if tolerance is not None:
            estimated = estimated_silhouette(*read_sampling(tolerance, random_state))
            wanted = [
                each for score in wanted for each in (estimated if score.name == "silhouette" else [score])
            ]
        of_labels = [score for score in wanted if score.needs == "labels_true"]
        of_points = [score for score in wanted if score.needs == "X"]
        # Only the label scores know which samples are ignored, and so may lack a label.
        of_clusterings = reading if ignore is None or of_points else "drop"
        alongside = {"X": X, "labels_true": labels_true, "sample_weight": sample_weight}
        read = read_clusterings(clusterings, of_clusterings, noise, **alongside)
        arrays, m, n = read.arrays, len(read.names), read.n_samples
        if (weights := read_weights(sample_weight, n, X=X, labels_true=labels_true)) is not None:
            arrays.append(weights.values)
        if labels_true is not None:
            truth = read_labels(labels_true, "labels_true", reading)
            require_same_length("labels_true", len(truth), "clusterings", n)
            arrays.append(truth.values)
        if points is not None:
            require_same_length("X", points.shape[0], "clusterings", n)
        needs = {score.statistic: score.work for score in of_points}.values()
        work = workload(points, distance, needs, m) if of_points else Workload()
        work = work._replace(
            elements=work.elements + m * n, copy_bytes=work.copy_bytes + sum(each.nbytes for each in arrays)
        )

        def run(runtime: Backend) -> Evaluation:
            sweeps = []
            if of_points:
                sweeps.append(
                    score_points(PointSet(runtime, points, distance), read, of_points, noise, weights)
                )
            if of_labels:
                runtime.progress.expect(counting_seconds(m, n))
                sweeps.append(
                    score_against_truth(
                        runtime,
                        truth,
                        read,
                        of_labels,
                        average_method=average_method,
                        rules=rules,
                        weights=weights,
                        refuses_missing=missing == "raise",
                    )
                )
            return _table(read.names, wanted, sweeps)

        return on_backend(
            run,
            backend,
            whereabouts(points),
            *arrays,
            workload=work,
            working_memory=working_memory,
            progress=progress,
        )


def agreement(
    clusterings: Any,
    score: str = "ari",
    missing: Missing = "raise",
    noise: Hashable = None,
    *,
    sample_weight: SampleWeight = None,
    average_method: AverageMethod = "arithmetic",
    progress: bool | None = None,
    backend: BackendName = None,
) -> np.ndarray:
    """One label score for every pair of clusterings, as in a study of stability over seeds.

    Parameters
    ----------
    clusterings : mapping, data frame, sequence or array of shape (m, n_samples)
        The labelings to compare. A data frame has one per column.
    score : str, default="ari"
        Any score of `compare`.
    missing : {"raise", "drop"}, default="raise"
        With "drop", each pair leaves out the samples for which either label is None, NaN or null.
        A pair that has no sample left gets NaN.
    noise : label, optional
        The label that means no cluster, such as -1. Each such sample is a cluster of its own, on both sides.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies in NMI and AMI.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute.

    Returns
    -------
    numpy.ndarray of shape (m, m)
        Entry [i, j] takes clustering i as the truth and j as the prediction.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.agreement([[0, 0, 1, 1], [5, 5, 2, 2], [0, 1, 0, 1]]).tolist()
    [[1.0, 1.0, -0.5], [1.0, 1.0, -0.5], [-0.5, -0.5, 1.0]]
    """
    found = find_score(score, "score", LABEL_SCORES)
    check_average_method(average_method)
    check_noise(noise)
    read = read_clusterings(clusterings, missing, noise, sample_weight=sample_weight)
    weights = read_weights(sample_weight, read.n_samples)
    work = Workload(len(read.names) ** 2 // 2 * read.n_samples, sum(array.nbytes for array in read.arrays))

    def run(chosen: Backend) -> np.ndarray:
        return score_all_pairs(
            chosen, read, found, average_method=average_method, noise=noise, weights=weights
        )

    return on_backend(run, backend, *read.arrays, workload=work, progress=progress)


def _wanted_scores(
    scores: str | Iterable[str] | None,
    X: Array,
    has_truth: bool,
    metric: Metric,
    is_outside: bool,
    dunn: Score,
) -> list[Score]:
    def obstacle(score: Score) -> str | None:
        if (X is None) if score.needs == "X" else not has_truth:
            return f"needs {score.needs}. Pass {score.needs}=, or leave that score out"
        problem = why_not_for(score, X, metric)
        return problem and f"{problem}. Leave it out, or score it separately"

    if scores is None:
        if X is None and not has_truth:
            raise ValueError("There is nothing to score against. Pass X, labels_true or both.")
        defaults = (
            CATALOG[name]
            for name in (OUTSIDE_SCORES if is_outside else DEFAULT_LABEL_SCORES) + DEFAULT_POINT_SCORES
        )
        return [score for score in defaults if not obstacle(score)]
    wanted = [
        find_score(name, "scores") for name in dict.fromkeys([scores] if isinstance(scores, str) else scores)
    ]
    wanted = [dunn if score.name == dunn.name else score for score in wanted]
    if not wanted:
        raise ValueError("scores is empty. Name at least one, or pass None for the usual ones.")
    for score in wanted:
        if problem := obstacle(score):
            raise ValueError(f"scores: {score.name!r} {problem}.")
    return wanted


def _table(names: list[Hashable], wanted: list[Score], sweeps: list[Sweep]) -> Evaluation:
    """Counts and coverage are those of the last sweep, which against a truth may have dropped samples."""
    values = {name: column for sweep in sweeps for name, column in sweep.scores.items()}
    reasons: dict[Hashable, dict[str, str]] = {}
    for sweep in sweeps:
        for index, own in sweep.reasons.items():
            reasons.setdefault(names[index], {}).update(own)
    counts = {"n_clusters": sweeps[-1].n_clusters, "coverage": sweeps[-1].coverage}
    return Evaluation(names, {score.name: values[score.name] for score in wanted} | counts, reasons)
