"""Reduces tiles, one work item per call of the outer loop. reductions.py says what each computes."""

from typing import Any

import numpy as np

from ..work import COLUMN_START, COLUMN_STOP, EXTRA, LEVELS, LONGEST_RUN, OUT, ROW_START, ROW_STOP, Rule
from .simd.jit import helper, tight_loop
from .simd.lanes import (
    add_to,
    at,
    get_row,
    larger,
    load,
    set_row,
    smaller,
    splat,
    sqrt,
    store,
    total,
    where,
    widen,
    zeros,
)
from .simd.power import whole_power
from .sources import TILE_COLUMNS, fill, pack


@helper
def _spare_lanes(tile: Any, count: int) -> Any:
    set_row(tile, 0, zeros(tile) + 1)
    return load(tile, 0, count, tile) == 0


@tight_loop
def sums(
    source: Any, rows: Any, items: Any, panel: Any, tile: Any, out: Any, mirrored: bool, weights: Any = None
) -> None:
    for i in range(len(items)):
        start, stop = items[i, COLUMN_START], items[i, COLUMN_STOP]
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, count, panel)
            is_spare = _spare_lanes(tile, count)
            row_sums = load(out, place, count, tile)
            if weights is not None:
                own_weights = load(weights, first, count if mirrored else 0, tile)
            for column in range(max(start, first) if mirrored else start, stop, TILE_COLUMNS):
                width = min(TILE_COLUMNS, stop - column)
                fill(source, panel, column, width, tile)
                partial = zeros(tile)
                for j in range(width):
                    values = get_row(tile, j)
                    partial += values if weights is None else values * at(weights, column + j)
                    if mirrored and column + j >= first + count:
                        values = where(is_spare, 0, values) if weights is None else values * own_weights
                        out[items[i, EXTRA] + column + j - start] += total(values)
                row_sums += widen(partial)
            store(out, place, count, row_sums)


@tight_loop
def range_sums(
    source: Any, rows: Any, items: Any, panel: Any, tile: Any, ranges: Any, weights: Any, out: Any
) -> None:
    for i in range(len(items)):
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, count, panel)
            row_sums = load(out, place, count, tile)
            index, left_over = 2 * items[i, EXTRA], items[i, COLUMN_STOP] - items[i, COLUMN_START]
            while left_over > 0:
                start, stop = at(ranges, index), at(ranges, index + 1)
                for column in range(start, stop, TILE_COLUMNS):
                    width = min(TILE_COLUMNS, stop - column)
                    fill(source, panel, column, width, tile)
                    partial = zeros(tile)
                    for j in range(width):
                        partial += get_row(tile, j) * at(weights, column + j)
                    row_sums += widen(partial)
                index, left_over = index + 2, left_over - (stop - start)
            store(out, place, count, row_sums)


