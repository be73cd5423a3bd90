"""The seam between planning and inner loops, and the choice of who runs them."""

from .dispatch import BackendName, select_backend
from .interface import Backend
from .runtime import Array, device_of

__all__ = ["Array", "Backend", "BackendName", "device_of", "select_backend"]
