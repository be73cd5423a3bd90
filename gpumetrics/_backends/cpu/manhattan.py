"""Finds sums of absolute differences by branchless binary search in sorted coordinates."""

from typing import Any

import numpy as np

from .simd.jit import tight_loop

SEARCHES = 256  # This many binary searches are interleaved, so that none waits for its own last load.


@tight_loop
def add_absolute_sums(
    start: int,
    stop: int,
    coordinates: Any,
    knots: Any,
    costs: Any,
    slopes: Any,
    sizes: Any,
    places: Any,
    out: Any,
) -> None:
    for cluster in range(len(sizes)):
        size = sizes[cluster]
        for f in range(len(coordinates)):
            y, cost = knots[cluster, f], costs[cluster, f]
            for first in range(start, stop, SEARCHES):
                x, sums = coordinates[f, first : min(first + SEARCHES, stop)], out[cluster, first:]
                for i in range(len(x)):
                    places[i] = 0
                length = size
                while length > 1:
                    half = np.uint32(length // 2)
                    for i in range(len(x)):
                        places[i] += half * (y[places[i] + half] < x[i])
                    length -= length // 2
                for i in range(len(x)):
                    below = np.int64(places[i]) + (y[places[i]] < x[i])
                    slope = 2 * below - size if slopes is None else slopes[cluster, f, np.uint64(below)]
                    # From the knot on the median's side the sum only grows, so nothing cancels.
                    knot = np.uint64(below - (slope > 0))
                    sums[i] += cost[knot] + slope * (np.float64(x[i]) - y[knot])
