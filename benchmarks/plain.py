"""The scores in plain float64 array code, on NumPy arrays or tensors: the route that ours is checked by."""

import math

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

from .machines import Array, is_tensor, library_of, to_host

_LARGEST_DENSE_TABLE = 10**8


def label_score(name: str, true: Array, pred: Array) -> float:
    """The score of that scikit-learn name."""
    cells, rows, columns = _counts(true, pred)
    if name in ("rand_score", "adjusted_rand_score", "fowlkes_mallows_score"):
        both, in_true, in_pred = (int((sizes * (sizes - 1)).sum()) for sizes in (cells, rows, columns))
        pairs = len(true) * (len(true) - 1)
        if name == "adjusted_rand_score":
            return (
                2 * (both * pairs - in_true * in_pred) / ((in_true + in_pred) * pairs - 2 * in_true * in_pred)
            )
        if name == "rand_score":
            return 1 - (in_true + in_pred - 2 * both) / pairs
        return both / math.sqrt(in_true * in_pred)
    mean_entropy = (_entropy(rows) + _entropy(columns)) / 2
    information = 2 * mean_entropy - _entropy(cells)
    if name == "mutual_info_score":
        return information
    adjusted = name == "adjusted_mutual_info_score"
    chance = _expected_information(to_host(rows), to_host(columns)) if adjusted else 0
    return (information - chance) / (mean_entropy - chance)  # NMI is also the V-measure


def silhouettes(X: Array, labels: Array, rows: list[int], metric: str) -> list[float]:
    """The silhouettes of some rows, each against all of X."""
    xp = library_of(X)
    _, codes, sizes = xp.unique(labels, return_inverse=True, return_counts=True)
    X = _float64(X.toarray() if issparse(X) else X)
    block = X[rows] if metric == "precomputed" else _distances(X[rows], X, metric)
    scores = []
    for own, distances in zip(codes[rows].tolist(), block, strict=True):
        sums, others = xp.bincount(codes, weights=distances), int(sizes[own]) - 1
        a = float(sums[own]) / max(others, 1)
        sums[own] = math.inf
        b = float((sums / sizes).min())
        scores.append((b - a) / max(a, b) if others and a != b else 0.0)
    return scores


def dunn(X: Array, labels: Array) -> float:
    distances = _distances(_float64(X), _float64(X))
    together = labels[:, None] == labels
    return float(distances[~together].min() / distances[together].max())


def davies_bouldin(X: Array, labels: Array) -> float:
    xp = library_of(X)
    codes, sizes, centroids, squared_radii = _moments(X, labels)
    spreads = xp.bincount(codes, weights=xp.sqrt(squared_radii)) / sizes
    gaps = _distances(centroids, centroids)
    gaps[gaps == 0] = math.inf
    return float(xp.amax((spreads[:, None] + spreads) / gaps, axis=1).mean())


def calinski_harabasz(X: Array, labels: Array) -> float:
    _, sizes, centroids, squared_radii = _moments(X, labels)
    n, k = len(X), len(sizes)
    mean = (sizes[:, None] * centroids).sum(axis=0) / n
    between = (sizes[:, None] * (centroids - mean) ** 2).sum()
    return float(between / (k - 1) / (squared_radii.sum() / (n - k)))


def _float64(array: Array) -> Array:
    xp = library_of(array)
    return xp.asarray(array, dtype=xp.float64)


def _counts(true: Array, pred: Array) -> list[Array]:
    """The non-zero cells of the contingency table, and its non-zero margins."""
    xp = library_of(true)
    true, pred = _small_integers(true), _small_integers(pred)
    rows, columns = xp.bincount(true), xp.bincount(pred)
    keys = true * len(columns)
    keys += pred
    dense = len(rows) * len(columns) <= _LARGEST_DENSE_TABLE
    cells = xp.bincount(keys) if dense else xp.unique(keys, return_counts=True)[1]
    return [counts[counts > 0] for counts in (cells, rows, columns)]


def _small_integers(labels: Array) -> Array:
    if is_tensor(labels):
        return (labels - labels.min()).long()  # sorting a billion labels would not fit
    labels = np.asarray(labels)
    if labels.dtype == np.int64 and labels.min() >= 0 and labels.max() < len(labels):
        return labels
    return np.unique(labels, return_inverse=True)[1]


def _entropy(counts: Array) -> float:
    shares = _float64(counts) / int(counts.sum())
    return -float((shares * library_of(counts).log(shares)).sum())


def _expected_information(rows: np.ndarray, columns: np.ndarray) -> float:
    """Sums each distinct pair of sizes over the overlaps within ten deviations or more of their mean."""
    n = rows.sum()
    column_sizes, column_repeats = np.unique(columns, return_counts=True)
    b = column_sizes[:, None].astype(float)
    total = 0.0
    for a, repeats in zip(*np.unique(rows, return_counts=True), strict=True):
        mean = a * b / n
        reach = int(10 * math.sqrt(mean.max())) + 10
        z = np.maximum(np.floor(mean) - reach, np.maximum(a + b - n, 0)) + np.arange(2 * reach)
        next_over_this = np.maximum(np.minimum(a, b) - z, 0) * (np.maximum(a, b) - z)
        next_over_this /= (z + 1) * (n - a - b + z + 1)
        weights = np.c_[np.ones_like(b), next_over_this[:, :-1].cumprod(axis=1)]
        terms = (weights * z * np.log(np.maximum(z, 1) / mean)).sum(axis=1) / weights.sum(axis=1)
        total += repeats * (terms @ column_repeats) / n
    return total


def _distances(rows: Array, columns: Array, metric: str = "euclidean") -> Array:
    if metric == "haversine":
        xp, halves = library_of(rows), (rows[:, None] - columns) / 2
        squares = (
            xp.sin(halves[..., 0]) ** 2
            + xp.cos(rows[:, :1]) * xp.cos(columns[:, 0]) * xp.sin(halves[..., 1]) ** 2
        )
        return 2 * xp.arcsin(xp.sqrt(squares))
    if not is_tensor(rows):
        return cdist(rows, columns, {"manhattan": "cityblock"}.get(metric, metric))
    torch = library_of(rows)
    if metric == "cosine":
        return 1 - torch.nn.functional.normalize(rows) @ torch.nn.functional.normalize(columns).T
    power = {"euclidean": 2, "manhattan": 1}[metric]
    return torch.cdist(rows, columns, power, compute_mode="donot_use_mm_for_euclid_dist")


def _moments(X: Array, labels: Array) -> tuple[Array, Array, Array, Array]:
    """Label codes, cluster sizes, centroids, and each point's squared distance from its centroid."""
    xp = library_of(X)
    _, codes, sizes = xp.unique(labels, return_inverse=True, return_counts=True)
    means, squared_radii = [], 0
    for column in map(_float64, X.T):
        means.append(xp.bincount(codes, weights=column) / sizes)
        squared_radii += (column - means[-1][codes]) ** 2
    return codes, sizes, xp.stack(means, axis=1), squared_radii
