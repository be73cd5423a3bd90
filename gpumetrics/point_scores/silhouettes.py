"""The silhouette: exact, in detail, or estimated."""

import dataclasses
from numbers import Integral
from typing import Any

import numpy as np

from .._backends import Array, Backend, BackendName, select_backend
from .._geometry.centroids import cluster_means
from .._geometry.clustered import ClusteredPoints
from .._geometry.scales import largest_of
from .._geometry.silhouette.estimate import Estimate, estimate
from .._geometry.silhouette.values import all_silhouettes
from .._inputs.labeling import Labeling, as_objects
from .._inputs.labels import Labels
from .._inputs.magnitudes import largest_magnitude
from .._inputs.metrics import MetricName, read_metric
from .._inputs.points import Points, has_few_bits, is_sparse, whereabouts
from .._inputs.sampling import Seed, read_random_state, read_sampling
from .._inputs.weights import SampleWeight
from .._pickles import public, unversioned, versioned
from .._scores.catalog import CATALOG, estimated_silhouette
from .._streaming.rows import Rows, Step
from .._streaming.stores import picked
from .._tables.renumbering import encoded
from ._call import Resources, of_points


@public
@dataclasses.dataclass(frozen=True, eq=False)
class Silhouette:
    """What `silhouette` returns."""

    score: float  # This is the mean over all samples.
    samples: Array  # This is each sample's silhouette.
    # This is the label of each sample's nearest other cluster, or for noise and a weight of 0 its own label.
    neighbors: Array
    by_cluster: dict[Any, float]  # This is the mean of each cluster, by label.

    def __getstate__(self) -> dict[str, Any]:
        return versioned(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unversioned(state))


