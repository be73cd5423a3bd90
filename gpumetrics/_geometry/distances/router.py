"""The one place that decides what a metric's name means. The scores see only three kinds of distances."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np

from ..._backends import Array, Backend, Workload
from ..._backends.work import Norm, Pairs
from ..._caching import cached_property
from ..._inputs.metrics import Metric
from ..._inputs.points import has_few_bits, is_sparse
from ..._streaming.dask_graphs import is_dask
from ..._streaming.rows import Rows
from .. import costs
from ..scales import largest_of, require_bounded_range
from .blocks import BlockDistances, Precomputed, SciPyDistances
from .norms import NormDistances
from .sparse import SparseDistances
from .sphere import Sphere
from .squared import Directions, SquaredDistances

Distances: TypeAlias = NormDistances | SquaredDistances | BlockDistances
# A score needs passes over X, mean distances for a sample of the points or for all, or single pairs.
Need: TypeAlias = Literal["passes", "sample", "means", "pairs"]

_NORMS = {
    "euclidean": Norm.EUCLIDEAN,
    "manhattan": Norm.MANHATTAN,
    "chebyshev": Norm.CHEBYSHEV,
    "minkowski": Norm.MINKOWSKI,
}
_SPARSE_NORMS = {
    "euclidean": Norm.EUCLIDEAN,
    "sqeuclidean": Norm.SQUARED,
    "cosine": Norm.SQUARED,
    "manhattan": Norm.MANHATTAN,
}


class PointSet:
    """Holds the caller's X and metric, and whatever about them all clusterings share.

    Nothing is read until a score asks for it. `largest` and `distances` raise if the values do not suit.
    """

    def __init__(self, backend: Backend, X: Array, metric: Metric) -> None:
        if is_sparse(X) and metric.name not in (*_SPARSE_NORMS, "precomputed"):
            raise TypeError(
                f"A sparse X takes the metrics {', '.join(_SPARSE_NORMS)}, not "
                f"{metric.function or metric.name!r}. Use one of those, or pass X.toarray()."
            )
        self.backend, self.given, self._metric = backend, X, metric

    @cached_property
    def X(self) -> Rows:
        return Rows.of(self.backend, self.given)

    @cached_property
    def magnitude(self) -> float:
        """The largest absolute value in X, which is finite."""
        return largest_of(self.X)

    @cached_property
    def largest(self) -> float:
        """The same, for metrics under which all values share one scale."""
        require_bounded_range(self.X, self.magnitude)
        return self.magnitude

    def on(self, backend: Backend) -> "PointSet":
        return PointSet(backend, self.given, self._metric)

    @property
    def has_tiles(self) -> bool:
        return has_tiles(self.given, self._metric)

    @cached_property
    def distances(self) -> Distances:
        name = self._metric.name
        if name == "precomputed":
            return Precomputed(self.backend, self.given if is_sparse(self.given) else self.X)
        if is_sparse(self.given):
            return SparseDistances(self.backend, self.given, _SPARSE_NORMS[name], is_cosine=name == "cosine")
        if name == "scipy":
            return SciPyDistances(self.X, self._metric)
        if name == "haversine":
            sphere = Sphere(self.X)
            points = Rows.resident(self.backend, sphere.embedded(sphere.angles))
            return NormDistances(points, 2.0, Norm.ARC, sphere=sphere)
        if name in ("cosine", "correlation"):
            _ = self.magnitude
            directions = Directions(self.X, is_centred=name == "correlation")
            return SquaredDistances(directions.units, 1.0, directions)
        if name == "sqeuclidean":
            return SquaredDistances(self.X, self.largest)
        if self.X.shape[1] == 1:
            return NormDistances(self.X, self.largest, Norm.MANHATTAN)  # All norms agree on a line.
        return NormDistances(self.X, self.largest, _NORMS[name], self._metric.p)


def has_centroids(X: Array, metric: Metric) -> bool:
    """Whether the scores that are built on Euclidean centroids exist."""
    return metric.name == "euclidean" and not is_sparse(X)


def has_tiles(X: Array, metric: Metric) -> bool:
    """Whether our own loops compute the distances, from a dense X."""
    return metric.name not in ("precomputed", "scipy") and not is_sparse(X)


def workload(X: Array, metric: Metric, needs: Iterable[Need], m: int = 1) -> Workload:
    """Describe the scores of m clusterings before their labels are read."""
    if is_dask(X):
        return Workload()  # The work is done where the chunks are.
    (n, d), size, name = X.shape, X.nnz if is_sparse(X) else X.size, metric.name
    source, partners = None, {"pairs": n / 8, "means": n / 8}  # Bounds leave about an eighth of the pairs.
    if has_tiles(X, metric):
        is_single = has_few_bits(X.dtype) and name != "haversine" and metric.p >= 1
        no_rows = np.empty((0, 3 if name == "haversine" else d), np.float32 if is_single else np.float64)
        source = Pairs(
            no_rows, no_rows, Norm.ARC if name == "haversine" else _NORMS.get(name, Norm.SQUARED), metric.p
        )
        if source.norm == Norm.SQUARED:
            partners["means"] = costs.USUAL_CLUSTERS
        elif source.norm in (Norm.EUCLIDEAN, Norm.ARC):
            partners["means"] = min(n / 8, 2 * costs.FAR_PAIRS.get((d, has_few_bits(X.dtype)), n))
    elif not is_sparse(X) or name == "precomputed":
        partners = {"pairs": 0, "means": 0}  # Such distances are read or computed on the host either way.
    partners |= {"sample": min(partners["means"], costs.USUAL_SAMPLE), "passes": 0}
    return Workload(m * size, size * X.dtype.itemsize, [(m * n * partners[need], source) for need in needs])
