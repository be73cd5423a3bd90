"""A heaviest bipartite matching, by shortest augmenting paths (Jonker and Volgenant, 1987).

Rows join one at a time. Each column has a price, and every matched row holds the column that leaves it the
most weight after paying, or none. A search stops at the first free column and resets only what it touched.
In a contingency table most rows find theirs at once, so the time is close to linear in the cells.
"""

import heapq
import math

import numpy as np

from .jit import helper, loop, tight_loop

_ROWS_PER_BLOCK = 2**11  # whose edges stay in the cache
_EDGES_PER_CALL = 2**22  # lets Ctrl-C through
_FREE = -1


def heaviest_matching(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty(0, np.int64)
    starts, row_of = np.empty(len(rows) + 1, np.int64), np.empty(len(rows), np.int64)
    n_rows, n_columns = _index_rows(rows, columns, starts, row_of)
    order, edge_of_row = np.empty(n_rows, np.int64), np.full(n_rows, _FREE)
    _scatter(order)
    by_column = np.zeros((5, n_columns), np.int64)
    by_column[0] = _FREE
    done = 0
    while done < n_rows:
        done = _add_rows(order, done, starts, row_of, columns, weights, edge_of_row, by_column)
    return edge_of_row[edge_of_row != _FREE]


@tight_loop
def _index_rows(
    rows: np.ndarray, columns: np.ndarray, starts: np.ndarray, row_of: np.ndarray
) -> tuple[int, int]:
    """Numbers the rows from 0, and returns the number of rows and of columns."""
    row, last_column = -1, 0
    for edge in range(len(rows)):
        starts[row + 1] = edge  # stays only if this edge starts a row
        row += edge == 0 or rows[edge] != rows[edge - 1]
        row_of[edge] = row
        last_column = columns[edge] if columns[edge] > last_column else last_column
    starts[row + 1] = len(rows)
    return row + 1, last_column + 1


@helper
def _golden_step(count: int) -> int:
    """A step that visits each of `count` places once, and never lands near the last few."""
    step = int(0.618034 * count)
    while math.gcd(step, count) != 1:
        step += 1
    return step


@tight_loop
def _scatter(order: np.ndarray) -> None:
    """Scatters the blocks, and the rows in each, so that no long chain is walked again for every row."""
    blocks, done = (len(order) - 1) // _ROWS_PER_BLOCK + 1, 0
    block_step = _golden_step(blocks)
    for block in range(blocks):
        first = block * block_step % blocks * _ROWS_PER_BLOCK
        count = len(order) - first if first + _ROWS_PER_BLOCK > len(order) else _ROWS_PER_BLOCK
        step = _golden_step(count)
        for index in range(count):
            order[done + index] = first + index * step % count
        done += count


@loop
def _add_rows(
    order: np.ndarray,
    done: int,
    starts: np.ndarray,
    row_of: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    edge_of_row: np.ndarray,
    by_column: np.ndarray,
) -> int:
    """Match more rows of `order`, and return how many are done.

    A column's loss is the least change in total weight, negated, at which the new row's search can take it.
    Only losses below 0 matter, since the new row can stay unmatched, so 0 marks a column as not reached.
    """
    edge_of_column, prices, losses = by_column[0], by_column[1], by_column[2]
    reached_by, settled = by_column[3], by_column[4]
    queue = [(0, 0, 0)]  # loss, then order of arrival, so that ties are searched breadth first
    scanned = 0
    while done < len(order) and scanned < _EDGES_PER_CALL:
        row = order[done]
        done += 1
        queue.clear()
        loss = best = n_settled = 0
        last_row, last_edge = row, _FREE  # where the best path ends: on a free column, or unmatched
        while True:
            for edge in range(starts[row], starts[row + 1]):
                column = columns[edge]
                reached = loss + prices[column] - weights[edge]
                if reached < best and edge_of_column[column] == _FREE:
                    best, last_row, last_edge = reached, row, edge
                elif reached < best and reached < losses[column]:
                    losses[column], reached_by[column] = reached, edge
                    heapq.heappush(queue, (reached, scanned + edge - starts[row], column))
            scanned += starts[row + 1] - starts[row]
            while len(queue) and queue[0][0] != losses[queue[0][2]]:
                heapq.heappop(queue)  # superseded by a shorter path
            if not len(queue) or queue[0][0] >= best:
                break
            column = settled[n_settled] = heapq.heappop(queue)[2]
            n_settled += 1
            row = row_of[edge_of_column[column]]
            loss = losses[column] + weights[edge_of_column[column]] - prices[column]
            if loss < best:
                best, last_row, last_edge = loss, row, _FREE

        for column in settled[:n_settled]:
            prices[column] += best - losses[column]
            losses[column] = 0
        for entry in queue:
            losses[entry[2]] = 0
        while True:
            given_up, edge_of_row[last_row] = edge_of_row[last_row], last_edge
            if last_edge != _FREE:
                edge_of_column[columns[last_edge]] = last_edge
            if given_up == _FREE:
                break
            last_edge = reached_by[columns[given_up]]
            last_row = row_of[last_edge]
    return done
