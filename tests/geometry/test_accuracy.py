"""The geometric scores against the reference: on hostile data, and at the edges of tiles."""

import numpy as np
import pytest

from tests.geometry_checks import check_every_score, check_score, check_silhouette
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")

both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])
hostile = pytest.mark.parametrize("name", HOSTILE)

METRICS = {
    "sqeuclidean": {"metric": "sqeuclidean"},
    "cosine": {"metric": "cosine"},
    "correlation": {"metric": "correlation"},
    "manhattan": {"metric": "manhattan"},
    "chebyshev": {"metric": "chebyshev"},
    "minkowski-3": {"metric": "minkowski", "p": 3},
    "minkowski-half": {"metric": "minkowski", "p": 0.5},
}
TILE_EDGES = [4, 8, 16, 32, 64, 128, 256]


def check_pairwise_scores(X, labels, **metric):
    check_silhouette(X, labels, **metric)
    check_score("dunn_score", X, labels, **metric)


def touching_clusters(sizes, d, dtype):
    """They overlap, so that no bound spares a tile and a lost row or column changes the result."""
    rng = np.random.default_rng([d, *sizes])
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return (rng.normal(size=(len(labels), d)) + 0.3 * labels[:, None]).astype(dtype), labels


@hostile
@both_precisions
@pytest.mark.parametrize(("n", "d"), [(200, 2), (90, 70)])
def test_euclidean(name, n, d, dtype):
    check_every_score(*HOSTILE[name](n, d, dtype, seed=1))


@pytest.mark.large
@hostile
@pytest.mark.parametrize(("n", "d", "dtype"), [(1200, 3, np.float64), (1000, 10, np.float32)])
def test_euclidean_on_clusters_large_enough_for_bounds(name, n, d, dtype):
    check_pairwise_scores(*HOSTILE[name](n, d, dtype, seed=2))


@hostile
@both_precisions
@pytest.mark.parametrize("metric", METRICS)
def test_other_metrics(metric, name, dtype):
    X, labels = HOSTILE[name](60, 5, dtype, seed=3)
    varies = np.ptp(X, axis=1) > 0  # a constant row has no correlation
    check_pairwise_scores(X[varies], labels[varies], **METRICS[metric])


@both_precisions
@pytest.mark.parametrize("metric", METRICS)
def test_other_metrics_over_several_tiles(metric, dtype):
    check_pairwise_scores(*touching_clusters([131, 33], 18, dtype), **METRICS[metric])


@both_precisions
@pytest.mark.parametrize("edge", TILE_EDGES)
@pytest.mark.parametrize("step", [-1, 0, 1])
class TestTileEdges:
    def test_cluster_sizes(self, edge, step, dtype):
        check_every_score(*touching_clusters([edge + step, edge - step], 3, dtype))

    def test_sample_counts(self, edge, step, dtype):
        check_every_score(*touching_clusters([edge // 2, edge // 2 + step], 3, dtype))

    def test_cluster_counts(self, edge, step, dtype):
        check_every_score(*touching_clusters([2, 3] + [1] * (edge + step - 2), 3, dtype))

    def test_widths(self, edge, step, dtype):
        check_every_score(*touching_clusters([19, 9, 5], edge + step, dtype))


@both_precisions
@pytest.mark.parametrize("d", [1, 2, 4095, 4096, 4097])
def test_extreme_widths(d, dtype):
    check_every_score(*touching_clusters([9, 6, 2], d, dtype))


@both_precisions
@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_long_sums_of_coordinates_keep_their_digits(metric, dtype):
    check_pairwise_scores(*touching_clusters([9, 6, 2], 4096, dtype), metric=metric)
