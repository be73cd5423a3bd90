"""What every point score does before it computes: read and check the arguments, and choose a back end."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .._backends import Array, Backend, BackendName, on_backend, thread_limit
from .._geometry.clustered import ClusteredPoints, RowWeights
from .._geometry.distances.router import PointSet, workload
from .._geometry.short.call import ShortCall
from .._inputs.arrays import require_same_index
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_labels, require_same_length
from .._inputs.metrics import Metric
from .._inputs.noise import check_noise
from .._inputs.points import Points, is_sparse, read_points, whereabouts
from .._inputs.weights import SampleWeight, Weights, read_weights
from .._scores.catalog import CATALOG, Score, why_not_for

Result = TypeVar("Result")

_EUCLIDEAN = Metric("euclidean")


class Resources(NamedTuple):
    """The arguments of a call that do not change its result."""

    backend: BackendName
    progress: bool | None
    n_jobs: int | None = None
    working_memory: float | None = None


def of_points(
    compute: Callable[[ClusteredPoints], Result],
    X: Points,
    labels: Labels,
    sample_weight: SampleWeight,
    metric: Metric,
    resources: Resources,
    noise: Any = None,
    subset: Callable[[Array, Labeling], tuple[Array, Labeling]] | None = None,
    score: Score = CATALOG["silhouette"],
) -> Result:
    """Run one public call, which computes something of this score."""
    check_noise(noise)
    with thread_limit(resources.n_jobs):
        points, labeling = read_points(X), read_labels(labels, "labels", noise=noise)
        require_same_length("X", points.shape[0], "labels", len(labeling))
        require_same_index(X=X, labels=labels)
        weights = read_weights(sample_weight, len(labeling), X=X, labels=labels)
        if subset:
            points, labeling = subset(points, labeling)
        if problem := why_not_for(score, points, metric):
            if is_sparse(points):
                raise TypeError(f"{score.name} needs a dense X. Pass X.toarray().")
            raise ValueError(f"{score.name} {problem}.")

        def run(chosen: Backend) -> Result:
            return compute(_clustered(PointSet(chosen, points, metric), labeling, noise, weights, score))

        return on_backend(
            run,
            resources.backend,
            whereabouts(points),
            labeling.values,
            *([] if weights is None else [weights.values]),
            workload=workload(points, metric, [score.work]),
            working_memory=resources.working_memory,
            progress=resources.progress,
        )


def one_score(
    score: Score,
    X: Points,
    labels: Labels,
    sample_weight: SampleWeight,
    resources: Resources,
    metric: Metric = _EUCLIDEAN,
    noise: Any = None,
) -> float:
    return of_points(score.of_points, X, labels, sample_weight, metric, resources, noise, score=score)


def _clustered(
    points: PointSet, labeling: Labeling, noise: Any, weights: Weights | None, score: Score
) -> ClusteredPoints:
    def checked(clustered: ClusteredPoints) -> ClusteredPoints:
        if reason := score.obstacle(clustered):
            raise ValueError(f"labels: {reason}.")
        return clustered

    is_plain = weights is None and not labeling.is_unread
    if score.short and is_plain and (call := ShortCall.start(points, [labeling.values])):
        clustered = checked(ClusteredPoints(call.on_host, labeling.with_values(call.labels[0]), noise, None))
        call.fill([clustered], {score.statistic: score.short})
        if score.statistic in clustered.known:
            return clustered
    return checked(
        ClusteredPoints(
            points, labeling, noise, None if weights is None else RowWeights.of(points.backend, weights)
        )
    )
