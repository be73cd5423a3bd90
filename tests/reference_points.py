"""The geometric scores straight from their definitions, to check the library against.

Every pair is evaluated by direct differences in extended precision, whose range also holds the square
of any float64. Nothing here imports the library.
"""

import itertools
from typing import NamedTuple

import numpy as np

WIDE = np.longdouble

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


class Silhouette(NamedTuple):
    samples: np.ndarray
    neighbors: np.ndarray  # the label of each sample's nearest other cluster
    clusters: np.ndarray  # the distinct labels, sorted
    mean_distances: np.ndarray  # [sample, cluster]; a sample is left out of its own cluster

    @property
    def score(self):
        return float(self.samples.mean())

    def distances_to(self, labels):
        """Each sample's mean distance to the cluster named for it, to judge equally near neighbours."""
        return self.mean_distances[np.arange(len(labels)), np.searchsorted(self.clusters, labels)]


def silhouette(X, labels, metric="euclidean", p=2):
    matrix = distances(X, metric, p)
    clusters, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    own = codes[:, None] == np.arange(len(clusters))
    sums = np.stack([matrix[:, members].sum(axis=1) for members in own.T], axis=1)
    means = sums / np.maximum(sizes - own, 1)
    others = np.where(own, np.inf, means)
    a, b = means[own], others.min(axis=1)
    defined = (sizes[codes] > 1) & (np.maximum(a, b) > 0)
    samples = np.divide(b - a, np.maximum(a, b), out=np.zeros_like(a), where=defined)
    return Silhouette(samples.astype(float), clusters[others.argmin(axis=1)], clusters, means)


def dunn(X, labels, metric="euclidean", p=2, separation="single", diameter="complete"):
    matrix, labels = distances(X, metric, p), np.asarray(labels)
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    between = (
        [matrix[np.ix_(a, b)] for a, b in itertools.permutations(clusters, 2)]
        if separation == "average"
        else []
    )
    within = [matrix[np.ix_(members, members)] for members in clusters]
    if separation == "centroid" or diameter.endswith("radius"):
        residuals, gaps = _residuals_and_centroid_gaps(X, labels)
    least = {
        "single": lambda: matrix[~np.equal.outer(labels, labels)].min(),
        "average": lambda: min(block.mean() for block in between),
        "centroid": lambda: gaps[np.triu_indices(len(gaps), 1)].min(),
    }[separation]()
    greatest = {
        "complete": lambda: max(block.max() for block in within),
        "average": lambda: max(block.sum() / max(block.size - len(block), 1) for block in within),
        "mean_radius": lambda: max(_lengths(cluster).mean() for cluster in residuals),
        "max_radius": lambda: max(_lengths(cluster).max() for cluster in residuals),
    }[diameter]()
    if least == 0:
        return 0.0
    return float(least / greatest) if greatest else np.inf


def inertia(X, labels):
    with np.errstate(over="ignore"):
        return float(sum((cluster**2).sum() for cluster in _residuals_and_centroid_gaps(X, labels)[0]))


def dbcv(X, labels, metric="euclidean", p=2, noise=-1):
    """Each tree is grown by Kruskal's algorithm, from a sorted list of all the cluster's edges."""
    X, labels, matrix = np.asarray(X), np.asarray(labels), distances(X, metric, p)
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels) if label != noise]
    clusters, cores = [members for members in clusters if len(members) > 1], np.zeros(len(X), WIDE)
    for members in clusters:
        cores[members] = _core_distances(matrix[np.ix_(members, members)], X.shape[1])
    reach = np.maximum(matrix, np.maximum.outer(cores, cores))
    counted, sparseness = zip(*(_tree(members, X, cores, reach) for members in clusters), strict=True)
    total = 0.0
    for index, (members, s) in enumerate(zip(clusters, sparseness, strict=True)):
        t = reach[np.ix_(counted[index], np.concatenate(counted[:index] + counted[index + 1 :]))].min()
        total += len(members) / len(X) * ((t - s) / max(t, s) if max(t, s) else 0)
    return float(total)


def _core_distances(within, d):
    """Sorting the terms gives points with the same distances the same core, to the bit."""
    ordered = np.sort(np.where(within > 0, within, np.inf), axis=1)
    nearest = np.where(ordered[:, 0] < np.inf, ordered[:, 0], 0)
    means = ((nearest[:, None] / ordered) ** d).sum(axis=1) / (len(within) - 1)
    return nearest * np.where(means > 0, means, 1) ** (-1 / WIDE(d))


