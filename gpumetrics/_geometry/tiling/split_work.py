"""Cuts a work list over streamed points into parts, each of which reads only one block of them."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from ..._backends import Backend
from ..._backends.work import COLUMN_START, COLUMN_STOP, EXTRA, OUT, ROW_START, ROW_STOP, Norm, Pairs, Rates
from ..._streaming.batching import batches
from ..._streaming.rows import Rows
from .. import costs
from .work_lists import cut, expanded, pack_outputs, rectangles, work_list

_RESULT_BYTES = 128  # Each result is held several times over, and so is its place.
_LONGEST_TASK_SECONDS = 5.0  # This much is lost with a worker, or left running by Ctrl-C.


@dataclasses.dataclass(eq=False)
class Part:
    """A work list over a block of its own, and how it maps onto the whole list.

    All arrays are on the host.
    """

    points: np.ndarray  # These streamed rows make up the block.
    rows: (
        np.ndarray | None
    )  # The items index these. With None, they index the block, against resident columns.
    items: np.ndarray
    positions: np.ndarray  # Each of our rows has this position among the whole list's rows.
    columns: np.ndarray | slice  # Our columns are these of the whole list.
    places: list[np.ndarray]  # Our results go here: those of the rows, then those of mirrored columns.


def row_parts(backend: Backend, source: Pairs, rows: np.ndarray, items: np.ndarray) -> Iterator[Part]:
    """Split a list whose columns are resident. Each part takes some rows through their items' columns."""
    X, rates = source.left, backend.rates(source)
    heights = items[:, ROW_STOP] - items[:, ROW_START]
    positions, shifts = expanded(items[:, ROW_START], heights), items[:, OUT] - items[:, ROW_START]
    # Neighbours that differ only in their rows are one rectangle, to be cut afresh for each part.
    traits = np.column_stack([items[:, [COLUMN_START, COLUMN_STOP, EXTRA]], shifts])
    is_new = np.append(True, (traits[1:] != traits[:-1]).any(axis=1))
    traits, owners = traits[is_new], (is_new.cumsum(dtype=np.int32) - 1).repeat(heights)
    # Going to the chunks moves no points, but gives each only its share of a rectangle's rows.
    is_tall = len(traits) == 1 or len(positions) >= len(traits) * len(X.store.bounds) * rates.tile_rows
    by_chunks = is_tall and source.norm != Norm.PRODUCT  # The matrices of products outweigh their rows.
    points = rows[positions]
    for batch in X.batches(points, X.block_rows, by_chunks):
        own = owners[batch]
        starts = np.flatnonzero(np.diff(own, prepend=-1))
        first, last, extra, _ = traits[own[starts]].T
        local, rectangle, _ = rectangles(rates, (starts, np.append(starts[1:], len(own))), (first, last), 1)
        local[:, EXTRA] = extra[rectangle]
        columns = slice(None)
        if source.norm == Norm.PRODUCT:
            columns = slice(int(first.min()), int(last.max()))
            local[:, [COLUMN_START, COLUMN_STOP]] -= columns.start
        yield Part(points[batch], None, local, positions[batch], columns, [positions[batch] + traits[own, 3]])


