"""The threads of one call. A pool that outlived the call would hang in a forked child."""

import _thread
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


class Crew:
    """Helps the calling thread, which never waits for a helper to start or to end.

    `threading` waits for both, and that takes as long as a whole small call.
    """

    def __init__(self) -> None:
        self._size = 0
        self._shifts: SimpleQueue[tuple[Any, Callable[[], None]] | None] = SimpleQueue()

    def map(self, function: Callable[[Task], Result], tasks: Sequence[Task], helpers: int) -> list[Result]:
        results: list[Any] = [None] * len(tasks)
        waiting, errors = iter(range(len(tasks))), []

        def work() -> None:
            try:
                for index in waiting:
                    results[index] = function(tasks[index])
            except BaseException as error:
                errors.append(error)
                deque(waiting, maxlen=0)  # leave nothing for the other threads to start

        locks = [_thread.allocate_lock() for _ in range(helpers)]
        try:
            self._call_helpers(locks, work)
            work()
        finally:
            deque(waiting, maxlen=0)
            for lock in locks:
                with lock:  # a helper that comes later finds no task
                    pass
        if errors:
            del errors[1:]
            raise errors.pop()
        return results

    def _call_helpers(self, locks: list[Any], work: Callable[[], None]) -> None:
        for lock in locks:
            self._shifts.put((lock, work))
        while self._size < len(locks):
            self._size += 1
            _thread.start_new_thread(_serve, (self._shifts,))

    def dismiss(self) -> None:
        for _ in range(self._size):
            self._shifts.put(None)
        self._size = 0


def _serve(shifts: SimpleQueue[Any]) -> None:
    while shift := shifts.get():
        with shift[0]:
            shift[1]()
        del shift  # and with it the task's arrays
