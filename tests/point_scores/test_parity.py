"""Changing the import is the whole migration: the geometric scores take scikit-learn's options."""

import inspect

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import datasets, metrics

import gpumetrics as gm
from gpumetrics._geometry.distances import blocks
from tests import reference_points as reference
from tests.geometry_checks import about, accuracy_for, assert_samples, by_plans, true_score
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")

X, LABELS = HOSTILE["overlapping"](70, 5)
SHARED_FUNCTIONS = [
    "silhouette_score",
    "silhouette_samples",
    "davies_bouldin_score",
    "calinski_harabasz_score",
]
TINY_MEMORY = 0.01  # MiB: a few rows of distances


def uphill(u, v, climb=3.0):
    """An asymmetric distance."""
    return np.abs(u - v).sum() + climb * max(v[0] - u[0], 0)


def assert_matches_matrix(matrix, points, labels=LABELS, **options):
    expected = reference.silhouette(matrix, labels, "precomputed").samples
    assert_samples(gm.silhouette_samples(points, labels, **options), expected, points.dtype)
    dunn = reference.dunn(matrix, labels, "precomputed")
    assert gm.dunn_score(points, labels, **options) == about("dunn_score", dunn, points.dtype)


def assert_matches_scikit_learn(points, **options):
    assert_samples(
        gm.silhouette_samples(points, LABELS, **options),
        metrics.silhouette_samples(points, LABELS, **options),
    )


@pytest.mark.parametrize("name", SHARED_FUNCTIONS)
def test_signatures_extend_scikit_learns(name):
    ours = inspect.signature(getattr(gm, name)).parameters
    for parameter in inspect.signature(getattr(metrics, name)).parameters.values():
        if parameter.kind != parameter.VAR_KEYWORD:
            found = ours[parameter.name]
            assert (found.kind, found.default) == (parameter.kind, parameter.default)


@pytest.mark.parametrize("name", SHARED_FUNCTIONS)
@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_real_data(name, load):
    points, labels = load(return_X_y=True)
    assert getattr(gm, name)(points, labels) == pytest.approx(
        getattr(metrics, name)(points, labels), abs=1e-7
    )


@pytest.mark.parametrize("sample_size", [30, 70, 1000])
@pytest.mark.parametrize("seed", [int, np.random.RandomState])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_the_same_sample_is_drawn(metric, seed, sample_size):
    points = cdist(X, X, uphill) if metric == "precomputed" else X
    options = {"metric": metric, "sample_size": sample_size}
    expected = metrics.silhouette_score(points, LABELS, random_state=seed(5), **options)
    score = gm.silhouette_score(points, LABELS, random_state=seed(5), **options)
    assert score == about("silhouette_score", expected)


def test_without_a_seed_the_sample_follows_numpys_global_state():
    state = np.random.get_state()
    expected = metrics.silhouette_score(X, LABELS, sample_size=30)
    np.random.set_state(state)
    assert gm.silhouette_score(X, LABELS, sample_size=30) == about("silhouette_score", expected)


@pytest.mark.parametrize(
    "metric",
    [
        *["euclidean", "l2", "sqeuclidean", "cosine", "correlation", "manhattan", "l1", "cityblock"],
        *["chebyshev", "minkowski", "braycurtis", "canberra", "seuclidean", "mahalanobis"],
    ],
)
def test_metrics_of_real_numbers(metric):
    assert_matches_scikit_learn(X, metric=metric)


