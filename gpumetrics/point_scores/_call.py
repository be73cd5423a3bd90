"""What every score of X does before it computes: read and check the arguments, and choose a back end."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._backends import Array, Backend, BackendName, select_backend, thread_limit
from .._backends.point_loops import Groups
from .._geometry.pointset import PointSet, workload
from .._inputs.arrays import require_same_index
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_labels, require_same_length
from .._inputs.metrics import Metric
from .._inputs.noise import check_noise
from .._inputs.points import Points, read_points, whereabouts
from .._scores.geometric import why_undefined
from .._tables.partition import Partition, partition

Result = TypeVar("Result")


def of_points(
    compute: Callable[[PointSet, Groups, Partition], Result],
    X: Points,
    labels: Labels,
    metric: Metric | None,
    *,
    backend: BackendName,
    progress: bool | None,
    noise: Any = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    subset: Callable[[Array, Labeling], tuple[Array, Labeling]] | None = None,
) -> Result:
    """Run one public call. A `metric` of None is Euclidean, for a score that needs no pairs of points."""
    check_noise(noise)
    with thread_limit(n_jobs):
        points, labeling = read_points(X), read_labels(labels, "labels", noise=noise)
        require_same_length("X", points.shape[0], "labels", len(labeling))
        require_same_index(X=X, labels=labels)
        if subset:
            points, labeling = subset(points, labeling)
        core_seconds, copy_bytes = workload(points, metric)
        with select_backend(
            backend,
            whereabouts(points),
            labeling.values,
            core_seconds=core_seconds,
            copy_bytes=copy_bytes,
            working_memory=working_memory,
            progress=progress,
        ) as chosen:
            # No local variable here may hold a device array: running out of memory has to free them all.
            return compute(
                PointSet(chosen, points, metric or Metric("euclidean")), *clusters_of(chosen, labeling, noise)
            )


def clusters_of(backend: Backend, labeling: Labeling, noise: Any = None) -> tuple[Groups, Partition]:
    found = partition(backend, labeling, noise=noise)
    groups = Groups(backend, found.codes, found.sizes)
    if reason := why_undefined(len(groups.sizes), int(groups.starts[-1]), len(groups.codes)):
        raise ValueError(f"labels: {reason}.")
    return groups, found
