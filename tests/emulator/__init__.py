"""Runs the CUDA back end, kernels included, without a GPU. See docs/testing.md."""

import contextlib
from collections.abc import Iterator
from unittest import mock

from gpumetrics._backends import gpu
from gpumetrics._backends.cuda.card import card_of

from .device import CARDS, ORDERS, SMALL_CARD, Card, Machine, machine

__all__ = ["CARDS", "ORDERS", "SMALL_CARD", "emulated_gpu", "machine"]


@contextlib.contextmanager
def emulated_gpu(card: Card = SMALL_CARD) -> Iterator[Machine]:
    """Make gpumetrics take the stand-in for CuPy. The real CuPy stays as it is."""
    from . import stand_in

    with (
        mock.patch.object(gpu, "load_cupy", lambda: stand_in),
        mock.patch.object(gpu, "has_context", lambda device: device in machine.contexts),
        mock.patch.object(gpu, "has_driver", lambda: True),
        mock.patch.object(machine, "card", card),
    ):
        _forget_the_card()
        try:
            yield machine
        finally:
            _forget_the_card()


def _forget_the_card():
    gpu.probe.cache_clear()
    card_of.cache_clear()
