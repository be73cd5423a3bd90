"""Loops that read labels. Positions are unsigned, so one comparison checks both ends of an axis."""

import numpy as np

from ..label_loops import COLUMN_LOW, COLUMN_SOURCE, FIRST_KEY, HEIGHT, ROW_LOW, ROW_SOURCE, WIDTH
from .simd.jit import helper, tight_loop
from .simd.scalars import accumulate, prefetch

BLOCK = 512  # The keys of this many samples are computed together.
_COPIES = 4
_MOST_COPIED = 3000  # Copies of a table with more cells would crowd the cache.
_PER_LINE = 8  # A cache line holds this many of the widest labels.


@tight_loop
def find_bounds(stack: np.ndarray, start: int, stop: int, bounds: np.ndarray) -> None:
    for source in range(len(stack)):
        labels = stack[source, start:stop]
        low = high = labels[0]
        for i in range(len(labels)):
            low = labels[i] if labels[i] < low else low
            high = labels[i] if labels[i] > high else high
        bounds[source, 0] = low
        bounds[source, 1] = high


@tight_loop
def count_labels(labels: np.ndarray, low: int, counts: np.ndarray) -> None:
    for i in range(len(labels)):
        position = np.uint64(np.int64(labels[i]) - low)
        if position < np.uint64(len(counts)):
            counts[position] += 1


@tight_loop
def look_up(labels: np.ndarray, low: int, lookup: np.ndarray, codes: np.ndarray) -> None:
    for i in range(len(labels)):
        position = np.uint64(np.int64(labels[i]) - low)
        codes[i] = lookup[position] if position < np.uint64(len(lookup)) else -1


@helper
def _write_keys(
    first: np.ndarray, second: np.ndarray, table: np.ndarray, first_key: int, keys: np.ndarray
) -> None:
    row_low, height, column_low, width = table[ROW_LOW], table[HEIGHT], table[COLUMN_LOW], table[WIDTH]
    for i in range(len(first)):
        row = np.int64(first[i]) - row_low
        column = np.int64(second[i]) - column_low
        inside = (np.uint64(row) < np.uint64(height)) & (np.uint64(column) < np.uint64(width))
        keys[i] = first_key + row * width + column if inside else -1


@helper
def _count(
    first: np.ndarray, second: np.ndarray, table: np.ndarray, keys: np.ndarray, cells: np.ndarray, stride: int
) -> None:
    """Successive samples go to copies of the table that lie `stride` apart.

    Keys are worked out a block at a time, since apart from the counting that is vectorised.
    """
    for at in range(0, len(first), BLOCK):
        block = first[at : at + BLOCK]
        _write_keys(block, second[at : at + BLOCK], table, 0, keys)
        keys[len(block) : len(block) + _PER_LINE] = -1
        for line in range(0, len(block), _PER_LINE):
            # Without prefetching, the memory bus would be idle during the counting.
            prefetch(np.int64(first.ctypes.data) + (at + 2 * BLOCK + line) * first.itemsize)
            prefetch(np.int64(second.ctypes.data) + (at + 2 * BLOCK + line) * second.itemsize)
            for i in range(_PER_LINE):
                key = keys[np.uint64(line + i)]
                if key >= 0:
                    cells[np.uint64(np.uint32(key) + np.uint64(i % _COPIES * stride))] += 1


@tight_loop
def count_cells(
    rows: np.ndarray,
    columns: np.ndarray,
    layout: np.ndarray,
    start: int,
    stop: int,
    counts: np.ndarray,
    keys: np.ndarray,
    copies: np.ndarray,
) -> None:
    """`keys` and `copies` come from `counting_room`.

    Each addition to a cell waits for the last, so a small table is counted in several copies.
    """
    for index in range(len(layout)):
        table = layout[index]
        first, second = rows[table[ROW_SOURCE], start:stop], columns[table[COLUMN_SOURCE], start:stop]
        cells, size = counts[table[FIRST_KEY] :], table[HEIGHT] * table[WIDTH]
        is_copied = size <= _MOST_COPIED and len(first) >= 8 * _COPIES * size
        if is_copied:
            copies[: _COPIES * size] = 0
        _count(first, second, table, keys, copies if is_copied else cells, size if is_copied else 0)
        for copy in range(_COPIES if is_copied else 0):
            counted = copies[copy * size :]
            for cell in range(size):
                cells[cell] += counted[cell]


def counting_room() -> tuple[np.ndarray, np.ndarray]:
    return np.empty(BLOCK, np.int32), np.empty(_COPIES * _MOST_COPIED, np.int64)


