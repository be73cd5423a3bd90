"""Strings of bytes in host memory, described by address so that one loop numbers them wherever they lie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# What lies at `address + i * stride` for item i.
INLINE = 0  # the item itself, of `size` bytes
OFFSET = 1  # its start in the first buffer, as an integer of `stride` bytes; it ends `size` before the next
VIEW = 2  # a view of Arrow: a length, then up to 12 bytes or else a prefix, a buffer and an offset
ENTRY = 3  # an entry of the hash table, when that grows or takes in another


class Items(NamedTuple):
    """Whoever makes this keeps the memory alive."""

    form: int
    length: int
    address: int
    stride: int
    size: int
    buffers: np.ndarray  # int64 rows of (start, end); the last is the memory that `address` points into
    validity: int = 0  # the address of a bitmap with a 0 for each null, if there are any
    first_bit: int = 0

    @classmethod
    def of_array(cls, array: np.ndarray) -> "Items":
        """The elements of a 1-D array. For objects, those are their identities."""
        buffers = np.array([np.lib.array_utils.byte_bounds(array)], np.int64)
        return cls(INLINE, len(array), array.ctypes.data, array.strides[0], array.itemsize, buffers)


class Numbering(NamedTuple):
    codes: np.ndarray  # int32, equal for equal items, and -1 for nulls
    firsts: np.ndarray  # for each code, the position of an item that has it
    contents: Callable[[], tuple[np.ndarray, np.ndarray]]  # the distinct items, as int64 offsets and bytes
