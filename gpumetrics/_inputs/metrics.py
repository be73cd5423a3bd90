"""Reads `metric=` and its parameters."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

from .._backends import imported

MetricName: TypeAlias = str | Callable[..., float]

_ALIASES = {"l2": "euclidean", "nan_euclidean": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", float("inf"): "chebyshev"}
_OURS = ("euclidean", "sqeuclidean", "cosine", "correlation", "manhattan", "chebyshev", "minkowski")
_OURS_WITHOUT_OPTIONS = ("precomputed", "haversine")


class Metric(NamedTuple):
    name: str  # This is one that we compute, or "scipy".
    p: float = 2.0
    function: MetricName = ""  # This goes to SciPy's cdist.
    options: dict[str, Any] | None = None


def read_metric(metric: MetricName, options: dict[str, Any]) -> Metric:
    if callable(metric):
        return Metric("scipy", function=metric, options=options)
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a name or a callable, not {type(metric).__name__}.")
    name = _ALIASES.get(metric, metric)
    options = {key: value for key, value in options.items() if value is not None}
    if name == "euclidean" and options.pop("squared", False):
        name = "sqeuclidean"
    if name == "minkowski" and "w" not in options:
        p = options.pop("p", 2)
        if not (isinstance(p, Real) and float(p) > 0):
            raise ValueError(f"p must be a number above 0, not {p!r}.")
        _refuse_options(metric, options)
        return Metric(_MINKOWSKI.get(float(p), name), float(p))
    if name in _OURS_WITHOUT_OPTIONS or (name in _OURS and "w" not in options):
        _refuse_options(metric, options)
        return Metric(name)
    name = {"manhattan": "cityblock", "matching": "hamming"}.get(name, name)
    _require_scipy_metric(name)
    return Metric("scipy", function=name, options=options)


def _refuse_options(metric: str, options: dict[str, Any]) -> None:
    if "noise" in options:
        raise TypeError("This function takes no argument 'noise'. Use silhouette or evaluate, which do.")
    if options:
        raise TypeError(f"metric={metric!r} takes no argument {next(iter(options))!r}.")


def _require_scipy_metric(name: str) -> None:
    cdist, corners = imported("scipy.spatial.distance").cdist, [[0.0], [1.0]]
    try:
        cdist(corners, corners, name)
    except ValueError:
        known = ", ".join(_OURS + _OURS_WITHOUT_OPTIONS)
        raise ValueError(
            f"Unknown metric {name!r}. Use {known}, another of SciPy's names, or a callable."
        ) from None
