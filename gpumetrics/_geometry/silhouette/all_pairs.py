"""Mean distances from all pairs."""

import math

import numpy as np

from ..._backends import Array
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import Spans, batches, cut, round_up, seconds, work_list
from .sums import Fold, MeanDistances, closing_columns, piece_length

_SUM_ELEMENTS = 3  # the cost of one row's sum to one piece: cleared, written and folded
_ITEM_ELEMENTS = 40  # the cost of listing an item, in host nanoseconds


def one_sided_seconds(space: Space, n_rows: int) -> float:
    rates = space.rates
    busy_rows = max(n_rows, rates.slots * rates.tile_rows)
    # Closing a cluster costs about as much as 20 coordinates.
    return seconds(rates, busy_rows, space.n + 20 * space.k // (space.d + 8))


def one_sided(space: Space, rows: Array) -> MeanDistances:
    """Twice the pairs of `symmetric`, but indifferent to the clusters' sizes, and good for any rows."""
    fold = Fold(space.backend, space.groups, space.groups.codes[rows])
    fold.add(space.pairs(), rows, closing_columns(space.backend, space.groups))
    return fold.result()


def symmetric_seconds(space: Space) -> float:
    rates, sizes = space.backend.rates(space.cluster_pairs()), space.groups.sizes
    pieces = float((-(-sizes // piece_length(rates, space.n**2 / 2))).sum())
    heights = float(round_up(sizes, rates.tile_rows).sum())
    widths = float(round_up(sizes, rates.tile_columns).sum()) + pieces * rates.setup_columns
    bookkeeping = (
        space.n * pieces * _SUM_ELEMENTS * rates.element_seconds + pieces**2 / 2 * _ITEM_ELEMENTS * 1e-9
    )
    return heights * widths / 2 * rates.pair_seconds + bookkeeping + rates.step_seconds


def symmetric(space: Space) -> MeanDistances:
    """Visits each pair once, in blocks of pieces. Every point meets the pieces in order, as `Fold` needs."""
    backend, groups = space.backend, space.groups
    entries = backend.workspace // 64
    length = piece_length(backend.rates(space.cluster_pairs()), space.n**2 / 2)
    pieces = cut(groups.starts[:-1], groups.starts[1:], length)
    closes = np.where(pieces.stops == groups.starts[pieces.owners + 1], pieces.owners, -1)
    # A block holds a sum for each piece and point, so neither may be too many.
    mean_length = space.n / len(closes)
    blocks = list(batches(pieces.stops - pieces.starts + mean_length, 2 * math.sqrt(entries * mean_length)))
    fold = Fold(backend, groups, groups.codes)
    for index, upper in enumerate(blocks):
        for lower in blocks[index:]:
            row_sums, column_sums = _block_sums(space, pieces, upper, lower)
            fold.add_sums(row_sums, closes[slice(*lower)], pieces.starts[upper[0]])
            if lower != upper:
                fold.add_sums(column_sums, closes[slice(*upper)], pieces.starts[lower[0]])
    return fold.result()


def _block_sums(
    space: Space, pieces: Spans, upper: tuple[int, int], lower: tuple[int, int]
) -> tuple[Array, Array]:
    """The sums of the `upper` pieces' points to each `lower` piece, and the other way round."""
    starts, stops = pieces.starts, pieces.stops
    height, width = (int(stops[last - 1] - starts[first]) for first, last in (upper, lower))
    # By column, so that the items that run side by side read the same columns through the cache.
    columns = np.arange(*lower)
    second, _, first, _ = cut(np.full_like(columns, upper[0]), np.minimum(columns + 1, upper[1]), 1)
    second += lower[0]
    row_entries, column_entries = (lower[1] - lower[0]) * height, (upper[1] - upper[0]) * width
    mirror = 0 if lower == upper else row_entries
    row_places = (second - lower[0]) * height + starts[first] - starts[upper[0]]
    column_places = mirror + (first - upper[0]) * width + starts[second] - starts[lower[0]]
    items = work_list(starts[first], stops[first], starts[second], stops[second], row_places, column_places)
    sums = space.backend.xp.zeros(mirror + column_entries)
    run(space.backend, space.backend.tile_sums, space.cluster_pairs(), space.groups.order, items, sums, True)
    return sums[:row_entries].reshape(-1, height), sums[mirror:].reshape(-1, width)
