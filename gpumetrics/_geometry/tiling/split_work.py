"""Cuts a work list over deferred points into parts, each of which reads only a window's worth of them."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from ..._backends import Backend
from ..._backends.work import COLUMN_START, COLUMN_STOP, EXTRA, OUT, ROW_START, ROW_STOP, Norm, Pairs, Rates
from ..._streaming.rows import Deferred
from ..matrices import row_batches
from .work_lists import batches, cut, item_seconds, pack_outputs, rectangles, work_list

_RESULT_SHARE = 128  # of the window, in results: each is held several times over, and so is its place
_LONGEST_TASK_SECONDS = 5.0  # what is lost with a worker, and what Ctrl-C leaves running


@dataclasses.dataclass(eq=False)
class Part:
    """A work list over a small matrix of its own. All arrays are on the host."""

    points: np.ndarray  # the deferred rows that make up the matrix
    rows: np.ndarray | None  # what the items index; None for all of the matrix
    items: np.ndarray
    positions: np.ndarray  # for each of `rows`, its position in the whole list's rows
    places: np.ndarray  # for each result, its place among the whole list's results
    mirror_places: np.ndarray | None = None  # the same for the columns' sums, which come after the rows'
    is_first: bool = True  # whether no earlier part had results for these places

    @property
    def columns(self) -> np.ndarray | slice:
        """The whole list's column for each of ours."""
        return slice(None) if self.rows is None else self.points


def row_parts(backend: Backend, source: Pairs, rows: np.ndarray, items: np.ndarray) -> Iterator[Part]:
    """For columns that are resident. Each part takes some rows through the columns of their items."""
    X, rates = source.left, backend.rates(source)
    heights = items[:, ROW_STOP] - items[:, ROW_START]
    positions, shifts = expanded(items[:, ROW_START], heights), items[:, OUT] - items[:, ROW_START]
    # Neighbours that differ only in their rows are one rectangle, to be cut afresh for each part.
    traits = np.column_stack([items[:, [COLUMN_START, COLUMN_STOP, EXTRA]], shifts])
    is_new = np.append(True, (traits[1:] != traits[:-1]).any(axis=1))
    traits, owners = traits[is_new], (is_new.cumsum(dtype=np.int32) - 1).repeat(heights)
    # Going to the chunks moves no points, but gives each only its share of a rectangle's rows.
    is_tall = len(traits) == 1 or len(positions) >= len(traits) * len(X.store.bounds) * rates.tile_rows
    by_place = is_tall and source.norm != Norm.PRODUCT  # whose matrices outweigh their rows
    points = rows[positions]
    for batch in row_batches(X, points, X.window_rows(backend), by_place):
        own = owners[batch]
        starts = np.flatnonzero(np.diff(own, prepend=-1))
        first, last, extra, _ = traits[own[starts]].T
        local, rectangle, _ = rectangles(rates, (starts, np.append(starts[1:], len(own))), (first, last), 1)
        local[:, EXTRA] = extra[rectangle]
        yield Part(points[batch], None, local, positions[batch], positions[batch] + traits[own, 3])


def window_phases(
    backend: Backend, source: Pairs, rows: np.ndarray, items: np.ndarray, mirrored: bool
) -> Iterator[Iterator[Part]]:
    """For pairs of deferred points. The parts of one phase share no result; phases follow the columns."""
    X, rates = source.left, backend.rates(source)
    most = max(4, X.window_rows(backend) // (1 if source.left_low is None else 2))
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
                item_seconds(rates, group) / longest, results / (backend.window / _RESULT_SHARE)
            )
            for low, high in batches(shares, 1):
                yield _localised(rows, group[low:high], mirrored, is_first=start == 0)

    return itertools.starmap(parts, itertools.pairwise(_run_edges(keys[2:]).tolist()))


def _task_seconds(X: Deferred, rates: Rates, items: np.ndarray) -> float:
    if not X.store.is_remote:
        return np.inf
    # A little over an even share, or rounding would leave a last small task to run alone.
    share = 1.02 * float(item_seconds(rates, items).sum()) / (2 * X.store.slots)
    return min(max(share, X.store.step_seconds), _LONGEST_TASK_SECONDS)


def _shortened(items: np.ndarray, length: int, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Items of at most `length` rows and columns, and a phase that tells apart those that share results."""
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
    """Runs of items that read at most `most` points: those of a pair of windows, or of several."""
    edges = _run_edges(windows)
    sizes = np.zeros(len(edges) - 1, np.int64)
    for start, stop in ((ROW_START, ROW_STOP), (COLUMN_START, COLUMN_STOP)):
        reach = np.maximum.reduceat(items[:, stop], edges[:-1]) - np.minimum.reduceat(
            items[:, start], edges[:-1]
        )
        sizes += np.minimum(reach, np.add.reduceat(items[:, stop] - items[:, start], edges[:-1]))
    return (items[edges[low] : edges[high]] for low, high in batches(sizes, most))


def _localised(rows: np.ndarray, items: np.ndarray, mirrored: bool, is_first: bool) -> Part:
    """Points keep their order and appear once, so a loop can still tell where a row meets itself."""
    heights, widths = _heights(items), _widths(items)
    if mirrored:
        spans = np.concatenate([items[:, [ROW_START, ROW_STOP]], items[:, [COLUMN_START, COLUMN_STOP]]])
        points = positions = _covered(*spans.T)
        local_rows = np.arange(len(points))
    else:
        positions = _covered(items[:, ROW_START], items[:, ROW_STOP])
        points, local_rows = _united(rows[positions], _covered(items[:, COLUMN_START], items[:, COLUMN_STOP]))
    tops, lefts = positions.searchsorted(items[:, ROW_START]), points.searchsorted(items[:, COLUMN_START])
    local = work_list(tops, tops + heights, lefts, lefts + widths)
    local[:, EXTRA] = pack_outputs(local) + widths.cumsum() - widths
    mirror_places = expanded(items[:, EXTRA], widths) if mirrored else None
    return Part(
        points, local_rows, local, positions, expanded(items[:, OUT], heights), mirror_places, is_first
    )


def _united(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted union, and where each of `rows` is in it."""
    points, places = np.unique(np.concatenate([rows, columns]), return_inverse=True)
    return points, places[: len(rows)]


def _covered(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The sorted numbers that lie in any of the ranges."""
    order = np.argsort(starts)
    stops = np.maximum.accumulate(stops[order])
    starts = np.maximum(starts[order], np.append(0, stops[:-1]))
    return expanded(starts, stops - starts)


def expanded(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers in each range, one range after another."""
    numbers = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def _run_edges(keys: np.ndarray) -> np.ndarray:
    """Where the columns of `keys` change, with both ends."""
    return np.flatnonzero(np.concatenate([[True], (keys[:, 1:] != keys[:, :-1]).any(axis=0), [True]]))


def _heights(items: np.ndarray) -> np.ndarray:
    return items[:, ROW_STOP] - items[:, ROW_START]


def _widths(items: np.ndarray) -> np.ndarray:
    return items[:, COLUMN_STOP] - items[:, COLUMN_START]
