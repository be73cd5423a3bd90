"""Chooses the back end of a call."""

import os
from typing import TYPE_CHECKING, Literal, TypeAlias

from .cores import thread_count
from .gpu import gpu_problem
from .interface import Backend
from .loading import imported
from .memory import memory_cap
from .progress import Progress
from .runtime import device_of

if TYPE_CHECKING:
    from .cpu import CpuBackend

BackendName: TypeAlias = Literal["auto", "cpu", "cuda"] | None

_COPY_BYTES_PER_SECOND = 5e9  # A modest machine copies pageable memory to a device at this rate.
_GPU_WORTH_SECONDS = 0.05  # Shorter calls would not earn back loading CuPy and the kernels.


def select_backend(
    name: BackendName,
    *inputs: object,
    core_seconds: float = 0.0,
    copy_bytes: int = 0,
    working_memory: float | None = None,
    progress: bool | None = False,
) -> Backend:
    """Return the back end for one call, to be used in a `with` statement.

    `core_seconds` estimates the work on one CPU core and `copy_bytes` the size of the inputs. Together
    they decide whether host inputs repay the trip to a GPU. `working_memory` is in MiB.
    """
    requested = choice = _requested(name)
    device = _common_device(inputs)
    threads = thread_count()
    if choice == "auto":
        repays = core_seconds / threads > _GPU_WORTH_SECONDS + copy_bytes / _COPY_BYTES_PER_SECOND
        choice = "cuda" if device is not None or (repays and not gpu_problem()) else "cpu"
    package = imported(f"{__package__}.{choice}")
    backend: Backend = (package.CudaBackend if choice == "cuda" else package.CpuBackend)(device, threads)
    if working_memory is not None:
        if not 0 < working_memory < float("inf"):
            raise ValueError(f"working_memory must be a positive number of MiB, not {working_memory!r}.")
        backend.workspace = int(working_memory * 2**20)
    backend.requested, backend.cap = requested, memory_cap()
    if progress is not False:
        backend.progress = Progress(progress)
    return backend


def cpu_backend() -> "CpuBackend":
    """Return a back end for the loops that exist only on the host. It needs no `with` statement."""
    return imported(f"{__package__}.cpu").CpuBackend(None, thread_count())


def _requested(name: BackendName) -> str:
    choice = (os.environ.get("GPUMETRICS_BACKEND") or "auto") if name is None else name
    if choice not in ("auto", "cpu", "cuda"):
        source = "GPUMETRICS_BACKEND" if name is None else "backend"
        raise ValueError(f"{source} must be 'auto', 'cpu' or 'cuda', not {choice!r}.")
    return choice


def _common_device(inputs: tuple[object, ...]) -> int | None:
    devices = {device_of(value) for value in inputs} - {None}
    if len(devices) > 1:
        raise ValueError(f"The inputs are on different GPUs ({devices}). Move them to one device.")
    return devices.pop() if devices else None


def declared_kernels() -> list[str]:
    return [kernel.name for kernel in imported(f"{__package__}.cuda").kernel.Kernel.declared]
