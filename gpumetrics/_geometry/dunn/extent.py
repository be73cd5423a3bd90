"""The two distances of the Dunn index, by whichever route the metric and container allow."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rule, Source
from ..._inputs.metrics import Metric
from ..._plans import choose
from ..distances.blocks import Supplier
from ..distances.directions import ZERO_CHORD, Directions, sphere_points
from ..distances.norms import NORMS, SPLIT, Space, Spaces
from ..nearest import least
from ..pointset import PointSet
from ..tiling.work_lists import seconds
from .diameter import diameter
from .separation import separation


class Extent(NamedTuple):
    """In a common, arbitrary unit. The diameter may be left at 0 where the separation is 0."""

    separation: float
    diameter: float


def extent(points: PointSet, groups: Groups) -> Extent:
    name = points.metric.name
    if name == "haversine":
        chords = _euclidean(points.backend, sphere_points(points.backend, points.X), groups)
        return Extent(*(float(np.arcsin(min(chord / 2, 1))) for chord in chords))
    if points.supplier is not None:
        return _from_blocks(points.supplier, groups)
    if name in ("cosine", "correlation"):
        lengths = _between_directions(points.directions, groups)
    else:
        lengths = points.spaces(groups).compute(_under_norm)
    if name in NORMS:
        return lengths
    unit = max(lengths) or 1.0
    return Extent(*((length / unit) ** 2 for length in lengths))


def _under_norm(space: Space) -> tuple[Extent, float]:
    plans = {"search": space.rates.step_seconds, "all_pairs": seconds(space.rates, space.n, space.n)}
    if choose("dunn", plans) == "all_pairs":
        labels = space.groups.codes, space.groups.codes
        ranks = _through_all_pairs(space.backend, space.ranking_pairs(), space.groups.order, labels)
        found = Extent(*map(space.distance_of, ranks))
        return found, min(found)
    with space.backend.progress.part(0.5):
        gap = separation(space) if space.k > 1 else np.inf
    found = Extent(gap, diameter(space) if gap > 0 or space.k == 1 else 0.0)
    return found, min(found)


def _euclidean(backend: Backend, points: Array, groups: Groups) -> Extent:
    """Between points on a unit sphere, in their unit."""
    spaces = Spaces(backend, points, groups, Metric("euclidean"), largest=2.0)
    found = spaces.compute(_under_norm)
    return Extent(*(length / spaces.current.scale for length in found))


def _chords(directions: Directions, groups: Groups) -> Extent:
    backend, scale = directions.backend, 2.0 ** (SPLIT.exponent - 1)
    found = _euclidean(backend, directions.units, groups)
    gap, width = (length if length > ZERO_CHORD else 0.0 for length in found)
    is_gap_coarse, is_width_coarse = (0 < length < directions.shortest_chord for length in (gap, width))
    if not (is_gap_coarse or is_width_coarse):
        return Extent(gap, width)
    units, remainders = directions.split()
    space = Space(backend, units, groups, Norm.EUCLIDEAN, 2.0, SPLIT, scale, remainders)
    return Extent(
        separation(space) / scale if is_gap_coarse else gap,
        diameter(space) / scale if is_width_coarse else width,
    )


def _between_directions(directions: Directions, groups: Groups) -> Extent:
    """A zero row is perpendicular to every row, and so is left out of the search."""
    backend, xp = directions.backend, directions.backend.xp
    is_zero = directions.is_zero & (groups.codes >= 0)
    if not is_zero.any():
        return _chords(directions, groups)
    zeros = backend.to_host(xp.bincount(groups.codes[is_zero], minlength=len(groups.sizes)))
    sizes, found = groups.sizes - zeros, Extent(np.inf, 0.0)
    if sizes.any():
        codes = xp.where(is_zero, np.int32(-1), groups.codes)
        found = _chords(directions, Groups(backend, codes, sizes).without_empty())
    has_company = bool(((zeros > 0) & (groups.sizes > 1)).any())
    return Extent(min(found.separation, 2**0.5), max(found.diameter, 2**0.5 * has_company))


def _through_all_pairs(backend: Backend, source: Source, rows: Array, labels: tuple[Array, Array]) -> Extent:
    zeros = backend.xp.zeros(len(labels[1]), source.left.dtype if isinstance(source, Pairs) else np.float64)
    nearest, farthest = (
        float(least(backend, source, rows, rule, labels, (zeros, zeros))[0].min())
        for rule in (Rule.NEAREST, Rule.FARTHEST)
    )
    return Extent(nearest, -farthest)


def _from_blocks(supplier: Supplier, groups: Groups) -> Extent:
    labels, found = groups.codes[groups.order], Extent(np.inf, 0.0)
    for start, stop, block, rows in supplier.blocks(groups.order, groups.order):
        part = _through_all_pairs(supplier.backend, block, rows, (labels[start:stop], labels))
        found = Extent(min(found.separation, part.separation), max(found.diameter, part.diameter))
    return found