def _tree(members, X, cores, reach):
    """The points that count for the separation, and the sparseness."""
    members = np.array(sorted(members, key=lambda row: (cores[row], *X[row])))
    lower, upper = np.triu_indices(len(members), 1)
    weights, components, edges = reach[members[lower], members[upper]], np.arange(len(members)), []
    for edge in np.lexsort((upper, lower, cores[members[upper]], cores[members[lower]], weights)):
        if (first := components[lower[edge]]) != (second := components[upper[edge]]):
            components[components == first] = second
            edges.append(edge)
    is_internal = np.bincount(np.r_[lower[edges], upper[edges]]) > 1
    inner = [edge for edge in edges if is_internal[lower[edge]] and is_internal[upper[edge]]]
    return members[is_internal] if is_internal.any() else members, weights[inner or edges].max()


def davies_bouldin(X, labels):
    residuals, gaps = _residuals_and_centroid_gaps(X, labels)
    spreads = np.array([_lengths(cluster).mean() for cluster in residuals])
    np.fill_diagonal(gaps, np.inf)
    if not gaps.all():
        return np.inf
    return float((np.add.outer(spreads, spreads) / gaps).max(axis=1).mean())


def calinski_harabasz(X, labels):
    residuals, gaps = _residuals_and_centroid_gaps(X, labels)
    sizes = np.array([len(cluster) for cluster in residuals])
    n, k = sizes.sum(), len(sizes)
    within = sum((cluster**2).sum() for cluster in residuals)
    # The spread of the centroids about their mean, written over pairs so that no far mean is subtracted.
    between = (np.outer(sizes, sizes) * gaps**2).sum() / (2 * n)
    if within == 0:
        return np.inf if between else 1.0
    return float(between / (k - 1) / (within / (n - k)))


def distances(X, metric="euclidean", p=2):
    """The whole n × n matrix."""
    X = np.asarray(X).astype(WIDE)
    metric = _ALIASES.get(metric, metric)
    if metric == "precomputed":
        return X
    if metric in ("cosine", "correlation"):
        return _angular_distances(X, centred=metric == "correlation")
    norm = {
        "euclidean": _lengths,
        "sqeuclidean": _squared_lengths,
        "manhattan": lambda steps: np.abs(steps).sum(axis=1),
        "chebyshev": lambda steps: np.abs(steps).max(axis=1),
        "minkowski": lambda steps: (np.abs(steps) ** WIDE(p)).sum(axis=1) ** (1 / WIDE(p)),
    }[metric]
    return _symmetric(len(X), lambda row: norm(X[:row] - X[row]))


def _symmetric(n, distances_to_earlier_rows):
    matrix = np.zeros((n, n), WIDE)
    for row in range(1, n):
        matrix[row, :row] = matrix[:row, row] = distances_to_earlier_rows(row)
    return matrix


def _squared_lengths(rows):
    return np.einsum("ij,ij->i", rows, rows)


def _lengths(rows):
    return np.sqrt(_squared_lengths(rows))


def _angular_distances(X, centred):
    """Half the squared chord between unit rows, found from x - y so that tiny angles keep their digits."""

    def centre(rows):
        return _about_mean(rows.T)[0].T if centred else rows

    # Longest first: dividing by the longer row of a pair is what avoids cancellation.
    order = np.argsort(-_lengths(centre(X)))
    X = X[order]
    rows = centre(X)
    lengths = _lengths(rows)
    directions = _directions(X - X[:, :1] if centred else X)

    def to_longer_rows(row):
        if lengths[row] == 0:
            return 1
        steps = centre(X[:row] - X[row])
        longer_by = np.einsum("ij,ij->i", steps, rows[:row] + rows[row]) / (lengths[:row] + lengths[row])
        chords = steps - np.outer(longer_by, rows[row] / lengths[row])
        parallel = directions[:row] == directions[row]
        return np.where(parallel, 0, _squared_lengths(chords) / lengths[:row] ** 2 / 2)

    restored = np.argsort(order)
    return _symmetric(len(X), to_longer_rows)[np.ix_(restored, restored)]


def _directions(rows):
    """One number per row, shared by exactly parallel rows: equal quotients round to the same bits."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    numbers = {}
    scaled = rows / np.where(largest > 0, largest, 1)
    return np.array([numbers.setdefault(tuple(row), len(numbers)) for row in scaled])


def _about_mean(points):
    """The points less their mean, and that mean less the first point."""
    steps = points - points[0]
    offset = steps.mean(axis=0)
    return steps - offset, offset


def _residuals_and_centroid_gaps(X, labels):
    X, labels = np.asarray(X).astype(WIDE), np.asarray(labels)
    clusters = [X[labels == label] for label in np.unique(labels)]
    residuals, offsets = zip(*map(_about_mean, clusters), strict=True)
    firsts, offsets = np.array([cluster[0] for cluster in clusters]), np.array(offsets)

    def to_earlier_centroids(row):
        return _lengths((firsts[:row] - firsts[row]) + (offsets[:row] - offsets[row]))

    return residuals, _symmetric(len(clusters), to_earlier_centroids)
