"""Imports and compiles on first use, without letting Ctrl-C or a fork catch either half done."""

import importlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")

_busy = threading.RLock()
_imported: set[str] = set()


def uninterrupted(function: Callable[..., Result], *arguments: Any) -> Result:
    """Run `function` to its end, even if Ctrl-C stops the caller from waiting for it.

    An exception in the middle of importing Numba or SciPy breaks that package for the rest of the process.
    Python runs signal handlers in the main thread only, so another thread does the work.
    """
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            with _busy:
                outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    if threading.current_thread() is threading.main_thread():
        threading.Thread(target=work, name="gpumetrics loader").start()
    else:
        work()
    return outcome.result()


def imported(name: str) -> Any:
    """Import a module that is too slow to load along with the package."""
    if name not in _imported:
        uninterrupted(importlib.import_module, name)
        _imported.add(name)
    return importlib.import_module(name)


def _reset_in_child() -> None:
    global _busy
    _busy = threading.RLock()


if hasattr(os, "register_at_fork"):
    # A child would inherit the compiler's and the importer's locks with no thread to release them, so a
    # fork waits. The `logging` module, which the loader may need, takes its own lock after this one,
    # because `concurrent.futures` imported it first and these hooks run in reverse order.
    os.register_at_fork(
        before=lambda: _busy.acquire(),
        after_in_parent=lambda: _busy.release(),
        after_in_child=_reset_in_child,
    )
