"""The reference and the hostile data are themselves checked, since so much is checked against them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn import metrics

from tests import reference_points as reference
from tests.hostile_data import HOSTILE


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "correlation", "cityblock", "chebyshev", "minkowski"]
)
def test_distances_are_scipys(metric):
    X, _ = HOSTILE["nested"](50, 5)
    power = {"p": 0.7} if metric == "minkowski" else {}
    matrix = reference.distances(X, metric, **power).astype(float)
    assert_allclose(matrix, cdist(X, X, metric, **power), rtol=1e-13, atol=1e-14)


def test_scores_are_scikit_learns():
    X, labels = HOSTILE["zipf_sizes"](120, 4)
    assert_allclose(
        reference.silhouette(X, labels).samples, metrics.silhouette_samples(X, labels), atol=1e-12
    )
    assert reference.davies_bouldin(X, labels) == pytest.approx(metrics.davies_bouldin_score(X, labels))
    assert reference.calinski_harabasz(X, labels) == pytest.approx(metrics.calinski_harabasz_score(X, labels))


def test_dunn_by_hand():
    assert reference.dunn([[0], [2], [5], [9]], [0, 0, 1, 1]) == 3 / 4


def test_tiny_angles_keep_their_digits():
    X = np.array([[2.0**40, 2.0**40], [2.0**40 + 1, 2.0**40 - 1], [3, 3]])
    matrix = reference.distances(X, "cosine")
    assert float(matrix[0, 1] * 2.0**81) == pytest.approx(1, rel=1e-15)
    assert matrix[0, 2] == 0


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_data_can_always_be_scored(name):
    for n, d, dtype in [(8, 1, np.float32), (9, 2, np.float64), (301, 17, np.float32)]:
        X, labels = HOSTILE[name](n, d, dtype, seed=n)
        assert (X.shape, X.dtype) == ((n, d), dtype)
        assert np.isfinite(X).all()
        assert 2 <= len(set(labels)) < n


def test_the_lattice_has_exact_ties():
    expected = reference.silhouette(*HOSTILE["lattice"](140, 3), "manhattan")
    nearest = expected.distances_to(expected.neighbors)
    assert ((expected.mean_distances == nearest[:, None]).sum(axis=1) > 1).sum() > 20
