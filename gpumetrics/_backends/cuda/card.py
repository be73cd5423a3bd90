"""What a card can do, from attributes that are read without opening it."""

import functools
from typing import Any, NamedTuple

from ..work import Norm, Pairs, Rates, Source

TILE_ROWS = 128  # A tile has this many rows and threads, as in kernels/tile.cuh.

_TILE_BYTES = 48 * 2**10  # A thread block takes this much shared memory, with what the driver reserves.
_PER_COORDINATE = {Norm.MINKOWSKI: 60.0, Norm.ARC: 20.0}  # These are instructions.
# By the thread blocks on a multiprocessor, tiles reach this share of the peak. The last fits an H200's times.
# The others are guesses at what fewer warps cost, since they hide less latency.
_EFFICIENCIES = {1: 0.6, 2: 0.77, 3: 0.86}
_ELEMENT_BYTES = 54  # One element of an array operation takes as long as moving this much.


class Card(NamedTuple):
    multiprocessors: int
    resident_blocks: int  # This many tiles fit the shared memory of a multiprocessor.
    instructions_per_second: float  # This counts float32 instructions of single threads.
    double_slowdown: int
    bytes_per_second: float

    def rates(self, source: Source | None) -> Rates:
        if not isinstance(source, Pairs):
            itemsize, instructions = 8, 400.0 + 4 * self.double_slowdown
        else:
            itemsize, d = source.left.itemsize, source.left.shape[1]
            per_coordinate = _PER_COORDINATE.get(source.norm, 2.3 if source.centres is None else 0.72)
            instructions = (per_coordinate * d + 28) * (self.double_slowdown if itemsize == 8 else 1)
        return Rates(
            tile_rows=TILE_ROWS,
            tile_columns=256 // itemsize,
            setup_columns=8,
            least_pairs=256 * TILE_ROWS,
            slots=self.resident_blocks * self.multiprocessors,
            pair_seconds=instructions / self.instructions_per_second / _EFFICIENCIES[self.resident_blocks],
            element_seconds=_ELEMENT_BYTES / self.bytes_per_second,
            step_seconds=3e-4,
        )


@functools.cache
def card_of(xp: Any, number: int) -> Card:
    # `Device.compute_capability` would open the device.
    attributes, properties = xp.cuda.Device(number).attributes, xp.cuda.runtime.getDeviceProperties(number)
    lanes = 64 if (properties["major"], properties["minor"]) <= (8, 0) else 128
    multiprocessors = attributes["MultiProcessorCount"]
    # Clocks are in kHz, and memory moves data twice in a cycle. A driver may report 0 for unified memory.
    bandwidth = 2e3 * attributes["MemoryClockRate"] * attributes["GlobalMemoryBusWidth"] / 8
    return Card(
        multiprocessors,
        min(3, max(1, attributes["MaxSharedMemoryPerMultiprocessor"] // _TILE_BYTES)),
        multiprocessors * lanes * 1e3 * attributes["ClockRate"],
        attributes["SingleToDoublePrecisionPerfRatio"],
        bandwidth or 2e11,
    )
