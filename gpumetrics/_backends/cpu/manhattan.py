"""Sums of absolute differences, looked up in sorted coordinates."""

from typing import Any

import numpy as np

from .simd.jit import tight_loop

SEARCHES = 256  # run side by side, so that none waits for its own last load


@tight_loop
def add_absolute_sums(
    start: int, stop: int, coordinates: Any, knots: Any, costs: Any, sizes: Any, places: Any, out: Any
) -> None:
    for cluster in range(len(sizes)):
        size = sizes[cluster]
        for f in range(len(coordinates)):
            y, cost = knots[cluster, f], costs[cluster, f]
            for first in range(start, stop, SEARCHES):
                x, sums = coordinates[f, first : min(first + SEARCHES, stop)], out[cluster, first:]
                for i in range(len(x)):
                    places[i] = 0
                span = size
                while span > 1:
                    half = np.uint32(span // 2)
                    for i in range(len(x)):
                        places[i] += half * (y[places[i] + half] < x[i])
                    span -= span // 2
                for i in range(len(x)):
                    below = np.int64(places[i]) + (y[places[i]] < x[i])
                    # From the knot on the median's side the sum only grows, so nothing cancels.
                    knot = np.uint64(below - (2 * below > size))
                    sums[i] += cost[knot] + (2 * below - size) * (np.float64(x[i]) - y[knot])
