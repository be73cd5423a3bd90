"""Which metrics and containers our own distance loops take, and which come as blocks."""

from ..._backends import Array, Backend
from ..._inputs.metrics import Metric
from ..._inputs.points import is_sparse
from .sparse import SPARSE_METRICS, SparseRows
from .suppliers import Haversine, Precomputed, SciPy, Supplier

SQUARED_METRICS = ("sqeuclidean", "cosine", "correlation")


def supplier_for(backend: Backend, X: Array, metric: Metric) -> Supplier | None:
    """None for dense X under a norm, or under one of `SQUARED_METRICS`."""
    if is_sparse(X):
        if metric.name not in SPARSE_METRICS:
            raise TypeError(
                f"A sparse X takes the metrics {', '.join(SPARSE_METRICS)}, not "
                f"{metric.function or metric.name!r}. Use one of those, or pass X.toarray()."
            )
        return SparseRows(backend, X, metric.name)
    if metric.name == "precomputed":
        return Precomputed(backend, X)
    if metric.name == "haversine":
        return Haversine(backend, X)
    return SciPy(backend, X, metric) if metric.name == "scipy" else None
