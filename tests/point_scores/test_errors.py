"""Degenerate input gets a defined score. Bad input is refused, with a message that names the argument."""

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import gpumetrics as gm
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, SCORES, check_every_score, check_score, check_silhouette

pytestmark = pytest.mark.usefixtures("backend")

WITH_METRIC = ["silhouette_score", "silhouette_samples", "silhouette", "estimate_silhouette", "dunn_score"]
FUNCTIONS = [*WITH_METRIC, "davies_bouldin_score", "calinski_harabasz_score"]
MATRIX = reference.distances(POINTS).astype(float)


def with_entry(array, value):
    changed = array.copy()
    changed[-1, 0] = value
    return changed


class Annotated:
    """Like an AnnData, it has a shape and rows, but is no matrix."""

    shape = POINTS.shape

    def __len__(self):
        return len(POINTS)

    def __getitem__(self, row):
        raise AssertionError("A row was read.")


BAD_DATA = {
    "nan": (with_entry(POINTS, np.nan), LABELS, "X.*NaN"),
    "inf": (with_entry(POINTS, np.inf), LABELS, "X.*inf"),
    "negative-inf-float32": (with_entry(POINTS, -np.inf).astype(np.float32), LABELS, "X.*inf"),
    "nan-float16": (with_entry(POINTS, np.nan).astype(np.float16), LABELS, "X.*NaN"),
    "nan-in-a-singleton": (with_entry(POINTS, np.nan), np.r_[LABELS[:-1], 3], "X.*NaN"),
    "one-dimension": (POINTS[:, 0], LABELS, "X"),
    "three-dimensions": (POINTS[:, :, None], LABELS, "X"),
    "no-columns": (POINTS[:, :0], LABELS, "X"),
    "no-rows": (POINTS[:0], LABELS[:0], "X|labels"),
    "too-few-labels": (POINTS, LABELS[:-1], "labels"),
    "too-many-labels": (POINTS[:-1], LABELS, "labels"),
    "two-columns-of-labels": (POINTS, np.c_[LABELS, LABELS], "labels"),
    "one-cluster": (POINTS, np.zeros(8, int), "labels"),
    "only-singletons": (POINTS, np.arange(8), "labels"),
    "short-row-in-a-list": ([*POINTS[:-1].tolist(), [1.0]], LABELS, "rows of one length"),
    "none-in-a-list": ([*POINTS[:-1].tolist(), [1.0, None]], LABELS, "X"),
    "set-in-a-list": ([*POINTS[:-1].tolist(), {1.0, 2.0}], LABELS, "X"),
    "text-in-a-list": ([*POINTS[:-1].tolist(), [1.0, "2"]], LABELS, "X"),
    "complex-in-a-list": ([*POINTS[:-1].tolist(), [1.0, np.complex64(1j)]], LABELS, "X"),
    "complex-among-objects": (with_entry(POINTS.astype(object), np.complex128(1j)), LABELS, "X.*complex"),
    "short-arrow-row": (pa.array([*POINTS[:-1].tolist(), [1.0]]), LABELS, "different lengths"),
    "null-arrow-row": (pa.array([*POINTS[:-1].tolist(), None]), LABELS, "null"),
    "null-in-an-arrow-row": (pa.array([*POINTS[:-1].tolist(), [1.0, None]]), LABELS, "X.*NaN"),
    "arrow-numbers": (pa.array(POINTS[:, 0]), LABELS, "X must be 2-D"),
    "arrow-images": (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((8, 2, 2))), LABELS, "flattening"),
    "nan-label": (POINTS, np.r_[LABELS[:-1], np.nan], "labels"),
    "none-label": (POINTS, [*"aaabbbc", None], "labels"),
}
BAD_METRICS = {
    "unknown": (POINTS, {"metric": "euclidian"}, "metric"),
    "zero-p": (POINTS, {"metric": "minkowski", "p": 0}, r"\bp\b"),
    "negative-p": (POINTS, {"metric": "minkowski", "p": -1}, r"\bp\b"),
    "constant-row": (POINTS, {"metric": "correlation"}, "constant"),
    "constant-tenths": (np.c_[POINTS, 2 * POINTS[:, :1]] + 0.1, {"metric": "correlation"}, "constant"),
    "haversine-in-3d": (np.c_[POINTS, LABELS], {"metric": "haversine"}, "(?i)haversine"),
    "not-square": (MATRIX[:, :-1], {"metric": "precomputed"}, "X"),
    "diagonal": (MATRIX + np.eye(8), {"metric": "precomputed"}, "diagonal"),
    "negative-distance": (with_entry(MATRIX, -1), {"metric": "precomputed"}, "(?i)negative"),
    "nan-distance": (with_entry(MATRIX, np.nan), {"metric": "precomputed"}, "NaN"),
    "callable-gives-nan": (POINTS, {"metric": lambda u, v: np.nan}, "NaN"),
    "sparse-nan": (sparse.csr_array(with_entry(POINTS, np.nan)), {}, "NaN"),
    "scales-of-distances": (with_entry(MATRIX * 1e-300, 1e300), {"metric": "precomputed"}, "1e400"),
    "scales-under-a-root": (with_entry(POINTS * 1e-300, 1e300), {"metric": "minkowski", "p": 0.5}, "1e400"),
    "scales-when-squared": (with_entry(POINTS * 1e-300, 1e300), {"metric": "sqeuclidean"}, "1e400"),
    "scales-in-a-sparse-row": (sparse.csr_array(np.c_[POINTS, [1e300] * 8]), {}, "1e280"),
    "zero-jobs": (POINTS, {"n_jobs": 0}, "n_jobs"),
    "zero-memory": (POINTS, {"working_memory": 0}, "working_memory"),
}


