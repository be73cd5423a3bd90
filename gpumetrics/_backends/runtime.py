"""What a back end supplies besides its inner loops: arrays, transfers and a memory budget."""

import contextlib
import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from .progress import Progress
from .thread_pool import Result, Task, map_with_helpers

# A NumPy or a CuPy array. The two share no static type, and CuPy is optional.
Array: TypeAlias = Any

_DLPACK_CUDA = (2, 13)  # These are plain and managed device memory.


def device_of(value: object) -> int | None:
    """Return the number of the CUDA device that holds `value`, or None for anything on the host."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, number = value.__dlpack_device__()
    return int(number) if kind in _DLPACK_CUDA else None


def running_sums(values: Array) -> Array:
    """Return `cumsum` in a fixed order. CuPy gives a flat array to CUB, whose order is not repeatable."""
    return values[None].cumsum(axis=1)[0]


class Runtime(ABC):
    """Lives for one public call, as a context manager."""

    name: str
    requested: Any = "auto"  # Each Dask task chooses again from what the caller asked for.
    xp: Any  # This is the numpy or the cupy module.
    workspace: int  # A call may hold this many bytes of temporaries, beyond arrays of length n.
    cap: int | None = None  # Half is for the workspace, and a quarter each for the window and the room.
    most_short_rows = 0  # Up to so many samples, the host plans and finishes sooner than it could tell us to.
    room = math.inf  # This many bytes are left for whole copies of X.

    def __init__(self, input_device: int | None, threads: int) -> None:
        self.input_device = input_device
        self.threads = threads
        self.progress = Progress(False)

    def __enter__(self) -> Self:
        if self.cap is not None:
            self.workspace = min(self.workspace, self.cap // 2)
            self.room = self.cap // 4
        return self

    def __exit__(self, *error: object) -> None:
        self.progress.close(finished=error[0] is None)

    @property
    def window(self) -> int:
        """Bytes for the part of X that is being worked on, when it is not held whole."""
        return self.workspace // 2

    def can_hold(self, size: int, n: int) -> bool:
        """Whether there is room for `size` more bytes, in a call on `n` points."""
        return size <= self.room

    def hold(self, array: Array) -> Array:
        """Count `array` against the room for as long as it lives."""
        if self.room < math.inf:
            self.room -= array.nbytes
            weakref.finalize(array, self._give_back, array.nbytes)
        return array

    def _give_back(self, size: int) -> None:
        self.room += size

    @abstractmethod
    def asarray(self, array: Array) -> Array:
        """Return a NumPy or CuPy array as an array of `xp`, copied only if it lives elsewhere."""

    @abstractmethod
    def deliver(self, array: Array) -> Array:
        """Put a result where the caller's input was: in CuPy for device input, and otherwise in NumPy."""

    def lasting(self) -> contextlib.AbstractContextManager[None]:
        """Arrays that are made inside may outlive the call, and so come from the caller's allocator."""
        return contextlib.nullcontext()

    def keep(self, array: Array) -> Array:
        """Return the array in `lasting` memory. A part of a workspace would keep all of that alive."""
        return array

    def fetch(self, *arrays: Array) -> list[np.ndarray]:
        """Bring arrays to the host in one transfer."""
        return list(map(self.to_host, arrays))

    def upload(self, *arrays: np.ndarray) -> list[Array]:
        """Bring host arrays to the back end in one transfer."""
        return list(arrays)

    @staticmethod
    def to_host(array: Array) -> np.ndarray:
        return np.asarray(array) if isinstance(array, np.ndarray | np.generic) else array.get()

    def sort(self, keys: Array) -> None:
        """Sort integers in place."""
        keys.sort()

    def count_codes(self, codes: Array, count: int) -> Array:
        """Count each of the int32 codes from 0 to `count`. The code -1 is left out."""
        return np.bincount(codes + 1, minlength=count + 1)[1:]

    def lower_at(self, least: Array, places: Array, values: Array) -> None:
        """Do `minimum.at` on 64-bit values without a sign, by their bits, since CuPy rounds floats."""
        self.xp.minimum.at(least.view(np.uint64), places, values.view(np.uint64))

    def greatest_by(self, places: Array, values: Array, count: int) -> Array:
        """Return the greatest of the 64-bit values without a sign at each place, or 0 where there is none."""
        greatest = self.xp.zeros(count, np.uint64)
        self.xp.maximum.at(greatest, places, values.view(np.uint64))
        return greatest.view(values.dtype)

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
        """Run host code that releases the GIL on every core. Results keep the order of `tasks`."""
        helpers = min(self.threads, len(tasks)) - 1
        if helpers < 1:
            return [function(task) for task in tasks]
        return map_with_helpers(function, tasks, helpers)
