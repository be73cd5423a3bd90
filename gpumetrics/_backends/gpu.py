"""Whether this process has a working GPU."""

import functools
import os
from typing import Any

_INSTALL = (
    "Install an NVIDIA driver, and gpumetrics with the extra for its CUDA version (cuda12 or cuda13), "
    "or pass backend='cpu' or set GPUMETRICS_BACKEND=cpu."
)


def load_cupy() -> Any:
    """The one place that imports CuPy, which is optional and slow to load."""
    import cupy

    return cupy


@functools.cache
def gpu_problem() -> str | None:
    """Why no GPU can be used, or None if one can."""
    try:
        cupy = load_cupy()
        # Reaches the driver, a device and the run-time compiler, each of which can be missing.
        cupy.arange(2).get()
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())}"
    return None


def require_cupy() -> Any:
    if problem := gpu_problem():
        raise RuntimeError(f"The CUDA back end has no working GPU ({problem}). {_INSTALL}")
    return load_cupy()


if hasattr(os, "register_at_fork"):
    # A child cannot use the CUDA context of its parent.
    os.register_at_fork(after_in_child=gpu_problem.cache_clear)
