"""The formulas of the scores that need X."""

from math import inf

from .._geometry.dispersion import Dispersion
from .._geometry.dunn.extent import Extent


def davies_bouldin(dispersion: Dispersion) -> float:
    separations = dispersion.separations()
    return inf if separations.min() < 1e-300 else float((1 / separations).sum()) / len(separations)


def calinski_harabasz(dispersion: Dispersion) -> float:
    between, within = dispersion.sums_of_squares()
    if within == 0:
        return inf if between else 1.0
    ratio = between / within
    return ratio * ratio * ((dispersion.n - dispersion.k) / (dispersion.k - 1))


def dunn(extent: Extent) -> float:
    if extent.separation == 0:
        return 0.0
    return extent.separation / extent.diameter if extent.diameter else inf


def why_undefined(n_clusters: int, n_clustered: int, n_samples: int) -> str | None:
    """Say why no point score exists for a clustering. Return None if they do."""
    if 2 <= n_clusters < n_clustered:
        return None
    reason = f"Number of labels is {n_clusters}. Valid values are 2 to n_samples - 1 (inclusive)"
    if n_clustered == n_samples:
        return f"{reason}, and n_samples is {n_samples}"
    return f"{reason}, and n_samples is {n_clustered} without noise and missing labels"
