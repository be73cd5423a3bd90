"""The two distances of the Dunn index, in whichever senses are asked for."""

from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias, get_args

from ..clustered import ClusteredPoints
from ..dispersion import dispersion_by_cluster
from .averages import mean_pairs
from .extreme_pairs import extreme_pairs
from .lengths import Extent, Wanted

Separation: TypeAlias = Literal["single", "average", "centroid"]
Diameter: TypeAlias = Literal["complete", "average", "mean_radius", "max_radius"]


class Form(NamedTuple):
    """Chooses one of the generalised Dunn indexes."""

    separation: Separation = "single"
    diameter: Diameter = "complete"

    def checked(self) -> "Form":
        for name, value, kind in zip(self._fields, self, (Separation, Diameter), strict=True):
            if not (isinstance(value, str) and value in get_args(kind)):
                raise ValueError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}.")
        return self

    @property
    def needs_centroids(self) -> bool:
        return self.separation == "centroid" or self.diameter.endswith("radius")

    @property
    def needs_pairs(self) -> bool:
        return not (self.separation == "centroid" and self.diameter.endswith("radius"))


def extent(clustered: ClusteredPoints, form: Form) -> tuple[Fraction, Fraction]:
    """Return the separation and the diameter. Two that are measured alike share their working copy."""
    across, within = _MEASURES[form.separation], _MEASURES[form.diameter]
    first = across(clustered, Wanted(True, within is across))
    second = first if within is across or first.separation == 0 else within(clustered, Wanted(False, True))
    return first.distance(first.separation), second.distance(second.diameter)


def _by_centroids(clustered: ClusteredPoints, wanted: Wanted) -> Extent:
    found = clustered.get(dispersion_by_cluster)
    gap, scale = found.least_centroid_distance() if wanted.separation else (0.0, 1.0)
    return Extent(gap, float(found.mean_radii.max()) * scale, found.scale * scale)


def _by_farthest_points(clustered: ClusteredPoints, wanted: Wanted) -> Extent:
    found = clustered.get(dispersion_by_cluster)
    return Extent(0.0, found.radii.largest, found.scale)


_MEASURES = {
    "single": extreme_pairs,
    "complete": extreme_pairs,
    "average": mean_pairs,
    "centroid": _by_centroids,
    "mean_radius": _by_centroids,
    "max_radius": _by_farthest_points,
}
