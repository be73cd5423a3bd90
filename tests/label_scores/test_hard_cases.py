"""Inputs on which a plausible implementation is silently wrong. The values are from exact arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm

pytestmark = pytest.mark.usefixtures("backend")

NO_LABELS = np.array([], dtype=int)


def near(value, tolerance=1e-12):
    return pytest.approx(value, rel=0, abs=tolerance)


def runs(n, length):
    return np.arange(n, dtype=np.int32) // length


class TestLargeCounts:
    def test_products_of_pair_counts_pass_int64(self):
        assert gm.adjusted_rand_score(runs(180_000, 60_000), runs(180_000, 77_000)) == near(
            0.45292559050033965
        )

    def test_products_of_margins_pass_int32(self):
        assert gm.mutual_info_score(runs(180_000, 60_000), runs(180_000, 77_000)) == near(0.5792074466047046)

    def test_a_table_of_five_billion_cells(self):
        true = runs(210_000, 3)
        assert gm.adjusted_rand_score(true, np.roll(true, -1)) == near(0.33332698403627986)

    def test_margins_of_a_supplied_table_multiply_past_int64(self):
        table = [[4 * 10**9, 10**9], [10**9, 4 * 10**9]]
        assert gm.mutual_info_score(None, None, contingency=table) == near(0.19274475702175742)


class TestAdjustedMutualInformation:
    def test_many_clusters_of_one_size(self):
        score = gm.adjusted_mutual_info_score(runs(6000, 10), runs(6000, 12), average_method="geometric")
        assert score == near(0.7977730422091729, 1e-10)

    def test_singletons_on_both_sides_are_the_same_partition(self):
        assert gm.adjusted_mutual_info_score(np.arange(4), np.array([9, 2, 7, 5])) == 1

    def test_singletons_on_one_side_are_zero_over_zero_under_min(self):
        assert gm.adjusted_mutual_info_score(np.arange(59) % 3, np.arange(59), average_method="min") == near(
            0
        )

    def test_one_different_pair_among_singletons(self):
        score = gm.adjusted_mutual_info_score(np.r_[0, 0, 2:1000], np.r_[0, 1, 2, 2, 4:1000])
        assert score == near(-2.002006010022042e-06, 1e-10)

    @pytest.mark.large
    def test_every_term_is_within_a_millionth_of_log_n(self):
        true, pred = np.r_[0, 0, 2, 2, 4 : 10**7], np.r_[0, 0, 2, 3, 4, 4, 6 : 10**7]
        assert gm.adjusted_mutual_info_score(true, pred) == near(0.49999999999997996, 1e-10)

    def test_empty_labelings_are_the_same_partition(self):
        assert gm.adjusted_mutual_info_score(NO_LABELS, NO_LABELS) == 1


class TestDegenerateLabels:
    def test_single_clusters_are_the_same_partition(self):
        assert gm.normalized_mutual_info_score(np.full(7, 2), np.full(7, -5)) == 1

    def test_a_refinement_scores_exactly_one_under_min(self):
        assert gm.normalized_mutual_info_score(runs(6, 2), np.arange(6), average_method="min") == 1

    def test_one_cluster_has_exactly_no_entropy(self):
        assert gm.homogeneity_completeness_v_measure(np.full(207, 4), np.full(207, 1)) == (1, 1, 1)

    def test_v_measure_of_independent_labelings(self):
        assert gm.v_measure_score(runs(12, 4), np.arange(12) % 4) == near(0)

    def test_v_measure_at_beta_zero_is_its_limit(self):
        assert gm.v_measure_score(np.ones(6, int), runs(6, 2), beta=0.0) == near(0)

    def test_fowlkes_mallows_without_pairs(self):
        assert gm.fowlkes_mallows_score(np.arange(5), np.arange(5)[::-1]) == 0

    def test_mutual_information_of_nothing(self):
        assert gm.mutual_info_score(NO_LABELS, NO_LABELS) == 0


class TestLabelValues:
    def test_integers_that_collide_as_int32_or_float64(self):
        true = np.array([2**63 - 1, -(2**63), 2**53, 2**53 + 1, 2**32, 0, 0, 2**63 - 1])
        top = 2**64 - 1
        pred = np.array([top, top - 1, 0, 0, top, 0, top - 1, top], dtype=np.uint64)
        expected = [[0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 0], [1, 0, 0], [0, 0, 2]]
        assert_array_equal(gm.contingency_matrix(true, pred), expected)

    def test_text_in_an_object_array(self):
        true = np.array(["oak", "elm", "oak", "", "elm", "fir", "fir"], dtype=object)
        pred = np.array(["x", "y", "x", "x", "yy", "y", "y"])
        assert gm.mutual_info_score(true, pred) == near(0.8062004214655206)

    def test_fractions_differ_and_signed_zeros_do_not(self):
        true = np.array([0.0, -0.0, 0.25, 0.25, 0.75, 0.75, 0.75])
        assert gm.adjusted_rand_score(true, np.array([1, 1, 2, 2, 2, 3, 3])) == near(0.475)

    def test_the_table_refuses_nan(self):
        with pytest.raises(ValueError, match="labels_true"):
            gm.contingency_matrix(np.array([0, 0, np.nan, np.nan, 1, 1]), runs(6, 2))

    def test_a_number_and_its_text_are_not_merged(self):
        with pytest.raises(TypeError, match="labels_true"):
            gm.adjusted_rand_score([1, 1, "1", "1", 2, 2], runs(6, 2))

    def test_a_column_is_not_broadcast(self):
        with pytest.raises(ValueError, match="labels_true"):
            gm.adjusted_rand_score(runs(6, 2)[:, None], runs(6, 3))

    def test_a_single_label_is_not_broadcast(self):
        with pytest.raises(ValueError, match="labels_pred"):
            gm.rand_score(runs(6, 2), np.array([0]))
