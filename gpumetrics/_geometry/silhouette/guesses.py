"""Guesses every row's Euclidean silhouette from moments, within an interval that surely holds it.

All passes over X are maps and reductions. docs/estimates.md derives the guess and the interval.
"""

import operator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._backends.reductions import TileStore
from ..._backends.work import Norm, Pairs, Rule
from ..distances.norms import Space
from ..summands import listed_sums
from ..tiling.minima import least
from ..tiling.running import run
from ..tiling.work_lists import across, ranges
from .bounds import Forms, Spreads, spreads_of, squared_radii
from .covariance_bounds import all_covariances
from .fold import MeanDistances

_ROW_BYTES = 1024  # This covers a row's temporary arrays, and on a CPU keeps those of a batch near the cache.
_ENTRY_BYTES = 64  # A sampled row takes this much for each cluster.


class Guesses(NamedTuple):
    """Holds a float32 for each sorted point."""

    lows: Array
    values: Array
    highs: Array
    shortest: float  # No row's max(a, b) is below this.


class Model(NamedTuple):
    """Holds all that the guesses need to know of the clusters. It is small, and travels to the rows."""

    centres: Array
    sizes: Array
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
        space.groups.float_sizes,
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
    found = [
        _sampled_means(space, model, positions[start:stop])
        for start, stop in ranges(
            len(positions), space.backend.workspace // (_ENTRY_BYTES * space.k + 8 * space.d)
        )
    ]
    return MeanDistances(*map(space.backend.xp.concatenate, zip(*found, strict=True)))


def _sampled_means(space: Space, model: Model, positions: Array) -> MeanDistances:
    backend, xp, m, k = space.backend, space.backend.xp, len(positions), space.k
    sample, rows, labels = space.points.gather(positions), xp.arange(m), space.groups.codes[positions]
    squares = xp.empty((k, m), sample.dtype)
    run(
        backend,
        Pairs(sample, model.centres, Norm.SQUARED),
        rows,
        across(space.rates, m, 0, k),
        TileStore(squares),
    )
    is_own = xp.arange(k)[:, None] == labels
    limits = xp.where(is_own, np.inf, squares + model.upper_bias[:, None]).min(axis=0) * (
        1 + 4 * space.precision.margin
    )
    is_needed = is_own | (squares + model.lower_bias[:, None] <= limits)
    counts, sums = backend.to_host(is_needed.sum(axis=1)).tolist(), xp.full((k, m), np.inf)
    needed = xp.flatnonzero(is_needed) % m
    sums[is_needed] = space.points.reduce(
        _sums_to_block, operator.add, sample, needed, counts, groups=space.groups
    )
    means = xp.where(is_own, np.inf, sums / model.sizes[:, None])
    return MeanDistances(sums[labels, rows], means.min(axis=0), means.argmin(axis=0).astype(np.int32))


def _sums_to_block(
    backend: Backend, block: Array, sample: Array, rows: Array, counts: list[int], groups: Groups
) -> Array:
    if not groups.starts[-1]:
        return backend.xp.zeros(len(rows))
    codes = groups.codes
    if codes[0] < 0 or (codes[1:] < codes[:-1]).any():
        block = backend.scaled_rows(block, groups.order, 1.0, block.dtype, block.shape[1])
    return listed_sums(backend, Pairs(sample, block, Norm.EUCLIDEAN), rows, np.array(counts), groups.starts)


def _of_block(backend: Backend, block: Array, model: Model, groups: Groups) -> Array:
    xp, k, margin = backend.xp, len(model.sizes), model.spreads.margin
    table, clusters = xp.zeros((len(block), 4), np.float32), xp.arange(k, dtype=np.int32)
    for start, stop in ranges(len(block), backend.workspace // _ROW_BYTES):
        points, own = block[start:stop], xp.maximum(groups.codes[start:stop], 0)  # Noise is dropped later.
        search = (
            backend,
            Pairs(points, model.centres, Norm.SQUARED),
            xp.arange(len(points)),
            Rule.NEAREST,
            own,
            clusters,
        )
        upper_squares, nearest = least(*search, model.upper_bias)
        lower_squares, _ = least(*search, model.lower_bias)
        others = model.sizes[own] - 1
        a_low, a, a_high = (
            each * ((others + 1) / xp.maximum(others, 1))
            for each in _to_clusters(backend, points, model, own)
        )
        b_low, b_high = xp.sqrt(xp.maximum(lower_squares, 0)), xp.sqrt(upper_squares)
        b = _to_clusters(backend, points, model, nearest)[1]
        # The silhouette falls with a and rises with b. Relative errors in them move it by at most their sum.
        for column, (within, between, pad) in enumerate([(a_high, b_low, -1), (a, b, 0), (a_low, b_high, 1)]):
            values = (between - within) / xp.maximum(xp.maximum(within, between), 1e-300) * (others > 0)
            table[start:stop, column] = values + pad * max(2 * margin, 1e-6)
        table[start:stop, 3] = xp.minimum(xp.maximum(a_low, b_low) / model.floor, 1e30)
    table[:, 1] = xp.minimum(xp.maximum(table[:, 1], table[:, 0]), table[:, 2])
    return table


def _to_clusters(
    backend: Backend, points: Array, model: Model, clusters: Array
) -> tuple[Array, Array, Array]:
    """Return a lower bound, a guess and an upper bound for each point's mean distance to one cluster."""
    xp, spreads, groups = backend.xp, model.spreads, Groups.counted(backend, clusters, len(model.sizes))
    if model.forms is None:
        squares = xp.square(
            backend.radii(points, groups, model.centres.astype(np.float64), xp.zeros(model.centres.shape))
        )
        forms = squares / points.shape[1]  # A round cluster would have these.
    else:
        edges, found = (groups.starts[:-1], groups.starts[1:]), xp.empty((2, len(points)))
        found[:, groups.order] = model.forms.evaluate(
            backend, points, groups.order, edges, np.arange(len(model.sizes))
        )
        forms, squares = found
    means, ratios = spreads.of_squares(backend, clusters, squares, forms)
    lows, highs = xp.maximum(squares + model.lower_bias[clusters], 0), squares + model.upper_bias[clusters]
    if model.forms is not None:
        lows = xp.maximum(lows, means / (1 + ratios) * spreads.has_width[clusters])
    # This is close to the mean root of a gamma distribution with that mean and variance.
    guesses = means / xp.sqrt(1 + ratios * (0.5 + xp.minimum(ratios, 1e100) / 8))
    return xp.sqrt(lows), xp.sqrt(guesses), xp.sqrt(highs)
