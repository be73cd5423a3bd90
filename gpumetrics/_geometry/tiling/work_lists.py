"""Cuts rectangles of pairs into work lists, prices them, and runs them in bounded rounds."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.work import COLUMN_START, COLUMN_STOP, OUT, ROW_START, ROW_STOP, Rates, Source

ROUND_SECONDS = 0.25  # Ctrl-C and the progress bar are seen between rounds
_WAVES = 8  # items per slot, so that the last ones leave little of the machine idle


class Spans(NamedTuple):
    owners: np.ndarray  # the range that each was cut from
    ranks: np.ndarray  # its number within that range
    starts: np.ndarray
    stops: np.ndarray


def cut(starts: np.ndarray, stops: np.ndarray, lengths: np.ndarray | int) -> Spans:
    """Ranges as spans of `lengths`; the last of each may be shorter. Empty ranges give none."""
    counts = -((starts - stops) // lengths)
    owners = np.arange(len(counts)).repeat(counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    step = lengths[owners] if isinstance(lengths, np.ndarray) else lengths
    firsts = starts[owners] + ranks * step
    return Spans(owners, ranks, firsts, np.minimum(firsts + step, stops[owners]))


def batches(weights: np.ndarray, limit: float) -> Iterator[tuple[int, int]]:
    """Consecutive ranges whose weights add up to at most `limit`, or that hold a single entry."""
    totals, start = weights.cumsum(), 0
    while start < len(totals):
        stop = max(start + 1, int(totals.searchsorted(totals[start] - weights[start] + limit, "right")))
        yield start, stop
        start = stop


def ranges(total: int, length: int) -> Iterator[tuple[int, int]]:
    return itertools.pairwise([*range(0, total, max(1, length)), total])


def work_list(*columns: np.ndarray | int) -> np.ndarray:
    """A work list from its columns, in the order of work.py. The first must be an array."""
    items = np.zeros((np.size(columns[0]), 6), np.int64)
    for index, column in enumerate(columns):
        items[:, index] = column
    return items


def item_pairs(rates: Rates, total_pairs: float) -> int:
    """Pairs per item: few enough to keep the machine busy and the rounds short."""
    longest = ROUND_SECONDS / rates.pair_seconds / 4
    return max(rates.least_pairs, int(min(total_pairs, longest) / (rates.slots * _WAVES)))


def across(rates: Rates, n_rows: int, column_start: int, column_stop: int, out: int = 0) -> np.ndarray:
    """Items that take all rows through one range of columns, with a result per row from `out` on."""
    width = column_stop - column_start
    if 0 < n_rows * (width + rates.tile_columns + rates.setup_columns) <= rates.least_pairs:
        return np.array([(0, n_rows, column_start, column_stop, out, 0)], np.int64)
    height = int(_heights(rates, item_pairs(rates, n_rows * width), width))
    starts = np.arange(0, n_rows, height)
    return work_list(starts, np.minimum(starts + height, n_rows), column_start, column_stop, starts + out)


def rectangles(
    rates: Rates, rows: tuple[np.ndarray, np.ndarray], columns: tuple[np.ndarray, np.ndarray], most_parts: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items for ranges of rows against ranges of columns, which are cut into at most `most_parts`.

    Also gives each item's rectangle and part. OUT is the item's first row.
    """
    widths = np.where(rows[1] > rows[0], columns[1] - columns[0], 0)
    pairs = item_pairs(rates, float(np.dot(rows[1] - rows[0], widths.astype(float))))
    widest = max(pairs // rates.tile_rows, -(-int(widths.max(initial=0)) // most_parts))
    parts = cut(columns[0], columns[0] + widths, round_up(widest, rates.tile_columns))
    heights = _heights(rates, pairs, parts.stops - parts.starts)
    part, _, starts, stops = cut(rows[0][parts.owners], rows[1][parts.owners], heights)
    items = work_list(starts, stops, parts.starts[part], parts.stops[part], starts)
    return items, parts.owners[part], parts.ranks[part]


def _heights(rates: Rates, pairs: int, widths: Any) -> Any:
    """Whole tiles of rows, at least one, that cost about as much as `pairs` against so many columns."""
    tiles = pairs // (_padded_widths(rates, widths) * rates.tile_rows)
    return (tiles + (tiles == 0)) * rates.tile_rows


def _padded_widths(rates: Rates, widths: Any) -> Any:
    return round_up(widths, rates.tile_columns) + rates.setup_columns


def pack_outputs(items: np.ndarray) -> int:
    """Give each item's rows places of their own, and return how many that makes."""
    heights = items[:, ROW_STOP] - items[:, ROW_START]
    items[:, OUT] = heights.cumsum() - heights
    return int(heights.sum())


def round_up(value: Any, step: int) -> Any:
    return -(-value // step) * step


def seconds(rates: Rates, heights: Any, widths: Any) -> Any:
    """The time that rectangles take on a busy machine."""
    return round_up(heights, rates.tile_rows) * rates.pair_seconds * _padded_widths(rates, widths)


def item_seconds(rates: Rates, items: np.ndarray) -> np.ndarray:
    return seconds(
        rates, items[:, ROW_STOP] - items[:, ROW_START], items[:, COLUMN_STOP] - items[:, COLUMN_START]
    )


def run_rounds(
    backend: Backend,
    loop: Callable[..., None],
    source: Source,
    rows: Array,
    items: np.ndarray,
    *arguments: Any,
) -> None:
    """Run one of the back end's `tile_` loops on resident points."""
    if len(items) == 1:
        loop(source, rows, items, *arguments)
        return
    costs = item_seconds(backend.rates(source), items)
    for start, stop in batches(costs, ROUND_SECONDS):
        cost = float(costs[start:stop].sum())
        if cost > ROUND_SECONDS / 100:
            # Before, not after: the next list is planned while this one runs, but none queue up.
            backend.synchronize()
        loop(source, rows, items[start:stop], *arguments)
        backend.progress.advance(cost)
