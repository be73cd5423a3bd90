"""The Davies-Bouldin, Calinski-Harabasz and Dunn indexes."""

from typing import Any

from .._backends import BackendName
from .._inputs.labels import Labels
from .._inputs.metrics import MetricName, read_metric
from .._inputs.points import Points
from .._inputs.weights import SampleWeight
from .._scores.catalog import CATALOG
from ._call import Resources, of_points


def davies_bouldin_score(
    X: Points,
    labels: Labels,
    *,
    sample_weight: SampleWeight = None,
    backend: BackendName = None,
    progress: bool | None = None,
) -> float:
    """The mean similarity of each cluster to its most similar one, from 0 up; lower is better.

    The similarity of two clusters is the sum of their mean Euclidean distances from their centroids, over
    the distance between those. It is infinite where two centroids coincide. With `sample_weight`,
    centroids and means are weighted.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.davies_bouldin_score([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    0.25

    References
    ----------
    Davies and Bouldin (1979). A cluster separation measure.
    """
    return of_points(
        CATALOG["davies_bouldin"].of_points, X, labels, sample_weight, None, Resources(backend, progress)
    )


def calinski_harabasz_score(
    X: Points,
    labels: Labels,
    *,
    sample_weight: SampleWeight = None,
    backend: BackendName = None,
    progress: bool | None = None,
) -> float:
    """The variance between clusters over the variance within them, from 0 up; higher is better.

    Each sum of squares is divided by its degrees of freedom, k - 1 and n - k. Distinct clusters without
    spread score infinity, and points that are all equal score 1. With `sample_weight`, n is the total
    weight, and must exceed k.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.calinski_harabasz_score([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    32.0

    References
    ----------
    Caliński and Harabasz (1974). A dendrite method for cluster analysis.
    """
    return of_points(
        CATALOG["calinski_harabasz"].of_points, X, labels, sample_weight, None, Resources(backend, progress)
    )


def dunn_score(
    X: Points,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    sample_weight: SampleWeight = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The least distance between clusters over the greatest within one, from 0 up; higher is better.

    Both are distances between single points. The score is 0 where two clusters share a point, and otherwise
    infinite where no cluster has any width. See `silhouette_score` for the parameters.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.dunn_score([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    3.0

    References
    ----------
    Dunn (1974). Well-separated clusters and optimal fuzzy partitions.
    """
    resources = Resources(backend, progress, n_jobs, working_memory)
    return of_points(
        CATALOG["dunn"].of_points, X, labels, sample_weight, read_metric(metric, kwds), resources
    )
