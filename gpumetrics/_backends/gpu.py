"""Whether this process has a working GPU, and how to work on one without disturbing the others."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

from .loading import imported

# Older releases compile our kernels anew in every process, and fault in `bincount` with millions of bins.
_OLDEST_CUPY = (14, 2)
_INSTALL = (
    "Install an NVIDIA driver, and gpumetrics with the extra for its CUDA version (cuda12 or cuda13), "
    "or pass backend='cpu' or set GPUMETRICS_BACKEND=cpu."
)


class DeviceMemoryError(MemoryError):
    """The GPU is full, though the host may not be."""


def load_cupy() -> Any:
    """Only this function imports CuPy, which is optional and slow to load."""
    return imported("cupy")


@functools.cache
def load_driver() -> Any:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


@functools.cache
def has_driver() -> bool:
    """This is known at once, whereas importing CuPy to find no GPU takes over a second."""
    try:
        load_driver()
    except OSError:
        return False
    return True


def has_context(device: int) -> bool:
    """Whether any library has opened this device. CuPy does not wrap this query."""
    driver, (handle, flags, is_active) = load_driver(), (ctypes.c_int() for _ in range(3))
    status = driver.cuDeviceGet(ctypes.byref(handle), device) or driver.cuDevicePrimaryCtxGetState(
        handle, ctypes.byref(flags), ctypes.byref(is_active)
    )
    return bool(status or is_active.value)


@contextlib.contextmanager
def on_device(device: int) -> Iterator[None]:
    """Make a device the current one. CuPy's `with Device` would open a context on the one that it returns to.

    So the previous device becomes current again only if it has a context already.
    """
    runtime = load_cupy().cuda.runtime
    previous = runtime.getDevice()
    runtime.setDevice(device)
    try:
        yield
    finally:
        if previous != device and has_context(previous):
            runtime.setDevice(previous)


@functools.cache
def probe(device: int) -> None:
    """Raise unless this device works. Only success is cached: a full card may empty."""
    cupy = load_cupy()
    if tuple(map(int, cupy.__version__.split(".")[:2])) < _OLDEST_CUPY:
        raise ImportError(f"CuPy {cupy.__version__} is too old: upgrade it to 14.2 or later")
    with on_device(device):
        # Reaches the driver, a device and the run-time compiler, each of which can be missing.
        cupy.arange(2).get()


def has_started() -> bool:
    return probe.cache_info().currsize > 0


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
            raise DeviceMemoryError(
                f"The GPU has no memory left ({problem}). Free some, or pass backend='cpu'."
            )
        raise RuntimeError(f"The CUDA back end has no working GPU ({problem}). {_INSTALL}")
    return load_cupy()


if hasattr(os, "register_at_fork"):
    # A child cannot use the CUDA context of its parent.
    os.register_at_fork(after_in_child=probe.cache_clear)
