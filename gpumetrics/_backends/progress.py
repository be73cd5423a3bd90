"""A progress bar that costs nothing until a call turns out to be long."""

import sys
import time
from typing import Any

DELAY_SECONDS = 2.0


class Progress:
    """Counts estimated seconds of work. `show=None` waits, and needs a terminal or a notebook."""

    def __init__(self, show: bool | None) -> None:
        if show not in (None, True, False):
            raise ValueError(f"progress must be True, False or None, not {show!r}.")
        self._show = show
        self._started = time.monotonic()
        self._done = self._total = 0.0
        self._bar: Any = None

    def expect(self, seconds: float) -> None:
        """Set how much work is left."""
        self._total = self._done + seconds

    def advance(self, seconds: float) -> None:
        self._done += seconds
        if self._show is None and time.monotonic() - self._started > DELAY_SECONDS:
            self._show = _is_interactive()
        if self._show and self._total:
            self._draw(min(self._done / self._total, 0.99))

    def close(self, finished: bool) -> None:
        if self._bar is not None:
            if finished:
                self._draw(1.0)
            self._bar.close()

    def _draw(self, share: float) -> None:
        if self._bar is None:
            from tqdm.auto import tqdm

            layout = "gpumetrics {percentage:3.0f}%|{bar}| {remaining} left"
            self._bar = tqdm(total=1.0, initial=share, bar_format=layout)
        self._bar.update(share - self._bar.n)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
