"""Loops that number equal strings of bytes through a hash table.

An item is known by two words. Up to 15 bytes, they hold the item and its length. A longer item has its hash
and its length there, and is compared in full as well, so a collision never merges two labels.
"""

from typing import Any

import numpy as np

from ..items import ENTRY, INLINE, OFFSET
from .simd.jit import helper, tight_loop
from .simd.scalars import load

LOW, HIGH, ADDRESS, POSITION = range(4)  # the fields of an entry

BATCH = 128  # items that are hashed before any is looked up
_HASH = 3  # in a batch, in place of the position
_MOST_CACHED = 2**13  # entries
_NULL = -1  # as an address
_LONGEST_SHORT = 15
_LONGEST_INSIDE_VIEW = 12
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64).view(np.int64)
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


@helper
def _mixed(word: Any) -> Any:
    word = (word ^ np.int64(np.uint64(word) >> np.uint64(32))) * _GOLDEN
    return word ^ np.int64(np.uint64(word) >> np.uint64(29))


@helper
def _short_words(address: int, length: int, end: int) -> tuple[int, int]:
    if address + 16 <= end:
        low = load(address, np.int64) & _MASKS[np.uint64(length if length < 8 else 8)]
        high = load(address + 8, np.int64) & _MASKS[np.uint64(length - 8 if length > 8 else 0)]
        return low, high | length << 56
    low = high = 0
    for i in range(length):
        byte = load(address + i, np.uint8) << 8 * (i & 7)
        low, high = (low | byte, high) if i < 8 else (low, high | byte)
    return low, high | length << 56


@helper
def _long_words(address: int, length: int) -> tuple[int, int]:
    """Each word is mixed on its own, so that no multiplication waits for another."""
    total, salt = _mixed(load(address + length - 8, np.int64)), 0
    for offset in range(0, length - 8, 8):
        salt += _GOLDEN
        total += _mixed(load(address + offset, np.int64) + salt)
    return total, -length


@helper
def _are_equal(first: int, second: int, length: int) -> bool:
    difference = load(first + length - 8, np.int64) ^ load(second + length - 8, np.int64)
    for offset in range(0, length - 8, 8):
        difference |= load(first + offset, np.int64) ^ load(second + offset, np.int64)
    return difference == 0


@helper
def _locate(form: int, at: int, stride: int, size: int, buffers: np.ndarray) -> tuple[int, int, int]:
    """The address and the length of an item, and the end of the memory that holds it."""
    if form == INLINE:
        return at, size, buffers[0, 1]
    if form == OFFSET:
        start = load(at, np.int32) if stride == 4 else load(at, np.int64)
        stop = load(at + 4, np.int32) if stride == 4 else load(at + 8, np.int64)
        return buffers[0, 0] + start, stop - start - size, buffers[0, 1]
    length = load(at, np.int32)
    is_inside = length <= _LONGEST_INSIDE_VIEW
    buffer = buffers[np.uint64(len(buffers) - 1 if is_inside else load(at + 8, np.int32))]
    return at + 4 if is_inside else buffer[0] + load(at + 12, np.int32), length, buffer[1]


@helper
def _describe(items: tuple[int, ...], buffers: np.ndarray, start: int, batch: np.ndarray) -> None:
    """The words and the address of each item from `start` on."""
    form, origin, stride, size, validity, first_bit = items
    for j in range(len(batch)):
        at, bit = origin + (start + j) * stride, first_bit + start + j
        if validity and not load(validity + (bit >> 3), np.uint8) >> (bit & 7) & 1:
            address, low, high = _NULL, 0, 0
        elif form == INLINE and size == 8:
            address, low, high = at, load(at, np.int64), 8 << 56
        elif form == ENTRY:
            address = load(at + 8 * ADDRESS, np.int64)
            low, high = load(at + 8 * LOW, np.int64), load(at + 8 * HIGH, np.int64)
        else:
            address, length, end = _locate(form, at, stride, size, buffers)
            is_short = length <= _LONGEST_SHORT
            low, high = _short_words(address, length, end) if is_short else _long_words(address, length)
        batch[j, LOW], batch[j, HIGH], batch[j, ADDRESS] = low, high, address
        batch[j, _HASH] = _mixed(low + high * _GOLDEN) >> 32


@helper
def _touch(batch: np.ndarray, slots: np.ndarray, entries: np.ndarray) -> int:
    """Reads what the probes will. With no branch between them, the cache misses overlap."""
    seen = 0
    for j in range(len(batch)):
        code = slots[np.uint64(batch[j, _HASH] & len(slots) - 1)]
        seen ^= entries[np.uint64(code - (code > 0)), LOW]
    return seen


@tight_loop
def number_items(
    items: tuple[int, ...],
    buffers: np.ndarray,
    first: int,
    codes: np.ndarray,
    slots: np.ndarray,
    entries: np.ndarray,
    count: int,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """Fill `codes` until `entries` is full. Returns how many are filled, and the new count of entries.

    `first` is the position of the first item among all. A slot holds one more than a code, or 0.
    """
    form, origin, stride = items[:3]
    for start in range(0, len(codes), BATCH):
        batch, found = scratch[: BATCH if start + BATCH < len(codes) else len(codes) - start], codes[start:]
        _describe(items, buffers, start, batch)
        if count > _MOST_CACHED:
            scratch[BATCH, 0] = _touch(batch, slots, entries)  # stored, or the compiler would drop the reads
        for j in range(len(batch)):
            low, high, address, slot = batch[j, LOW], batch[j, HIGH], batch[j, ADDRESS], batch[j, _HASH]
            code = -1
            while address != _NULL:
                code = slots[np.uint64(slot & len(slots) - 1)] - 1
                if code < 0:
                    if count == len(entries):
                        return start + j, count
                    code, count = count, count + 1
                    slots[np.uint64(slot & len(slots) - 1)] = count
                    at = origin + (start + j) * stride + 8 * POSITION
                    entries[code, POSITION] = load(at, np.int64) if form == ENTRY else first + start + j
                    entries[code, LOW], entries[code, HIGH], entries[code, ADDRESS] = low, high, address
                    break
                row = np.uint64(code)
                is_alike = entries[row, LOW] == low and entries[row, HIGH] == high
                if is_alike and (high >= 0 or _are_equal(address, entries[row, ADDRESS], -high)):
                    break
                slot += 1
            found[j] = code
    return len(codes), count


def lengths_of(entries: np.ndarray) -> np.ndarray:
    high = entries[:, HIGH]
    return np.where(high < 0, -high, high >> 56)


@tight_loop
def copy_items(entries: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> None:
    for code in range(len(entries)):
        address, item = entries[code, ADDRESS], data[offsets[code] : offsets[code + 1]]
        for i in range(len(item)):
            item[i] = load(address + i, np.uint8)
