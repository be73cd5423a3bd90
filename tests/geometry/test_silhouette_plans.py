"""Every plan against the reference, sample by sample. Inputs this small would never choose most of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from gpumetrics._geometry.dunn import separation
from gpumetrics._geometry.silhouette import all_pairs, plans, pruned
from gpumetrics._plans import traced
from tests.geometry_checks import (
    SCORES,
    assert_samples,
    by_plans,
    check_plans,
    check_silhouette,
    space_of,
)
from tests.hostile_data import HOSTILE

FLOATS = [np.float32, np.float64]
NORMS = [("manhattan", {}), ("chebyshev", {}), ("minkowski", {"p": 1.5})]
TIGHT_MEMORY = 0.05  # MiB: many blocks, batches and rounds


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_euclidean_plans_on_hostile_data(backend, kind, dtype):
    for seed, d in enumerate([2, 17]):
        check_plans(["symmetric", "centre", "variance"], *HOSTILE[kind](230, d, dtype, seed))


@pytest.mark.large
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_bounds_in_any_dimension(backend, kind, dtype):
    for seed, (n, d) in enumerate([(900, 2), (900, 3), (700, 8), (400, 70), (40, 1500)]):
        check_plans(["eigenvalue", "variance"], *HOSTILE[kind](n, d, dtype, seed))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_other_norms_on_hostile_data(backend, kind, dtype):
    X, labels = HOSTILE[kind](150, 3, dtype, 3)
    for metric, options in NORMS:
        names = ["symmetric", "centre", *(["separable"] if metric == "manhattan" else [])]
        check_plans(names, X, labels, metric=metric, **options)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
@pytest.mark.parametrize("kind", HOSTILE)
def test_centroids_searched_in_float32_on_hostile_data(backend, kind, metric):
    for seed, d in enumerate([2, 40]):
        with by_plans(centroid_search="float32"):
            check_silhouette(*HOSTILE[kind](150, d, np.float32, seed), metric=metric)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(("offset", "plan"), [(0, "float32"), (1000, "float64")])
def test_float32_is_tried_on_all_rows_only_where_it_resolves(backend, offset, plan):
    X = (np.random.default_rng(0).normal(size=(6000, 64)) + offset).astype(np.float32)
    labels = np.arange(6000) % 3000
    with traced() as ran:
        found = gm.silhouette_samples(X, labels, metric="cosine", n_jobs=2)
    assert ran["centroid_search"][0] == plan
    assert_samples(found, gm.silhouette_samples(X.astype(float), labels, metric="cosine"), np.float32)


@pytest.mark.parametrize(
    "metric", [{}, {"metric": "chebyshev"}, {"metric": "minkowski", "p": 0.5}], ids=["l2", "max", "root"]
)
def test_all_norms_agree_on_a_line(backend, metric):
    check_plans(["separable"], *HOSTILE["overlapping"](150, 1), **metric)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_a_line_does_without_pairs(backend, metric):
    line = np.linspace(0, 1, 40_000)[:, None]
    with traced() as ran:
        gm.silhouette_score(line, np.arange(len(line)) % 2, metric=metric)
    assert ran["silhouette"] == ["separable"]


@pytest.mark.parametrize("kind", ["zipf_sizes", "singletons", "one_giant", "overlapping"])
def test_plans_in_many_rounds(backend, kind):
    X, labels = HOSTILE[kind](700, 4, np.float32, 4)
    check_plans(["symmetric", "centre", "variance"], X, labels, TIGHT_MEMORY)
    check_plans(["separable"], X, labels, TIGHT_MEMORY, metric="manhattan")


@pytest.mark.parametrize("name", ["one_sided", "separable", "centre", "variance"])
def test_plans_for_some_rows(backend, name):
    X, labels = HOSTILE["zipf_sizes"](400, 3, np.float64, 5)
    with space_of(X, labels, "manhattan" if name == "separable" else "euclidean") as space:
        rows = space.backend.asarray(np.arange(3, 400, 7))
        with by_plans(silhouette=name):
            found = plans.mean_distances(space, rows)
        for part, whole in zip(found, all_pairs.symmetric(space), strict=True):
            assert_allclose(space.backend.to_host(part), space.backend.to_host(whole[rows]), rtol=1e-12)


def test_each_bound_rules_out_more(backend):
    rng = np.random.default_rng(0)
    labels = np.arange(1200) % 12
    X = (rng.normal(size=(1200, 24)) + 0.8 * rng.normal(size=(12, 24))[labels]) * np.linspace(1, 1.5, 24)
    with space_of(X, labels) as space:
        search, rows = pruned.Search(space), space.groups.order
        search.repays_variance = np.ones(12, bool)
        best, guesses = search.guess(rows)
        [by_centre] = search.survivors(rows, best, guesses, pruned.Bound.CENTRE)
        [by_eigenvalue] = search.survivors(rows, best, guesses, pruned.Bound.VARIANCE)
        by_variance = search.refine(rows, best, by_eigenvalue)
    assert len(by_centre.rows) > 1.2 * len(by_eigenvalue.rows) > 2 * len(by_variance.rows) > 0


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(
    ("k", "box", "metric", "expected"),
    [
        (50, 10, "euclidean", "centre"),
        (2, 10, "euclidean", "symmetric"),
        (20, 0, "chebyshev", "symmetric"),
        (2, 10, "manhattan", "separable"),
        (39_000, 10, "euclidean", "one_sided"),
    ],
)
def test_the_plan_suits_the_data(backend, k, box, metric, expected):
    rng = np.random.default_rng(0)
    labels = np.arange(40_000) % k
    X = rng.uniform(-box, box, (k, 32))[labels] + rng.normal(size=(40_000, 32))
    with traced() as ran:
        gm.silhouette_score(X.astype(np.float32), labels, metric=metric)
    assert ran["silhouette"] == [expected]


@pytest.mark.large
@pytest.mark.parametrize("kind", HOSTILE)
def test_the_chosen_plans_match_all_pairs_on_larger_data(backend, kind):
    X, labels = HOSTILE[kind](30_000, 3, np.float32, 6)
    chosen = gm.silhouette_samples(X, labels), gm.dunn_score(X, labels)
    with by_plans(silhouette="one_sided", separation="all_pairs"), traced(diameter="all_pairs"):
        assert_samples(chosen[0], gm.silhouette_samples(X, labels), np.float32)
        assert chosen[1] == pytest.approx(gm.dunn_score(X, labels), rel=1e-6, abs=0)


@pytest.mark.backends("emulated")
def test_cards_without_tensor_cores_take_direct_differences(backend, emulator, monkeypatch):
    X, labels = HOSTILE["blobs"](200, 40, np.float32)
    for capability, method in [("90", "TENSOR"), ("75", "SQUARED")]:
        monkeypatch.setattr(emulator, "card", emulator.card._replace(compute_capability=capability))
        emulator.launches.clear()
        check_plans(["symmetric"], X, labels)
        assert [name for name in emulator.launches if "tile_sums" in name] == [f"tile_sums<float, {method}>"]


@pytest.mark.backends("emulated")
@pytest.mark.parametrize("score", SCORES)
def test_launches_and_waits_do_not_grow_with_the_clusters(backend, emulator, monkeypatch, score):
    monkeypatch.setattr(separation, "_FIRST_PAIRS", 3)
    plans = {
        "silhouette_score": {"silhouette": "variance"},
        "dunn_score": {"dunn": "search", "separation": "clusters", "diameter": "outermost"},
    }
    counts = []
    for k in (3, 150):
        X, labels = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) % k
        launches, waits = emulator.launches.total(), emulator.synchronisations
        with by_plans(**plans.get(score, {})):
            getattr(gm, score)(X, labels)
        counts.append([emulator.launches.total() - launches, emulator.synchronisations - waits])
    assert (np.array(counts[1]) <= counts[0]).all()
