"""Seeded data sets built to hurt bounds and rounding.

`HOSTILE[name](n, d, dtype, seed)` gives `(X, labels)` for any n ≥ 8, d ≥ 1 and float32 or float64, with
the rows shuffled and from 2 to n - 1 clusters, labelled from 0 without gaps.
"""

import numpy as np

HOSTILE = {}


def _hostile(build):
    def generate(n, d, dtype=np.float64, seed=0):
        rng = np.random.default_rng(seed)
        X, labels = build(rng, n, d, narrow=np.dtype(dtype).itemsize < 8)
        order = rng.permutation(n)
        return X[order].astype(dtype), np.unique(labels, return_inverse=True)[1][order]

    HOSTILE[build.__name__] = generate
    return generate


def _even_labels(n, k=8):
    return np.arange(n) % min(k, n // 2)


def _around_centres(rng, labels, d, spread=1.0, box=10.0):
    centres = rng.uniform(-box, box, (labels.max() + 1, d))
    return centres[labels] + spread * rng.normal(size=(len(labels), d)), labels


def _unit_rows(rng, n, d):
    rows = rng.normal(size=(n, d))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@_hostile
def blobs(rng, n, d, narrow):
    return _around_centres(rng, _even_labels(n), d)


@_hostile
def overlapping(rng, n, d, narrow):
    return _around_centres(rng, _even_labels(n), d, spread=8.0)


@_hostile
def rings(rng, n, d, narrow):
    """Every centroid is near the origin, and far from all of its points."""
    labels = _even_labels(n, 5)
    X = 0.02 * rng.normal(size=(n, d))
    X[:, :2] += (1 + labels[:, None]) * _unit_rows(rng, n, min(d, 2))
    return X, labels


@_hostile
def nested(rng, n, d, narrow):
    """One centre and very different spreads, so the nearest centroid says nothing."""
    labels = _even_labels(n, 6)
    return 4.0 ** labels[:, None] * rng.normal(size=(n, d)), labels


@_hostile
def heavy_tails(rng, n, d, narrow):
    X, labels = _around_centres(rng, _even_labels(n), d, spread=0.0)
    return X + rng.standard_cauchy((n, 1)) * rng.normal(size=(n, d)), labels


@_hostile
def far_outliers(rng, n, d, narrow):
    """Two clusters each own a point that dominates all of their moments."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    X[:2] *= [[1e6], [1e12]]
    return X, labels


@_hostile
def outlier_beyond_squares(rng, n, d, narrow):
    """A singleton so far away that its square and the others' cannot share the type's range."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    X[0] *= 1e30 if narrow else 1e140
    labels[0] = -1
    return X, labels


@_hostile
def lattice(rng, n, d, narrow):
    """Copies of one integer pattern at equal steps: a pattern's two neighbours tie exactly."""
    k = min(7, n // 4)
    pattern = rng.integers(-2, 3, (n // (2 * k) + 1, d))
    pattern[::2, 0] = 0  # midway between the neighbours
    mirrored = np.stack([pattern, pattern], axis=1)
    mirrored[:, 1, 0] *= -1
    labels = _even_labels(n, k)
    X = mirrored.reshape(-1, d)[np.arange(n) // k]
    X[:, 0] += 8 * labels
    return X, labels


@_hostile
def far_from_origin(rng, n, d, narrow):
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X + (1e5 if narrow else 1e9) * rng.uniform(1, 2, d), labels


@_hostile
def tight_and_far_apart(rng, n, d, narrow):
    return _around_centres(rng, _even_labels(n), d, box=1e5 if narrow else 1e9)


@_hostile
def two_far_groups(rng, n, d, narrow):
    """Subtracting the mean of all points leaves both groups far away."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X + (1e5 if narrow else 1e9) * (-1.0) ** labels[:, None] * rng.uniform(1, 2, d), labels


@_hostile
def split_clusters(rng, n, d, narrow):
    """Each cluster has a half in both of two far groups, so its own centre is no help either."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X + (1e4 if narrow else 1e7) * rng.choice([-1, 1], (n, 1)) * rng.uniform(1, 2, d), labels


@_hostile
def duplicates(rng, n, d, narrow):
    """Few distinct points. One of them is in two clusters, and one cluster is a single repeated point."""
    labels = _even_labels(n, 4)
    distinct, _ = _around_centres(rng, np.arange(12) % 4, d)
    X = distinct[labels + 4 * rng.integers(0, 3, n) * (labels != 3)]
    X[1] = X[0]
    return X, labels


@_hostile
def singletons(rng, n, d, narrow):
    labels = _even_labels(n, 3)
    X, _ = _around_centres(rng, labels, d, spread=3.0)
    labels[: n // 3] = 3 + np.arange(n // 3)
    return X, labels


@_hostile
def tiny_clusters(rng, n, d, narrow):
    return _around_centres(rng, _even_labels(n, n // 3), d)


@_hostile
def zipf_sizes(rng, n, d, narrow):
    labels = np.minimum(rng.zipf(1.5, n), n // 2)
    labels[:2] = 1, 2
    return _around_centres(rng, labels, d, spread=2.0)


@_hostile
def one_giant(rng, n, d, narrow):
    labels = np.zeros(n, int)
    labels[: 2 + n // 20] = 1 + np.arange(2 + n // 20) % 4
    return _around_centres(rng, labels, d, spread=np.where(labels, 0.5, 6.0)[:, None])


@_hostile
def random_labels(rng, n, d, narrow):
    return rng.normal(size=(n, d)), _even_labels(n)


@_hostile
def elongated(rng, n, d, narrow):
    """Needles in different directions, far longer than the gaps between their centres."""
    X, labels = _around_centres(rng, _even_labels(n), d, spread=0.05)
    return X + 50 * rng.normal(size=(n, 1)) * _unit_rows(rng, 8, d)[labels], labels


@_hostile
def uneven_columns(rng, n, d, narrow):
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X * np.logspace(6, -6, d), labels


@_hostile
def tiny_scale(rng, n, d, narrow):
    """Squares underflow."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X * (1e-30 if narrow else 1e-200), labels


@_hostile
def huge_scale(rng, n, d, narrow):
    """Squares overflow."""
    X, labels = _around_centres(rng, _even_labels(n), d)
    return X * (1e30 if narrow else 1e200), labels
