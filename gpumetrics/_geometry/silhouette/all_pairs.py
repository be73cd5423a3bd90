"""Mean distances from all pairs."""

import math

import numpy as np

from ..._backends import Array
from ..._streaming.batching import batches
from ..costs import piece_length
from ..distances.norms import Space
from ..summands import sums_into
from ..tiling.running import run
from ..tiling.work_lists import Pieces, cut, work_list
from .fold import Fold, MeanDistances, closing_columns


def one_sided(space: Space, rows: Array) -> MeanDistances:
    """Visit twice the pairs of `symmetric`, but for any rows, and as fast for clusters of any size."""
    fold = Fold(space.groups, space.groups.codes[rows])
    fold.add(space.pairs(), rows, closing_columns(space.groups), weights=space.tile_weights)
    return fold.result()


def symmetric(space: Space) -> MeanDistances:
    """Visit each pair once, in batches of pieces. Every point meets the pieces in order, as `Fold` needs."""
    groups, entries = space.groups, space.backend.workspace // 64
    length = piece_length(space.problem.cluster_rates, space.n**2 / 2)
    pieces = cut(groups.starts[:-1], groups.starts[1:], length)
    closes = np.where(pieces.stops == groups.starts[pieces.owners + 1], pieces.owners, -1)
    # A batch holds a sum for each piece and point, so neither may be too many.
    mean_length = space.n / len(closes)
    bands = list(batches(pieces.stops - pieces.starts + mean_length, 2 * math.sqrt(entries * mean_length)))
    fold = Fold(groups, groups.codes)
    for index, upper in enumerate(bands):
        for lower in bands[index:]:
            row_sums, column_sums = _band_sums(space, pieces, upper, lower)
            fold.add_sums(row_sums, closes[slice(*lower)], pieces.starts[upper[0]])
            if lower != upper:
                fold.add_sums(column_sums, closes[slice(*upper)], pieces.starts[lower[0]])
    return fold.result()


def _band_sums(
    space: Space, pieces: Pieces, upper: tuple[int, int], lower: tuple[int, int]
) -> tuple[Array, Array]:
    """Return the sums of the `upper` pieces' points to each `lower` piece, and the other way round."""
    starts, stops = pieces.starts, pieces.stops
    height, width = (int(stops[last - 1] - starts[first]) for first, last in (upper, lower))
    # Items go by column, so that those which run side by side read the same columns through the cache.
    columns = np.arange(*lower)
    second, _, first, _ = cut(np.full_like(columns, upper[0]), np.minimum(columns + 1, upper[1]), 1)
    second += lower[0]
    row_entries, column_entries = (lower[1] - lower[0]) * height, (upper[1] - upper[0]) * width
    mirror = 0 if lower == upper else row_entries
    row_places = (second - lower[0]) * height + starts[first] - starts[upper[0]]
    column_places = mirror + (first - upper[0]) * width + starts[second] - starts[lower[0]]
    items = work_list(starts[first], stops[first], starts[second], stops[second], row_places, column_places)
    sums = space.backend.xp.zeros(mirror + column_entries)
    run(
        space.backend,
        space.cluster_pairs(),
        space.groups.order,
        items,
        sums_into(sums, True, space.tile_weights),
    )
    return sums[:row_entries].reshape(-1, height), sums[mirror:].reshape(-1, width)
