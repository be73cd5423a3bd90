"""Loops over the cells and margins of contingency tables. Dense tables pass an empty array of keys."""

import math

import numpy as np

from .. import label_loops as field
from .simd.jit import helper, tight_loop
from .simd.scalars import prefetch

MOST_CACHED = 2**17  # With more columns than this, the margins of later cells are prefetched.
AHEAD = 32  # Prefetching runs this many cells ahead.

_NEGLIGIBLE = 1e-19  # The walk stops at this share of the mode's probability.
_HUGE_VARIANCE = 2.0**28  # From here, the third term of the Taylor series is below rounding.


@helper
def fetch(array: np.ndarray, index: int) -> None:
    prefetch(np.int64(array.ctypes.data) + index * array.strides[0])


@helper
def locate(offset: int, width: int) -> tuple[int, int]:
    """Return the row and the column of a cell.

    A float product is faster than dividing, and nearly always right.
    """
    row = int((offset + 0.5) * (1 / width))
    if np.uint64(offset - row * width) >= np.uint64(width):
        row = offset // width
    return row, offset - row * width


@helper
def _add_dense_cells(table: np.ndarray, counts: np.ndarray, sizes: np.ndarray) -> int:
    """Add the cells to the margins, and return the pairs within those that are not noise."""
    height, width, noise_column = table[field.HEIGHT], table[field.WIDTH], table[field.NOISE_COLUMN]
    column_sizes, pairs = sizes[height:], 0
    for row in range(height):
        cells = counts[table[field.FIRST_SLOT] + row * width :]
        size = row_pairs = 0
        for column in range(width):
            count = cells[column]
            size += count
            column_sizes[column] += count
            row_pairs += count * (count - 1) if column != noise_column else 0
        sizes[row] = size
        pairs += row_pairs if row != table[field.NOISE_ROW] else 0
    return pairs


@helper
def _add_sparse_cells(table: np.ndarray, counts: np.ndarray, keys: np.ndarray, sizes: np.ndarray) -> int:
    height, width = table[field.HEIGHT], table[field.WIDTH]
    noise_row, noise_column = table[field.NOISE_ROW], table[field.NOISE_COLUMN]
    first_key, previous, size, pairs = table[field.FIRST_KEY], -1, 0, 0
    for slot in range(table[field.FIRST_SLOT], table[field.END_SLOT]):
        if width > MOST_CACHED and slot + AHEAD < len(keys):
            fetch(sizes, height + locate(keys[np.uint64(slot + AHEAD)] - first_key, width)[1])
        count, (row, column) = counts[np.uint64(slot)], locate(keys[np.uint64(slot)] - first_key, width)
        size, previous = count + size * (row == previous), row
        sizes[np.uint64(row)] = size
        sizes[np.uint64(height + column)] += count
        pairs += count * (count - 1) if row != noise_row and column != noise_column else 0
    return pairs


@tight_loop
def sum_margins(
    layout: np.ndarray, counts: np.ndarray, keys: np.ndarray, margins: np.ndarray, totals: np.ndarray
) -> None:
    for index in range(len(layout)):
        table, total = layout[index], totals[index]
        height, width = table[field.HEIGHT], table[field.WIDTH]
        sizes = margins[table[field.FIRST_MARGIN] :]
        if table[field.FIRST_SLOT] == table[field.END_SLOT]:
            continue
        if len(keys):
            total[field.CELL_PAIRS] = _add_sparse_cells(table, counts, keys, sizes)
        else:
            total[field.CELL_PAIRS] = _add_dense_cells(table, counts, sizes)
        for side in range(2):
            margin = sizes[side * height : height + side * width]
            noise = table[field.NOISE_COLUMN if side else field.NOISE_ROW]
            samples = pairs = occupied = 0
            if noise >= 0:
                total[field.ROW_NOISE + side] = samples = margin[noise]
                margin[noise] = 0
            for position in range(len(margin)):
                samples += margin[position]
                pairs += margin[position] * (margin[position] - 1)
                occupied += margin[position] > 0
            total[field.SAMPLES], total[field.ROW_PAIRS + side] = samples, pairs
            total[field.ROWS + side] = occupied


@tight_loop
def sum_largest(
    layout: np.ndarray, counts: np.ndarray, keys: np.ndarray, by_margin: np.ndarray, totals: np.ndarray
) -> None:
    for index in range(len(layout)):
        table = layout[index]
        first_key, width, noise_row = table[field.FIRST_KEY], table[field.WIDTH], table[field.NOISE_ROW]
        largest = by_margin[table[field.FIRST_MARGIN] + table[field.HEIGHT] :][:width]
        if len(keys):
            for slot in range(table[field.FIRST_SLOT], table[field.END_SLOT]):
                row, column = locate(keys[slot] - first_key, width)
                largest[column] = max(largest[column], 1 if row == noise_row else counts[slot])
        elif table[field.FIRST_SLOT] < table[field.END_SLOT]:
            for row in range(table[field.HEIGHT]):
                cells, most = counts[first_key + row * width :], 1 if row == noise_row else 2**63 - 1
                for column in range(width):
                    largest[column] = max(largest[column], min(cells[column], most))
        for column in range(width):
            totals[index] += largest[column] if column != table[field.NOISE_COLUMN] else 0


@helper
def _log_ratio(whole: int, part: int) -> float:
    """Return log(whole / part), to full relative precision even where the two are close."""
    return math.log(whole / part) if part <= whole >> 1 else math.log1p((whole - part) / part)


@helper
def _log_share(whole: int, part: int, ratios: np.ndarray) -> float:
    """Look `_log_ratio` up for small cells, which most in a large table are."""
    if part <= len(ratios) and whole < ratios.shape[1]:
        return ratios[np.uint64(part - 1), np.uint64(whole)]
    return _log_ratio(whole, part)