@tight_loop
def write_keys(
    rows: np.ndarray, columns: np.ndarray, layout: np.ndarray, start: int, stop: int, keys: np.ndarray
) -> None:
    for index in range(len(layout)):
        table = layout[index]
        first, second = rows[table[ROW_SOURCE], start:stop], columns[table[COLUMN_SOURCE], start:stop]
        _write_keys(first, second, table, table[FIRST_KEY], keys[index, start:stop])


@tight_loop
def count_changes(keys: np.ndarray) -> int:
    earlier, later, changes = keys[:-1], keys[1:], 0
    for i in range(len(later)):
        changes += earlier[i] != later[i]
    return changes


@tight_loop
def write_runs(sorted_keys: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> None:
    """Each key overwrites the last of its run, since a branch on the end of a run cannot be predicted."""
    run, previous = np.uint64(0), sorted_keys[0]
    for i in range(len(sorted_keys)):
        run += np.uint64(sorted_keys[i] != previous)
        previous = sorted_keys[i]
        keys[run], counts[run] = previous, i + 1
    before = 0
    for i in range(len(counts)):
        counts[i], before = counts[i] - before, counts[i]


@tight_loop
def merge_cells(
    first_keys: np.ndarray,
    first_counts: np.ndarray,
    second_keys: np.ndarray,
    second_counts: np.ndarray,
    keys: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Merge two sorted tables without branching, and return the number of cells written."""
    i = j = length = 0
    while i < len(first_keys) and j < len(second_keys):
        first, second = first_keys[np.uint64(i)], second_keys[np.uint64(j)]
        in_first, in_second = first <= second, second <= first
        count = in_first * first_counts[np.uint64(i)] + in_second * second_counts[np.uint64(j)]
        keys[np.uint64(length)], counts[np.uint64(length)] = first if in_first else second, count
        i, j, length = i + in_first, j + in_second, length + 1
    for rest_keys, rest_counts in ((first_keys[i:], first_counts[i:]), (second_keys[j:], second_counts[j:])):
        for rest in range(len(rest_keys)):
            keys[length + rest], counts[length + rest] = rest_keys[rest], rest_counts[rest]
        length += len(rest_keys)
    return length


@tight_loop
def convert_to_whole(floats: np.ndarray, whole: np.ndarray) -> bool:
    """Whether all are whole and within int32. Converting one outside it would be undefined."""
    changed = 0
    for i in range(len(floats)):
        value = np.float64(floats[i])
        converted = np.int32(value if abs(value) < 2.0**31 else 0.0)
        whole[i] = converted
        changed |= np.float64(converted) != value
    return not changed


def copies_of(cells: int) -> int:
    return _COPIES if cells <= _MOST_COPIED else 1


@tight_loop
def sum_weights(
    first: np.ndarray,
    second: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    keys: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, int, int, int]:
    """Add to the copies in `sums`. Return the total, and count negatives, fractions and the uncounted."""
    total, negatives, fractions, outside, mask = 0.0, 0, 0, 0, len(sums) - 1
    for at in range(0, len(first), BLOCK):
        own = weights[at : at + BLOCK]
        _write_keys(first[at : at + BLOCK], second[at : at + BLOCK], table, 0, keys)
        for i in range(len(own)):
            weight = np.float64(own[i])
            total = accumulate(total, weight)
            negatives += int(weight < 0)
            fractions += int(weight != np.floor(weight))
            outside += keys[i] < 0
        for i in range(len(own)):
            if i % _PER_LINE == 0:
                prefetch(np.int64(first.ctypes.data) + (at + 2 * BLOCK + i) * first.itemsize)
                prefetch(np.int64(second.ctypes.data) + (at + 2 * BLOCK + i) * second.itemsize)
                prefetch(np.int64(weights.ctypes.data) + (at + 2 * BLOCK + i) * weights.itemsize)
            if keys[i] >= 0:
                sums[np.uint64(i & mask), np.uint32(keys[i])] += own[i]
    return total, negatives, fractions, outside


@tight_loop
def sum_runs(values: np.ndarray, order: np.ndarray, starts: np.ndarray, sums: np.ndarray) -> None:
    for run in range(len(sums)):
        total = 0.0
        for i in range(starts[run], starts[run + 1]):
            prefetch(
                np.int64(values.ctypes.data) + order[np.uint64(min(i + 32, len(order) - 1))] * values.itemsize
            )
            total += values[np.uint64(order[np.uint64(i)])]
        sums[run] = total
