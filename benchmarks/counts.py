"""Counts the operations and waits of short GPU calls on the emulator: `python -m benchmarks.counts`.

An operation is a CuPy call that queues work, a kernel launch, or a copy to the device. These are no times.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import gpumetrics as gm

from .datasets import blobs
from .machines import Array, Host

_SWEPT = 20


class ShortCall(NamedTuple):
    call: Callable[[Array, Array], object]  # This takes X, and a stack of labelings.
    operations: int  # This and the next are the targets.
    waits: int


SHORT_CALLS = {
    "ARI": ShortCall(lambda X, runs: gm.adjusted_rand_score(runs[0], runs[1]), 8, 2),
    "AMI": ShortCall(lambda X, runs: gm.adjusted_mutual_info_score(runs[0], runs[1]), 8, 2),
    "Silhouette": ShortCall(lambda X, runs: gm.silhouette_score(X, runs[0]), 20, 3),
    "Cosine silhouette": ShortCall(lambda X, runs: gm.silhouette_score(X, runs[0], metric="cosine"), 20, 3),
    "Davies-Bouldin": ShortCall(lambda X, runs: gm.davies_bouldin_score(X, runs[0]), 20, 3),
    "Calinski-Harabasz": ShortCall(lambda X, runs: gm.calinski_harabasz_score(X, runs[0]), 20, 3),
    "Dunn": ShortCall(lambda X, runs: gm.dunn_score(X, runs[0]), 20, 3),
    f"evaluate of {_SWEPT} clusterings, by X": ShortCall(lambda X, runs: gm.evaluate(runs, X), 40, 6),
    f"evaluate of {_SWEPT} clusterings, by a truth": ShortCall(
        lambda X, runs: gm.evaluate(runs, None, runs[0]), 40, 6
    ),
}


def count(call: Callable[[Array, Array], object], n: int) -> tuple[int, int]:
    """Run a call on n × 32 float32 points in 10 clusters, all on a device with an H100's attributes."""
    emulator: Any = importlib.import_module("tests.emulator")
    cupy: Any = importlib.import_module("tests.emulator.stand_in")
    X, labels = blobs(n, 32, 10)(Host())
    runs = np.stack([np.roll(labels, shift) for shift in range(_SWEPT)])
    with emulator.emulated_gpu(emulator.CARDS["H100"]) as machine:

        def so_far() -> np.ndarray:
            return np.array([machine.operations.total() + machine.launches.total(), machine.synchronisations])

        inputs = cupy.asarray(X), cupy.asarray(runs)
        gm.entropy(inputs[1][0])  # The first call of a process probes the device.
        before = so_far()
        call(*inputs)
        operations, waits = (so_far() - before).tolist()
    return operations, waits


if __name__ == "__main__":
    print("| Call, on 2,000 × 32 | Operations | Waits | Targets |\n|---|---|---|---|")
    for name, (call, *targets) in SHORT_CALLS.items():
        print("| {} | {} | {} | {}; {} |".format(name, *count(call, 2000), *targets))
