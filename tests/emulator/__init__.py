"""Runs the CUDA back end, kernels included, without a GPU. See docs/testing.md."""

import contextlib
from collections.abc import Iterator
from unittest import mock

from gpumetrics._backends import gpu

from .device import ORDERS, Machine, machine

__all__ = ["ORDERS", "emulated_gpu", "machine"]


@contextlib.contextmanager
def emulated_gpu() -> Iterator[Machine]:
    """Make gpumetrics take the stand-in for CuPy. The real CuPy stays as it is."""
    from . import stand_in

    with mock.patch.object(gpu, "load_cupy", lambda: stand_in):
        gpu.probe.cache_clear()
        try:
            yield machine
        finally:
            gpu.probe.cache_clear()
