"""Smaller versions of the inputs, for peers and checks that cannot afford the whole."""

from typing import NamedTuple

from .datasets import Inputs
from .machines import Array, is_tensor


class Thinning(NamedTuple):
    unit: str
    axes: tuple[int | None, ...]  # for each input; None leaves it whole
    order: int  # a peer's work grows as the size to this power
    least: int
    least_on_gpu: int  # below this, launches would be timed and not the work

    def size(self, inputs: Inputs) -> int:
        last = inputs[-1]
        return last.shape[1] if self.axes[-1] else len(last)

    def steps(self, inputs: Inputs) -> list[int]:
        """Strides down to 1, each giving four times the work of the one before."""
        factor = 4 if self.order == 1 else 2
        least = self.least_on_gpu if is_tensor(inputs[-1]) else self.least
        steps = [1]
        while self.size(inputs) // (steps[0] * factor) >= least:
            steps.insert(0, steps[0] * factor)
        return steps

    def apply(self, inputs: Inputs, step: int) -> Inputs:
        return tuple(_every(step, array, axis) for array, axis in zip(inputs, self.axes, strict=True))


def _every(step: int, array: Array, axis: int | None) -> Array:
    if axis is None or step == 1:
        return array
    if axis == 1:
        stack = array[:, ::step]
        return stack[(stack != stack[:, :1]).any(axis=1)]  # peers refuse a clustering thinned to one cluster
    return array[::step].contiguous() if is_tensor(array) else array[::step].copy()


SAMPLES = Thinning("samples", (0, 0), order=1, least=10_000, least_on_gpu=500_000)
SAMPLE_PAIRS = Thinning("samples", (0, 0), order=2, least=2_000, least_on_gpu=100_000)
SAMPLE_PAIRS_OF_STACK = Thinning("samples", (0, 1), order=2, least=2_000, least_on_gpu=25_000)
CLUSTERINGS = Thinning("clusterings", (None, 0), order=1, least=2, least_on_gpu=2)
CLUSTERING_PAIRS = Thinning("clusterings", (0,), order=2, least=4, least_on_gpu=4)