@tight_loop
def spread(
    source: Any, rows: Any, items: Any, panel: Any, tile: Any, edges: Any, runs: Any, out: Any, weights: Any
) -> None:
    for i in range(len(items)):
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, min(tile.shape[1], items[i, ROW_STOP] - first), panel)
            for column in range(items[i, COLUMN_START], items[i, COLUMN_STOP], LONGEST_RUN):
                width = min(LONGEST_RUN, items[i, COLUMN_STOP] - column)
                fill(source, panel, column, width, tile)
                if weights is not None:
                    for j in range(width):
                        set_row(tile, j, get_row(tile, j) * at(weights, column + j))
                for level in range(LEVELS):
                    for index in range(
                        edges[column // LONGEST_RUN, level, 0], edges[column // LONGEST_RUN, level, 1]
                    ):
                        run = at(runs, index)
                        add_to(
                            out,
                            place + run // LONGEST_RUN * out.shape[1],
                            widen(get_row(tile, run % LONGEST_RUN)),
                        )
                    width //= 2
                    for j in range(width):
                        set_row(tile, j, get_row(tile, 2 * j) + get_row(tile, 2 * j + 1))


@tight_loop
def fold(
    source: Any,
    rows: Any,
    items: Any,
    panel: Any,
    tile: Any,
    labels: Any,
    closes: Any,
    shares: Any,
    state: Any,
    nearest: Any,
    weights: Any,
) -> None:
    n = state.shape[1]
    for i in range(len(items)):
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, count, panel)
            own_labels, winners = load(labels, first, count, tile), load(nearest, place, count, tile)
            running = load(state, place, count, tile)
            own, best = load(state, n + place, count, tile), load(state, 2 * n + place, count, tile)
            for column in range(items[i, COLUMN_START], items[i, COLUMN_STOP], TILE_COLUMNS):
                width = min(TILE_COLUMNS, items[i, COLUMN_STOP] - column)
                fill(source, panel, column, width, tile)
                partial = zeros(tile)
                for j in range(width):
                    partial += (
                        get_row(tile, j) if weights is None else get_row(tile, j) * at(weights, column + j)
                    )
                    cluster = at(closes, column + j)
                    if cluster >= 0:
                        running += widen(partial)
                        mean, is_own = running * at(shares, cluster), own_labels == cluster
                        is_better = ~is_own & (mean < best)
                        own = where(is_own, running, own)
                        best, winners = where(is_better, mean, best), where(is_better, cluster, winners)
                        running, partial = splat(0.0, tile), zeros(tile)
                running += widen(partial)
            store(state, place, count, running)
            store(state, n + place, count, own)
            store(state, 2 * n + place, count, best)
            store(nearest, place, count, winners)


@tight_loop
def least(
    source: Any,
    rows: Any,
    items: Any,
    panel: Any,
    tile: Any,
    rule: int,
    row_labels: Any,
    labels: Any,
    row_bias: Any,
    bias: Any,
    out: Any,
    columns: Any,
) -> None:
    for i in range(len(items)):
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            pack(source, rows, first, count, panel)
            own_labels = load(row_labels, first, count, tile)
            own_bias = zeros(tile) if row_bias is None else load(row_bias, first, count, tile)
            if rule == Rule.REACH:
                own_bias = where(_spare_lanes(tile, count), np.inf, own_bias)  # These never hold up the stop.
            best, winners = zeros(tile) + np.inf, splat(np.int32(-1), tile)
            for column in range(items[i, COLUMN_START], items[i, COLUMN_STOP], TILE_COLUMNS):
                width = min(TILE_COLUMNS, items[i, COLUMN_STOP] - column)
                fill(source, panel, column, width, tile)
                for j in range(width):
                    values, is_own = get_row(tile, j), own_labels == at(labels, column + j)
                    if rule == Rule.FARTHEST:
                        scores = where(~is_own, np.inf, 0 - values)
                    elif rule == Rule.RATIO:
                        ratios = where(values == 0, 0, values / (own_bias + at(bias, column + j)))
                        scores = where(is_own, np.inf, ratios)
                    elif rule == Rule.REACH:
                        scores = where(is_own, np.inf, larger(larger(values, own_bias), at(bias, column + j)))
                    else:
                        scores = where(is_own, np.inf, values + at(bias, column + j))
                    is_better = scores < best
                    best, winners = where(is_better, scores, best), where(is_better, column + j, winners)
                if rule == Rule.REACH:
                    may_improve = larger(own_bias, at(bias, column + width - 1)) < best
                    if total(where(may_improve, 1, zeros(tile))) == 0:
                        break
            place = items[i, OUT] + first - items[i, ROW_START]
            store(out, place, count, widen(best))
            store(columns, place, count, winners)


