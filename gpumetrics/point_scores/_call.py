"""What every point score does before it computes: read and check the arguments, and choose a back end."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .._backends import Array, BackendName, select_backend, thread_limit
from .._geometry.clustered import ClusteredPoints
from .._geometry.distances.router import PointSet, workload
from .._inputs.arrays import require_same_index
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_labels, require_same_length
from .._inputs.metrics import Metric
from .._inputs.noise import check_noise
from .._inputs.points import Points, read_points, whereabouts
from .._scores.geometric import why_undefined
from .._tables.renumbering import Partition, partition

Result = TypeVar("Result")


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
    metric: Metric | None,
    resources: Resources,
    noise: Any = None,
    subset: Callable[[Array, Labeling], tuple[Array, Labeling]] | None = None,
) -> Result:
    """Run one public call. A `metric` of None is Euclidean, for a score that needs no pairs of points."""
    check_noise(noise)
    with thread_limit(resources.n_jobs):
        points, labeling = read_points(X), read_labels(labels, "labels", noise=noise)
        require_same_length("X", points.shape[0], "labels", len(labeling))
        require_same_index(X=X, labels=labels)
        if subset:
            points, labeling = subset(points, labeling)
        distance = metric or Metric("euclidean")
        seconds, size = workload(points, distance, needs_pairs=metric is not None)
        with select_backend(
            resources.backend,
            whereabouts(points),
            labeling.values,
            core_seconds=seconds,
            copy_bytes=size,
            working_memory=resources.working_memory,
            progress=resources.progress,
        ) as chosen:
            # No local variable here may hold a device array, since running out of memory has to free them
            # all.
            return compute(_clustered(PointSet(chosen, points, distance), partition(chosen, labeling, noise)))


def _clustered(points: PointSet, clusters: Partition) -> ClusteredPoints:
    groups = clusters.groups
    if reason := why_undefined(len(groups.sizes), int(groups.starts[-1]), len(groups.codes)):
        raise ValueError(f"labels: {reason}.")
    return ClusteredPoints(points, clusters, len(groups.codes))
