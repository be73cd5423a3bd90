"""Distances that the caller supplies are distances, all of them, or the call says why not."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import gpumetrics as gm
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, assert_samples

pytestmark = pytest.mark.usefixtures("backend")

MATRIX = cdist(POINTS, POINTS)
CALLS = [gm.silhouette_score, gm.dunn_score, lambda X, labels, **metric: gm.evaluate([labels], X, **metric)]


def without(row, column):
    matrix = MATRIX.copy()
    matrix[row, column] = 0
    return csr_array(matrix)


INCOMPLETE = {
    "nearest neighbours": kneighbors_graph(POINTS, 2, mode="distance"),
    "a radius": radius_neighbors_graph(POINTS, 9, mode="distance"),
    "one triangle": csr_array(np.triu(MATRIX)),
    "one entry above the diagonal": without(0, 7),
    "one entry below it": without(7, 6),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", INCOMPLETE)
def test_a_sparse_matrix_that_lacks_distances_is_refused(call, name):
    with pytest.raises(ValueError, match=r"lacks distances.*neighbour graph"):
        call(INCOMPLETE[name], LABELS, metric="precomputed")


@pytest.mark.parametrize("measure", [pairwise_distances, lambda X: cdist(X, X)])
@pytest.mark.parametrize("working_memory", [None, 0.01])
def test_copies_of_a_point_need_no_entries(measure, working_memory):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(9, 5))[rng.integers(9, size=60)], np.arange(60) % 3
    matrix = measure(X)
    found = gm.silhouette_samples(
        csr_array(matrix), labels, metric="precomputed", working_memory=working_memory
    )
    assert (matrix == 0).sum() > 2 * len(X)
    assert_samples(found, reference.silhouette(matrix, labels, "precomputed").samples)


def test_a_stored_zero_is_a_distance():
    matrix = csr_array(MATRIX)
    matrix.data[0] = 0
    expected = reference.silhouette(matrix.toarray(), LABELS, "precomputed").samples
    assert_samples(gm.silhouette_samples(matrix, LABELS, metric="precomputed"), expected)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("scale", [1, 1e-20])
def test_negative_distances_are_refused(call, scale):
    with pytest.raises(ValueError, match="negative distances"):
        call(POINTS, LABELS, metric=lambda u, v: scale * (abs(u - v).sum() - 4))
    with pytest.raises(ValueError, match="negative values"):
        call(scale * (MATRIX - 2) * (MATRIX > 0), LABELS, metric="precomputed")


@pytest.mark.parametrize("form", ["float64", "float32", "sparse", "callable"])
def test_a_distance_that_rounding_made_negative_is_zero(form):
    X, labels = POINTS[[0, 0, 1, 3, 4]], [0, 1, 0, 1, 1]
    exact = cdist(X, X).astype(np.float32 if form == "float32" else np.float64)
    rounded = np.where(exact == 0, -2 * np.finfo(exact.dtype).eps, exact)
    given, metric = {
        "sparse": (csr_array(rounded), "precomputed"),
        "callable": (np.arange(5)[:, None], lambda u, v: rounded[int(u[0]), int(v[0])]),
    }.get(form, (rounded, "precomputed"))
    assert gm.dunn_score(given, labels, metric=metric) == 0
    expected = gm.silhouette_samples(exact, labels, metric="precomputed")
    assert_samples(gm.silhouette_samples(given, labels, metric=metric), expected)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("X", [POINTS, -POINTS.astype(int), POINTS * 0.2], ids=["degrees", "south", "barely"])
def test_a_latitude_beyond_the_pole_is_refused(call, X):
    with pytest.raises(ValueError, match=r"latitude.*radians"):
        call(X, LABELS, metric="haversine")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_poles_are_latitudes_in_any_type(dtype):
    X = np.radians(np.array([[90, 0], [80, 10], [-90, 300], [-85, -20]], dtype))
    labels, matrix = [0, 0, 1, 1], haversine_distances(X.astype(np.float64))
    expected = reference.silhouette(matrix, labels, "precomputed").samples
    assert_samples(gm.silhouette_samples(X, labels, metric="haversine"), expected, dtype)
