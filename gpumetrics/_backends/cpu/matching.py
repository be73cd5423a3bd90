"""Finds a maximum-weight bipartite matching, by shortest augmenting paths (Jonker and Volgenant, 1987).

Rows join one at a time. Each column has a price, and every matched row holds the column that leaves it the
most weight after paying, or none. A search stops at the first free column and resets only what it touched.

In a contingency table most rows find theirs at once. But unrelated labelings have so many ties that the
searches would take quadratic time. So searches have a budget, and the rows that it does not cover are matched
along tight edges by push-relabel (Goldberg and Tarjan, 1988). That changes no price, and leaves few of them
for the next round of searches.
"""

import heapq
import math
from typing import Any

import numpy as np

from .. import label_loops as field
from .simd.jit import helper, loop, tight_loop
from .table_sums import AHEAD, MOST_CACHED, fetch, locate

_ROW, _COLUMN, _WEIGHT = range(3)  # These are the fields of an edge.
# These are the fields of a column. _HELD_BY is one more than an edge, or 0.
_HELD_BY, _PRICE, _LOSS, _REACHED_BY = range(4)
# During push-relabel, this field is the distance label: a lower bound on the way to a free column.
_DISTANCE = _REACHED_BY
_NONE = -1  # This stands for no edge.

_FIRST_BUDGET = 2**15  # Searches may scan this many edges, and each row that joins adds its own.
_PATIENCE = 256  # Once its row has waited, a search may scan this many edges without a budget.
_FAR = 2**30  # This distance label stands for infinity.
_EDGES_PER_CALL = 2**22  # Ctrl-C gets through between calls of this length.