@pytest.mark.parametrize("function", FUNCTIONS)
class TestEveryFunction:
    @pytest.mark.parametrize("case", BAD_DATA)
    def test_bad_data(self, function, case):
        X, labels, message = BAD_DATA[case]
        with pytest.raises(ValueError, match=message):
            getattr(gm, function)(X, labels)

    @pytest.mark.parametrize("X", [POINTS + 1j, np.full((8, 2), "oak")], ids=["complex", "text"])
    def test_points_must_be_real_numbers(self, function, X):
        with pytest.raises((TypeError, ValueError), match="X"):
            getattr(gm, function)(X, LABELS)

    def test_a_container_that_is_no_matrix_is_refused_unread(self, function):
        with pytest.raises(TypeError, match=r"X must be an array, not Annotated.*obsm"):
            getattr(gm, function)(Annotated(), LABELS)

    def test_scales_too_far_apart_are_refused(self, function):
        with pytest.raises(ValueError, match="at most 1e400"):
            getattr(gm, function)(with_entry(POINTS * 1e-300, 1e300), np.r_[LABELS[:-1], 3])

    def test_unknown_back_end(self, function):
        with pytest.raises(ValueError, match="backend"):
            getattr(gm, function)(POINTS, LABELS, backend="gpu")

    def test_pandas_indexes_must_agree(self, function):
        pandas = pytest.importorskip("pandas")
        with pytest.raises(ValueError, match="index"):
            getattr(gm, function)(pandas.DataFrame(POINTS), pandas.Series(LABELS)[::-1])


@pytest.mark.parametrize("function", WITH_METRIC)
class TestMetricOptions:
    @pytest.mark.parametrize("case", BAD_METRICS)
    def test_bad_metrics(self, function, case):
        X, options, message = BAD_METRICS[case]
        with pytest.raises(ValueError, match=message):
            getattr(gm, function)(X, LABELS, **options)

    def test_a_misspelt_option_is_not_ignored(self, function):
        with pytest.raises((TypeError, ValueError), match="metrik"):
            getattr(gm, function)(POINTS, LABELS, metrik="cosine")


@pytest.mark.parametrize("sample_size", [0, -3, 0.5])
def test_bad_sample_sizes(sample_size):
    with pytest.raises((TypeError, ValueError), match="sample_size"):
        gm.silhouette_score(POINTS, LABELS, sample_size=sample_size)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
class TestDegenerateInput:
    def test_the_smallest_valid_input(self, dtype):
        check_every_score(POINTS[:3].astype(dtype), np.array([0, 1, 0]))

    def test_one_pair_among_singletons(self, dtype):
        check_every_score(POINTS.astype(dtype), np.r_[0, 0:7])

    @pytest.mark.parametrize("value", [0, 0.1, 1e20])
    def test_one_repeated_point(self, value, dtype):
        X = np.full((8, 3), value, dtype)
        assert [getattr(gm, score)(X, LABELS) for score in SCORES] == [0, 0, np.inf, 1]

    @pytest.mark.parametrize("d", [2, 100])
    def test_distinct_clusters_without_spread(self, d, dtype):
        X = np.random.default_rng(0).normal(size=(3, d)).astype(dtype)[LABELS]
        assert [getattr(gm, score)(X, LABELS) for score in SCORES] == [1, np.inf, 0, np.inf]

    def test_two_of_three_clusters_are_the_same_point(self, dtype):
        X = np.array([[0.1, 0.7], [0.1, 0.7], [5, 5]], dtype)[LABELS]
        assert_array_equal(gm.silhouette_samples(X, LABELS), LABELS == 2)
        assert [getattr(gm, score)(X, LABELS) for score in SCORES[1:]] == [0, np.inf, np.inf]

    def test_zero_rows_under_cosine(self, dtype):
        """Two in one cluster, one in another, and a cluster of nothing else."""
        X = (POINTS * np.array([0, 0, 1, 0, 1, 1, 0, 0])[:, None]).astype(dtype)
        check_silhouette(X, LABELS, metric="cosine")
        check_score("dunn_score", X, LABELS, metric="cosine")

    def test_the_largest_numbers_of_the_type(self, dtype):
        """Even their differences overflow."""
        check_every_score(((POINTS - 2) / 6.5 * np.finfo(dtype).max).astype(dtype), LABELS)

    def test_subnormal_numbers(self, dtype):
        check_every_score(POINTS.astype(dtype) * np.finfo(dtype).smallest_subnormal * 64, LABELS)


def test_rounding_on_a_precomputed_diagonal_is_accepted():
    score = gm.silhouette_score(MATRIX + 1e-15 * np.eye(8), LABELS, metric="precomputed")
    assert score == pytest.approx(reference.silhouette(POINTS, LABELS).score, abs=1e-9)


@pytest.mark.parametrize(
    "metric", [{}, {"metric": "sqeuclidean"}, {"metric": "minkowski", "p": 0.5}], ids=str
)
def test_the_widest_range_of_scales_is_computed(metric):
    X, labels = with_entry(POINTS * 1e-199, 1e200), np.r_[LABELS[:-1], 3]
    check_silhouette(X, labels, **metric)
    check_score("dunn_score", X, labels, **metric)
    check_score("davies_bouldin_score", X, labels)


def test_tiny_sparse_values_beside_others_do_no_harm():
    X = np.c_[POINTS, LABELS * 1e-300]
    expected = reference.silhouette(X, LABELS).score
    assert gm.silhouette_score(sparse.csr_array(X), LABELS) == pytest.approx(expected, abs=1e-9)
