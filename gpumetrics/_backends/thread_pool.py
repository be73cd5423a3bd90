"""Threads that help a call. Starting one costs as much as a small call, so each waits briefly for another."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

_IDLE_SECONDS = 0.2
_HANDOVER_SECONDS = 5.0


class _Helper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="gpumetrics", daemon=True)
        self.shifts: SimpleQueue[tuple[Any, Callable[[], None]] | None] = SimpleQueue()

    def run(self) -> None:
        while shift := self._next_shift():
            with shift[0]:
                shift[1]()
                del shift  # and with it the call's arrays
                _idle.append(self)

    def _next_shift(self) -> Any:
        """A helper that a call has just chosen waits on, though not for ever: Ctrl-C may have cut in."""
        with contextlib.suppress(Empty):
            return self.shifts.get(timeout=_IDLE_SECONDS)
        try:
            _idle.remove(self)
        except ValueError:
            with contextlib.suppress(Empty):
                return self.shifts.get(timeout=_HANDOVER_SECONDS)
        return None


_idle: list[_Helper] = []


def map_with_helpers(function: Callable[[Task], Result], tasks: Sequence[Task], helpers: int) -> list[Result]:
    """The caller works too, and waits only for helpers that came in time to take a task."""
    results: list[Any] = [None] * len(tasks)
    # A deque hands out each task once, even without the GIL. A shared iterator does not.
    waiting, errors = deque(range(len(tasks))), []

    def next_task() -> int | None:
        try:
            return waiting.popleft()
        except IndexError:
            return None

    def work() -> None:
        try:
            for index in iter(next_task, None):
                results[index] = function(tasks[index])
        except BaseException as error:
            errors.append(error)
            waiting.clear()  # leave nothing for the other threads to start

    locks = [threading.Lock() for _ in range(helpers)]
    try:
        for lock in locks:
            _call_helper((lock, work))
        work()
    finally:
        waiting.clear()
        for lock in locks:
            with lock:
                pass
    if errors:
        del errors[1:]
        raise errors.pop()  # not kept, since its traceback holds this frame
    return results


def _call_helper(shift: tuple[Any, Callable[[], None]]) -> None:
    try:
        _idle.pop().shifts.put(shift)
    except IndexError:
        helper = _Helper()
        helper.shifts.put(shift)
        helper.start()


def dismiss() -> None:
    """End the idle helpers now."""
    with contextlib.suppress(IndexError):
        while helper := _idle.pop():
            helper.shifts.put(None)
            helper.join()


if hasattr(os, "register_at_fork"):
    # Python warns of a fork among threads, and the child has none of them.
    os.register_at_fork(before=dismiss, after_in_child=_idle.clear)
