"""Guesses every row's Euclidean silhouette from moments, within an interval that surely holds it.

All passes over X are maps and reductions. docs/estimates.md derives the guess and the interval.
"""

import operator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.reductions import TileStore
from ..._backends.work import Norm, Pairs
from ..distances.norms import Space
from ..summands import listed_sums
from ..tiling.running import run
from ..tiling.work_lists import across, ranges
from .bounds import Forms, Spreads, spreads_of, squared_radii
from .covariance_bounds import all_covariances
from .fold import MeanDistances, without_own_copy

_ROW_BYTES = 1024  # This covers the temporary arrays of a row's candidates.
_ENTRY_BYTES = 64  # A row takes this much more for each cluster.
_MOST_REFINED = 6  # If the rows have more candidates on average, quadratic forms for all do not pay.


class Guesses(NamedTuple):
    """Holds a float32 for each sorted point."""

    lows: Array
    values: Array
    highs: Array
    shortest: float  # No row's max(a, b) is below this.


class Model(NamedTuple):
    """Holds all that the guesses need to know of the clusters. It is small, and travels to the rows."""

    centres: Array
    masses: Array
    spreads: Spreads
    lower_bias: Array  # Added to a squared distance to a centre, these give the squares of the bounds.
    upper_bias: Array
    forms: Forms | None
    floor: float


def model_of(space: Space, with_covariances: bool) -> Model:
    spreads, dtype = spreads_of(space, squared_radii(space)), space.precision.dtype
    eigenvalues, _, forms = all_covariances(space, spreads.means) if with_covariances else (None, None, None)
    lower, upper = (
        spreads.lower_bias(space.backend, slice(None), eigenvalues),
        spreads.means + spreads.drift_costs,
    )
    return Model(
        space.centres,
        space.groups.masses,
        spreads,
        lower.astype(dtype),
        upper.astype(dtype),
        forms,
        space.precision.floor,
    )


def guessed(space: Space, model: Model) -> Guesses:
    table = space.points.map(_of_block, model, groups=space.groups)
    return Guesses(table[:, 0], table[:, 1], table[:, 2], float(table[:, 3].min()) * model.floor)


def sampled_means(space: Space, model: Model, positions: Array) -> MeanDistances:
    """Find the exact means of a few rows by sending them to the points, and reducing their sums."""
    longest = space.backend.workspace // (_ROW_BYTES + _ENTRY_BYTES * space.k + 8 * space.d)
    found = [
        _sampled_means(space, model, positions[start:stop]) for start, stop in ranges(len(positions), longest)
    ]
    return MeanDistances(*map(space.backend.xp.concatenate, zip(*found, strict=True)))


class _Candidates:
    """Finds for each point its own cluster, and the others that may be its nearest."""

    def __init__(self, backend: Backend, points: Array, own: Array, model: Model) -> None:
        xp, m, k = backend.xp, len(points), len(model.masses)
        self.backend, self.points, self.model, self.own = backend, points, model, (own, xp.arange(m))
        self.squares, pairs = xp.empty((k, m), points.dtype), Pairs(points, model.centres, Norm.SQUARED)
        run(backend, pairs, self.own[1], across(backend.rates(pairs), m, 0, k), TileStore(self.squares))
        self.uppers, self.lowers = (
            self.squares + model.upper_bias[:, None],
            self.squares + model.lower_bias[:, None],
        )
        self.uppers[self.own] = self.lowers[self.own] = np.inf
        self.least_uppers = self.uppers.min(axis=0)
        self.limits = self.least_uppers * (1 + 4 * model.spreads.margin)
        self.is_needed = self.lowers <= self.limits
        self.are_few = model.forms is not None and int(xp.count_nonzero(self.is_needed)) <= _MOST_REFINED * m
        self.is_needed[self.own] = True

    def bounded(self, is_chosen: Array) -> tuple[Array, Array, Array, Array]:
        """Return the chosen clusters and points, and the squares of a lower bound and a guess for each."""
        backend, xp, model, spreads = self.backend, self.backend.xp, self.model, self.model.spreads
        places, (k, m) = xp.flatnonzero(is_chosen), is_chosen.shape
        clusters = places // m
        rows, squares = places - clusters * m, self.squares.take(places).astype(np.float64)
        if model.forms is None:
            forms = squares / self.points.shape[1]  # A round cluster would have these.
        else:
            edges = backend.to_host(places.searchsorted(xp.arange(k + 1) * m))
            forms = model.forms.evaluate(backend, self.points, rows, (edges[:-1], edges[1:]), np.arange(k))[0]
        means, ratios = spreads.of_squares(backend, clusters, squares, forms)
        lows = xp.maximum(squares + model.lower_bias[clusters], 0)
        if model.forms is not None:
            lows = xp.maximum(lows, means / (1 + ratios) * spreads.has_width[clusters])
        # The root of this is close to the mean root of a gamma distribution with that mean and variance.
        return clusters, rows, lows, means / xp.sqrt(1 + ratios * (0.5 + xp.minimum(ratios, 1e100) / 8))


