"""The CPU back end: NumPy arrays, and Numba loops on a pool of threads."""

from typing import Any, Self

import numpy as np

from ..gpu import on_device, require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CpuLabelLoops
from .points import CpuPointLoops
from .trees import CpuTreeLoops


class CpuBackend(CpuLabelLoops, CpuPointLoops, CpuTreeLoops, Backend):
    name = "cpu"
    xp = np
    workspace = 256 * 2**20
    within: Backend | None = None

    def __enter__(self) -> Self:
        if self.input_device is not None:
            # Device inputs are still checked and cut where they lie.
            self._device = on_device(self.input_device)
            self._device.__enter__()
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        super().__exit__(*error)
        if self.input_device is not None:
            self._device.__exit__(*error)

    def asarray(self, array: Array) -> Array:
        return self.to_host(array)

    def deliver(self, array: Array) -> Array:
        if self.input_device is None:
            return array
        if self.within:
            return self.within.deliver(array)
        # The copy is waited for, since the caller may read it on another library's stream.
        return require_cupy(self.input_device).asarray(array, blocking=True)
