"""Inputs on which float arithmetic, used plainly, leaves a result without its digits."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import gpumetrics as gm
from tests.geometry_checks import LABELS, POINTS, check_score, check_silhouette


@pytest.mark.large
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("d", [2**14, 10**6])
def test_very_wide_flat_rows(backend, d, metric):
    X = (np.random.default_rng(0).random((8, 1)) * np.ones(d)).astype(np.float32)
    check_silhouette(X, np.arange(8) % 2, metric=metric)
    check_score("dunn_score", X, np.arange(8) % 2, metric=metric)


def test_rows_of_two_columns_are_exactly_correlated_or_opposed(backend):
    X = np.random.default_rng(0).normal(size=(40, 2))
    rises = (X[:, 0] < X[:, 1]).astype(int)
    assert gm.dunn_score(X, rises, metric="correlation") == np.inf
    halved = np.where(rises == 1, 2, np.arange(40) % 2)
    assert gm.dunn_score(X, halved, metric="correlation") == 0
    assert_array_equal(gm.silhouette_samples(X, halved, metric="correlation"), rises)


@pytest.mark.parametrize(("outlier", "gap"), [(1e9, 4), (1e12, 4), (0, 1e-9)])
def test_centroids_whose_sums_cancel(backend, outlier, gap):
    values = np.random.default_rng(0).normal(size=(2, 30))
    values += np.array([[0], [gap]]) - values.mean(axis=1, keepdims=True)
    values[0, :2] += outlier, -outlier
    clusters = [[Fraction(value) for value in row] for row in values.tolist()]
    means = [sum(row) / 30 for row in clusters]
    residuals = [value - mean for row, mean in zip(clusters, means, strict=True) for value in row]
    apart = abs(means[0] - means[1])
    X, labels = values.reshape(-1, 1), np.arange(60) // 30
    davies_bouldin = sum(map(abs, residuals)) / 30 / apart
    calinski_harabasz = 15 * apart**2 * 58 / sum(residual**2 for residual in residuals)
    assert gm.davies_bouldin_score(X, labels) == pytest.approx(float(davies_bouldin), rel=1e-9, abs=0)
    assert gm.calinski_harabasz_score(X, labels) == pytest.approx(float(calinski_harabasz), rel=1e-9, abs=0)


def test_subnormal_float32_distances(backend):
    distances = (cdist(POINTS, POINTS) * 1e-39).astype(np.float32)
    expected = gm.silhouette_score(distances.astype(np.float64), LABELS, metric="precomputed", backend="cpu")
    assert gm.silhouette_score(distances, LABELS, metric="precomputed") == pytest.approx(expected, abs=1e-6)


@pytest.mark.large
@pytest.mark.parametrize("outlier", [0, 3, 7, 30, 1e4])
def test_first_rows_that_lie_far_from_their_centroids(backend, outlier):
    """Sums of squares are first taken about those rows."""
    labels = np.arange(2_000_000) % 2
    X = np.random.default_rng(0).normal(size=(len(labels), 1)) + 0.1 * labels[:, None]
    X[:2] += outlier
    halves = X.reshape(-1, 2).T.astype(np.longdouble)
    expected = halves.mean(axis=1).var() * (len(X) - 2) / halves.var(axis=1).mean()
    assert gm.calinski_harabasz_score(X, labels) == pytest.approx(float(expected), rel=1e-9, abs=0)


@pytest.mark.large
@pytest.mark.parametrize("metric", ["cosine", "sqeuclidean", "euclidean"])
@pytest.mark.parametrize("first", [3000, 7000, 9000])
def test_one_coordinate_that_swamps_a_float32_sum(backend, first, metric):
    X = np.random.default_rng(0).choice([-1, 1], (8000, 128)).astype(np.float32)
    X[:, 0] *= first
    labels = np.arange(len(X)) % 400
    expected = gm.silhouette_score(X.astype(float), labels, metric=metric)
    assert gm.silhouette_score(X, labels, metric=metric) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("metric", "p"), [("euclidean", 2), ("manhattan", 1), ("minkowski", 1.1)])
@pytest.mark.parametrize(("d", "step"), [(128, 1), (2**13, 64)])
def test_many_terms_that_all_round_away(backend, metric, p, d, step):
    """Each is just under half a unit of the first coordinate's term, between the clusters only."""
    labels = np.arange(24) % 2
    X = np.zeros((len(labels), d), np.float32)
    X[:, 1::step] = labels[:, None] * (0.999 * 2.0**-24) ** (1 / p)
    X[:, 0], X[:, -1] = labels, np.linspace(-1, 1, len(labels))
    check_silhouette(X, labels, metric=metric, **({"p": p} if metric == "minkowski" else {}))
