"""Numbers equal items on every core: each thread fills its own hash table, and the first takes in all."""

import bisect
import functools
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ..items import ENTRY, Items, Numbering
from ..runtime import Runtime
from . import counting, hashing
from .simd.jit import read_only

_SHORTEST_SPAN = 2**16  # items, to repay starting a thread
_LONGEST_SPAN = 2**21  # lets Ctrl-C through
_FLOATS_PER_TASK = 2**19
_FIRST_CAPACITY = 2**10
_MOST_ROOMY_SLOTS = 2**18  # while they fit a core's cache, spare slots save mispredicted probes
_NO_BUFFERS = np.zeros((1, 2), np.int64)


class _HashTable:
    _count: int

    def __init__(self, most: int) -> None:
        self._most = most
        self._scratch = np.empty((hashing.BATCH + 1, 4), np.int64)
        self._allocate(min(most, _FIRST_CAPACITY))

    @property
    def entries(self) -> np.ndarray:
        return self._entries[: self._count]

    def number(self, items: Items, start: int, first: int, codes: np.ndarray) -> None:
        """The items from `start` on, of which that one is at position `first` among all."""
        while True:
            form, _, address, stride, size, buffers, validity, first_bit = items
            fields = form, address + start * stride, stride, size, validity, first_bit + start
            done, self._count = hashing.number_items(
                fields, buffers, first, codes, self._slots, self._entries, self._count, self._scratch
            )
            if done == len(codes):
                return
            start, first, codes, known = start + done, first + done, codes[done:], self.entries
            self._allocate(min(self._most, 4 * len(known)))
            self.take_in(known)

    def take_in(self, entries: np.ndarray) -> np.ndarray:
        """The codes that these entries have here."""
        codes = np.empty(len(entries), np.int32)
        self.number(Items(ENTRY, len(entries), entries.ctypes.data, 32, 0, _NO_BUFFERS), 0, 0, codes)
        return codes

    def _allocate(self, capacity: int) -> None:
        slots = max(2 * capacity, min(32 * capacity, _MOST_ROOMY_SLOTS), 1)
        self._slots = np.zeros(1 << (slots - 1).bit_length(), np.int32)
        self._entries, self._count = np.empty((capacity, 4), np.int64), 0


def number_items(runtime: Runtime, parts: Sequence[Items]) -> Numbering:
    starts = list(accumulate((part.length for part in parts), initial=0))
    n, codes = starts[-1], np.empty(starts[-1], np.int32)
    tables = [_HashTable(n) for _ in range(max(1, min(runtime.threads, n // _SHORTEST_SPAN)))]
    rounds = max(1, -(-n // (len(tables) * _LONGEST_SPAN)))
    # Each table takes one stretch of the items, so that sorted labels are not held by all of them.
    ends = [n * span // (rounds * len(tables)) for span in range(rounds * len(tables) + 1)]

    def number(span: int) -> None:
        at, index = ends[span], bisect.bisect_right(starts, ends[span]) - 1
        while at < ends[span + 1]:
            stop = min(starts[index + 1], ends[span + 1])
            tables[span // rounds].number(parts[index], at - starts[index], at, codes[at:stop])
            at, index = stop, index + 1

    def renumber(span: int) -> None:
        own = codes[ends[span] : ends[span + 1]]
        counting.look_up(read_only(own), 0, lookups[span // rounds - 1], own)

    for step in range(rounds):
        runtime.map(number, range(step, len(ends) - 1, rounds))
    lookups = [tables[0].take_in(table.entries) for table in tables[1:]]
    runtime.map(renumber, range(rounds, len(ends) - 1))
    entries = tables[0].entries
    return Numbering(codes, entries[:, hashing.POSITION], functools.partial(_contents, entries))


def whole_numbers(runtime: Runtime, floats: np.ndarray) -> np.ndarray | None:
    whole = np.empty(len(floats), np.int32)

    def convert(start: int) -> bool:
        span = slice(start, start + _FLOATS_PER_TASK)
        return counting.convert_to_whole(read_only(np.ascontiguousarray(floats[span])), whole[span])

    # Fractions nearly always show among the first few.
    if not counting.convert_to_whole(read_only(floats[:_FIRST_CAPACITY].copy()), whole):
        return None
    return whole if all(runtime.map(convert, range(0, len(floats), _FLOATS_PER_TASK))) else None


def _contents(entries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.zeros(len(entries) + 1, np.int64)
    np.cumsum(hashing.lengths_of(entries), out=offsets[1:])
    data = np.empty(offsets[-1], np.uint8)
    hashing.copy_items(entries, offsets, data)
    return offsets, data
