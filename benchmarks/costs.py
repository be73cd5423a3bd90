"""Checks the cost model: forces each plan, and prints its measured time beside the prediction."""

import time
from collections.abc import Iterator, Mapping
from unittest import mock

import gpumetrics as gm
from gpumetrics._geometry.silhouette import plans
from gpumetrics._plans import choose, traced

from .datasets import blobs
from .machines import Host

_SHAPES = [(20_000, 2, 5), (20_000, 3, 200), (20_000, 32, 2), (30_000, 32, 100), (10_000, 256, 20)]


def compared(shape: tuple[int, int, int], metric: str) -> Iterator[tuple[str, float, float]]:
    """Yield each plan that the planner considers, with its predicted and its measured seconds."""
    X, labels = blobs(*shape)(Host())
    predicted: dict[str, float] = {}

    def noting(decision: str, seconds: Mapping[str, float]) -> str:
        predicted.update(seconds)
        return choose(decision, seconds)

    with mock.patch.object(plans, "choose", noting):
        gm.silhouette_score(X, labels, metric=metric)
    for plan, seconds in predicted.items():
        times = []
        for _ in range(3):
            with traced(silhouette=plan):
                start = time.perf_counter()
                gm.silhouette_score(X, labels, metric=metric)
                times.append(time.perf_counter() - start)
        yield plan, seconds, min(times)


if __name__ == "__main__":
    for shape in _SHAPES:
        for metric in ("euclidean", "manhattan"):
            for plan, predicted, measured in compared(shape, metric):
                print(
                    f"{shape!s:20}{metric:11}{plan:12}{predicted:9.4f} s predicted{measured:9.4f} s measured"
                )
