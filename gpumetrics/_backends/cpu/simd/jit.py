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
    """Compile a loop that allocates nothing. It counts no references, which threads would contend for."""
    return loop(function, _nrt=False)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only loops call."""
    return numba.njit(**HELPER_OPTIONS | {"no_cpython_wrapper": True})(function)


def specialise(function: Callable[..., Any], usual: Any, special: dict[type, Callable[..., Any]]) -> None:
    """Implement a stub for loops to call.

    The class of its first argument, a named tuple or None, selects how.
    """

    def choose(first: Any, *_: Any) -> Any:
        return special.get(
            getattr(first, "instance_class", type(None) if first is numba.types.none else object), usual
        )

    numba.extending.overload(function, jit_options=HELPER_OPTIONS, strict=False)(choose)


def intrinsic(typer: Callable[..., Any]) -> Any:
    """Wrap Numba's decorator, whose annotation wrongly counts the typing context among the arguments."""
    return numba.extending.intrinsic(typer)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view to pass to loops, so that writable and read-only inputs share one compilation."""
    view = array.view()
    view.setflags(write=False)
    return view
