"""`gm.silhouette`: each sample's score and nearest cluster, each cluster's mean, and noise."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, about, accuracy_for, assert_samples
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")


def assert_nearest(neighbors, labels, expected, dtype):
    """Any cluster that is as near as the nearest, to within rounding, is a right answer."""
    assert np.isin(neighbors, labels).all()
    assert (neighbors != labels).all()
    least = expected.distances_to(expected.neighbors)
    assert (expected.distances_to(neighbors) <= least * (1 + accuracy_for(dtype).relative)).all()


def assert_means(result, labels, samples, dtype=np.float64):
    assert type(result.score) is float
    assert result.score == about("silhouette_score", samples.mean(), dtype)
    means = {label: samples[labels == label].mean() for label in set(labels.tolist())}
    assert result.by_cluster == pytest.approx(means, rel=0, abs=accuracy_for(dtype).sample)


def check_details(X, labels, metric="euclidean"):
    result, expected = gm.silhouette(X, labels, metric=metric), reference.silhouette(X, labels, metric)
    assert_samples(result.samples, expected.samples, X.dtype)
    assert_nearest(result.neighbors, labels, expected, X.dtype)
    assert_means(result, labels, expected.samples, X.dtype)


@pytest.mark.parametrize("name", HOSTILE)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hostile_data(name, dtype):
    X, labels = HOSTILE[name](120, 4, dtype, seed=7)
    check_details(X, 40 - 3 * labels)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine", "manhattan", "chebyshev", "precomputed"])
@pytest.mark.parametrize("name", ["lattice", "singletons"])
def test_other_metrics(metric, name):
    X, labels = HOSTILE[name](70, 4)
    check_details(reference.distances(X).astype(float) if metric == "precomputed" else X, labels, metric)


def test_results_carry_the_users_labels():
    result = gm.silhouette(POINTS, ["west"] * 3 + ["east"] * 3 + ["north"] * 2)
    assert list(result.neighbors) == ["north", "north", "east", "west", "west", "west", "west", "west"]
    assert set(result.by_cluster) == {"west", "east", "north"}


def test_device_input_gives_device_arrays(to_device, to_host):
    points = to_device(POINTS.copy())
    result = gm.silhouette(points, to_device(10 * LABELS))
    assert type(result.samples) is type(result.neighbors) is type(points)
    assert_array_equal(to_host(result.neighbors), reference.silhouette(POINTS, 10 * LABELS).neighbors)


class TestNoise:
    @pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
    @pytest.mark.parametrize("noise", [-1, 3, "3"])
    def test_scores_zero_and_is_nobodys_neighbour(self, noise, metric):
        X, labels = HOSTILE["overlapping"](90, 3)
        labels = (labels - 1).astype(type(noise))
        kept = labels != noise
        expected = reference.silhouette(
            X[kept], labels[kept], "euclidean" if metric == "precomputed" else metric
        )
        points = reference.distances(X).astype(float) if metric == "precomputed" else X
        result = gm.silhouette(points, labels, metric=metric, noise=noise)
        assert_samples(result.samples[kept], expected.samples)
        assert_array_equal(result.samples[~kept], 0)
        assert_array_equal(result.neighbors[kept], expected.neighbors)
        assert_array_equal(result.neighbors[~kept], noise)
        assert result.score == about("silhouette_score", expected.samples.sum() / len(X))
        assert set(result.by_cluster) == set(labels[kept].tolist())

    def test_minus_one_is_a_cluster_unless_named(self):
        check_details(POINTS, LABELS - 1)

    def test_a_label_that_does_not_occur_changes_nothing(self):
        assert_array_equal(
            gm.silhouette(POINTS, LABELS, noise=-1).samples, gm.silhouette(POINTS, LABELS).samples
        )

    @pytest.mark.parametrize("labels", [[-1] * 8, [-1] * 4 + [0] * 4], ids=["no-cluster", "one-cluster"])
    def test_two_clusters_must_remain(self, labels):
        with pytest.raises(ValueError, match="labels"):
            gm.silhouette(POINTS, labels, noise=-1)
