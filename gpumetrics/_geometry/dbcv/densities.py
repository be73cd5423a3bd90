"""The sparseness and the separation of each cluster, of which DBCV is a formula."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.work import Pairs
from ..._plans import record
from ..._streaming.batching import batches
from ..._streaming.stores import Job
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.norms import DOUBLE, DOUBLE_DOUBLE, ROUNDED, NormDistances, Space, Spaces, suits_float32
from ..distances.squared import SHORTEST_ROUNDED_CHORD, ZERO_CHORD, Directions, SquaredDistances
from ..tiling.work_lists import ranges
from .cores import CoreRule, by_core, core_distances
from .ordering import lexicographic
from .separations import separations
from .spanning_trees import spanning_trees

_ROW_BYTES = 200  # A row takes this much while its cluster's tree is grown.
_NARROWEST_ROUNDED = 8  # With fewer features, some rows are nearly always too parallel for float32.
_LEAST_ROUNDED_CORE = 0.01  # Rounding unit rows to float32 moves a shorter chord by over 1e-5 of it.


class Densities(NamedTuple):
    """Host arrays with an entry for each cluster of several points. Lengths are in one arbitrary unit."""

    sparseness: np.ndarray
    separations: np.ndarray
    shares: np.ndarray  # This is the cluster's share of all samples, noise included.
    power: int  # Distances under the metric are this power of the lengths.


class _Lengths(NamedTuple):
    sparseness: np.ndarray
    separations: np.ndarray
    least_core: float  # This leaves out cores of 0.

    @property
    def shortest(self) -> float:
        """The shortest length whose digits matter to the score."""
        longer = np.maximum(self.sparseness, self.separations)
        return float(longer[longer > 0].min(initial=np.inf))


def why_no_densities(clustered: ClusteredPoints) -> str | None:
    groups = clustered.groups
    if groups.weights is not None:
        return "DBCV takes no sample_weight"
    if (count := int((groups.sizes > 1).sum())) < 2:
        return f"DBCV needs at least 2 clusters of more than one point, not {count}"
    directions = getattr(clustered.points.distances, "directions", None)
    if directions and (directions.is_zero & (_without_singletons(groups).codes >= 0)).any():
        return "a row of zeros has no direction, which DBCV needs under cosine. Label such rows as noise"
    return None


def densities(clustered: ClusteredPoints) -> Densities:
    distances, X = clustered.points.distances, clustered.points.X
    groups, d = lexicographic(X, _without_singletons(clustered.groups)), X.shape[1]
    power = 2 if isinstance(distances, SquaredDistances) else 1
    match distances:
        case SquaredDistances(directions=Directions() as directions):
            lengths = _between_directions(directions, groups, power * d)
        case SquaredDistances():
            lengths = _under_norm(distances.roots(), groups, power * d)
        case _:
            assert isinstance(distances, NormDistances)
            lengths = _under_norm(distances, groups, d)
    return Densities(lengths.sparseness, lengths.separations, groups.sizes / clustered.n_labelled, power)


def _without_singletons(groups: Groups) -> Groups:
    if groups.sizes.min() > 1:
        return groups
    return groups.of_rows(groups.backend.asarray(groups.sizes > 1)[groups.codes]).without_empty()


def _under_norm(distances: NormDistances, groups: Groups, exponent: int) -> _Lengths:
    spaces = Spaces(distances, groups)
    spaces.widen_for(0.0)  # The shortest distances decide the cores, so none may underflow.
    return _measured(spaces.current, exponent, 0.0)


def _between_directions(directions: Directions, groups: Groups, exponent: int) -> _Lengths:
    """Chords are taken in float32, in float64 and in double-double, until they are long enough for one."""
    if suits_float32(directions.X) and directions.X.shape[1] >= _NARROWEST_ROUNDED:
        found = _measured(directions.space(groups, ROUNDED), exponent, ZERO_CHORD)
        is_long = found.shortest > SHORTEST_ROUNDED_CHORD and found.least_core > _LEAST_ROUNDED_CORE
        if is_long and directions.stay_distinct_in_float32():
            return found
    found = _measured(directions.space(groups, DOUBLE), exponent, ZERO_CHORD)
    if found.shortest > directions.shortest_chord:
        return found
    return _measured(directions.space(groups, DOUBLE_DOUBLE), exponent, ZERO_CHORD)


def _measured(space: Space, exponent: int, zero: float) -> _Lengths:
    """Cores are means of distance ** -exponent. Distances up to `zero`, in the unit of X, are 0."""
    backend, power = space.backend, 2 if space.ranks_are_squares else 1
    record("dbcv", space.precision.dtype.name if space.low is None else "double_double")
    with backend.progress.share(0.8):
        rule = CoreRule(exponent / power, (zero * space.scale) ** power)
        cores, counts, sparseness = _trees(space, rule)
    space.release()
    gaps = separations(
        dataclasses.replace(space, original_groups=space.original_groups.of_rows(counts)), cores
    )
    least_core = np.array([float(backend.xp.where(cores > 0, cores, np.inf).min())])
    # Only chords need their true unit, which other lengths might overflow.
    sparseness, gaps, least_core = (
        backend.to_host(ranks) ** (1 / power) / (space.scale if zero else 1)
        for ranks in (sparseness, gaps, least_core)
    )
    return _Lengths(sparseness * (sparseness > zero), gaps * (gaps > zero), least_core.item())


def _trees(space: Space, rule: CoreRule) -> tuple[Array, Array, Array]:
    """Return each row's core and whether it counts for the separation, and each cluster's sparseness."""
    backend, xp, groups, points = space.backend, space.backend.xp, space.groups, space.points
    _require_room(space)
    longest = min(points.block_rows, backend.workspace // _ROW_BYTES, -(-space.n // points.store.slots))
    source = space.ranking_pairs()._replace(left=None, right=None, left_low=None, right_low=None)

    def job(first: int, last: int) -> Job:
        rows, sizes = slice(*groups.starts[[first, last]].tolist()), groups.sizes[first:last]
        made = points.job(rows, _grow, source, sizes.tolist(), rule, low=space.low_points)
        return made._replace(note=(rows, slice(first, last)), seconds=costs.density_trees(space.rates, sizes))

    cores, counts = xp.zeros(len(space.X), space.precision.dtype), xp.zeros(len(space.X), bool)
    sparseness = xp.empty(space.k)
    backend.progress.expect(costs.density_trees(space.rates, groups.sizes))
    for (rows, clusters), (order, *found) in points.run(
        job(*each) for each in batches(groups.sizes, longest)
    ):
        originals = space.original_groups.order[rows][order]
        cores[originals], counts[originals], sparseness[clusters] = found
    return cores, counts, sparseness


def _require_room(space: Space) -> None:
    """A tree takes many passes over its cluster, which is therefore held whole."""
    backend, points, size = space.backend, space.points, int(space.groups.sizes.max())
    needed = size * points.row_bytes
    if size > points.block_rows and not backend.can_hold(needed - backend.window, size):
        remedy = f"Set GPUMETRICS_MEMORY to at least {math.ceil(4 * needed / 1e6)}MB"
        remedy = remedy if backend.cap else "Pass backend='cpu'"
        raise MemoryError(
            f"DBCV holds each cluster whole, and one of {size:,} points needs {math.ceil(needed / 1e6):,} "
            f"MB, which is more than there is room for. {remedy}."
        )


def _grow(
    backend: Backend, blocks: list[Array], source: Pairs, sizes: list[int], rule: CoreRule
) -> tuple[Array, ...]:
    """Sort the blocks, which hold whole clusters, by core. Return that order, and the results of `_trees`."""
    xp, (n, d), k, host_sizes = backend.xp, blocks[0].shape, len(sizes), np.array(sizes)
    codes = backend.asarray(np.arange(k, dtype=np.int32).repeat(host_sizes))
    groups, low = Groups.in_order(backend, codes, host_sizes), blocks[1] if blocks[1:] else None
    source = source._replace(left=blocks[0], right=blocks[0], left_low=low, right_low=low)
    order, cores = by_core(groups, core_distances(backend, source, groups, rule), blocks[0].dtype)
    for block in blocks:
        for start, stop in ranges(d, backend.window // (n * block.itemsize)):
            block[:, start:stop] = backend.scaled_rows(
                block[:, start:stop], order, 1.0, block.dtype, stop - start
            )
    edges = spanning_trees(backend, source, groups, cores)
    is_internal = backend.count_codes(xp.concatenate([edges.starts, edges.ends]), n) > 1
    internals = backend.asarray(groups.counts_of(xp.flatnonzero(is_internal)))[codes]
    # The internal points of a tree are connected, so there is an edge between them unless there is just one.
    is_inner = (is_internal[edges.starts] & is_internal[edges.ends]) | (internals[edges.starts] < 2)
    sparseness = backend.greatest_by(codes[edges.starts], edges.weights * is_inner, k)
    return order, cores, is_internal | (internals == 0), sparseness
