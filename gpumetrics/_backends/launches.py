"""Tells a check which kernels exist, and which of them a call launches."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from .cuda.kernel import Kernel


def declared_kernels() -> list[str]:
    return [kernel.name for kernel in Kernel.declared]


@contextlib.contextmanager
def recorded_launches() -> Iterator[set[str]]:
    """The names of the kernels that any thread launches meanwhile. Other calls pay nothing for this."""
    launched, launch = set(), Kernel.launch

    def recording(kernel: Kernel, xp: Any, blocks: int, *arguments: Any, **options: Any) -> None:
        if blocks:
            launched.add(kernel.name)
        launch(kernel, xp, blocks, *arguments, **options)

    with mock.patch.object(Kernel, "launch", recording):
        yield launched
