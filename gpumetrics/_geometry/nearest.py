"""Searches among centroids, with the digits that rounding them to float64 would lose."""

from collections.abc import Callable

import numpy as np

from .._backends import Array, Backend
from .._backends.work import Norm, Pairs, Rule, Source
from .distances.norms import DOUBLE, SINGLE
from .tiling.running import run
from .tiling.work_lists import across, ranges, round_up

# Rounding a vector costs 1e-16 of its length, which is 1e-11 of a distance of this share of its length.
RESOLVED_SHARE = 1e-5
_RESOLVED_SHARE_IN_FLOAT32 = 0.3  # two roundings of 6e-8 are then at most 5e-7 of the distance
_MOST_PARTS = 16


def least(
    backend: Backend,
    source: Source,
    rows: Array,
    rule: Rule,
    labels: tuple[Array, Array],
    weights: tuple[Array, Array],
) -> tuple[Array, Array]:
    """For each row, its least score over all columns, and that column."""
    xp, rates, n, k = backend.xp, backend.rates(source), len(rows), len(labels[1])
    # Few rows cannot fill a GPU, so the columns are shared out too.
    parts = min(rates.slots * rates.tile_rows // max(n, 1), _MOST_PARTS)
    if parts < 2 or rates.slots * rates.tile_rows * k * rates.pair_seconds < rates.step_seconds:
        parts, items = 1, across(rates, n, 0, k)
    else:
        spans = list(ranges(k, round_up(-(-k // parts), rates.tile_columns)))
        parts = len(spans)
        items = np.concatenate([across(rates, n, *span, part * n) for part, span in enumerate(spans)])
    scores, columns = xp.empty(parts * n), xp.empty(parts * n, np.int32)
    run(backend, backend.tile_least, source, rows, items, rule, labels, weights, scores, columns)
    if parts == 1:
        return scores, columns
    winners = scores.reshape(-1, n).argmin(axis=0) * n + xp.arange(n)
    return scores[winners], columns[winners]


def least_over_centroids(
    backend: Backend,
    left: tuple[Array, Array],
    centroids: tuple[Array, Array],
    rule: Rule,
    labels: Array,
    weights: tuple[Array, Array],
    shortest: Callable[[Array], Array],
) -> tuple[Array, Array]:
    """`least` by Euclidean distance, for vectors that are split into a float and a remainder (or None).

    `shortest` turns the scores into a bound below each row's distances. Only rows for which it is too short
    beside their length take the remainders into account, which is several times slower.
    """
    xp, (vectors, remainders) = backend.xp, left
    rows, cluster_labels = xp.arange(len(vectors)), xp.arange(len(centroids[0]), dtype=np.int32)
    source = Pairs(vectors, centroids[0], Norm.EUCLIDEAN)
    scores, columns = least(backend, source, rows, rule, (labels, cluster_labels), weights)
    # A row that is near a centroid is about as long; for the other rows, its own centroid's length is ample.
    lengths = abs(centroids[0]).sum(axis=1)
    limits = (lengths[labels] + lengths[columns]) * RESOLVED_SHARE + DOUBLE.floor * vectors.shape[1]
    [rows] = (shortest(scores) < limits).nonzero()
    if len(rows):
        remainders = xp.zeros_like(vectors) if remainders is None else remainders
        source = Pairs(vectors, centroids[0], Norm.MINKOWSKI, 2.0, remainders, centroids[1])
        row_weights = weights[0][rows] if rule == Rule.RATIO else weights[0]
        found = least(backend, source, rows, rule, (labels[rows], cluster_labels), (row_weights, weights[1]))
        scores[rows], columns[rows] = found
    return scores, columns


class RoundedSearch:
    """Chooses the nearest other centroid in float32, which is twice as fast, and on most GPUs far more."""

    def __init__(self, backend: Backend, X: Array, centroids: Array, scale: float) -> None:
        """The centroids are scaled for float64 by `scale`, and may be wider than X."""
        xp, (k, width) = backend.xp, centroids.shape
        shrink = 2.0 ** (SINGLE.exponent - DOUBLE.exponent)
        self.backend, self.X, self.scale = backend, X, scale * shrink
        self.centroids = backend.scaled_rows(centroids, xp.arange(k), shrink, SINGLE.dtype, width)
        lengths = xp.sqrt(xp.square(self.centroids).sum(axis=1)).astype(np.float64)
        self.limits = lengths * _RESOLVED_SHARE_IN_FLOAT32 + SINGLE.floor * width

    def nearest(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        """For rows of X: the centroid, and whether rounding was too coarse to choose it."""
        backend, xp, (k, width) = self.backend, self.backend.xp, self.centroids.shape
        vectors = backend.scaled_rows(self.X, rows, self.scale, SINGLE.dtype, width)
        source, zeros = Pairs(vectors, self.centroids, Norm.SQUARED), xp.zeros(k, SINGLE.dtype)
        both_labels = labels, xp.arange(k, dtype=np.int32)
        places = xp.arange(len(rows))
        squares, columns = least(backend, source, places, Rule.NEAREST, both_labels, (zeros, zeros))
        return columns, xp.sqrt(squares) < self.limits[columns]
