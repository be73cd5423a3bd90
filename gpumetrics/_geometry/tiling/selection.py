"""Tests rows against centres in bounded blocks, and lists the pairs that pass."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..._backends.reductions import TileSelect
from ..._backends.work import COLUMN_START, COLUMN_STOP, OUT, ROW_START, ROW_STOP, Pairs, Source
from ..._streaming.rows import at_rows
from .running import as_resident, part_job, run_rounds
from .split_work import row_parts
from .survivors import Survivors, listed
from .work_lists import ranges

_COMPACT_MASKS = 64  # At one bit for each entry, this many masks take a quarter of the workspace.


class Test(NamedTuple):
    """The inputs of `TileSelect`, and for each row perhaps a column that is not to survive."""

    row_labels: Array
    column_labels: Array
    bias: Array
    row_limits: Array
    skipped: Array = None

    def of_rows(self, backend: Backend, rows: slice | np.ndarray) -> "Test":
        labels, limits = at_rows(backend, self.row_labels, rows), at_rows(backend, self.row_limits, rows)
        skipped = None if self.skipped is None else at_rows(backend, self.skipped, rows)
        return Test(labels, self.column_labels, self.bias, limits, skipped)


def rows_per_block(backend: Backend, columns: int, source: Pairs | None = None) -> int:
    """Choose how many rows to pass to `selected` at once. Streamed ones come back compact, so more fit."""
    # The positions in a mask that is true everywhere take a quarter of the workspace.
    rows = backend.workspace // (32 * max(columns, 8))
    # A mask whose width is a power of two would put all of a row's entries in one set of the cache.
    rows = (rows // 128 - 1 | 1) * 128 if rows >= 256 else max(1, rows)
    return rows * _COMPACT_MASKS if source and not as_resident(source) else rows


def selected(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, test: Test, first_row: int = 0
) -> Iterator[Survivors]:
    """Yield the pairs that pass, with `rows` counted from `first_row`. All items have the same columns."""
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()
    if resident := as_resident(source):
        yield from listed(backend, _mask(backend, resident, rows, items, test), first, first_row)
        return
    parts = row_parts(backend, source, backend.to_host(rows), items)
    jobs = (
        part_job(backend, source, each, _compact_masks, test.of_rows(backend, each.positions))
        for each in parts
    )
    for part, masks in source.left.run(jobs):
        positions = backend.asarray(part.positions + first_row)
        for start, width, found in masks:
            if not isinstance(found, list):
                mask = backend.xp.unpackbits(found)[: (last - first) * width].view(bool).reshape(-1, width)
                found = listed(backend, mask, first)
            for survivors in found:
                counts = backend.to_host(survivors.counts)
                yield survivors._replace(rows=positions[start + survivors.rows], counts=counts)


def _mask(backend: Backend, source: Source, rows: Array, items: np.ndarray, test: Test) -> Array:
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()
    # The spare row takes the skipped columns that lie outside this range.
    mask = backend.xp.empty((last - first + 1, len(rows)), bool)
    run_rounds(backend, source, rows, items, TileSelect(*test[:4], mask))
    if test.skipped is not None:
        mask[(test.skipped - first).clip(-1, last - first), backend.xp.arange(len(rows))] = False
    return mask[:-1]


def _compact_masks(
    backend: Backend, source: Pairs, rows: Array, items: np.ndarray, test: Test
) -> list[tuple[int, int, Array]]:
    """For each block of rows, return its start, its length, and the smaller of its survivors and its bits."""
    first, last = items[0, [COLUMN_START, COLUMN_STOP]].tolist()

    def compact(start: int, stop: int) -> tuple[int, int, Array]:
        own = items[(items[:, ROW_START] < stop) & (items[:, ROW_STOP] > start)]
        own[:, [ROW_START, ROW_STOP, OUT]] = (
            own[:, [ROW_START, ROW_STOP, ROW_START]].clip(start, stop) - start
        )
        mask = _mask(backend, source, rows[start:stop], own, test.of_rows(backend, slice(start, stop)))
        is_sparse = 128 * int(backend.xp.count_nonzero(mask)) <= mask.size  # A survivor takes 128 bits.
        found = list(listed(backend, mask, first)) if is_sparse else backend.xp.packbits(mask)
        return start, stop - start, found

    return [compact(*block) for block in ranges(len(rows), rows_per_block(backend, last - first))]
