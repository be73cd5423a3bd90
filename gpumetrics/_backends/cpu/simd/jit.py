"""How the CPU loops are compiled and cached."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
import numba.extending
import numpy as np

from ...loading import uninterrupted
from .cache import LoopCache

HELPER_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}


def loop(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a loop that Python calls: on first use, without the GIL, cached on disk where possible."""
    compiled: Any = numba.njit(nogil=True, **HELPER_OPTIONS, **options)(function)
    # The dispatcher calls this method for each new signature, whether it then loads or compiles.
    compiled._compile_for_args = functools.partial(uninterrupted, compiled._compile_for_args)
    with contextlib.suppress(RuntimeError):  # Numba raises this if no folder is writable.
        compiled._cache = LoopCache(function)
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
