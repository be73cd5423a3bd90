"""The CUDA back end: CuPy arrays, and launchers of the kernels in kernels/."""

from typing import Any, Self

from ..gpu import require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CudaLabelLoops
from .points import CudaPointLoops
from .trees import CudaTreeLoops

_LARGEST_WORKSPACE = 4 * 2**30  # Larger rounds are no faster.
_BYTES_PER_POINT = 128  # Arrays of length n take this much at their peak.
_ALLOCATION_FAILED = 2  # The driver and the runtime both report this status.


class CudaBackend(CudaPointLoops, CudaLabelLoops, CudaTreeLoops, Backend):
    """Computes on the inputs' device, or else the current one, and on its current stream."""

    name = "cuda"

    def __init__(self, input_device: int | None, threads: int) -> None:
        super().__init__(input_device, threads)
        self.xp = require_cupy(input_device)
        self.device = self.xp.cuda.Device(input_device)
        self.workspace = 0

    def __enter__(self) -> Self:
        self.device.__enter__()
        self._free = self._free_bytes()
        # A power of two, so that small changes in free memory change no plan and no bits.
        share = min(_LARGEST_WORKSPACE, 1 << max(20, (self._free // 4).bit_length() - 1))
        self.workspace, self.room = self.workspace or share, self._free
        super().__enter__()
        self._whole_room = self.room
        return self

    def __exit__(self, *error: Any) -> None:
        try:
            super().__exit__(*error)
            if error[1] is not None and self._ran_out(error[1]):
                raise self._without_memory(error[1]) from None
        finally:
            self.device.__exit__(*error)

    def can_hold(self, size: int, n: int) -> bool:
        needed = self._whole_room - self.room + size + self.workspace + self.window + _BYTES_PER_POINT * n
        return size <= self.room and needed <= self._free

    def asarray(self, array: Array) -> Array:
        return self.xp.asarray(array)

    def deliver(self, array: Array) -> Array:
        if self.input_device is None:
            return self.to_host(array)
        array = self.asarray(array)
        # The caller may read it on another library's stream.
        self.xp.cuda.get_current_stream().synchronize()
        return array

    def _free_bytes(self) -> int:
        pool = self.xp.get_default_memory_pool()
        free, limit = self.device.mem_info[0] + pool.free_bytes(), pool.get_limit()
        return max(0, min(free, limit - pool.used_bytes())) if limit else free

    def _ran_out(self, error: BaseException) -> bool:
        is_pools = isinstance(error, self.xp.cuda.memory.OutOfMemoryError)
        is_thrusts = isinstance(error, MemoryError) and "bad_alloc" in str(error)  # A sort raises this.
        return is_pools or is_thrusts or getattr(error, "status", None) == _ALLOCATION_FAILED

    def _without_memory(self, error: BaseException) -> MemoryError:
        """Frees the failed call's arrays, which its traceback would keep alive in the caller's handler."""
        if error.__traceback__:
            error.__traceback__.tb_next = None
        self._layout = b"", None
        self.xp.get_default_memory_pool().free_all_blocks()
        return MemoryError(
            f"GPU {self.device.id} ran out of memory, with {self._free / 1e6:,.0f} MB free at the start "
            f"({error}). Free some, set GPUMETRICS_MEMORY for smaller blocks, or pass backend='cpu'."
        )
