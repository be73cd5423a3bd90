"""The seam between planning and inner loops, and the choice of who runs them."""

from .cores import thread_limit
from .dispatch import BackendName, Workload, cpu_backend, on_backend, select_backend
from .interface import Backend
from .loading import imported
from .runtime import Array, device_of

__all__ = [
    "Array",
    "Backend",
    "BackendName",
    "Workload",
    "cpu_backend",
    "device_of",
    "imported",
    "on_backend",
    "select_backend",
    "thread_limit",
]
