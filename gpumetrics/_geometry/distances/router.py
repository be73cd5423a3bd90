"""The one place that decides what a metric's name means. The scores see only three kinds of distances."""

from typing import TypeAlias

from ..._backends import Array, Backend
from ..._backends.work import Norm
from ..._caching import cached_property
from ..._inputs.metrics import Metric
from ..._inputs.points import is_sparse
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
    def largest(self) -> float:
        found = largest_of(self.X)
        require_bounded_range(self.X, found)
        return found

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


def workload(X: Array, metric: Metric, needs_pairs: bool) -> tuple[float, int]:
    """Return the seconds on one core that a GPU could take over, and the bytes that it would need."""
    if is_dask(X):
        return 0.0, 0  # The work is done where the chunks are.
    size, is_tiled = X.nnz if is_sparse(X) else X.size, metric.name not in ("precomputed", "scipy")
    return costs.on_one_core(X.shape[0], size, needs_pairs and is_tiled), size * X.dtype.itemsize
