"""Puts each cluster's rows in an order that depends on their coordinates alone."""

import copy

from ..._backends import Array, Backend
from ..._backends.groups import Groups
from ..._streaming.rows import Rows
from ..scales import FLOAT64


def lexicographic(X: Rows, groups: Groups) -> Groups:
    """Sort from the first column on. Only rows that are still tied go on to the next, wider range of columns.

    Sums in this order have the same bits however X was shuffled.
    """
    backend, xp, d = X.backend, X.backend.xp, X.shape[1]
    ordered, low = copy.copy(groups), 0
    order = ordered.order = groups.order.copy()
    places, runs = xp.arange(len(order)), groups.codes[order]
    while len(places) and low < d:
        high = min(d, low + max(1, min(low, backend.window // (32 * len(places)))))
        rows, keys = order[places], xp.empty((1 + high - low, len(places)))
        for at, columns in X.map_at(rows, len(rows), _columns, shared=(low, high)):
            keys[1:, at] = columns.T
        keys[0], low = runs, high
        is_telling = ((keys[:, 1:] != keys[:, :-1]) & (runs[1:] == runs[:-1])).any(axis=1)
        is_telling[0] = True
        if len(keys := keys[is_telling]) > 1:
            moves = _sorting(backend, keys)
            order[places], keys = rows[moves], keys[:, moves]
            is_first = xp.ones(len(places) + 1, bool)
            is_first[1:-1] = (keys[:, 1:] != keys[:, :-1]).any(axis=0)
            tied = xp.flatnonzero(~(is_first[:-1] & is_first[1:]))
            places, runs = places[tied], is_first.cumsum()[tied]
    return ordered


def _sorting(backend: Backend, keys: Array) -> Array:
    """Sort by the first key, which numbers runs, and then by the others. A counting sort does the first."""
    xp = backend.xp
    moves = xp.argsort(keys[1]) if len(keys) == 2 else xp.lexsort(keys[:0:-1])
    return Groups.counted(backend, keys[0], int(keys[0, -1]) + 1).ordered_as(moves).order


def _columns(backend: Backend, blocks: list[Array], rows: Array, low: int, high: int) -> Array:
    return backend.scaled_rows(blocks[0][:, low:high], rows, 1.0, FLOAT64, high - low)