def _sampled_means(space: Space, model: Model, positions: Array) -> MeanDistances:
    backend, xp, sample = space.backend, space.backend.xp, space.points.gather(positions)
    candidates = _Candidates(backend, sample, space.groups.codes[positions], model)
    is_needed = candidates.is_needed
    if model.forms is not None:
        clusters, rows, lows, _ = candidates.bounded(is_needed)
        is_needed[clusters, rows] = lows <= candidates.limits[rows]
        is_needed[candidates.own] = True
    counts, sums = backend.to_host(is_needed.sum(axis=1)).tolist(), xp.full(is_needed.shape, np.inf)
    rows = xp.flatnonzero(is_needed) % len(sample)
    sums[is_needed] = space.points.reduce(
        _sums_to_block, operator.add, sample, rows, counts, groups=space.groups
    )
    means = sums / model.masses[:, None]
    means[candidates.own] = np.inf
    return MeanDistances(sums[candidates.own], means.min(axis=0), means.argmin(axis=0).astype(np.int32))


def _sums_to_block(
    backend: Backend, block: Array, sample: Array, rows: Array, counts: list[int], groups: Groups
) -> Array:
    if not groups.starts[-1]:
        return backend.xp.zeros(len(rows))
    codes, weights = groups.codes, groups.weights
    if codes[0] < 0 or (codes[1:] < codes[:-1]).any():
        block = backend.scaled_rows(block, groups.order, 1.0, block.dtype, block.shape[1])
        weights = None if weights is None else weights[groups.order]
    weights = None if weights is None else weights.astype(block.dtype)
    return listed_sums(
        backend, Pairs(sample, block, Norm.EUCLIDEAN), rows, np.array(counts), groups.starts, weights
    )


def _of_block(backend: Backend, block: Array, model: Model, groups: Groups) -> Array:
    xp, table = backend.xp, backend.xp.zeros((len(block), 4), np.float32)
    # On a CPU, the arrays of a batch stay near the cache.
    longest = min(
        backend.workspace // (_ROW_BYTES + _ENTRY_BYTES * len(model.masses)), backend.least_array_bytes // 8
    )
    for start, stop in ranges(len(block), longest):
        own = xp.maximum(groups.codes[start:stop], 0)  # Noise is dropped later.
        others = model.masses[own] - 1 if groups.company is None else groups.company[start:stop]
        a, b = xp.sqrt(_squared_means(_Candidates(backend, block[start:stop], own, model)))
        a *= without_own_copy(model.masses[own], others)
        # The silhouette falls with a and rises with b. Relative errors in them move it by at most their sum.
        values = (b - a[::-1]) / xp.maximum(xp.maximum(a[::-1], b), 1e-300) * (others > 0)
        table[start:stop, :3] = values.T + xp.arange(-1, 2) * max(2 * model.spreads.margin, 1e-6)
        table[start:stop, 3] = xp.minimum(xp.maximum(a[0], b[0]) / model.floor, 1e30)
    table[:, 1] = xp.minimum(xp.maximum(table[:, 1], table[:, 0]), table[:, 2])
    return table


def _squared_means(candidates: _Candidates) -> Array:
    """For the own and the nearest cluster, return the squared lower bound, guess and upper bound."""
    xp, own, is_chosen = candidates.backend.xp, candidates.own, candidates.is_needed
    if not candidates.are_few:
        is_chosen = xp.zeros_like(is_chosen)
        is_chosen[own] = is_chosen[candidates.uppers.argmin(axis=0), own[1]] = True
    clusters, rows, lows, guesses = candidates.bounded(is_chosen)
    found, places = xp.full((3, 2, len(own[1])), np.inf), rows + (clusters != own[0][rows]) * len(own[1])
    for out, values in zip(found[:2], (lows, guesses), strict=True):
        # CuPy rounds this operation on floats to float32, so it works on their bits, which sort alike.
        xp.minimum.at(out.reshape(-1).view(np.uint64), places, (values + 0.0).view(np.uint64))
    if not candidates.are_few:
        found[0, 1] = xp.maximum(candidates.lowers.min(axis=0), 0)
    found[2, 0], found[2, 1] = (
        candidates.squares[own] + candidates.model.upper_bias[own[0]],
        candidates.least_uppers,
    )
    return found.transpose(1, 0, 2)
