"""Tests rows against centres in bounded blocks, and lists the pairs that pass."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.work import COLUMN_START, COLUMN_STOP, OUT, ROW_START, ROW_STOP, Pairs
from ..._streaming.rows import Deferred, at_rows
from ..._streaming.stores import Job
from .running import part_job
from .split_work import Part, row_parts
from .survivors import Survivors, listed
from .work_lists import ranges, run_rounds

_COMPACT_MASKS = 64  # of a bit for each entry, which take a quarter of the workspace


class Test(NamedTuple):
    """The inputs of `tile_select`."""

    labels: tuple[Array, Array]
    bias: Array
    limits: Array
    skipped: Array = None  # for each row, a column that is not to survive

    def of_rows(self, backend: Backend, rows: slice | np.ndarray) -> "Test":
        skipped = None if self.skipped is None else at_rows(backend, self.skipped, rows)
        labels = at_rows(backend, self.labels[0], rows), self.labels[1]
        return Test(labels, self.bias, at_rows(backend, self.limits, rows), skipped)


def rows_per_block(backend: Backend, columns: int, points: Array = None) -> int:
    """How many of `points` to pass to `selected` at once."""
    # The positions of a mask that is true everywhere take a quarter of the workspace.
    rows = backend.workspace // (32 * max(columns, 8))
    # A mask whose width is a power of two would put all of a row's entries in one set of the cache.
    rows = (rows // 128 - 1 | 1) * 128 if rows >= 256 else max(1, rows)
    return rows * _COMPACT_MASKS if isinstance(points, Deferred) else rows


def selected(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, test: Test, first_row: int = 0
) -> Iterator[Survivors]:
    """The pairs that pass, with `rows` counted from `first_row`. All items have the same columns."""
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()
    if not isinstance(source.left, Deferred):
        yield from listed(backend, _mask(backend, source, rows, items, test), first, first_row)
        return

    def test_job(part: Part) -> Job:
        made = part_job(backend, source, part, _compact_masks, test.of_rows(backend, part.positions))
        return made._replace(note=part.positions)

    parts = row_parts(backend, source, backend.to_host(rows), items)
    for positions, masks in source.left.store.run(backend, map(test_job, parts)):
        positions = backend.asarray(positions + first_row)
        for start, width, found in masks:
            if not isinstance(found, list):
                mask = backend.xp.unpackbits(found)[: (last - first) * width].view(bool).reshape(-1, width)
                found = listed(backend, mask, first)
            for survivors in found:
                counts = backend.to_host(survivors.counts)
                yield survivors._replace(rows=positions[start + survivors.rows], counts=counts)


def _mask(backend: Backend, source: Pairs, rows: Array, items: np.ndarray, test: Test) -> Array:
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()
    # The spare row takes the skipped columns that lie outside this range.
    mask = backend.xp.empty((last - first + 1, len(rows)), bool)
    run_rounds(backend, backend.tile_select, source, rows, items, test.labels, test.bias, test.limits, mask)
    if test.skipped is not None:
        mask[(test.skipped - first).clip(-1, last - first), backend.xp.arange(len(rows))] = False
    return mask[:-1]


def _compact_masks(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, test: Test
) -> list[tuple[int, int, Array]]:
    """For blocks of rows: the first, their number, and their survivors or their mask's bits, if smaller."""
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()

    def compact(start: int, stop: int) -> tuple[int, int, Array]:
        own = items[(items[:, ROW_START] < stop) & (items[:, ROW_STOP] > start)]
        own[:, [ROW_START, ROW_STOP, OUT]] = (
            own[:, [ROW_START, ROW_STOP, ROW_START]].clip(start, stop) - start
        )
        mask = _mask(backend, source, rows[start:stop], own, test.of_rows(backend, slice(start, stop)))
        is_sparse = 128 * int(backend.xp.count_nonzero(mask)) <= mask.size  # a survivor takes 128 bits
        found = list(listed(backend, mask, first)) if is_sparse else backend.xp.packbits(mask)
        return start, stop - start, found

    return [compact(*span) for span in ranges(len(rows), rows_per_block(backend, last - first))]
