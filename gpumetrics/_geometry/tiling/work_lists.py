"""Cuts rectangles of pairs into work lists. Everything here is arithmetic on host integers."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._backends.work import OUT, ROW_START, ROW_STOP, Rates
from ..costs import ROUND_SECONDS, item_pairs, padded_widths, round_up


class Pieces(NamedTuple):
    """Pieces of some ranges, such as the sorted rows of clusters."""

    owners: np.ndarray  # Each piece was cut from this range.
    ranks: np.ndarray  # It has this number within its range.
    starts: np.ndarray
    stops: np.ndarray


def cut(starts: np.ndarray, stops: np.ndarray, lengths: np.ndarray | int) -> Pieces:
    """Cut ranges into pieces of `lengths`. The last of each may be shorter, and an empty range gives none."""
    counts = -((starts - stops) // lengths)
    owners = np.arange(len(counts)).repeat(counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    step = lengths[owners] if isinstance(lengths, np.ndarray) else lengths
    firsts = starts[owners] + ranks * step
    return Pieces(owners, ranks, firsts, np.minimum(firsts + step, stops[owners]))


def ranges(total: int, length: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([*range(0, total, max(1, length)), total])


def expanded(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the numbers in each range, one range after another."""
    numbers = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def column_ranges(rates: Rates, n_columns: int) -> Iterator[tuple[int, int]]:
    """Cut the columns into ranges that are short enough for a tile of rows to cross within a round."""
    longest = int(ROUND_SECONDS / (rates.pair_seconds * rates.slots * rates.tile_rows))
    return ranges(n_columns, round_up(longest // 4 + 1, 64))


def work_list(*columns: np.ndarray | int) -> np.ndarray:
    """Build a work list from its columns, in the order of work.py. The first must be an array."""
    items = np.zeros((np.size(columns[0]), 6), np.int64)
    for index, column in enumerate(columns):
        items[:, index] = column
    return items


def across(rates: Rates, n_rows: int, column_start: int, column_stop: int, out: int = 0) -> np.ndarray:
    """Return items that take all rows through one range of columns, with a place for each from `out` on."""
    width = column_stop - column_start
    if 0 < n_rows * (width + rates.tile_columns + rates.setup_columns) <= rates.least_pairs:
        return np.array([(0, n_rows, column_start, column_stop, out, 0)], np.int64)
    height = int(_heights(rates, item_pairs(rates, n_rows * width), width))
    starts = np.arange(0, n_rows, height)
    return work_list(starts, np.minimum(starts + height, n_rows), column_start, column_stop, starts + out)


def rectangles(
    rates: Rates,
    rows: tuple[np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray],
    most_pieces: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return items for ranges of rows against ranges of columns, which are cut into at most `most_pieces`.

    Also return each item's rectangle, and the rank of its piece of columns. OUT is the item's first row.
    """
    widths = np.where(rows[1] > rows[0], columns[1] - columns[0], 0)
    pairs = item_pairs(rates, float(np.dot(rows[1] - rows[0], widths.astype(float))))
    widest = max(pairs // rates.tile_rows, -(-int(widths.max(initial=0)) // most_pieces))
    pieces = cut(columns[0], columns[0] + widths, round_up(widest, rates.tile_columns))
    heights = _heights(rates, pairs, pieces.stops - pieces.starts)
    piece, _, starts, stops = cut(rows[0][pieces.owners], rows[1][pieces.owners], heights)
    items = work_list(starts, stops, pieces.starts[piece], pieces.stops[piece], starts)
    return items, pieces.owners[piece], pieces.ranks[piece]


def pack_outputs(items: np.ndarray) -> int:
    """Give each item's rows places of their own, and return how many that makes."""
    heights = items[:, ROW_STOP] - items[:, ROW_START]
    items[:, OUT] = heights.cumsum() - heights
    return int(heights.sum())


def _heights(rates: Rates, pairs: int, widths: Any) -> Any:
    """Return whole tiles of rows, at least one, that cost about as much as `pairs` against so many
    columns.
    """
    tiles = pairs // (padded_widths(rates, widths) * rates.tile_rows)
    return (tiles + (tiles == 0)) * rates.tile_rows
