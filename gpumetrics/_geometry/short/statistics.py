"""The short forms of the silhouette, the dispersion and Dunn's extent."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._backends.point_loops import length_of
from ..._backends.reductions import Reduction, TileLeast
from ..._backends.work import RadiusTotals, Rule
from .. import costs
from ..centroids import Centroids, centroids, radii
from ..dispersion import Dispersion
from ..distances.norms import DOUBLE, ROUNDED, NormDistances, Space, suits_float32
from ..distances.squared import SHORTEST_ROUNDED_CHORD, SquaredDistances
from ..dunn.lengths import Extent
from ..scales import FLOAT64, scaled
from ..silhouette.fold import Fold, MeanDistances, closing_columns
from ..silhouette.values import all_silhouettes, from_sums
from .batch import Batch

_MOST_CENTROID_PAIRS = 2**24  # The host compares centroids with this many coordinates in about a millisecond.
_SHORTEST_ROUNDED_MEAN = 0.25  # The mean silhouette's bound is tighter than those of single distances.


def mean_silhouettes(batch: Batch) -> list[float | None]:
    """Squared metrics take all pairs too. Their closed form saves few of them, and has many steps."""
    is_squared = isinstance(batch.points.distances, SquaredDistances)
    found: list[float | None] = [None] * len(batch.members)
    for space, least in _spaces(batch, _SHORTEST_ROUNDED_MEAN):
        fold, source = (
            Fold(batch.groups, batch.groups.codes),
            space.ranking_pairs() if is_squared else space.pairs(),
        )
        if not _reduce(batch, source, fold.reduction(closing_columns(batch.groups))):
            break
        own_sums, best, nearest = fold.result()
        for index, (each, rows, clusters) in enumerate(batch.shares()):
            if each.why_undefined():  # Only another score can have brought it here.
                found[index] = np.nan
                continue
            means = MeanDistances(own_sums[rows], best[rows], nearest[rows] - int(clusters.start))
            silhouettes, larger = from_sums(each.groups, each.groups.order, means)
            if found[index] is None and larger.min() >= least ** (1 + is_squared):
                each.known[all_silhouettes], found[index] = silhouettes, each.mean(silhouettes.values)
        if None not in found:
            break
    return found


def extents(batch: Batch) -> list[Any]:
    """Unit rows get one try in float32, since the longer plan measures only the nearest rows again."""
    power, codes = 1 + isinstance(batch.points.distances, SquaredDistances), batch.groups.codes
    if not (first := next(_spaces(batch, SHORTEST_ROUNDED_CHORD), None)):
        return [None] * len(batch.members)
    (space, least), n = first, len(codes)
    zeros = np.zeros(n, space.precision.dtype)
    searches = [
        TileLeast(rule, codes, codes, None, zeros, np.empty(n), np.empty(n, np.int32))
        for rule in (Rule.NEAREST, Rule.FARTHEST)
    ]
    if not _reduce(batch, space.ranking_pairs(), *searches):
        return [None] * len(batch.members)

    def extent(gap_rank: float, width_rank: float) -> Any:
        found = Extent(space.distance_of(gap_rank), space.distance_of(width_rank), space.scale, power)
        is_resolved = all(least <= length < np.inf for length in found[:2])
        return tuple(map(found.distance, found[:2])) if is_resolved else None

    ranks = (abs(np.minimum.reduceat(each.out_least, batch.edges[:-1])).tolist() for each in searches)
    return list(map(extent, *ranks))


def dispersions(batch: Batch) -> list[Dispersion | None]:
    if np.diff(batch.firsts).max() ** 2 * batch.points.X.shape[1] > _MOST_CENTROID_PAIRS:
        return [None] * len(batch.members)
    points, groups = scaled(batch.points.X, 1.0, FLOAT64, batch.on_device.order), batch.on_device.sorted()
    found = centroids(points, groups)
    anchors, offsets, lengths = batch.backend.fetch(*found, radii(points, groups, found))
    sums, largest, results = batch.groups.sums(lengths), batch.points.largest, []
    for each, rows, clusters in batch.shares():
        each.points.largest = largest
        totals = RadiusTotals(sums[clusters], length_of(lengths[rows]), float(lengths[rows].max()))
        results.append(Dispersion(each, True, (Centroids(anchors[clusters], offsets[clusters]), totals)))
    return list(results)


def _spaces(batch: Batch, shortest_rounded: float) -> Iterator[tuple[Space, float]]:
    """Yield spaces in which all pairs are quick, each with the shortest length that it is sure to resolve."""
    distances, groups, n = batch.points.distances, batch.on_device, len(batch.points.X)
    if isinstance(distances, SquaredDistances) and (directions := distances.directions):
        rounded = [(ROUNDED, shortest_rounded)] * suits_float32(directions.X)
        for precision, chord in [*rounded, (DOUBLE, directions.shortest_chord)]:
            if costs.is_short((space := directions.space(groups, precision)).rates, n):
                yield space, chord * space.scale
        return
    if isinstance(distances, SquaredDistances):
        distances = distances.roots()
    assert isinstance(distances, NormDistances)
    if costs.is_short((space := distances.space(groups, distances.precisions[0])).rates, n):
        yield space, space.shortest


def _reduce(batch: Batch, source: Any, *reductions: Reduction) -> bool:
    """Say whether the results hold. They do not for rows of zeros, which have no direction."""
    directions = getattr(batch.points.distances, "directions", None)
    flags = batch.reduce(source, reductions, *([directions.is_zero] if directions else []))
    return not any(each.any() for each in flags)
