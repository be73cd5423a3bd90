"""Whether this process has a working GPU."""

import functools
import os
from typing import Any

from .loading import imported

_INSTALL = (
    "Install an NVIDIA driver, and gpumetrics with the extra for its CUDA version (cuda12 or cuda13), "
    "or pass backend='cpu' or set GPUMETRICS_BACKEND=cpu."
)


def load_cupy() -> Any:
    """Only this function imports CuPy, which is optional and slow to load."""
    return imported("cupy")


@functools.cache
def probe(device: int) -> None:
    """Raise unless this device works. Only success is cached: a full card may empty."""
    cupy = load_cupy()
    with cupy.cuda.Device(device):
        # Reaches the driver, a device and the run-time compiler, each of which can be missing.
        cupy.arange(2).get()


def gpu_problem(device: int | None = None) -> str | None:
    """Say why this GPU, or the current one, cannot be used. Return None if it can."""
    try:
        probe(load_cupy().cuda.Device(device).id)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())}"
    return None


def require_cupy(device: int | None = None) -> Any:
    if problem := gpu_problem(device):
        if "out of memory" in problem.lower():
            raise MemoryError(f"The GPU has no memory left ({problem}). Free some, or pass backend='cpu'.")
        raise RuntimeError(f"The CUDA back end has no working GPU ({problem}). {_INSTALL}")
    return load_cupy()


if hasattr(os, "register_at_fork"):
    # A child cannot use the CUDA context of its parent.
    os.register_at_fork(after_in_child=probe.cache_clear)
