"""Hard cases of Davies-Bouldin and Calinski-Harabasz."""

import numpy as np
import pytest

import gpumetrics as gm
from tests.geometry_checks import (
    CLUSTERS_WITHOUT_SPREAD,
    LABELS,
    ONE_REPEATED_POINT,
    POINTS,
    about,
)

pytestmark = pytest.mark.usefixtures("backend")

DAVIES_BOULDIN = about("davies_bouldin_score", 0.3345167874183792)


class TestDaviesBouldin:
    def test_far_from_the_origin(self):
        assert gm.davies_bouldin_score(POINTS + 1e9, LABELS) == DAVIES_BOULDIN

    def test_small_units_are_not_zero(self):
        assert gm.davies_bouldin_score(POINTS * 1e-9, LABELS) == DAVIES_BOULDIN

    def test_centroids_that_would_drift_if_summed_in_float32(self):
        index = np.arange(200_000)
        X = np.c_[1000 + index % 7 * 0.1 + index % 2, 1000 + index % 5 * 0.1].astype(np.float32)
        assert gm.davies_bouldin_score(X, index % 2) == pytest.approx(0.4567596286564906, rel=0, abs=4e-6)

    def test_coincident_centroids_are_the_worst(self):
        assert gm.davies_bouldin_score(np.array([[-1.0, 0], [1, 0], [0, -3], [0, 3]]), [0, 0, 1, 1]) == np.inf


class TestCalinskiHarabasz:
    def test_clusters_without_spread_are_the_best(self):
        assert gm.calinski_harabasz_score(CLUSTERS_WITHOUT_SPREAD, LABELS) == np.inf

    def test_one_repeated_point_scores_one(self):
        assert gm.calinski_harabasz_score(ONE_REPEATED_POINT, LABELS) == 1

    def test_more_clusters_than_shared_memory_holds(self):
        index = np.arange(26_000)
        X = (index**2 % 1009 + index // 2)[:, None].astype(float)
        assert gm.calinski_harabasz_score(X, index // 2) == pytest.approx(334.23262138181775, rel=0, abs=3e-7)
