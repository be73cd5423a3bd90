"""The CUDA back end: CuPy arrays, and launchers of the kernels in kernels/."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Self, cast

import numpy as np

from ..gpu import DeviceMemoryError, on_device, require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CudaLabelLoops
from .points import CudaPointLoops
from .pool import borrowed_memory, own_pool
from .trees import CudaTreeLoops

_LARGEST_WORKSPACE = 4 * 2**30  # Larger rounds are no faster.
_BYTES_PER_POINT = 128  # Arrays of length n take this much at their peak.
_ALIGNMENT = 16  # Kernels load this many bytes at once.
_ALLOCATION_FAILED = 2  # The driver and the runtime both report this status.


class CudaBackend(CudaPointLoops, CudaLabelLoops, CudaTreeLoops, Backend):
    """Computes on the inputs' device, or else the current one, and on its current stream."""

    name = "cuda"
    most_short_rows = 2**16

    def __init__(self, input_device: int | None, threads: int) -> None:
        super().__init__(input_device, threads)
        self.xp = require_cupy(input_device)
        self.device = self.xp.cuda.Device(input_device)
        self.workspace = 0

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as scope:
            scope.enter_context(on_device(self.device.id))
            self._callers_allocator = self.xp.cuda.get_allocator()
            self._free = scope.enter_context(borrowed_memory(self.xp, self.device))
            self._scope = scope.pop_all()
        # A power of two, so that small changes in free memory change no plan and no bits.
        share = min(_LARGEST_WORKSPACE, 1 << max(20, (self._free // 4).bit_length() - 1))
        self.workspace, self.room = self.workspace or share, self._free
        super().__enter__()
        self._whole_room = self.room
        return self

    def __exit__(self, *error: Any) -> None:
        with self._scope:
            self._layout = b"", None
            super().__exit__(*error)
            if error[1] is not None and self._ran_out(error[1]):
                raise self._without_memory(error[1]) from None

    def can_hold(self, size: int, n: int) -> bool:
        needed = self._whole_room - self.room + size + self.workspace + self.window + _BYTES_PER_POINT * n
        return size <= self.room and needed <= self._free

    def asarray(self, array: Array) -> Array:
        return self.xp.asarray(array)

    def deliver(self, array: Array) -> Array:
        if self.input_device is None:
            return self.to_host(array)
        array = self.keep(array)
        self.synchronize()  # The caller may read it on another library's stream.
        return array

    def lasting(self) -> contextlib.AbstractContextManager[None]:
        return self.xp.cuda.using_allocator(self._allocate_for_the_caller)

    def keep(self, array: Array) -> Array:
        with self.lasting():
            return self.xp.array(array)

    def fetch(self, *arrays: Array) -> list[np.ndarray]:
        found = [array if isinstance(array, np.ndarray) else None for array in arrays]
        # With the widest elements first, every array starts at a multiple of its element's size.
        places = sorted(
            (i for i, known in enumerate(found) if known is None), key=lambda i: -arrays[i].itemsize
        )
        parts = [self.xp.ascontiguousarray(arrays[i]).reshape(-1).view(np.uint8) for i in places]
        packed = (self.xp.concatenate(parts) if parts[1:] else parts[0]).get() if parts else None
        for place, part in zip(places, _unpacked(packed, [arrays[i] for i in places], 1), strict=True):
            found[place] = part
        return cast(list[np.ndarray], found)

    def upload(self, *arrays: np.ndarray) -> list[Array]:
        packed = np.empty(sum(-(-array.nbytes // _ALIGNMENT) * _ALIGNMENT for array in arrays), np.uint8)
        for place, array in zip(_unpacked(packed, arrays, _ALIGNMENT), arrays, strict=True):
            place[...] = array
        return list(_unpacked(self.asarray(packed), arrays, _ALIGNMENT))

    def _allocate_for_the_caller(self, size: Any) -> Any:
        try:
            return self._callers_allocator(size)
        except MemoryError:
            own_pool(self.xp).free_all_blocks()  # A pool that runs out frees only its own blocks.
            return self._callers_allocator(size)

    def _ran_out(self, error: BaseException) -> bool:
        is_pools = isinstance(error, self.xp.cuda.memory.OutOfMemoryError)
        is_thrusts = isinstance(error, MemoryError) and "bad_alloc" in str(error)  # A sort raises this.
        return is_pools or is_thrusts or getattr(error, "status", None) == _ALLOCATION_FAILED

    def _without_memory(self, error: BaseException) -> MemoryError:
        """Frees the failed call's arrays, which its traceback would keep alive in the caller's handler."""
        if error.__traceback__:
            error.__traceback__.tb_next = None
        own_pool(self.xp).free_all_blocks()
        return DeviceMemoryError(
            f"GPU {self.device.id} ran out of memory, with {self._free / 1e6:,.0f} MB free at the start "
            f"({error}). Free some, set GPUMETRICS_MEMORY for smaller blocks, or pass backend='cpu'."
        )


def _unpacked(packed: Array, likes: Sequence[Array], alignment: int) -> Iterator[Array]:
    """Yield views of consecutive bytes, in the types and shapes of some arrays."""
    start = 0
    for like in likes:
        yield packed[start : start + like.nbytes].view(like.dtype).reshape(like.shape)
        start += -(-like.nbytes // alignment) * alignment
