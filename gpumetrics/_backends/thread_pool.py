"""A pool of threads that survives a fork.

Starting one costs as much as a small call, so each lingers briefly.
"""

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
        self.assignments: SimpleQueue[tuple[Any, Callable[[], None]] | None] = SimpleQueue()

    def run(self) -> None:
        while assignment := self._next_assignment():
            with assignment[0]:
                assignment[1]()
                del assignment  # This releases the call's arrays.
                _idle.append(self)

    def _next_assignment(self) -> Any:
        """A helper that a call has just chosen waits on, though not for ever: Ctrl-C may have cut in."""
        with contextlib.suppress(Empty):
            return self.assignments.get(timeout=_IDLE_SECONDS)
        try:
            _idle.remove(self)
        except ValueError:
            with contextlib.suppress(Empty):
                return self.assignments.get(timeout=_HANDOVER_SECONDS)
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
            waiting.clear()  # The other threads then start nothing more.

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
        raise errors.pop()  # It is not kept, since its traceback holds this frame.
    return results


def _call_helper(assignment: tuple[Any, Callable[[], None]]) -> None:
    try:
        _idle.pop().assignments.put(assignment)
    except IndexError:
        helper = _Helper()
        helper.assignments.put(assignment)
        helper.start()


def dismiss() -> None:
    """End the idle helpers now."""
    with contextlib.suppress(IndexError):
        while helper := _idle.pop():
            helper.assignments.put(None)
            helper.join()


if hasattr(os, "register_at_fork"):
    # Python warns of a fork among threads, and the child has none of them.
    os.register_at_fork(before=dismiss, after_in_child=_idle.clear)
