"""The generalised Dunn indexes, and inertia."""

import itertools
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import gpumetrics as gm
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, about, by_plans, check_score
from tests.hostile_data import HOSTILE
from tests.large_cases import blobs

pytestmark = pytest.mark.usefixtures("backend")

FORMS = [
    {"separation": separation, "diameter": diameter}
    for separation, diameter in itertools.product(
        ("single", "average", "centroid"), ("complete", "average", "mean_radius", "max_radius")
    )
]
AVERAGES = {"separation": "average", "diameter": "average"}
OF_PAIRS = [form for form in FORMS if form["separation"] != "centroid" and "radius" not in form["diameter"]]


def test_every_form_by_hand():
    X, labels = [[0], [1], [5], [10], [12]], [0, 0, 0, 1, 1]
    lengths = {"single": 5, "centroid": 9, "complete": 5, "mean_radius": 2, "max_radius": 3}
    for form in FORMS:
        expected = lengths.get(form["separation"], 9) / lengths.get(form["diameter"], 10 / 3)
        assert (
            gm.dunn_score(X, labels, **form) == pytest.approx(expected) == reference.dunn(X, labels, **form)
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_data(kind, dtype):
    X, labels = HOSTILE[kind](120, 4, dtype)
    with by_plans(mean_pairs="direct"):
        check_score("dunn_score", X, labels, **AVERAGES)
    check_score("dunn_score", X, labels, metric="cosine", **AVERAGES)
    check_score("dunn_score", X, labels, separation="centroid", diameter="max_radius")
    check_score("inertia", X, labels)


@pytest.mark.parametrize("metric", ["sqeuclidean", "correlation", "manhattan", "cosine"])
def test_forms_that_mix_units(metric):
    X, labels = blobs(60, 3, 5, np.float64)
    X[:2] *= metric != "cosine"
    for form in OF_PAIRS:
        check_score("dunn_score", X * 1e100, labels, metric=metric, **form)
    with traced(mean_pairs="direct") as ran:
        check_score("dunn_score", X, labels, metric=metric, **AVERAGES)
    assert ran["mean_pairs"] == ["direct"] * (metric == "manhattan")


@pytest.mark.parametrize("working_memory", [None, 0.01])
def test_distances_in_blocks(working_memory):
    X, labels = blobs(60, 3, 7, np.float64)
    X[5], X[:2] = X[6], 0
    for form in OF_PAIRS[1:]:
        for points, metric, same in [
            (cdist(X, X), "precomputed", "euclidean"),
            (csr_array(X), "cosine", "cosine"),
            (X, lambda u, v: abs(u - v).sum(), "manhattan"),
        ]:
            found = gm.dunn_score(points, labels, metric=metric, working_memory=working_memory, **form)
            assert found == about("dunn", reference.dunn(X, labels, same, **form))


def test_the_far_field_gives_the_means():
    (X, labels), weights = blobs(900, 2, 3), np.arange(900) % 2 + 1
    with by_plans(mean_pairs="far_field"):
        found = gm.dunn_score(X, labels, sample_weight=weights, working_memory=0.3, **AVERAGES)
    expected = reference.dunn(X.repeat(weights, axis=0), labels.repeat(weights), **AVERAGES)
    assert found == about("dunn", expected, np.float32)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "precomputed"])
def test_whole_weights_repeat_rows(metric):
    (X, labels), weights = blobs(40, 3, 4, np.float64), np.arange(40) % 4
    X[2], labels[2] = 0, 9
    points, repeated = cdist(X, X) if metric == "precomputed" else X, X.repeat(weights, axis=0)
    for form in FORMS if metric == "euclidean" else OF_PAIRS:
        expected = reference.dunn(
            repeated, labels.repeat(weights), metric.replace("precomputed", "l2"), **form
        )
        assert gm.dunn_score(points, labels, metric=metric, sample_weight=weights, **form) == about(
            "", expected
        )


def test_fractional_weights_leave_out_a_copy_at_most():
    weights, X = np.array([0.5, 2.5, 1.0, 1.0]), [[0], [3], [10], [10.5]]
    diameter = 2 * 0.5 * 2.5 * 3 / (0.5 * (3 - 0.5) + 2.5 * (3 - 1))
    assert gm.dunn_score(X, [0, 0, 1, 1], sample_weight=weights, diameter="average") == about(
        "", 7 / diameter
    )


@pytest.mark.large
@pytest.mark.parametrize("form", [AVERAGES, {"separation": "centroid", "diameter": "mean_radius"}])
def test_many_clusters_need_no_square_array(form):
    labels = np.arange(20_000) // 2
    X = np.column_stack([labels * 10.0 + np.arange(20_000) % 2, labels * 0])
    gm.dunn_score(X[:8], labels[:8], **form)
    tracemalloc.start()
    try:
        score, peak = gm.dunn_score(X, labels, working_memory=8, **form), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert score == about("", 10 if form is AVERAGES else 20) and peak < 10_000**2 / 4


def test_in_a_sweep_and_out_of_core(monkeypatch):
    X, labels = blobs(300, 24, 4, np.float64)
    chunked = pytest.importorskip("dask.array").from_array(X, chunks=(110, 24))
    monkeypatch.setenv("GPUMETRICS_MEMORY", "200kB")
    table = gm.evaluate([labels], chunked, scores=["dunn", "inertia"], **AVERAGES)
    assert table["dunn"] == about("", reference.dunn(X, labels, **AVERAGES))
    assert table["inertia"] == about("", reference.inertia(X, labels))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"separation": "complete"}, "separation must be one of single, average, centroid"),
        ({"diameter": None}, "diameter must be one of"),
        ({"diameter": "max_radius", "metric": "cosine"}, "with centroids or radii only"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        gm.dunn_score(POINTS, LABELS, **options)
    with pytest.raises(ValueError, match=message):
        gm.evaluate([LABELS], POINTS, scores="dunn", **options)


@pytest.mark.parametrize(("gap", "precisions"), [(1, 1), (1e-4, 1), (0, 1), (1e-11, 3)])
@pytest.mark.parametrize("plan", ["search", "all_pairs"])
def test_float32_cosine_searches_in_float32(plan, gap, precisions):
    X, labels = blobs(200, 6, 4)
    X[0, 0], labels[:2] = 0, [0, 1]
    X[1] = X[0] + np.eye(6)[0] * gap * 20
    with by_plans(dunn=plan), traced() as ran:
        check_score("dunn_score", X, labels, metric="cosine")
    assert ran["chords"] == ["float32", "float64", "double_double"][:precisions]


class TestInertia:
    def test_it_is_that_of_k_means(self):
        X, weights = blobs(200, 3, 4, np.float64)[0], np.random.default_rng(0).random(200) * 1e-9
        model = KMeans(4, tol=0, random_state=0).fit(X, sample_weight=weights)
        assert gm.inertia(X, model.labels_, sample_weight=weights) == about("", model.inertia_)

    def test_any_number_of_clusters(self):
        table = gm.evaluate(
            [LABELS * 0, LABELS, np.arange(8)], POINTS, scores=["inertia", "calinski_harabasz"]
        )
        assert table["inertia"] == pytest.approx(
            [8 * POINTS.var(axis=0).sum(), reference.inertia(POINTS, LABELS), 0]
        )
        assert np.isnan(table["calinski_harabasz"]).tolist() == [True, False, True]

    def test_best_guards_it_by_coverage(self):
        table = gm.evaluate([LABELS, LABELS - 1], POINTS, scores="inertia", noise=-1)
        with pytest.raises(ValueError, match="min_coverage"):
            table.best("inertia")
        assert table.best("inertia", min_coverage=0) == 1
