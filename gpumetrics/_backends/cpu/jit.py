"""How the CPU loops are compiled and cached."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numba.extending
import numpy as np

# Numba's cache notices changes to a loop's own file only, so the names of the cached files carry this.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


HELPER_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}


def loop(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a loop that Python calls: on first use, without the GIL, cached on disk where possible."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    compiled = numba.njit(nogil=True, **HELPER_OPTIONS, **options)(function)
    with contextlib.suppress(RuntimeError):  # nowhere is writable
        compiled.enable_caching()
    return compiled


def tight_loop(function: Callable[..., Any]) -> Any:
    """A loop that allocates nothing. It and its helpers count no references, which threads contend for."""
    return loop(function, _nrt=False)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only loops call."""
    return numba.njit(**HELPER_OPTIONS | {"no_cpython_wrapper": True})(function)


def intrinsic(typer: Callable[..., Any]) -> Any:
    """Numba's, whose annotation wrongly counts the typing context among the arguments."""
    return numba.extending.intrinsic(typer)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for passing inputs to loops, so that writable and read-only arrays share one compilation."""
    view = array.view()
    view.setflags(write=False)
    return view
