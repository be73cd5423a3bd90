"""The CPU back end: NumPy arrays, and Numba loops on a pool of threads."""

from typing import Self

import numpy as np

from ..gpu import require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CpuLabelLoops
from .points import CpuPointLoops
from .trees import CpuTreeLoops


class CpuBackend(CpuLabelLoops, CpuPointLoops, CpuTreeLoops, Backend):
    name = "cpu"
    xp = np
    workspace = 256 * 2**20

    def __enter__(self) -> Self:
        if self.input_device is not None:
            # Device inputs are still checked and cut where they lie.
            self._device = require_cupy(self.input_device).cuda.Device(self.input_device)
            self._device.__enter__()
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        if self.input_device is not None:
            self._device.__exit__(*error)

    def asarray(self, array: Array) -> Array:
        return self.to_host(array)

    def deliver(self, array: Array) -> Array:
        return array if self.input_device is None else require_cupy(self.input_device).asarray(array)
