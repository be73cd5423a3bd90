"""What the scores of X do before they compute: read and check the arguments, and choose a back end."""

from typing import Any

from .._backends import Array, Backend, BackendName, select_backend
from .._backends.point_loops import Groups
from .._inputs.arrays import require_same_index
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, check_noise, read_labels, require_same_length
from .._inputs.metrics import Metric
from .._inputs.points import Points, read_points, whereabouts
from .._scores.geometric import why_undefined
from .._statistics.geometry.pointset import workload
from .._statistics.partition import Partition, partition


def read_inputs(X: Points, labels: Labels) -> tuple[Array, Labeling]:
    points, labeling = read_points(X), read_labels(labels, "labels")
    require_same_length("X", points.shape[0], "labels", len(labeling))
    require_same_index(X=X, labels=labels)
    return points, labeling


def backend_for(name: BackendName, X: Array, labels: Array, metric: Metric | None, **options: Any) -> Backend:
    core_seconds, copy_bytes = workload(X, metric)
    return select_backend(
        name, whereabouts(X), labels, core_seconds=core_seconds, copy_bytes=copy_bytes, **options
    )


def clusters_of(backend: Backend, labeling: Labeling, noise: Any = None) -> tuple[Groups, Partition]:
    check_noise(noise)
    found = partition(backend, labeling, noise=noise)
    groups = Groups(backend, found.codes, found.sizes)
    if reason := why_undefined(len(groups.sizes), int(groups.starts[-1]), len(groups.codes)):
        raise ValueError(f"labels: {reason}.")
    return groups, found
