"""A progress bar that costs nothing until a call turns out to be long."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from .loading import imported

DELAY_SECONDS = 2.0


class Progress:
    """Counts estimated seconds of work. `show=None` waits, and needs a terminal or a notebook."""

    def __init__(self, show: bool | None) -> None:
        if show not in (None, True, False):
            raise ValueError(f"progress must be True, False or None, not {show!r}.")
        self._show = show
        self._started = time.monotonic()
        # The bar stands at the first, and the current share ends at the second.
        self._share, self._end = 0.0, 1.0
        self._seconds_left = 0.0
        self._bar: Any = None

    @contextlib.contextmanager
    def share(self, weight: float) -> Iterator[None]:
        """Give the work inside this share of what is left."""
        outer, self._end = self._end, self._share + weight * (self._end - self._share)
        self._seconds_left = 0.0
        yield
        self._share, self._end, self._seconds_left = self._end, outer, 0.0
        self.advance(0.0)

    def expect(self, seconds: float) -> None:
        """Set how much work is left in the current share."""
        self._seconds_left = seconds

    def advance(self, seconds: float) -> None:
        if self._seconds_left > 0:
            self._share += (self._end - self._share) * min(seconds / self._seconds_left, 1.0)
            self._seconds_left -= seconds
        if self._show is None and time.monotonic() - self._started > DELAY_SECONDS:
            self._show = _is_interactive()
        if self._show and self._share:
            self._draw(min(self._share, 0.99))

    def close(self, finished: bool) -> None:
        if self._bar is not None:
            if finished:
                self._draw(1.0)
            self._bar.close()

    def _draw(self, share: float) -> None:
        if self._bar is None:
            layout = "gpumetrics {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = imported("tqdm.auto").tqdm(total=1.0, initial=share, bar_format=layout)
        self._bar.update(share - self._bar.n)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
