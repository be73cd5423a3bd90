"""The nearest points of two clusters and the farthest of one, under any kind of distances."""

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Norm, Rule, Source
from ..._plans import choose, record
from .. import costs
from ..clustered import ClusteredPoints
from ..copies import without_copies
from ..distances.blocks import BlockDistances
from ..distances.norms import DOUBLE, DOUBLE_DOUBLE, ROUNDED, NormDistances, Space, Spaces, suits_float32
from ..distances.squared import SHORTEST_ROUNDED_CHORD, ZERO_CHORD, Directions, SquaredDistances
from ..tiling.minima import least
from .diameter import diameter
from .extremes import Extreme
from .lengths import Extent, Wanted
from .separation import separation


def extreme_pairs(clustered: ClusteredPoints, wanted: Wanted) -> Extent:
    """Distances that grow with the Euclidean distance of suitable points are searched as that."""
    groups = clustered.groups.with_weights(None)
    match distances := clustered.points.distances:
        case NormDistances(norm=Norm.ARC):
            return _arcs(distances, groups, wanted)
        case NormDistances():
            return _under_norm(distances, groups, wanted)
        case SquaredDistances(directions=Directions() as directions):
            return _between_directions(directions, clustered.groups, wanted)._replace(power=2)
        case SquaredDistances():
            return _under_norm(distances.roots(), groups, wanted)._replace(power=2)
        case _:
            return _from_blocks(distances, groups, wanted)


def _under_norm(distances: NormDistances, groups: Groups, wanted: Wanted) -> Extent:
    def attempt(space: Space) -> tuple[Extent, float]:
        found = _searched(space, wanted, Extreme(Rule.NEAREST))
        return found, found.shortest(wanted)

    return Spaces(distances, groups).compute(attempt)


def _searched(space: Space, wanted: Wanted, nearest: Extreme) -> Extent:
    plans = {"search": space.rates.step_seconds, "all_pairs": costs.rectangles(space.rates, space.n, space.n)}
    is_small, farthest = choose("dunn", plans) == "all_pairs", Extreme(Rule.FARTHEST)
    if not is_small and (distinct := without_copies(space)):
        space = distinct
        nearest.forget_rivals()  # Rows that rounding made equal may differ.
    find_separation, find_diameter = (_all_pairs, _all_pairs) if is_small else (separation, diameter)
    with space.backend.progress.share(0.5 if all(wanted) else wanted.separation):
        if wanted.separation and space.k > 1:
            find_separation(space, nearest)
    # Rounded points may coincide where the true ones do not.
    if wanted.diameter and (nearest.distance > 0 or space.precision is ROUNDED):
        find_diameter(space, farthest)
    return Extent(nearest.distance, farthest.distance, space.scale)


def _all_pairs(space: Space, found: Extreme) -> None:
    found.visit_all(space)


def _unscaled(found: Extent) -> Extent:
    return Extent(found.separation / found.scale, found.diameter / found.scale)


def _arcs(distances: NormDistances, groups: Groups, wanted: Wanted) -> Extent:
    """Return arcs on the unit sphere. One that is nearly antipodal is ill-conditioned in its chord."""
    chords = _unscaled(_under_norm(NormDistances(distances.X, 2.0, Norm.EUCLIDEAN), groups, wanted))[:2]
    if not any(2 - 1e-11 < chord < np.inf for chord in chords):
        gap, width = (2 * float(np.arcsin(min(chord / 2, 1))) for chord in chords)
        return Extent(gap, width)
    space = Spaces(distances, groups).current
    labels = space.groups.codes, space.groups.codes
    found = _through_all_pairs(space.backend, space.pairs(), space.groups.order, labels, wanted)
    return found._replace(scale=space.scale)


def _chords(directions: Directions, groups: Groups, wanted: Wanted) -> Extent:
    """A chord that is too short for one precision is searched again in the next."""
    gap, width = np.inf, 0.0
    steps = [(DOUBLE, directions.shortest_chord), (DOUBLE_DOUBLE, 0.0)]
    for precision, shortest in [(ROUNDED, SHORTEST_ROUNDED_CHORD)] * suits_float32(directions.X) + steps:
        record("chords", precision.dtype.name if shortest else "double_double")
        nearest = Extreme(Rule.NEAREST, keeps_rivals=precision is ROUNDED)
        found = _unscaled(_searched(directions.space(groups, precision), wanted, nearest))
        gap = found.separation if wanted.separation else gap
        width = found.diameter if wanted.diameter else width
        is_gap_coarse = gap < shortest and (precision is ROUNDED or gap > ZERO_CHORD)
        if is_gap_coarse and (rivals := nearest.rivals()) is not None:
            exact = _least_chord_from(directions, groups, rivals)
            # The search stops at a rounded chord of 0, and then has not seen all rivals.
            is_gap_coarse = exact > ZERO_CHORD and (gap == 0 or exact < directions.shortest_chord)
            gap = exact
        is_width_coarse = (
            wanted.diameter and width < shortest and (precision is ROUNDED or width > ZERO_CHORD)
        )
        wanted = Wanted(wanted.separation and is_gap_coarse, is_width_coarse)
        if not any(wanted):
            break
    return Extent(gap * (gap > ZERO_CHORD), width * (width > ZERO_CHORD))


def _least_chord_from(directions: Directions, groups: Groups, rows: np.ndarray) -> float:
    """Compare a few rows of X with all other clusters in float64."""
    backend, space = groups.backend, directions.space(groups, DOUBLE)
    is_listed = backend.xp.zeros(len(groups.codes), bool)
    is_listed[backend.asarray(rows)] = True
    positions, labels = backend.xp.flatnonzero(is_listed[groups.order]), space.groups.codes
    ranks, _ = least(backend, space.ranking_pairs(), positions, Rule.NEAREST, labels[positions], labels)
    return space.distance_of(float(ranks.min())) / space.scale


def _between_directions(directions: Directions, groups: Groups, wanted: Wanted) -> Extent:
    """A zero row is perpendicular to every row, its own copies included, and so is left out of the search."""
    if not (is_zero := directions.is_zero & (groups.codes >= 0)).any():
        return _chords(directions, groups.with_weights(None), wanted)
    rest = groups.of_rows(~is_zero)
    found = _chords(directions, rest.without_empty(), wanted) if rest.sizes.any() else Extent(np.inf, 0.0)
    is_repeated = groups.weights is not None and bool((is_zero & (groups.weights > 1)).any())
    has_company = is_repeated or bool(((rest.sizes < groups.sizes) & (groups.sizes > 1)).any())
    return Extent(min(found.separation, 2**0.5), max(found.diameter, 2**0.5 * has_company))


def _through_all_pairs(
    backend: Backend, source: Source, rows: Array, labels: tuple[Array, Array], wanted: Wanted
) -> Extent:
    def search(rule: Rule) -> float:
        return float(least(backend, source, rows, rule, *labels)[0].min())

    return Extent(
        search(Rule.NEAREST) if wanted.separation else np.inf,
        -search(Rule.FARTHEST) if wanted.diameter else 0.0,
    )


def _from_blocks(distances: BlockDistances, groups: Groups, wanted: Wanted) -> Extent:
    labels, found = groups.codes[groups.order], Extent(np.inf, 0.0)
    for start, stop, block, rows in distances.blocks(groups.order, groups.order):
        own = _through_all_pairs(distances.backend, block, rows, (labels[start:stop], labels), wanted)
        found = Extent(min(found.separation, own.separation), max(found.diameter, own.diameter))
    return found