def heaviest_matching(layout: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> field.Matching:
    # Large tables are bound by cache misses, so the fewer bits the better.
    dtype = np.int32 if max(len(keys) + field.end_margin(layout), counts.max(initial=0)) < 2**31 else np.int64
    edges, starts = np.empty((len(keys), 3), dtype), np.empty(len(keys) + 1, dtype)
    row_ends, totals = np.empty(len(layout), np.int64), np.empty(len(layout), np.int64)
    n_rows, n_columns = _write_edges(layout, keys, counts, edges, starts, row_ends)
    columns, chosen = np.zeros((n_columns, 4), dtype), np.empty(n_rows, dtype)
    graph = starts, edges, columns, chosen
    waiting = _search(np.arange(n_rows), _FIRST_BUDGET, 0, graph)
    while len(waiting):
        columns[:, _DISTANCE], head, length, before = 0, 0, len(waiting), math.inf
        while 0 < length < before:  # Rows that cannot reach a free column would displace each other for ever.
            before, (head, length) = length, _push(waiting, head, length, *graph)
        waiting = _search(_scattered(np.flatnonzero(chosen == _NONE)), len(keys), _PATIENCE, graph)
    return field.Matching(keys[chosen[: _gather(edges, row_ends, chosen, totals)]], totals)


def _search(rows: np.ndarray, budget: int, patience: int, graph: tuple[np.ndarray, ...]) -> np.ndarray:
    """Add these unmatched rows, and return those that have to wait."""
    done = kept = 0
    while done < len(rows):
        done, kept, budget = _add_rows(rows, done, kept, budget, patience, *graph)
    return rows[:kept]


def _scattered(rows: np.ndarray) -> np.ndarray:
    """Reorder the rows by a golden-ratio stride, so that no chain is walked again for every row."""
    step = int(0.618034 * len(rows))
    while math.gcd(step, len(rows)) > 1:
        step += 1
    return rows[np.arange(len(rows)) * step % max(1, len(rows))]


@tight_loop
def _write_edges(
    layout: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
    edges: np.ndarray,
    starts: np.ndarray,
    row_ends: np.ndarray,
) -> tuple[int, int]:
    """Write one edge for each cell, and return the numbers of rows and of columns.

    A cell of noise stands for singletons, which no other cell competes for, so it gets a line of its own.
    One of them can be matched, or all if they are noise on both sides.
    """
    edge = n_rows = n_columns = 0
    for index in range(len(layout)):
        table = layout[index]
        first_key, width = table[field.FIRST_KEY], table[field.WIDTH]
        end_key, first_column, previous = first_key + table[field.HEIGHT] * width, n_columns, -1
        noise_row, noise_column = table[field.NOISE_ROW], table[field.NOISE_COLUMN]
        n_columns += width
        while edge < len(keys) and keys[edge] < end_key:
            row, column = locate(keys[edge] - first_key, width)
            in_noise_row, in_noise_column = row == noise_row, column == noise_column
            starts[n_rows] = edge  # This stays only if the edge starts a row.
            n_rows += (row != previous) | in_noise_row
            edges[edge, _ROW] = n_rows - 1
            edges[edge, _COLUMN] = n_columns if in_noise_column else first_column + column
            edges[edge, _WEIGHT] = counts[edge] if in_noise_row == in_noise_column else 1
            edge, previous, n_columns = edge + 1, row, n_columns + in_noise_column
        row_ends[index] = n_rows
    starts[n_rows] = edge
    return n_rows, n_columns


@loop
def _add_rows(
    waiting: np.ndarray,
    done: int,
    kept: int,
    budget: int,
    patience: int,
    starts: np.ndarray,
    edges: np.ndarray,
    columns: np.ndarray,
    chosen: np.ndarray,
) -> tuple[int, int, int]:
    """Add more of `waiting`, and return how many are done, how many are kept at its front, and the budget.

    A column's loss is the least change in total weight, negated, at which the new row's search can take it.
    Only losses below 0 matter, since the new row can stay unmatched, so 0 marks a column as not reached.
    """
    # Dijkstra's queue orders by loss and then by arrival, so that ties are searched breadth first.
    queue: list[Any] = [(0, 0, 0)]
    settled = np.empty(len(columns), chosen.dtype)
    scanned, is_large = 0, len(columns) > MOST_CACHED
    while done < len(waiting) and scanned < _EDGES_PER_CALL:
        row = newcomer = waiting[done]
        done += 1
        budget += 2 * (starts[row + 1] - starts[row])
        limit, before = scanned + patience if budget <= 0 else 2**62, scanned
        queue.clear()
        loss = best = n_settled = 0
        last_row, last_edge = row, _NONE  # The best path ends here, on a free column or unmatched.
        while True:
            # Free columns come first, so that only what beats the best of them is queued.
            lowest = 0
            for edge in range(starts[row], starts[row + 1]):
                if row == newcomer and is_large and edge + AHEAD < len(edges):
                    fetch(columns, edges[edge + AHEAD, _COLUMN])
                    fetch(edges, columns[edges[edge + AHEAD // 2, _COLUMN], _HELD_BY])
                column = np.uint64(edges[edge, _COLUMN])
                reached = loss + columns[column, _PRICE] - edges[edge, _WEIGHT]
                lowest = min(lowest, reached)
                if (reached < best) & (columns[column, _HELD_BY] == 0):
                    best, last_row, last_edge = reached, row, edge
            for edge in range(starts[row], starts[row + 1] if lowest < best else 0):
                column = np.uint64(edges[edge, _COLUMN])
                reached = loss + columns[column, _PRICE] - edges[edge, _WEIGHT]
                if reached < best and reached < columns[column, _LOSS]:
                    columns[column, _LOSS], columns[column, _REACHED_BY] = reached, edge
                    heapq.heappush(queue, (reached, scanned + edge - starts[row], np.int64(column)))
            scanned += starts[row + 1] - starts[row]
            while len(queue) and queue[0][0] != columns[queue[0][2], _LOSS]:
                heapq.heappop(queue)  # A shorter path has superseded this entry.
            is_found = not len(queue) or queue[0][0] >= best
            if is_found:
                break
            column = np.uint64(queue[0][2])
            held = columns[column, _HELD_BY] - 1
            row = edges[held, _ROW]
            if scanned + starts[row + 1] - starts[row] > limit:
                # The prices may rise this far, which makes new tight edges for push-relabel.
                best = queue[0][0]
                break
            settled[n_settled], n_settled = heapq.heappop(queue)[2], n_settled + 1
            loss = columns[column, _LOSS] + edges[held, _WEIGHT] - columns[column, _PRICE]
            if loss < best:
                best, last_row, last_edge = loss, row, _NONE

        for index in range(n_settled):
            columns[settled[index], _PRICE] += best - columns[settled[index], _LOSS]
            columns[settled[index], _LOSS] = 0
        for index in range(len(queue)):
            columns[queue[index][2], _LOSS] = 0
        chosen[newcomer], budget = _NONE, budget - (scanned - before)
        if is_found:
            _augment(last_row, last_edge, edges, columns, chosen)
        else:
            waiting[kept] = newcomer
            kept += 1
    return done, kept, budget


@helper
def _augment(row: int, edge: int, edges: np.ndarray, columns: np.ndarray, chosen: np.ndarray) -> None:
    """From the end of a path, each row takes its new edge and hands its old column to the row before."""
    while True:
        given_up, chosen[row] = chosen[row], edge
        if edge != _NONE:
            columns[edges[edge, _COLUMN], _HELD_BY] = edge + 1
        if given_up == _NONE:
            return
        edge = columns[edges[given_up, _COLUMN], _REACHED_BY]
        row = edges[edge, _ROW]


@tight_loop
def _push(
    ring: np.ndarray,
    head: int,
    length: int,
    starts: np.ndarray,
    edges: np.ndarray,
    columns: np.ndarray,
    chosen: np.ndarray,
) -> tuple[int, int]:
    """Run push-relabel: each row takes the tight column with the least distance label, and evicts its holder.

    Returns the new head and length of the ring.
    """
    scanned = 0
    while length and scanned < len(edges) // 4 and scanned < _EDGES_PER_CALL:
        if length > AHEAD and head + AHEAD < len(ring):
            fetch(starts, ring[head + AHEAD])
            fetch(edges, starts[ring[head + AHEAD // 2]])
            soon = ring[head + AHEAD // 4]
            for edge in range(starts[soon], starts[soon + 1]):
                fetch(columns, edges[edge, _COLUMN])
        row, head, length = ring[head], (head + 1) % len(ring), length - 1
        scanned += starts[row + 1] - starts[row]
        taken, distance = _nearest_of_best(starts[row], starts[row + 1], edges, columns)
        if taken == _NONE:
            continue
        column = edges[taken, _COLUMN]
        held = columns[column, _HELD_BY] - 1
        chosen[row], columns[column, _HELD_BY], columns[column, _DISTANCE] = taken, taken + 1, distance
        if held != _NONE:
            chosen[edges[held, _ROW]] = _NONE
            ring[(head + length) % len(ring)], length = edges[held, _ROW], length + 1
    return head, length


@helper
def _nearest_of_best(start: int, stop: int, edges: np.ndarray, columns: np.ndarray) -> tuple[int, int]:
    """Return the edge that a row takes, and its column's new label, which is one more than the
    runner-up's.
    """
    most, nearest, second, taken = 1, _FAR, _FAR, _NONE
    for edge in range(start, stop):
        column = edges[edge, _COLUMN]
        gain = edges[edge, _WEIGHT] - columns[column, _PRICE]
        distance = max(columns[column, _DISTANCE], int(columns[column, _HELD_BY] > 0))
        if gain > most:
            most, nearest, second, taken = gain, _FAR, _FAR, _NONE
        if gain == most:
            second = min(second, max(nearest, distance))
            nearest, taken = min(nearest, distance), edge if distance < nearest else taken
    return taken, second + 1


@tight_loop
def _gather(edges: np.ndarray, row_ends: np.ndarray, chosen: np.ndarray, totals: np.ndarray) -> int:
    """Move the chosen edges to the front, total their weights by table, and return their number."""
    count = 0
    for index in range(len(row_ends)):
        totals[index] = 0
        for row in range(row_ends[index - 1] if index else 0, row_ends[index]):
            edge = chosen[count] = chosen[row]
            totals[index] += edges[edge, _WEIGHT] * (edge != _NONE)
            count += edge != _NONE
    return count
