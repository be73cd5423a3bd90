"""Fills tiles: one lane per row, and one row of the tile per column.

Differences are taken directly, so nothing cancels. Each kind of source is a type of its own, which makes
Numba compile only the kinds that a program uses.
"""

from typing import Any, NamedTuple

import numpy as np

from ..work import LONGEST_RUN, Block, Norm, Source
from .simd.jit import read_only, specialise
from .simd.lanes import at, get_row, larger, set_row, sqrt, where, zeros
from .simd.power import arcsine_ratio, power
from .simd.row_loads import SQUARE, square_rows, transpose
from .simd.scalars import prefetch

TILE_COLUMNS = 16  # No more distances than this are summed in float32.
TILE_ROWS = 2 * LONGEST_RUN  # A tile's values are followed by their Kahan compensations.
# This many coordinates are summed at a time, and those sums are added by Kahan summation. Beside a large
# float32 term, many small ones could otherwise all round the same way.
_SINGLE_DEPTH, _DOUBLE_DEPTH = 64, 128


class _Vectors(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    left_low: np.ndarray
    right_low: np.ndarray
    p: float
    root: bool


class Squares(_Vectors): ...


class Absolutes(_Vectors): ...


class Largest(_Vectors): ...


class Powers(_Vectors): ...


class Products(_Vectors): ...


class Arcs(_Vectors): ...


_KINDS = {
    Norm.SQUARED: Squares,
    Norm.EUCLIDEAN: Squares,
    Norm.MANHATTAN: Absolutes,
    Norm.CHEBYSHEV: Largest,
    Norm.MINKOWSKI: Powers,
    Norm.PRODUCT: Products,
    Norm.ARC: Arcs,
}


def typed(source: Source) -> tuple[Any, np.dtype, int]:
    """Return `source` as the loops take it, the type of its tiles, and how many vectors `pack` writes."""
    if isinstance(source, Block):
        return source._replace(values=read_only(source.values)), np.dtype(np.float64), 1
    left, right = source.left, source.right
    lows = (left[:0], right[:0]) if source.left_low is None else (source.left_low, source.right_low)
    kind = _KINDS[source.norm](left, right, *lows, float(source.p), source.norm == Norm.EUCLIDEAN)
    return kind, left.dtype, left.shape[1] * (1 if source.left_low is None else 2)


def pack(source: Any, rows: Any, first: int, count: int, panel: Any) -> None:
    """Prepare `panel` for `rows[first : first + count]`. Spare lanes get some finite value."""


def fill(source: Any, panel: Any, column: int, width: int, tile: Any) -> None:
    """Write the values of the packed rows and `width` columns from `column` on."""


def _pack_vectors(source: Any, rows: Any, first: int, count: int, panel: Any) -> None:
    d, lanes = source.left.shape[1], panel.shape[1]
    if count <= lanes - SQUARE:
        for f in range(panel.shape[0]):
            set_row(panel, f, zeros(panel))
    for lane in range(0, count, SQUARE):
        square = square_rows(first + lane, first + count - 1, rows)
        for f in range(0, d, SQUARE):
            transpose(source.left, square, f, panel, f * lanes + lane)
        for f in range(0, panel.shape[0] - d, SQUARE):
            transpose(source.left_low, square, f, panel, (d + f) * lanes + lane)


def _pack_block(source: Any, rows: Any, first: int, count: int, panel: Any) -> None:
    for lane in range(panel.shape[1]):
        panel[0, lane] = at(rows, first + min(lane, count - 1))


def _fill_block(source: Any, panel: Any, column: int, width: int, tile: Any) -> None:
    for lane in range(panel.shape[1]):
        row = np.uint64(panel[0, lane])
        skipped = source.diagonal[row]
        for j in range(width):
            place = at(source.columns, column + j)
            tile[j, lane] = 0.0 if place == skipped else source.values[row, np.uint64(place)]


def step(source: Any, partial: Any, x: Any, y: Any) -> Any:
    """Take one more coordinate into `partial`."""


def merge(source: Any, a: Any, b: Any) -> Any:
    """Join the results of two ranges of coordinates."""


def _fill_vectors(source: Any, panel: Any, column: int, width: int, tile: Any) -> None:
    right, d = source.right, source.right.shape[1]
    last = (column + width - 1) * d
    # Wide columns are read in short runs, which the processor does not see coming. So ask for the next ones.
    ahead = np.int64(right.ctypes.data) + (last + d) * right.itemsize
    is_single = tile.itemsize == 4
    depth = _SINGLE_DEPTH if is_single else _DOUBLE_DEPTH

    def resumed(j: int, low: int) -> Any:
        return get_row(tile, LONGEST_RUN + j) if is_single and low > 0 else zeros(tile)

    def take_in(j: int, partial: Any, low: int) -> None:
        before = get_row(tile, j) if low > 0 else zeros(tile)
        whole = merge(source, partial, before) if low > 0 else partial
        if low + depth < d and is_single:
            set_row(
                tile, LONGEST_RUN + j, partial - (whole - before)
            )  # For a maximum, this is a harmless smaller value.
        set_row(tile, j, sqrt(whole) if source.root and low + depth >= d else whole)

    for low in range(0, d, depth):
        for j in range(0, width, 4):
            y0 = (column + j) * d
            y1, y2, y3 = min(y0 + d, last), min(y0 + 2 * d, last), min(y0 + 3 * d, last)
            s0, s1, s2, s3 = resumed(j, low), resumed(j + 1, low), resumed(j + 2, low), resumed(j + 3, low)
            for f in range(low, min(low + depth, d)):
                prefetch(ahead)
                x, ahead = get_row(panel, f), ahead + 4 * right.itemsize
                s0 = step(source, s0, x, at(right, y0 + f))
                s1 = step(source, s1, x, at(right, y1 + f))
                s2 = step(source, s2, x, at(right, y2 + f))
                s3 = step(source, s3, x, at(right, y3 + f))
            take_in(j, s0, low)
            take_in(j + 1, s1, low)
            take_in(j + 2, s2, low)
            take_in(j + 3, s3, low)


def _fill_powers(source: Any, panel: Any, column: int, width: int, tile: Any) -> None:
    d, p, is_single = source.right.shape[1], source.p, tile.itemsize == 4

    def gap(start: int, f: int) -> Any:
        difference = get_row(panel, f) - at(source.right, start + f)
        if panel.shape[0] > d:
            difference += get_row(panel, d + f) - at(source.right_low, start + f)
        return abs(difference)

    for j in range(width):
        largest = whole = lost = zeros(tile)
        for f in range(d):
            largest = larger(largest, gap((column + j) * d, f))
        unit = where(largest == 0, 1, largest)
        for f in range(d):
            share = gap((column + j) * d, f) / unit
            term = lost + (share * share if p == 2 else power(share, p, is_single))
            whole, lost = whole + term, term - ((whole + term) - whole)
        set_row(tile, j, largest * (sqrt(whole) if p == 2 else power(whole, 1 / p, is_single)))


def _fill_arcs(source: Any, panel: Any, column: int, width: int, tile: Any) -> None:
    """A chord that is nearly a diameter gives its arc poorly, so the chord to the antipode is used."""
    diameter = 2 * source.p
    unit = 1 / (diameter * diameter)
    for j in range(width):
        y0, y1, y2 = (
            at(source.right, 3 * (column + j)),
            at(source.right, 3 * (column + j) + 1),
            at(source.right, 3 * (column + j) + 2),
        )
        x0, x1, x2 = get_row(panel, 0), get_row(panel, 1), get_row(panel, 2)
        near = (x0 - y0) * (x0 - y0) + (x1 - y1) * (x1 - y1) + (x2 - y2) * (x2 - y2)
        far = (x0 + y0) * (x0 + y0) + (x1 + y1) * (x1 + y1) + (x2 + (y2 - diameter)) * (x2 + (y2 - diameter))
        square = where(near <= far, near, far)
        arc = sqrt(square) * arcsine_ratio(square * unit)
        set_row(tile, j, where(near <= far, arc, diameter * (np.pi / 2) - arc))


specialise(pack, _pack_vectors, {Block: _pack_block})
specialise(fill, _fill_vectors, {Block: _fill_block, Powers: _fill_powers, Arcs: _fill_arcs})
specialise(merge, lambda source, a, b: a + b, {Largest: lambda source, a, b: larger(a, b)})
specialise(
    step,
    lambda source, partial, x, y: partial + (x - y) * (x - y),
    {
        Absolutes: lambda source, partial, x, y: partial + abs(x - y),
        Largest: lambda source, partial, x, y: larger(partial, abs(x - y)),
        Products: lambda source, partial, x, y: partial + x * y,
    },
)
