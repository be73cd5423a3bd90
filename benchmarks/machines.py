"""Where the inputs live: NumPy arrays on the host, or PyTorch tensors on a GPU.

Tensors, because the GPU peers need them, and because PyTorch makes data without compiling anything.
"""

import gc
import platform
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


def is_tensor(value: object) -> bool:
    return hasattr(value, "is_cuda")


def library_of(array: Array) -> Any:
    """The numpy or the torch module, for code written in the calls that they share."""
    if not is_tensor(array):
        return np
    import torch

    return torch


def to_host(value: Array) -> np.ndarray:
    if is_tensor(value):
        return value.cpu().numpy()
    return value.get() if hasattr(value, "get") else np.asarray(value)


class Host:
    backend = "cpu"
    peer_seconds = 60.0
    repeat_seconds = 4.0  # slower calls are repeated less
    workspace_bytes = 256 * 2**20

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Give a case the same data, whichever cases ran before it."""
        self.rng: Any = np.random.default_rng(0)

    def put(self, array: np.ndarray) -> Array:
        return array

    def uniform(self, shape: Shape) -> Array:
        return self.rng.random(shape, np.float32)

    def normal(self, shape: Shape, dtype: str) -> Array:
        return self.rng.standard_normal(shape, dtype)

    def labels(self, k: int, shape: Shape) -> Array:
        return self.rng.integers(0, k, shape)

    def permutation(self, n: int) -> Array:
        return self.rng.permutation(n)

    def synchronize(self) -> None:
        """Wait for queued work. The host has none."""

    def release(self) -> None:
        gc.collect()

    def peak_bytes(self, call: Callable[[], object]) -> int:
        """The most that `call` holds at once. NumPy and Numba both report their arrays to tracemalloc."""
        tracemalloc.start()
        try:
            call()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    def hardware(self) -> str:
        cpuinfo = Path("/proc/cpuinfo")
        lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
        models = (line.split(":", 1)[1].strip() for line in lines if line.startswith("model name"))
        return next(models, platform.machine())


class Gpu(Host):
    backend = "cuda"
    peer_seconds = 1.0
    repeat_seconds = 1.0
    workspace_bytes = 4 * 2**30

    def __init__(self) -> None:
        import cupy
        import torch

        self.cupy, self.torch, self.device = cupy, torch, "cuda"
        super().__init__()

    def reset(self) -> None:
        self.torch.manual_seed(0)

    def put(self, array: np.ndarray) -> Array:
        return self.torch.as_tensor(array, device=self.device)

    def uniform(self, shape: Shape) -> Array:
        return self.torch.rand(shape, device=self.device)

    def normal(self, shape: Shape, dtype: str) -> Array:
        return self.torch.randn(shape, dtype=getattr(self.torch, dtype), device=self.device)

    def labels(self, k: int, shape: Shape) -> Array:
        return self.torch.randint(k, shape, dtype=self.torch.int32, device=self.device)

    def permutation(self, n: int) -> Array:
        return self.torch.randperm(n, dtype=self.torch.int32, device=self.device)

    def synchronize(self) -> None:
        self.torch.cuda.synchronize()  # every stream of the device, so CuPy's too

    def release(self) -> None:
        """Empty both libraries' pools, since neither can use what the other has cached."""
        self.torch.cuda.empty_cache()
        self.cupy.get_default_memory_pool().free_all_blocks()

    def peak_bytes(self, call: Callable[[], object]) -> int:
        """How far CuPy's pool grows, which is the peak or somewhat more."""
        self.release()
        pool = self.cupy.get_default_memory_pool()
        before = pool.total_bytes()
        call()
        return pool.total_bytes() - before

    def hardware(self) -> str:
        return f"{self.torch.cuda.get_device_name()}; {super().hardware()}"
