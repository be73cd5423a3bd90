"""The CUDA back end: CuPy arrays, and launchers of the kernels in kernels/."""

from typing import Self

from ..gpu import require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CudaLabelLoops
from .points import CudaPointLoops

_LARGEST_WORKSPACE = 4 * 2**30  # larger rounds are no faster


class CudaBackend(CudaLabelLoops, CudaPointLoops, Backend):
    """Computes on the inputs' device, or else the current one, and on its current stream."""

    name = "cuda"

    def __init__(self, input_device: int | None, threads: int) -> None:
        super().__init__(input_device, threads)
        self.xp = require_cupy()
        self.device = self.xp.cuda.Device(input_device)
        self.workspace = 0

    def __enter__(self) -> Self:
        self.device.__enter__()
        self.workspace = self.workspace or self._share_of_free_memory()
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self.device.__exit__(*error)

    def asarray(self, array: Array) -> Array:
        return self.xp.asarray(array)

    def deliver(self, array: Array) -> Array:
        if self.input_device is None:
            return self.to_host(array)
        array = self.asarray(array)
        # The caller may read it on another library's stream.
        self.xp.cuda.get_current_stream().synchronize()
        return array

    def _share_of_free_memory(self) -> int:
        free = self.device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes()
        # A power of two, so that small changes in free memory change no plan and no bits.
        return min(_LARGEST_WORKSPACE, 1 << max(20, (free // 4).bit_length() - 1))
