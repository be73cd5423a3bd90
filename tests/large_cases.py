"""Points for the tests of X read in blocks or held by Dask."""

import numpy as np

OTHER_METRICS = ["cosine", "correlation", "haversine", "seuclidean", "mahalanobis", "precomputed"]


def blobs(n, d, k, dtype=np.float32, box=10):
    rng = np.random.default_rng(0)
    labels = rng.permutation(n) % k
    return (rng.uniform(-box, box, (k, d))[labels] + 4 * rng.normal(size=(n, d))).astype(dtype), labels


def metric_case(metric):
    X, labels = blobs(150, 2 if metric == "haversine" else 4, 5, np.float64)
    if metric == "precomputed":
        return abs(X[:, :1] - X[:, 0]), labels
    # Rows so nearly parallel that the rounding of their directions matters.
    return X / 30 + (1e7 * np.arange(4) if metric in ("cosine", "correlation") else 0), labels
