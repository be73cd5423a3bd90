"""The emulated machine: its settings, what has been done on it, and `cupy.cuda`."""

import threading
import weakref
from collections import Counter
from dataclasses import dataclass, field
from types import SimpleNamespace

ORDERS = ("forward", "reverse", "shuffled")

DEVICE_COUNT = 2
MULTIPROCESSORS = 2  # grids are sized by this, so a small number keeps tests quick
THREADS_PER_BLOCK = 1024
SHARED_BYTES = 48 * 2**10
SHARED_BYTES_ON_REQUEST = 64 * 2**10  # the least of all supported cards


@dataclass
class Machine:
    """Tests may change the settings, with monkeypatch, and read the counts."""

    order: str = "shuffled"
    compute_capability: str = "90"
    free_bytes: int = 2**30

    launches: Counter[str] = field(default_factory=Counter)  # by name, with template arguments
    operations: Counter[str] = field(default_factory=Counter)  # CuPy's own launches, and copies to the device
    synchronisations: int = 0  # times that the host had to wait for the device


machine = Machine()


class _ActiveDevices(threading.local):
    def __init__(self):
        self.stack = [0]


_active = _ActiveDevices()


def current_device() -> int:
    return _active.stack[-1]


def synchronize() -> None:
    machine.synchronisations += 1


class Device:
    def __init__(self, device=None):
        self.id = current_device() if device is None else int(device)

    def __enter__(self):
        if not 0 <= self.id < DEVICE_COUNT:
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        _active.stack.append(self.id)
        return self

    def __exit__(self, *error):
        _active.stack.pop()

    def synchronize(self):
        synchronize()

    @property
    def compute_capability(self):
        return machine.compute_capability

    @property
    def mem_info(self):
        return machine.free_bytes, 2 * machine.free_bytes

    @property
    def attributes(self):
        return {
            "MultiProcessorCount": MULTIPROCESSORS,
            "SingleToDoublePrecisionPerfRatio": 2,
            "MaxThreadsPerBlock": THREADS_PER_BLOCK,
            "MaxThreadsPerMultiProcessor": THREADS_PER_BLOCK,
            "MaxSharedMemoryPerBlock": SHARED_BYTES,
            "MaxSharedMemoryPerBlockOptin": SHARED_BYTES_ON_REQUEST,
            "MaxSharedMemoryPerMultiprocessor": SHARED_BYTES_ON_REQUEST,
        }


class OutOfMemoryError(MemoryError):
    """What CuPy's memory pool raises."""


def _device_properties(device):
    return {"name": b"Emulated GPU", "multiProcessorCount": MULTIPROCESSORS}


cuda = SimpleNamespace(
    Device=Device,
    get_current_stream=lambda: SimpleNamespace(synchronize=synchronize),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    runtime=SimpleNamespace(
        getDevice=current_device,
        getDeviceCount=lambda: DEVICE_COUNT,
        getDeviceProperties=_device_properties,
    ),
)


class _MemoryPool:
    """Counts arrays only while it has a limit. NumPy returns memory at once, so no block is ever free."""

    def __init__(self):
        self._limit, self._sizes = 0, {}

    def set_limit(self, size):
        self._limit = size

    def get_limit(self):
        return self._limit

    def used_bytes(self):
        return sum(self._sizes.values())

    def free_bytes(self):
        return 0

    def free_all_blocks(self):
        pass

    def allocate(self, memory):
        if not self._limit:
            return
        owner = memory if memory.base is None else memory.base
        if id(owner) not in self._sizes:
            if self.used_bytes() + owner.nbytes > self._limit:
                raise OutOfMemoryError(f"Out of memory allocating {owner.nbytes:,} bytes")
            self._sizes[id(owner)] = owner.nbytes
            weakref.finalize(owner, self._sizes.pop, id(owner))


memory_pool = _MemoryPool()
