"""The emulated machine: its settings, what has been done on it, and `cupy.cuda`."""

import contextlib
import threading
import weakref
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import NamedTuple

import cupy
import numpy as np

ORDERS = ("forward", "reverse", "shuffled")

DEVICE_COUNT = 2
THREADS_PER_BLOCK = 1024
SHARED_BYTES = 48 * 2**10
SHARED_BYTES_ON_REQUEST = 64 * 2**10  # the least of all supported cards


class Card(NamedTuple):
    compute_capability: str
    multiprocessors: int
    megahertz: int
    double_slowdown: int
    shared_kibibytes: int  # of a multiprocessor
    memory_megahertz: int
    bus_bits: int


# Grids are sized by the multiprocessors, so a card with two of an H100's keeps tests quick.
SMALL_CARD = Card("90", 2, 1980, 2, 228, 2250, 128)
CARDS = {
    "T4": Card("75", 40, 1590, 32, 64, 5001, 256),
    "L4": Card("89", 58, 2040, 64, 100, 6251, 192),
    "RTX 4090": Card("89", 128, 2520, 64, 100, 10501, 384),
    "H100": Card("90", 132, 1980, 2, 228, 2619, 5120),
}


@dataclass
class Machine:
    """Tests may change the settings, with monkeypatch, and read the counts."""

    order: str = "shuffled"
    card: Card = SMALL_CARD  # Pass it to `emulated_gpu`, since gpumetrics reads a card's attributes once.
    free_bytes: int = 2**30
    cupy_version: str = cupy.__version__

    launches: Counter[str] = field(default_factory=Counter)  # by name, with template arguments
    operations: Counter[str] = field(default_factory=Counter)  # CuPy's own launches, and copies to the device
    synchronisations: int = 0  # times that the host had to wait for the device
    contexts: set[int] = field(default_factory=lambda: {0})  # the devices that have been opened


machine = Machine()


class _ThreadState(threading.local):
    device = 0
    allocator = None


_thread = _ThreadState()


def current_device() -> int:
    return _thread.device


def set_device(device: int) -> None:
    """Since CUDA 12, this opens the device."""
    if not 0 <= device < DEVICE_COUNT:
        raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
    _thread.device = device
    machine.contexts.add(device)


def synchronize() -> None:
    machine.synchronisations += 1


class Device:
    def __init__(self, device=None):
        self.id = current_device() if device is None else int(device)

    def __enter__(self):
        self._previous = current_device()
        set_device(self.id)
        return self

    def __exit__(self, *error):
        set_device(self._previous)

    def synchronize(self):
        synchronize()

    @property
    def compute_capability(self):
        with Device(self.id):
            return machine.card.compute_capability

    @property
    def mem_info(self):
        with Device(self.id):
            return machine.free_bytes, 2 * machine.free_bytes

    @property
    def attributes(self):
        card = machine.card
        return {
            "MultiProcessorCount": card.multiprocessors,
            "ClockRate": 1000 * card.megahertz,
            "SingleToDoublePrecisionPerfRatio": card.double_slowdown,
            "MemoryClockRate": 1000 * card.memory_megahertz,
            "GlobalMemoryBusWidth": card.bus_bits,
            "MaxThreadsPerBlock": THREADS_PER_BLOCK,
            "MaxSharedMemoryPerBlock": SHARED_BYTES,
            "MaxSharedMemoryPerBlockOptin": SHARED_BYTES_ON_REQUEST,
            "MaxSharedMemoryPerMultiprocessor": 2**10 * card.shared_kibibytes,
        }


class OutOfMemoryError(MemoryError):
    """What CuPy's memory pool raises."""


class MemoryPool:
    """A freed array's bytes stay in the pool, to be used again, until `free_all_blocks`."""

    def __init__(self):
        self._limit = self._used = self._total = 0

    def set_limit(self, *, size):
        self._limit = size

    def get_limit(self):
        return self._limit

    def used_bytes(self):
        return self._used

    def total_bytes(self):
        return self._total

    def free_bytes(self):
        return self._total - self._used

    def free_all_blocks(self):
        self._total = self._used

    def malloc(self, owner):
        """It takes the NumPy array that stands for the memory, where CuPy's takes a size."""
        if self._limit and self._used + owner.nbytes > self._limit:
            raise OutOfMemoryError(f"Out of memory allocating {owner.nbytes:,} bytes")
        self._used += owner.nbytes
        self._total = max(self._total, self._used)
        weakref.finalize(owner, self._free, owner.nbytes).atexit = False

    def _free(self, size):
        self._used -= size


memory_pool = MemoryPool()
_owners = weakref.WeakValueDictionary()
addresses = weakref.WeakValueDictionary()  # the arrays that have shown their `__cuda_array_interface__`


def allocate(memory):
    owner = memory if memory.base is None else memory.base
    if isinstance(owner, np.ndarray) and id(owner) not in _owners:
        _get_allocator()(owner)
        _owners[id(owner)] = owner


def _get_allocator():
    return _thread.allocator or memory_pool.malloc


@contextlib.contextmanager
def _using_allocator(allocator):
    previous, _thread.allocator = _thread.allocator, allocator
    try:
        yield
    finally:
        _thread.allocator = previous


def _properties(device):
    major, minor = divmod(int(machine.card.compute_capability), 10)
    return {"name": b"Emulated GPU", "major": major, "minor": minor}


cuda = SimpleNamespace(
    Device=Device,
    MemoryPool=MemoryPool,
    get_allocator=_get_allocator,
    using_allocator=_using_allocator,
    get_current_stream=lambda: SimpleNamespace(synchronize=synchronize),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        getDevice=current_device,
        setDevice=set_device,
        getDeviceCount=lambda: DEVICE_COUNT,
        getDeviceProperties=_properties,
        pointerGetAttributes=lambda address: SimpleNamespace(device=addresses[address].device.id),
    ),
)
