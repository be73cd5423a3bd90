"""The CPU back end: NumPy arrays, and Numba loops on a pool of threads."""

import numpy as np

from ..gpu import require_cupy
from ..interface import Backend
from ..runtime import Array
from .labels import CpuLabelLoops
from .points import CpuPointLoops


class CpuBackend(CpuLabelLoops, CpuPointLoops, Backend):
    name = "cpu"
    xp = np
    workspace = 256 * 2**20

    def asarray(self, array: Array) -> Array:
        return self.to_host(array)

    def deliver(self, array: Array) -> Array:
        if self.input_device is None:
            return array
        cupy = require_cupy()
        with cupy.cuda.Device(self.input_device):
            return cupy.asarray(array)