@pytest.mark.parametrize(
    "metric", ["dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
)
def test_metrics_of_booleans(metric):
    bits = HOSTILE["overlapping"](70, 24)[0] > 0
    expected = metrics.silhouette_samples(bits, LABELS, metric=metric)
    assert_samples(gm.silhouette_samples(bits, LABELS, metric=metric), expected, bits.dtype)


def test_a_scipy_metric_that_scikit_learn_lacks():
    assert_matches_matrix(cdist(np.abs(X), np.abs(X), "jensenshannon"), np.abs(X), metric="jensenshannon")


@pytest.mark.parametrize(
    "options",
    [
        *({"metric": "minkowski", "p": p} for p in (0.5, 1, 1.5, 2, 7, np.inf)),
        {"metric": "minkowski", "p": 3, "w": np.arange(5.0)},
        {"metric": "minkowski", "w": np.arange(1.0, 6)},
        {"metric": "seuclidean", "V": np.arange(1.0, 6)},
        {"metric": "mahalanobis", "VI": np.eye(5) + 0.3},
    ],
    ids=lambda options: "-".join(str(value if np.isscalar(value) else key) for key, value in options.items()),
)
def test_parameters_of_metrics(options):
    assert_matches_scikit_learn(X, **options)
    assert_matches_matrix(cdist(X, X, **options), X, **options)


@pytest.mark.parametrize(
    ("metric", "parameter"),
    [("seuclidean", {"V": X.var(axis=0, ddof=1)}), ("mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))})],
)
def test_parameters_come_from_all_of_x_and_not_from_each_block(metric, parameter):
    assert_matches_matrix(cdist(X, X, metric, **parameter), X, metric=metric, working_memory=TINY_MEMORY)


def test_haversine():
    places = np.random.default_rng(0).uniform(-1, 1, (70, 2)) * [np.pi / 2, np.pi]
    assert_matches_scikit_learn(places, metric="haversine")
    assert_matches_matrix(metrics.pairwise.haversine_distances(places), places, metric="haversine")


def test_haversine_takes_longitudes_of_any_size():
    places = np.random.default_rng(0).uniform(-1, 1, (70, 2)) * [1.5, 1.7e308]
    matrix = metrics.pairwise.haversine_distances(np.arctan2(np.sin(places), np.cos(places)))
    assert_matches_matrix(matrix, places, metric="haversine")


def test_correlation_of_the_smallest_floats():
    steps = np.random.default_rng(0).permuted(np.tile([0.0, 1, 1, 0, 1, 3], (70, 1)), axis=1)
    steps[::2] = steps[::2] > 0
    assert_matches_matrix(reference.distances(steps, "correlation"), steps * 5e-324, metric="correlation")


@pytest.mark.parametrize("metric", ["canberra", "seuclidean", "russellrao"])
def test_wide_rows_take_half_of_scipys_distances(metric, monkeypatch):
    wide, computed = HOSTILE["overlapping"](70, 40)[0].clip(0), []
    monkeypatch.setattr(blocks, "_TASK_COORDINATES", 1)
    expected = metrics.silhouette_samples(wide > 0 if metric == "russellrao" else wide, LABELS, metric=metric)
    monkeypatch.setattr(
        "scipy.spatial.distance.cdist",
        lambda left, right, *rest, **more: (
            computed.append(len(left) * len(right)) or cdist(left, right, *rest, **more)
        ),
    )
    assert_samples(gm.silhouette_samples(wide, LABELS, metric=metric), expected)
    assert 0.5 < sum(computed) / 70**2 < 0.6


@pytest.mark.parametrize("d", [5, 40])
def test_distances_between_two_noise_rows_may_be_undefined(d):
    points, labels = np.abs(HOSTILE["overlapping"](70, d)[0]), LABELS.copy()
    points[:2], labels[:2] = 0, -1
    found = gm.silhouette(points, labels, metric="braycurtis", noise=-1).samples
    assert_samples(found[2:], metrics.silhouette_samples(points[2:], labels[2:], metric="braycurtis"))
    with pytest.raises(ValueError, match="NaN"):
        gm.silhouette(points, labels, metric="braycurtis")


def test_a_callable_on_wide_rows_is_not_mirrored():
    wide = HOSTILE["overlapping"](70, 40)[0]
    assert_matches_matrix(cdist(wide, wide, uphill), wide, metric=uphill)


def test_a_symmetric_callable():
    assert_matches_scikit_learn(X, metric=lambda u, v: np.sqrt(np.abs(u - v)).sum())


@pytest.mark.parametrize("working_memory", [None, TINY_MEMORY])
class TestAsymmetricDistances:
    def test_callable_with_a_parameter(self, working_memory):
        matrix = cdist(X, X, uphill, climb=9.0)
        assert_matches_matrix(matrix, X, metric=uphill, climb=9.0, working_memory=working_memory)

    @pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8])
    @pytest.mark.parametrize("order", ["C", "F"])
    def test_precomputed(self, order, dtype, working_memory):
        matrix = cdist(X, X, uphill).clip(max=255).astype(dtype, order=order)
        assert_matches_matrix(matrix, matrix, metric="precomputed", working_memory=working_memory)


def test_precomputed_rows_are_read_as_scikit_learn_reads_them():
    assert_matches_scikit_learn(cdist(X, X, uphill), metric="precomputed")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev", "canberra"])
@pytest.mark.parametrize(
    "resources", [{"n_jobs": 1}, {"n_jobs": 2}, {"n_jobs": -1}, {"working_memory": TINY_MEMORY}], ids=str
)
def test_resources_do_not_change_the_result(metric, resources):
    matrix = metrics.pairwise_distances(X, metric=metric)
    assert_matches_matrix(matrix, X, metric=metric, **resources)


def documents(dtype):
    """Mostly zeros, with empty rows, and near-duplicates for which a product of rows would cancel."""
    rng = np.random.default_rng(4)
    dense = rng.uniform(size=(70, 90)) * (rng.uniform(size=(70, 90)) < 0.1)
    dense[[3, 40]] = 0
    copies = LABELS >= 6
    dense[copies] = dense[copies][0] * (1 + 1e-4 * rng.normal(size=(copies.sum(), 90)))
    return dense.astype(dtype)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
class TestSparsePoints:
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("working_memory", [None, TINY_MEMORY])
    @pytest.mark.parametrize("plan", ["all_pairs", "centroids"])
    def test_against_the_reference(self, metric, dtype, working_memory, plan):
        dense = documents(dtype)
        matrix = reference.distances(dense, metric)
        with by_plans(**{"sparse": plan} if metric in ("sqeuclidean", "cosine") else {}):
            assert_matches_matrix(
                matrix, sparse.csr_array(dense), metric=metric, working_memory=working_memory
            )

    @pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
    def test_formats(self, metric, container):
        dense = documents(np.float32)
        samples = gm.silhouette_samples(container(dense), LABELS, metric=metric)
        assert samples.dtype == accuracy_for(np.float32).dtype
        assert_samples(samples, reference.silhouette(dense, LABELS, metric).samples, np.float32)

    def test_repeated_entries_are_summed_without_touching_the_input(self, metric):
        dense = documents(np.float64)
        halves = sparse.csr_array(dense / 2)
        doubled = (halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr)
        points = sparse.csr_array(doubled, shape=dense.shape)
        expected = true_score("silhouette_score", dense, LABELS, metric=metric)
        assert gm.silhouette_score(points, LABELS, metric=metric) == about("silhouette_score", expected)
        assert points.nnz == 2 * halves.nnz

    def test_a_sample(self, metric):
        points = sparse.csr_array(documents(np.float64)[LABELS < 6])
        options = {"metric": metric, "sample_size": 30, "random_state": 1}
        expected = metrics.silhouette_score(points, LABELS[LABELS < 6], **options)
        assert gm.silhouette_score(points, LABELS[LABELS < 6], **options) == about(
            "silhouette_score", expected
        )


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_sparse_matrix_of_distances(backend, dtype):
    places = np.random.default_rng(0).integers(6, size=40)
    distances = abs(places[:, None] - places).astype(dtype)
    labels, options = np.arange(40) % 3, {"metric": "precomputed"}
    found = gm.silhouette_samples(sparse.csr_array(distances), labels, working_memory=0.01, **options)
    np.testing.assert_allclose(found, gm.silhouette_samples(distances, labels, **options), atol=1e-7)
    with pytest.raises(ValueError, match="diagonal"):
        gm.silhouette_score(sparse.csr_array(distances + 1), labels, **options)