def window_phases(
    backend: Backend, source: Pairs, rows: np.ndarray, items: np.ndarray, mirrored: bool
) -> Iterator[Iterator[Part]]:
    """Split a list of pairs of streamed points. The parts of one phase share no place, and phases follow the
    order of the columns.
    """
    X, rates = source.left, backend.rates(source)
    most = max(4, X.block_rows // (1 if source.left_low is None else 2))
    # Items are no longer than a window and start in one, so rows and columns each span at most two.
    length = most // 4
    items, phases = _shortened(items, length, mirrored)
    keys = np.stack([items[:, COLUMN_START] // length, items[:, ROW_START] // length, phases])
    order = np.lexsort(keys)
    items, keys = items[order], keys[:, order]
    longest = _task_seconds(X, rates, items)

    def parts(start: int, stop: int) -> Iterator[Part]:
        for group in _within_windows(items[start:stop], keys[:2, start:stop], most):
            results = _heights(group) + mirrored * _widths(group)
            shares = np.maximum(
                costs.items(rates, group) / longest, results / (backend.window / _RESULT_BYTES)
            )
            for low, high in batches(shares, 1):
                yield _localised(rows, group[low:high], mirrored)

    return itertools.starmap(parts, itertools.pairwise(_run_edges(keys[2:]).tolist()))


def _task_seconds(X: Rows, rates: Rates, items: np.ndarray) -> float:
    if not X.store.is_remote:
        return np.inf
    # This is a little over an even share, or rounding would leave a last small task to run alone.
    share = 1.02 * float(costs.items(rates, items).sum()) / (2 * X.store.slots)
    return min(max(share, X.store.step_seconds), _LONGEST_TASK_SECONDS)


def _shortened(items: np.ndarray, length: int, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return items of at most `length` rows and columns, and phases for those that share places."""
    columns = cut(items[:, COLUMN_START], items[:, COLUMN_STOP], length)
    rows = cut(items[columns.owners, ROW_START], items[columns.owners, ROW_STOP], length)
    whole, starts = items[columns.owners[rows.owners]], columns.starts[rows.owners]
    places = (
        whole[:, OUT] + rows.starts - whole[:, ROW_START],
        whole[:, EXTRA] + starts - whole[:, COLUMN_START],
    )
    short = work_list(rows.starts, rows.stops, starts, columns.stops[rows.owners], *places)
    phases = columns.ranks[rows.owners]
    if not mirrored:
        return short, phases
    is_kept = short[:, COLUMN_STOP] > short[:, ROW_START]
    return short[is_kept], (phases * (rows.ranks.max() + 1) + rows.ranks)[is_kept]


def _within_windows(items: np.ndarray, windows: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Group the items into runs that read at most `most` points: those of a pair of windows, or of
    several.
    """
    edges = _run_edges(windows)
    sizes = np.zeros(len(edges) - 1, np.int64)
    for start, stop in ((ROW_START, ROW_STOP), (COLUMN_START, COLUMN_STOP)):
        reach = np.maximum.reduceat(items[:, stop], edges[:-1]) - np.minimum.reduceat(
            items[:, start], edges[:-1]
        )
        sizes += np.minimum(reach, np.add.reduceat(items[:, stop] - items[:, start], edges[:-1]))
    return (items[edges[low] : edges[high]] for low, high in batches(sizes, most))


def _localised(rows: np.ndarray, items: np.ndarray, mirrored: bool) -> Part:
    """Points keep their order and appear once, so a loop can still tell where a row meets itself."""
    heights, widths = _heights(items), _widths(items)
    if mirrored:
        sides = np.concatenate([items[:, [ROW_START, ROW_STOP]], items[:, [COLUMN_START, COLUMN_STOP]]])
        points = positions = _covered(*sides.T)
        local_rows = np.arange(len(points))
    else:
        positions = _covered(items[:, ROW_START], items[:, ROW_STOP])
        points, local_rows = _united(rows[positions], _covered(items[:, COLUMN_START], items[:, COLUMN_STOP]))
    tops, lefts = positions.searchsorted(items[:, ROW_START]), points.searchsorted(items[:, COLUMN_START])
    local = work_list(tops, tops + heights, lefts, lefts + widths)
    local[:, EXTRA] = pack_outputs(local) + widths.cumsum() - widths
    places = [expanded(items[:, OUT], heights), *([expanded(items[:, EXTRA], widths)] if mirrored else [])]
    return Part(points, local_rows, local, positions, points, places)


def _united(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted union, and where each of `rows` is in it."""
    points, places = np.unique(np.concatenate([rows, columns]), return_inverse=True)
    return points, places[: len(rows)]


def _covered(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return the sorted numbers that lie in any of the ranges."""
    order = np.argsort(starts)
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.append(0, stops[:-1]))
    return expanded(starts, stops - starts)


def _run_edges(keys: np.ndarray) -> np.ndarray:
    """Return where the columns of `keys` change, with both ends."""
    return np.flatnonzero(np.concatenate([[True], (keys[:, 1:] != keys[:, :-1]).any(axis=0), [True]]))


def _heights(items: np.ndarray) -> np.ndarray:
    return items[:, ROW_STOP] - items[:, ROW_START]


def _widths(items: np.ndarray) -> np.ndarray:
    return items[:, COLUMN_STOP] - items[:, COLUMN_START]
