"""A heaviest bipartite matching, by shortest augmenting paths (Jonker and Volgenant, 1987).

Rows join one at a time. Each column has a price, and every matched row holds the column that leaves it the
most weight after paying, or none. A search stops at the first free column and resets only what it touched.
In a contingency table most rows find theirs at once, so the time is close to linear in the cells.
"""

import heapq

import numpy as np

from .jit import loop

_EDGES_PER_CALL = 2**24  # lets Ctrl-C through
_FREE = -1


def heaviest_matching(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.empty(0, np.int64)
    is_first = np.append(True, rows[1:] != rows[:-1])
    starts, row_of = np.append(np.flatnonzero(is_first), len(rows)), np.cumsum(is_first) - 1
    # In a scattered order, a long chain of clusters is not walked again for every row.
    order = np.argsort(np.arange(len(starts) - 1, dtype=np.uint32) * np.uint32(2654435761))
    edge_of_row = np.full(len(order), _FREE)
    by_column = np.zeros((5, columns.max() + 1), np.int64)
    by_column[0] = _FREE
    done = 0
    while done < len(order):
        done = _add_rows(order, done, starts, row_of, columns, weights, edge_of_row, *by_column)
    return edge_of_row[edge_of_row != _FREE]


@loop
def _add_rows(
    order: np.ndarray,
    done: int,
    starts: np.ndarray,
    row_of: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    edge_of_row: np.ndarray,
    edge_of_column: np.ndarray,
    prices: np.ndarray,
    losses: np.ndarray,
    reached_by: np.ndarray,
    settled: np.ndarray,
) -> int:
    """Match more rows of `order`, and return how many are done.

    A column's loss is the least change in total weight, negated, at which the new row's search can take it.
    Only losses below 0 matter, since the new row can stay unmatched, so 0 marks a column as not reached.
    """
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
