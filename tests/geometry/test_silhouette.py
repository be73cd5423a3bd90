"""Hard cases of the silhouette."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from tests.geometry_checks import (
    LABELS,
    ONE_REPEATED_POINT,
    POINTS,
    about,
    assert_samples,
)

pytestmark = pytest.mark.usefixtures("backend")

SILHOUETTE = about("silhouette_score", 0.6962629448872849)


class TestSilhouette:
    def test_two_far_groups_that_no_one_centre_serves(self):
        X, labels = np.r_[POINTS + 1e9, POINTS - 1e9], np.r_[LABELS, LABELS + 3]
        assert gm.silhouette_score(X, labels) == SILHOUETTE

    def test_squares_that_underflow(self):
        assert gm.silhouette_score(POINTS * 1e-200, LABELS) == SILHOUETTE

    def test_an_outlier_that_no_one_float32_scale_serves(self):
        X = np.r_[POINTS, [[1e30, 0]]].astype(np.float32)
        assert gm.silhouette_score(X, np.r_[LABELS, 3]) == pytest.approx(0.6189003954553645, rel=0, abs=1e-6)

    def test_one_repeated_point_scores_zero(self):
        assert_array_equal(gm.silhouette_samples(ONE_REPEATED_POINT, LABELS), np.zeros(8))

    def test_unsorted_gapped_labels_with_a_singleton(self):
        samples = gm.silhouette_samples(POINTS, np.array([40, 40, 40, -1, -1, 900, 6, 6]))
        assert_samples(samples[:3], [0.7161468878146952, 0.7215876486607322, 0.7047905892437215])
        assert_samples(samples[3:], [0, 0.2928932188134525, 0, 0.724593132282056, 0.6868906484745354])

    def test_a_zero_row_is_at_cosine_distance_one_from_the_others(self):
        assert gm.silhouette_score(POINTS, LABELS, metric="cosine") == pytest.approx(
            0.36861459494814663, rel=0, abs=1e-9
        )

    def test_column_major_points(self):
        samples = gm.silhouette_samples(np.asfortranarray(POINTS), LABELS, metric="manhattan")
        assert_samples(samples, [5 / 7, 41 / 56, 41 / 56, 2 / 3, 13 / 20, 16 / 23, 8 / 11, 7 / 10])

    def test_the_centroid_is_no_bound_for_minkowski_below_one(self):
        index = np.arange(600)
        odd, labels = index % 2, index // 100
        X = np.c_[index % 7 * odd, index % 11 * (1 - odd)] + 0.5 * labels[:, None]
        assert gm.silhouette_score(X, labels, metric="minkowski", p=0.5) == pytest.approx(
            0.15996540039769608, rel=0, abs=1e-9
        )

    def test_a_precomputed_diagonal_must_be_zero(self):
        matrix = np.abs(POINTS[:, None] - POINTS).sum(axis=-1) + np.eye(8)
        with pytest.raises(ValueError, match="diagonal"):
            gm.silhouette_score(matrix, LABELS, metric="precomputed")

    def test_one_cluster_is_refused(self):
        with pytest.raises(ValueError, match="labels"):
            gm.silhouette_score(POINTS, np.zeros(8, int))

    def test_nan_is_refused(self):
        with pytest.raises(ValueError, match="NaN"):
            gm.silhouette_score(np.where(POINTS == 7, np.nan, POINTS), LABELS)
