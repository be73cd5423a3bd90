"""Chooses the back end of a call."""

import os
from numbers import Integral
from typing import Literal, TypeAlias

from .gpu import gpu_problem
from .interface import Backend
from .memory import memory_cap
from .progress import Progress
from .runtime import device_of

BackendName: TypeAlias = Literal["auto", "cpu", "cuda"] | None

_COPY_BYTES_PER_SECOND = 5e9  # pageable host memory to a device, on a modest machine
_GPU_WORTH_SECONDS = 0.05  # shorter calls would not earn back loading CuPy and the kernels


def select_backend(
    name: BackendName,
    *inputs: object,
    core_seconds: float = 0.0,
    copy_bytes: int = 0,
    n_jobs: int | None = None,
    working_memory: float | None = None,
    progress: bool | None = False,
) -> Backend:
    """The back end for one call, to be used in a `with` statement.

    `core_seconds` estimates the work on one CPU core and `copy_bytes` the size of the inputs. Together
    they decide whether host inputs repay the trip to a GPU. `working_memory` is in MiB.
    """
    requested = choice = _requested(name)
    device = _common_device(inputs)
    threads = _thread_count(n_jobs)
    if choice == "auto":
        repays = core_seconds / threads > _GPU_WORTH_SECONDS + copy_bytes / _COPY_BYTES_PER_SECOND
        choice = "cuda" if device is not None or (repays and not gpu_problem()) else "cpu"
    backend: Backend
    if choice == "cuda":
        from .cuda import CudaBackend

        backend = CudaBackend(device, threads)
    else:
        from .cpu import CpuBackend

        backend = CpuBackend(device, threads)
    if working_memory is not None:
        if not 0 < working_memory < float("inf"):
            raise ValueError(f"working_memory must be a positive number of MiB, not {working_memory!r}.")
        backend.workspace = int(working_memory * 2**20)
    backend.requested, backend.cap = requested, memory_cap()
    if progress is not False:
        backend.progress = Progress(progress)
    return backend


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


def _thread_count(n_jobs: int | None) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = max(1, min(cores, int(os.environ.get("NUMBA_NUM_THREADS") or cores)))
    if n_jobs is None:
        return cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a non-zero integer, or None for every core, not {n_jobs!r}.")
    return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)