def silhouette_score(
    X: Points,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: Seed = None,
    sample_weight: SampleWeight = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> float:
    """The mean silhouette of all samples, from -1 to 1; higher is better.

    A sample's silhouette is `(b - a) / max(a, b)`, where `a` is its mean distance to the rest of its
    cluster and `b` its least mean distance to another cluster. It is 0 in a cluster of one. The result is
    exact, although most distances are proved unnecessary and never computed.

    Parameters
    ----------
    X : array, tensor, data frame or sparse matrix of shape (n_samples, n_features)
        Or of shape (n_samples, n_samples) for `metric="precomputed"`.
    labels : one label per sample
        There must be 2 to n_samples - 1 clusters.
    metric : str or callable
        euclidean, sqeuclidean, cosine, correlation, manhattan, chebyshev, minkowski, haversine or
        precomputed. Other SciPy names and callables go through `scipy.spatial.distance.cdist`.
    sample_size, random_state : optional
        Score the same random subset that scikit-learn would. That is biased: see `estimate_silhouette`.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    n_jobs : int, optional
        CPU threads. By default, one for each core.
    working_memory : float, optional
        MiB of workspace, beyond one copy of X and arrays of length n_samples.
    backend : "auto", "cpu" or "cuda", optional
        By default, `GPUMETRICS_BACKEND`, or else "auto".
    progress : bool, optional
        By default, a bar appears after two seconds on a terminal or in a notebook.
    **kwds
        The metric's parameters, such as `p`.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> round(gm.silhouette_score([[0], [1], [9], [10]], ["a", "a", "b", "b"]), 4)
    0.8885

    References
    ----------
    Rousseeuw (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster analysis.
    """
    distance = read_metric(metric, kwds)
    if sample_size is not None and sample_weight is not None:
        raise ValueError(
            "sample_size cannot go with sample_weight. Use estimate_silhouette, which takes weights."
        )

    def subset(points: Array, labeling: Labeling) -> tuple[Array, Labeling]:
        rows = _sampled_rows(len(labeling), sample_size, random_state)
        is_matrix = distance.name == "precomputed" and points.shape[1] == len(labeling)
        with select_backend(backend, whereabouts(points), labeling.values) as runtime:
            codes = runtime.to_host(encoded(runtime, labeling).values)[rows]
            return _sample(runtime, points, rows, is_matrix), Labeling(codes)

    resources = Resources(backend, progress, n_jobs, working_memory)
    return of_points(
        CATALOG["silhouette"].of_points,
        X,
        labels,
        sample_weight,
        distance,
        resources,
        subset=None if sample_size is None else subset,
    )


def silhouette_samples(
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
) -> Array:
    """Each sample's silhouette, from -1 to 1. See `silhouette_score` for the definition and the parameters.

    The array is on the GPU if the input was. It is float32 for X of float32 or a narrower type, else float64.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> gm.silhouette_samples([[0], [1], [9], [10]], ["a", "a", "b", "b"]).round(3)
    array([0.895, 0.882, 0.882, 0.895])
    """

    def compute(clustered: ClusteredPoints) -> Array:
        return _samples(clustered, all_silhouettes(clustered).values)

    resources = Resources(backend, progress, n_jobs, working_memory)
    return of_points(compute, X, labels, sample_weight, read_metric(metric, kwds), resources)


def silhouette(
    X: Points,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    noise: Any = None,
    sample_weight: SampleWeight = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Silhouette:
    """The silhouette with its details: `score`, `samples`, `neighbors` and `by_cluster`.

    `noise` names a label that is no cluster, such as HDBSCAN's -1. Its samples score 0 and are nobody's
    neighbour, so discarding points is not rewarded. See `silhouette_score` for the other parameters.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> result = gm.silhouette([[0], [1], [9], [10], [50]], [0, 0, 1, 1, -1], noise=-1)
    >>> round(result.score, 3), result.neighbors.tolist()
    (0.711, [1, 1, 0, 0, -1])
    """

    def compute(clustered: ClusteredPoints) -> Silhouette:
        (values, nearest), groups, names = (
            all_silhouettes(clustered),
            clustered.accompanied,
            clustered.clusters.names,
        )
        means = groups.backend.to_host(cluster_means(values, groups.sorted()))
        return Silhouette(
            clustered.mean(values),
            _samples(clustered, values),
            _neighbors(clustered, nearest, noise),
            dict(zip(as_objects(names), means.tolist(), strict=True)),
        )

    resources = Resources(backend, progress, n_jobs, working_memory)
    return of_points(compute, X, labels, sample_weight, read_metric(metric, kwds), resources, noise)


def estimate_silhouette(
    X: Points,
    labels: Labels,
    *,
    metric: MetricName = "euclidean",
    tolerance: float = 0.005,
    random_state: Seed = 0,
    noise: Any = None,
    sample_weight: SampleWeight = None,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    backend: BackendName = None,
    progress: bool | None = None,
    **kwds: Any,
) -> Estimate:
    """An estimate of the silhouette score: `score`, within an interval from `low` to `high`.

    Random rows are scored exactly against all points, and under Euclidean distance correct a guess at every
    row. Whatever the data, the interval holds the exact score at least 95% of the time, and reaches at most
    `tolerance` to either side. Where the exact score is cheaper, it is returned, with an interval of no
    width. See `silhouette` for the other parameters.

    Examples
    --------
    >>> import gpumetrics as gm
    >>> result = gm.estimate_silhouette([[0], [1], [9], [10]], ["a", "a", "b", "b"])
    >>> result.low == result.score == result.high
    True

    References
    ----------
    Maurer and Pontil (2009). Empirical Bernstein bounds and sample variance penalization.
    """
    sampling = read_sampling(tolerance, random_state)

    def compute(clustered: ClusteredPoints) -> Estimate:
        return estimate(clustered, *sampling)

    resources, [score, *_] = (
        Resources(backend, progress, n_jobs, working_memory),
        estimated_silhouette(*sampling),
    )
    return of_points(
        compute, X, labels, sample_weight, read_metric(metric, kwds), resources, noise, score=score
    )


def _samples(clustered: ClusteredPoints, values: Array) -> Array:
    backend, X = clustered.backend, clustered.points.given
    samples = backend.xp.zeros(X.shape[0], np.float32 if has_few_bits(X.dtype) else np.float64)
    samples[clustered.accompanied.order] = values
    return backend.deliver(samples)


def _neighbors(clustered: ClusteredPoints, nearest: Array, noise: Any) -> Array:
    """Return the label of each sample's nearest cluster. Labels that are no numbers stay on the host."""
    backend, given, names = clustered.backend, clustered.given, clustered.given.names
    if clustered.clusters is not given:
        nearest = backend.asarray(clustered.clusters.values)[nearest]
    codes = given.groups.codes.copy()
    codes[clustered.accompanied.order] = nearest
    if given.groups.starts[-1] < len(codes):  # The code of noise, -1, then takes the last name.
        names = np.append(names, np.array([noise], None if names.dtype.kind in "US" else names.dtype))
    if names.dtype.kind not in "biuf":
        return names[backend.to_host(codes)]
    return backend.deliver(backend.asarray(names)[codes])


def _sample(backend: Backend, X: Array, rows: np.ndarray, is_matrix: bool) -> Array:
    """Check all of X, and return some rows. A matrix of distances keeps the same columns."""
    if is_sparse(X):
        largest_magnitude(backend, X.data)
        return X[rows[:, None], rows] if is_matrix else X[rows]
    matrix = Rows.of(backend, X)
    largest_of(matrix)
    if is_matrix:
        matrix = matrix.in_blocks().derive(Step(_columns, (rows,)), matrix.dtype, width=len(rows))
    return matrix.gather(backend.asarray(rows))


def _columns(backend: Backend, X: Array, rows: Array, columns: Array) -> Array:
    return picked(X, rows)[:, columns]


def _sampled_rows(n: int, sample_size: Any, seed: Seed) -> np.ndarray:
    if not (isinstance(sample_size, Integral) and int(sample_size) > 0):
        raise ValueError(f"sample_size must be a positive integer or None, not {sample_size!r}.")
    return read_random_state(seed).permutation(n)[: int(sample_size)]
