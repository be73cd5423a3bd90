"""X under a metric, with whatever about it all clusterings share."""

from .._backends import Array, Backend
from .._backends.point_loops import Groups
from .._backends.work import Pairs, Rates
from .._caching import cached_property
from .._inputs.metrics import Metric
from .._inputs.points import is_sparse
from .distances.blocks import Haversine, Precomputed, SciPy, Supplier
from .distances.directions import Directions
from .distances.norms import NORMS, Spaces, precisions
from .distances.sparse import SPARSE_METRICS, SparseRows
from .matrices import is_remote, largest, placed
from .scales import require_bounded_range

SQUARED_METRICS = ("sqeuclidean", "cosine", "correlation")

_COORDINATE_SECONDS = 1e-11  # for one coordinate of one pair, on one core
_PASS_SECONDS = 1e-9  # for one element of X


def workload(X: Array, metric: Metric | None) -> tuple[float, int]:
    """A score's seconds on one core that a GPU could take over, and X's bytes. No metric means no pairs."""
    if is_remote(X):
        return 0.0, 0  # the work is done where the chunks are
    n, size = X.shape[0], X.nnz if is_sparse(X) else X.size
    seconds = size * _PASS_SECONDS
    if metric is not None and metric.name not in ("precomputed", "scipy"):
        seconds += n * (size + 8 * n) / 8 * _COORDINATE_SECONDS  # bounds leave about an eighth of the pairs
    return seconds, size * X.dtype.itemsize


class PointSet:
    def __init__(self, backend: Backend, X: Array, metric: Metric) -> None:
        if is_sparse(X) and metric.name not in (*SPARSE_METRICS, "precomputed"):
            raise TypeError(
                f"A sparse X takes the metrics {', '.join(SPARSE_METRICS)}, not "
                f"{metric.function or metric.name!r}. Use one of those, or pass X.toarray()."
            )
        if metric.name in NORMS and X.shape[1] == 1:
            metric = Metric("manhattan")  # on a line all norms agree, and this one needs no pairs
        self.backend, self.given, self.metric = backend, X, metric

    @cached_property
    def X(self) -> Array:
        """On the back end, or deferred."""
        if is_sparse(self.given):
            raise TypeError("Davies-Bouldin and Calinski-Harabasz need a dense X. Pass X.toarray().")
        return placed(self.backend, self.given)

    @cached_property
    def largest(self) -> float:
        """Raises if X is not finite, or its scales are too far apart."""
        found = largest(self.backend, self.X)
        require_bounded_range(self.backend, self.X, found)
        return found

    @cached_property
    def directions(self) -> Directions:
        return Directions(self.backend, self.X, self.metric.name)

    @cached_property
    def supplier(self) -> Supplier | None:
        """None where our own loops take X: a dense one, under a norm or one of `SQUARED_METRICS`."""
        if self.metric.name == "precomputed":
            return Precomputed(self.backend, self.given)
        if is_sparse(self.given):
            return SparseRows(self.backend, self.given, self.metric.name)
        if self.metric.name == "haversine":
            return Haversine(self.backend, self.given)
        return SciPy(self.backend, self.given, self.metric) if self.metric.name == "scipy" else None

    def spaces(self, groups: Groups) -> Spaces:
        """Under the metric's norm, which for squared Euclidean is the Euclidean one."""
        metric = Metric("euclidean") if self.metric.name == "sqeuclidean" else self.metric
        return Spaces(self.backend, self.X, groups, metric, self.largest)

    @cached_property
    def rates(self) -> Rates:
        """Of tiles under the metric's norm."""
        row = self.backend.xp.empty((0, self.given.shape[1]), precisions(self.given, self.metric)[0].dtype)
        return self.backend.rates(Pairs(row, row, NORMS[self.metric.name], self.metric.p))

    def check(self) -> None:
        """Raise if the metric cannot take X."""
        _ = self.supplier or (
            self.directions if self.metric.name in ("cosine", "correlation") else self.largest
        )
