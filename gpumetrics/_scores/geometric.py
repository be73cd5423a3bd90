"""The formulas of the scores that need X."""

from math import inf

from .._geometry.dispersion import Dispersion
from .._geometry.dunn.extent import Extent


class UndefinedError(ValueError):
    """One score is undefined for a clustering for which the others exist."""


def davies_bouldin(dispersion: Dispersion) -> float:
    separations = dispersion.separations()
    return inf if separations.min() < 1e-300 else float((1 / separations).sum()) / len(separations)


def calinski_harabasz(dispersion: Dispersion) -> float:
    if dispersion.n <= dispersion.k:
        raise UndefinedError(
            f"Calinski-Harabasz needs a total weight above k = {dispersion.k}, not {dispersion.n:g}"
        )
    between, within = dispersion.sums_of_squares()
    if within == 0:
        return inf if between else 1.0
    ratio = between / within
    return ratio * ratio * ((dispersion.n - dispersion.k) / (dispersion.k - 1))


def dunn(extent: Extent) -> float:
    if extent.separation == 0:
        return 0.0
    return extent.separation / extent.diameter if extent.diameter else inf
