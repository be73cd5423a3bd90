"""Chooses the back end of a call."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import gpu
from .cores import thread_count
from .gpu import DeviceMemoryError
from .interface import Backend
from .loading import imported
from .memory import memory_cap
from .progress import Progress
from .runtime import device_of
from .thread_pool import Result
from .work import Norm, Pairs, Rates, Source

if TYPE_CHECKING:
    from .cpu import CpuBackend

BackendName: TypeAlias = Literal["auto", "cpu", "cuda"] | None

_COPY_BYTES_PER_SECOND = 5e9  # A modest machine copies pageable memory to a device at this rate.
_GPU_CALL_SECONDS = 0.01  # The host takes this long to launch and wait for the steps of a long call.
_GPU_START_SECONDS = 1.5  # Importing CuPy takes most of this, and opening the device the rest.
# The CPU's rates are those of the fastest cores, alone. Others, and threads that share a core, are slower.
_CPU_SLOWDOWN = 2.5

_forgone_seconds = 0.0  # A GPU might have saved this much in the calls that did not repay starting it.


class Workload(NamedTuple):
    """What a call on host input has to do, as far as that is known before the input is read."""

    elements: float = 0  # Passes read this many values.
    copy_bytes: int = 0
    pairs: Sequence[tuple[float, Source | None]] = ()  # Tiles take so many pairs from sources like these.

    def seconds(self, rates: Callable[[Source | None], Rates], threads: int = 1) -> float:
        passes = self.elements * rates(None).element_seconds / threads
        return passes + sum(count * rates(source).pair_seconds for count, source in self.pairs)


def on_backend(
    compute: Callable[[Backend], Result], name: BackendName, *inputs: object, **options: Any
) -> Result:
    """Run a call on the back end that `select_backend` gives.

    If only its speed took host input to a GPU, and that runs out of memory, the CPU starts again.
    """
    backend = select_backend(name, *inputs, **options)
    try:
        with backend:
            return compute(backend)
    except DeviceMemoryError:
        if backend.requested != "auto" or backend.input_device is not None:
            raise
    with select_backend("cpu", *inputs, **options) as backend:
        return compute(backend)


def select_backend(
    name: BackendName,
    *inputs: object,
    workload: Workload | None = None,
    working_memory: float | None = None,
    progress: bool | None = False,
) -> Backend:
    """Return the back end for one call, to be used in a `with` statement. `working_memory` is in MiB."""
    requested = choice = _requested(name)
    device = _common_device(inputs)
    threads = thread_count()
    if choice == "auto":
        choice = "cuda" if device is not None or (workload and _is_faster_on_gpu(workload)) else "cpu"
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


def cpu_backend(within: Backend | None = None) -> "CpuBackend":
    """Return a back end for work on the host. It needs no `with` statement.

    The results of one that is `within` another's call are delivered by that.
    """
    backend = imported(f"{__package__}.cpu").CpuBackend(within and within.input_device, thread_count())
    backend.within = within
    return backend


def float64_on_the_card() -> tuple[int, float]:
    """Return how much slower float64 is on the current GPU, and how many CPU threads would match it."""
    card, cpu, rows = _current_card(), cpu_backend(), np.empty((0, 32))
    work = Workload(pairs=[(1, Pairs(rows, rows, Norm.EUCLIDEAN))])
    return card.double_slowdown, _CPU_SLOWDOWN * cpu.threads * work.seconds(cpu.rates) / work.seconds(
        card.rates
    )


def _is_faster_on_gpu(workload: Workload) -> bool:
    """A GPU is started once the calls so far would have repaid that, as in the ski-rental problem."""
    global _forgone_seconds
    if not gpu.has_driver():
        return False
    cpu, overhead = cpu_backend(), _GPU_CALL_SECONDS + workload.copy_bytes / _COPY_BYTES_PER_SECOND
    saving = _CPU_SLOWDOWN * workload.seconds(cpu.rates, cpu.threads) - overhead
    if saving <= 0:
        return False
    if not gpu.has_started():
        _forgone_seconds += saving
        if _forgone_seconds < _GPU_START_SECONDS:
            return False
    try:
        card = _current_card()
    except Exception:  # CuPy, the driver or a device is missing, each of which has its own error.
        return False
    return saving > workload.seconds(card.rates) and not gpu.gpu_problem()


def _current_card() -> Any:
    cupy = gpu.load_cupy()
    return imported(f"{__package__}.cuda.card").card_of(cupy, cupy.cuda.runtime.getDevice())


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
