"""The two distances of the Dunn index, from whichever kind of distances the metric has."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Norm, Rule, Source
from ..._plans import choose
from ..._streaming.rows import Rows
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.blocks import BlockDistances
from ..distances.norms import DOUBLE_DOUBLE, NormDistances, Space, Spaces
from ..distances.squared import ZERO_CHORD, Directions, SquaredDistances
from ..tiling.minima import least
from .diameter import diameter
from .separation import separation


class Extent(NamedTuple):
    """Both lengths are in one arbitrary unit. The diameter may be left at 0 where the separation is 0."""

    separation: float
    diameter: float


def extent(clustered: ClusteredPoints) -> Extent:
    """Distances that grow with the Euclidean distance of suitable points are searched as that."""
    groups = clustered.groups.with_weights(None)
    match distances := clustered.points.distances:
        case NormDistances(norm=Norm.ARC):
            return _arcs(distances, groups)
        case NormDistances():
            return Spaces(distances, groups).compute(_under_norm)
        case SquaredDistances(points, largest, directions):
            if directions:
                lengths = _between_directions(directions, groups)
            else:
                lengths = Spaces(NormDistances(points, largest, Norm.EUCLIDEAN), groups).compute(_under_norm)
            return Extent(*((length / (max(lengths) or 1.0)) ** 2 for length in lengths))
        case _:
            return _from_blocks(distances, groups)


def _under_norm(space: Space) -> tuple[Extent, float]:
    plans = {"search": space.rates.step_seconds, "all_pairs": costs.rectangles(space.rates, space.n, space.n)}
    if choose("dunn", plans) == "all_pairs":
        labels = space.groups.codes
        ranks = _through_all_pairs(space.backend, space.ranking_pairs(), space.groups.order, labels, labels)
        found = Extent(*map(space.distance_of, ranks))
        return found, min(found)
    with space.backend.progress.share(0.5):
        gap = separation(space) if space.k > 1 else np.inf
    found = Extent(gap, diameter(space) if gap > 0 or space.k == 1 else 0.0)
    return found, min(found)


def _on_unit_sphere(points: Rows, groups: Groups) -> Extent:
    """Return chords in the unit of the sphere."""
    spaces = Spaces(NormDistances(points, 2.0, Norm.EUCLIDEAN), groups)
    return Extent(*(length / spaces.current.scale for length in spaces.compute(_under_norm)))


def _arcs(distances: NormDistances, groups: Groups) -> Extent:
    """Return arcs on the unit sphere. One that is nearly antipodal is ill-conditioned in its chord."""
    chords = _on_unit_sphere(distances.X, groups)
    arcs = [2 * float(np.arcsin(min(chord / 2, 1))) for chord in chords]
    if max(chords) > 2 - 1e-11:
        space = Spaces(distances, groups).current
        ranks = _through_all_pairs(
            space.backend, space.pairs(), space.groups.order, space.groups.codes, space.groups.codes
        )
        arcs = [rank / space.scale for rank in ranks]
    return Extent(*arcs)


def _chords(directions: Directions, groups: Groups) -> Extent:
    """A chord that is too short for float64 is searched again in double-double."""
    gap, width = (
        length if length > ZERO_CHORD else 0.0 for length in _on_unit_sphere(directions.units, groups)
    )
    is_gap_coarse, is_width_coarse = (0 < length < directions.shortest_chord for length in (gap, width))
    if not (is_gap_coarse or is_width_coarse):
        return Extent(gap, width)
    (high, low), scale = directions.double_double(), 2.0 ** (DOUBLE_DOUBLE.exponent - 1)
    space = Space(high, groups, Norm.EUCLIDEAN, 2.0, DOUBLE_DOUBLE, scale, low)
    return Extent(
        separation(space) / scale if is_gap_coarse else gap,
        diameter(space) / scale if is_width_coarse else width,
    )


def _between_directions(directions: Directions, groups: Groups) -> Extent:
    """A zero row is perpendicular to every row, and so is left out of the search."""
    if not (directions.is_zero & (groups.codes >= 0)).any():
        return _chords(directions, groups)
    codes = groups.backend.xp.where(directions.is_zero, np.int32(-1), groups.codes)
    rest = Groups.counted(groups.backend, codes, len(groups.sizes))
    found = _chords(directions, rest.without_empty()) if rest.sizes.any() else Extent(np.inf, 0.0)
    has_company = bool(((rest.sizes < groups.sizes) & (groups.sizes > 1)).any())
    return Extent(min(found.separation, 2**0.5), max(found.diameter, 2**0.5 * has_company))


def _through_all_pairs(backend: Backend, source: Source, rows: Array, *labels: Array) -> Extent:
    nearest, farthest = (
        float(least(backend, source, rows, rule, *labels)[0].min()) for rule in (Rule.NEAREST, Rule.FARTHEST)
    )
    return Extent(nearest, -farthest)


def _from_blocks(distances: BlockDistances, groups: Groups) -> Extent:
    labels, found = groups.codes[groups.order], Extent(np.inf, 0.0)
    for start, stop, block, rows in distances.blocks(groups.order, groups.order):
        own = _through_all_pairs(distances.backend, block, rows, labels[start:stop], labels)
        found = Extent(min(found.separation, own.separation), max(found.diameter, own.diameter))
    return found