@tight_loop
def inverse_powers(
    source: Any,
    rows: Any,
    items: Any,
    panel: Any,
    tile: Any,
    exponent: int,
    is_halved: bool,
    zero: float,
    least_ratio: float,
    out: Any,
) -> None:
    top_bit = 1
    while 2 * top_bit <= exponent:
        top_bit *= 2

    def term(nearest: Any, values: Any) -> Any:
        ratios = larger(nearest / values, least_ratio)
        return whole_power(sqrt(ratios) if is_halved else ratios, exponent, top_bit)

    for i in range(len(items)):
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            pack(source, rows, first, count, panel)
            nearest, row_sums = zeros(tile) + np.finfo(tile.dtype).max, splat(0.0, tile)
            for column in range(items[i, COLUMN_START], items[i, COLUMN_STOP], TILE_COLUMNS):
                width = min(TILE_COLUMNS, items[i, COLUMN_STOP] - column)
                fill(source, panel, column, width, tile)
                before, partial = nearest, zeros(tile)
                for j in range(width):
                    values = where(get_row(tile, j) <= zero, np.inf, get_row(tile, j))
                    nearest = smaller(nearest, values)
                    set_row(tile, j, values)
                for j in range(width):
                    partial += term(nearest, get_row(tile, j))
                row_sums = row_sums * widen(term(nearest, before)) + widen(partial)
            place = items[i, OUT] + first - items[i, ROW_START]
            store(out, place, count, widen(nearest))
            store(out, out.shape[1] + place, count, row_sums)


@tight_loop
def select(
    source: Any,
    rows: Any,
    items: Any,
    panel: Any,
    tile: Any,
    row_labels: Any,
    labels: Any,
    bias: Any,
    limits: Any,
    mask: Any,
) -> None:
    for i in range(len(items)):
        start, stop = items[i, COLUMN_START], items[i, COLUMN_STOP]
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, count, panel)
            own_labels, own_limits = load(row_labels, first, count, tile), load(limits, first, count, tile)
            for column in range(start, stop, TILE_COLUMNS):
                width = min(TILE_COLUMNS, stop - column)
                fill(source, panel, column, width, tile)
                for j in range(width):
                    offset = column + j - start
                    is_near = get_row(tile, j) + at(bias, items[i, EXTRA] + offset) <= own_limits
                    is_own = own_labels == at(labels, column + j)
                    store(mask, place + offset * mask.shape[1], count, is_near & ~is_own)


@tight_loop
def keep(source: Any, rows: Any, items: Any, panel: Any, tile: Any, out: Any) -> None:
    for i in range(len(items)):
        start, stop = items[i, COLUMN_START], items[i, COLUMN_STOP]
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            place = items[i, OUT] + first - items[i, ROW_START]
            pack(source, rows, first, count, panel)
            for column in range(start, stop, TILE_COLUMNS):
                width = min(TILE_COLUMNS, stop - column)
                fill(source, panel, column, width, tile)
                for j in range(width):
                    store(out, place + (column + j - start) * out.shape[1], count, get_row(tile, j))


@tight_loop
def quadratic(
    source: Any, rows: Any, items: Any, panel: Any, tile: Any, centres: Any, linear: Any, out: Any
) -> None:
    d = len(panel)
    for i in range(len(items)):
        start = items[i, COLUMN_START]
        for first in range(items[i, ROW_START], items[i, ROW_STOP], tile.shape[1]):
            count = min(tile.shape[1], items[i, ROW_STOP] - first)
            pack(source, rows, first, count, panel)
            for f in range(d):
                set_row(panel, f, get_row(panel, f) - at(centres, start + f))
            form = length = splat(0.0, tile)
            for low in range(0, d, TILE_COLUMNS):
                width = min(TILE_COLUMNS, d - low)
                fill(source, panel, start + low, width, tile)
                form_partial = length_partial = zeros(tile)
                for j in range(width):
                    u = get_row(panel, low + j)
                    form_partial += u * (get_row(tile, j) - at(linear, start + low + j))
                    length_partial += u * u
                form, length = form + widen(form_partial), length + widen(length_partial)
            place = items[i, OUT] + first - items[i, ROW_START]
            store(out, place, count, form)
            store(out, out.shape[1] + place, count, length)