@tight_loop
def tabulate_log_ratios(ratios: np.ndarray) -> None:
    for part in range(1, len(ratios) + 1):
        for whole in range(part, ratios.shape[1]):
            ratios[part - 1, whole] = _log_ratio(whole, part)


@helper
def _add(sums: np.ndarray, which: int, term: float) -> None:
    """Add by compensated summation with TwoSum, since millions of equal terms would all round one way."""
    before = sums[0, which]
    after = before + term
    added = after - before
    sums[0, which] = after
    sums[1, which] += (before - (after - added)) + (term - added)


@helper
def _add_cell_terms(
    table: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    sizes: np.ndarray,
    start: int,
    stop: int,
    ratios: np.ndarray,
    block: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The occupied cells and their sizes are gathered first, with no branch to hold up those reads."""
    first_key, height, width, found = table[field.FIRST_KEY], table[field.HEIGHT], table[field.WIDTH], 0
    for slot in range(start, stop):
        block[np.uint64(found), 0] = slot
        found += counts[np.uint64(slot)] != 0
    for i in range(found):
        at = np.uint64(block[i, 0])
        row, column = locate((keys[at] if len(keys) else block[i, 0]) - first_key, width)
        block[i, 0] = counts[at]
        block[i, 1], block[i, 2] = sizes[np.uint64(row)], sizes[np.uint64(height + column)]
    for i in range(found):
        count, a, b = block[i, 0], block[i, 1], block[i, 2]
        z = count if a > 0 and b > 0 else 1  # A noise sample is alone in its cell.
        a, b = a + (a == 0), b + (b == 0)
        _add(sums, field.LOG_B_OVER_Z, count * _log_share(b, z, ratios))
        _add(sums, field.LOG_A_OVER_Z, count * _log_share(a, z, ratios))
        _add(sums, field.Z_OVER_B, count * (z / b))
        _add(sums, field.Z_OVER_A, count * (z / a))


@helper
def _add_margin_terms(sizes: np.ndarray, n: int, repeats: np.ndarray, sums: np.ndarray, which: int) -> None:
    """Many clusters are mostly small ones, so those are tallied, and share their logarithms."""
    few = min(len(repeats), len(sizes))
    repeats[:few] = 0
    for size in sizes:
        if size < few:
            repeats[size] += 1
        elif size:
            _add(sums, which, size * _log_ratio(n, size))
    for size in range(1, few):
        if repeats[size]:
            _add(sums, which, repeats[size] * size * _log_ratio(n, size))


@tight_loop
def sum_ratios(
    layout: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    margins: np.ndarray,
    samples: np.ndarray,
    ratios: np.ndarray,
    piece: int,
    pieces: int,
    block: np.ndarray,
    results: np.ndarray,
) -> None:
    """`block` is room for some cells, with three int64 each."""
    for index in range(len(layout)):
        table, sums = layout[index], results[index]
        sizes = margins[table[field.FIRST_MARGIN] :]
        first, slots = table[field.FIRST_SLOT], table[field.END_SLOT] - table[field.FIRST_SLOT]
        stop = first + slots * (piece + 1) // pieces
        for at in range(first + slots * piece // pieces, stop, len(block)):
            _add_cell_terms(table, counts, keys, sizes, at, min(at + len(block), stop), ratios, block, sums)
        for side in range(2):
            length = table[field.WIDTH if side else field.HEIGHT]
            own = sizes[side * table[field.HEIGHT] :][
                length * piece // pieces : length * (piece + 1) // pieces
            ]
            _add_margin_terms(own, samples[index], block[:, 0], sums, field.LOG_N_OVER_A + side)


@helper
def _mode(n: int, small: int, large: int) -> int:
    """Return the most likely overlap, to within one.

    Counts from the nearer end, where a float is precise enough.
    """
    mode = small - int((n - large) / n * small) if large > n >> 1 else int(large / n * small) + 1
    lowest = small - (n - large)
    return lowest if mode < lowest else mode + (mode == 0)


@helper
def _expected_log_ratio(n: int, a: int, b: int, logs: np.ndarray) -> float:
    """Walk away from the mode by ratios of neighbouring probabilities, which need no factorials."""
    variance = a / n * b * ((n - a) / n) * ((n - b) / n)
    if variance > _HUGE_VARIANCE:
        mean = 1 + (a - 1) / (n - 1) * (b - 1)
        return math.log1p((n - a) / (n - 1) * (b - 1) / mean) + variance / (2 * mean * mean)
    rest, mode = n - a - b, _mode(n, a, b) if a < b else _mode(n, b, a)
    log_b = math.log(b)
    total, weights = _log_ratio(b, mode), 1.0
    for step in (1, -1):
        z, weight = mode, 1.0
        while True:
            if step > 0:
                weight *= float(a - z) * float(b - z) / (float(z) * float(rest + z + 1))
            else:
                weight *= float(z - 1) * float(rest + z) / (float(a - z + 1) * float(b - z + 1))
            if weight < _NEGLIGIBLE:
                break
            z += step
            # The difference of two logarithms is cheaper, and as good unless they are close.
            is_tabled = z < len(logs) and 8 * z < 7 * float(b)
            total += weight * (log_b - logs[z] if is_tabled else _log_ratio(b, z))
            weights += weight
    return total / weights


@tight_loop
def expected_log_ratios(
    items: np.ndarray, sizes: np.ndarray, weights: np.ndarray, logs: np.ndarray, results: np.ndarray
) -> None:
    for index in range(len(items)):
        n, a = items[index, 0], items[index, 1]
        total = 0.0
        for j in range(items[index, 2], items[index, 3]):
            total += weights[j] * _expected_log_ratio(n, a, sizes[j], logs)
        results[index] = total
