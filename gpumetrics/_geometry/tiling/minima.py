"""Each row's least score over all columns."""

import numpy as np

from ..._backends import Array, Backend
from ..._backends.reductions import TileLeast
from ..._backends.work import Pairs, Rule, Source
from ..costs import round_up
from .running import run
from .work_lists import across, ranges, rectangles

_MOST_PIECES = 16


def least(
    backend: Backend,
    source: Source,
    rows: Array,
    rule: Rule,
    row_labels: Array,
    column_labels: Array,
    column_bias: Array = None,
    row_bias: Array = None,
) -> tuple[Array, Array]:
    """Return each row's least score, and the column that has it. The arguments are those of `TileLeast`."""
    xp, rates, n, k = backend.xp, backend.rates(source), len(rows), len(column_labels)
    if column_bias is None:
        column_bias = xp.zeros(k, source.left.dtype if isinstance(source, Pairs) else np.float64)
    # Few rows cannot fill a GPU, so the columns are cut into pieces too.
    count = min(rates.slots * rates.tile_rows // max(n, 1), _MOST_PIECES)
    if count < 2 or rates.slots * rates.tile_rows * k * rates.pair_seconds < rates.step_seconds:
        count, items = 1, across(rates, n, 0, k)
    else:
        pieces = list(ranges(k, round_up(-(-k // count), rates.tile_columns)))
        count = len(pieces)
        items = np.concatenate([across(rates, n, *piece, rank * n) for rank, piece in enumerate(pieces)])
    scores, columns = xp.empty(count * n), xp.empty(count * n, np.int32)
    run(
        backend,
        source,
        rows,
        items,
        TileLeast(rule, row_labels, column_labels, row_bias, column_bias, scores, columns),
    )
    if count == 1:
        return scores, columns
    winners = scores.reshape(-1, n).argmin(axis=0) * n + xp.arange(n)
    return scores[winners], columns[winners]


def least_reach(
    backend: Backend,
    source: Source,
    rows: Array,
    counts: np.ndarray,
    edges: np.ndarray,
    labels: Array,
    cores: Array,
) -> tuple[Array, Array]:
    """Search under REACH, with `counts` of the rows in turn against each range of columns between the edges.

    Rows and columns are the same points, whose `cores` ascend within each range.
    """
    stops, scores = counts.cumsum(), backend.xp.empty(len(rows))
    items, _, _ = rectangles(backend.rates(source), (stops - counts, stops), (edges[:-1], edges[1:]), 1)
    columns = backend.xp.empty(len(rows), np.int32)
    reduction = TileLeast(Rule.REACH, labels[rows], labels, cores[rows], cores, scores, columns)
    run(backend, source, rows, items, reduction)
    return scores, columns
