"""The point scores other than the silhouette."""

from collections.abc import Hashable
from typing import Any

from .._backends import BackendName
from .._geometry.dbcv.densities import why_no_densities
from .._geometry.dunn.extent import Diameter, Form, Separation
from .._inputs.labels import Labels
from .._inputs.metrics import MetricName, read_metric
from .._inputs.points import Points
from .._inputs.weights import SampleWeight
from .._scores.catalog import CATALOG, dunn_in
from ._call import Resources, one_score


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

    Parameters
    ----------
    X : array, tensor or data frame of shape (n_samples, n_features)
    labels : one label per sample
        There must be 2 to n_samples - 1 clusters.
    sample_weight, backend, progress
        As for `silhouette_score`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.davies_bouldin_score([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    0.25

    References
    ----------
    Davies and Bouldin (1979). A cluster separation measure.
    """
    return one_score(CATALOG["davies_bouldin"], X, labels, sample_weight, Resources(backend, progress))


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

    Parameters
    ----------
    X : array, tensor or data frame of shape (n_samples, n_features)
    labels : one label per sample
        There must be 2 to n_samples - 1 clusters.
    sample_weight, backend, progress
        As for `silhouette_score`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.calinski_harabasz_score([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    32.0

    References
    ----------
    Caliński and Harabasz (1974). A dendrite method for cluster analysis.
    """
    return one_score(CATALOG["calinski_harabasz"], X, labels, sample_weight, Resources(backend, progress))


def inertia(
    X: Points,
    labels: Labels,
    *,
    sample_weight: SampleWeight = None,
    backend: BackendName = None,
    progress: bool | None = None,
) -> float:
    """The sum of the squared Euclidean distances of the points from their centroids; lower is better.

    This is what k-means minimises. It falls as clusters are added, so look for the bend in its curve over k.

    Parameters
    ----------
    X : array, tensor or data frame of shape (n_samples, n_features)
    labels : one label per sample
        Any number of clusters will do, from 1 to n_samples.
    sample_weight, backend, progress
        As for `silhouette_score`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.inertia([[0], [2], [8], [10]], ["a", "a", "b", "b"])
    4.0
    """
    return one_score(CATALOG["inertia"], X, labels, sample_weight, Resources(backend, progress))


def dunn_score(
    X: Points,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    separation: Separation = "single",
    diameter: Diameter = "complete",
    sample_weight: SampleWeight = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The least separation of two clusters over the greatest diameter of one, from 0 up; higher is better.

    The score is 0 where the separation is, and otherwise infinite where no cluster has any width.

    Parameters
    ----------
    X : array, tensor, data frame or sparse matrix of shape (n_samples, n_features)
        Or of shape (n_samples, n_samples) for `metric="precomputed"`.
    labels : one label per sample
        There must be 2 to n_samples - 1 clusters.
    separation : {"single", "average", "centroid"}, default="single"
        The distance of the nearest two points, the mean over all pairs, or the distance of the centroids.
    diameter : {"complete", "average", "mean_radius", "max_radius"}, default="complete"
        The distance of the farthest two points, the mean over distinct pairs, or the mean or the greatest
        distance from the centroid. Centroids and radii need a dense X and the Euclidean metric.
    metric, sample_weight, n_jobs, working_memory, backend, progress, **kwds
        As for `silhouette_score`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> X, labels = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> gm.dunn_score(X, labels)
    3.0
    >>> gm.dunn_score(X, labels, separation="centroid", diameter="max_radius")
    8.0

    References
    ----------
    Dunn (1974). Well-separated clusters and optimal fuzzy partitions.

    Bezdek and Pal (1998). Some new indexes of cluster validity.
    """
    score, resources = (
        dunn_in(Form(separation, diameter).checked()),
        Resources(backend, progress, n_jobs, working_memory),
    )
    return one_score(score, X, labels, sample_weight, resources, read_metric(metric, kwds))


def dbcv_score(
    X: Points,
    labels: Labels,
    metric: str = "euclidean",
    noise: Hashable = -1,
    *,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """Density-based clustering validation, from -1 to 1; higher is better.

    It compares the sparsest place within each cluster with the densest place between it and another, and so
    suits clusters of any shape. Noise, and any cluster of one point, counts as 0. The order of the rows
    does not matter.

    Parameters
    ----------
    X : array, tensor or data frame of shape (n_samples, n_features)
    labels : one label per sample
        At least two clusters must have more than one point.
    metric : str, default="euclidean"
        euclidean, sqeuclidean, cosine, correlation, manhattan, chebyshev, minkowski or haversine. The paper's
        values are for sqeuclidean.
    noise : label or None, default=-1
        The label that means no cluster.
    n_jobs, working_memory, backend, progress, **kwds
        As for `silhouette_score`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.dbcv_score([[0], [2], [8], [10], [50]], [0, 0, 1, 1, -1]), 4)
    0.5333

    References
    ----------
    Moulavi, Jaskowiak, Campello, Zimek and Sander (2014). Density-based clustering validation.
    """
    score, resources = (
        CATALOG["dbcv"]._replace(obstacle=why_no_densities),
        Resources(backend, progress, n_jobs, working_memory),
    )
    return one_score(score, X, labels, None, resources, read_metric(metric, kwds), noise)
