"""The formulas of the scores that need X."""

import sys
from fractions import Fraction
from math import inf

import numpy as np

from .._geometry.clustered import ClusteredPoints
from .._geometry.dbcv.densities import Densities, why_no_densities
from .._geometry.dispersion import Dispersion


def davies_bouldin(dispersion: Dispersion) -> float:
    separations = dispersion.separations()
    return inf if separations.min() < 1e-300 else float((1 / separations).sum()) / len(separations)


def calinski_harabasz(dispersion: Dispersion) -> float:
    between, within = dispersion.sums_of_squares()
    if within == 0:
        return inf if between else 1.0
    ratio = between / within
    return ratio * ratio * ((dispersion.n - dispersion.k) / (dispersion.k - 1))


def dunn(extent: tuple[Fraction, Fraction]) -> float:
    separation, diameter = extent
    if separation == 0:
        return 0.0
    return float(separation / diameter) if separation < diameter * Fraction(sys.float_info.max) else inf


def dbcv(found: Densities) -> float:
    larger = np.maximum(found.sparseness, found.separations)
    sparseness, separations = ((each / (larger + (larger == 0))) ** found.power for each in found[:2])
    return float(found.shares @ (separations - sparseness))


def why_no_calinski_harabasz(clustered: ClusteredPoints) -> str | None:
    k, n = len(clustered.groups.sizes), clustered.n_clustered
    too_light = f"Calinski-Harabasz needs a total weight above k = {k}, not {n:g}"
    return clustered.why_undefined() or (too_light if n <= k else None)


def why_no_inertia(clustered: ClusteredPoints) -> str | None:
    return None if len(clustered.groups.sizes) else "no sample is in a cluster"


def why_no_dbcv(clustered: ClusteredPoints) -> str | None:
    """Unlike `dbcv_score`, a sweep has no default noise, and would score the label -1 as a cluster."""
    if clustered.groups.weights is None and clustered.has_undeclared_noise:
        return "DBCV would take the label -1 for a cluster. Pass noise=-1 (--noise -1), or rename that label"
    return why_no_densities(clustered)
