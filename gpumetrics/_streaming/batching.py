"""Groups neighbouring entries under a budget."""

from collections.abc import Iterator

import numpy as np


def batches(weights: np.ndarray, limit: float) -> Iterator[tuple[int, int]]:
    """Yield consecutive ranges whose weights add up to at most `limit`, or that hold a single entry."""
    totals, start = weights.cumsum(), 0
    while start < len(totals):
        stop = max(start + 1, int(totals.searchsorted(totals[start] - weights[start] + limit, "right")))
        yield start, stop
        start = stop
