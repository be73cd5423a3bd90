"""Every plan against the reference, sample by sample. Inputs this small would never choose most of them."""

import contextlib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.work import Rule
from gpumetrics._inputs.labels import read_labels
from gpumetrics._inputs.metrics import read_metric
from gpumetrics._statistics.geometry import (
    diameter,
    dunn,
    extremes,
    manhattan,
    plain,
    plans,
    pruned,
    separation,
    squared,
)
from gpumetrics._statistics.geometry.nearest import RoundedSearch
from gpumetrics._statistics.geometry.pointset import PointSet
from gpumetrics.internal._call import clusters_of
from tests import reference_points as reference
from tests.geometry_checks import SCORES, accuracy_for, assert_samples, check_score, check_silhouette
from tests.hostile_data import HOSTILE

FLOATS = [np.float32, np.float64]
NORMS = [("manhattan", {}), ("chebyshev", {}), ("minkowski", {"p": 1.5})]
TIGHT_MEMORY = 0.05  # MiB: many blocks, batches and rounds


def _all(space, rows):
    return space.groups.order if rows is None else rows


def _pruned_by(bound):
    return lambda space, rows: plans.pruned(pruned.Search(space), rows, bound)


PLANS = {
    "one_sided": lambda space, rows: plain.one_sided(space, _all(space, rows)),
    "symmetric": lambda space, rows: plain.symmetric(space),
    "separable": lambda space, rows: manhattan.separable(space, _all(space, rows)),
    **{bound.name.lower(): _pruned_by(bound) for bound in pruned.Bound},
}


@pytest.fixture
def force(monkeypatch):
    """Makes the public functions take the named plan, and use every variance that there is."""
    monkeypatch.setattr(pruned.Search, "variance_seconds", 0.0)

    def choose(name):
        def forced(space, rows):
            return PLANS[name if space.has_bounds else "symmetric"](space, rows)

        monkeypatch.setattr(plans, "mean_distances", forced)

    return choose


@contextlib.contextmanager
def space_of(X, labels, metric="euclidean", **options):
    with select_backend(None) as runtime:
        groups, _ = clusters_of(runtime, read_labels(labels, "labels"))
        yield PointSet(runtime, X, read_metric(metric, options)).spaces(groups).current


def check_plans(force, names, X, labels, working_memory=None, **metric):
    expected = reference.silhouette(X, labels, **metric)
    for name in names:
        force(name)
        result = gm.silhouette(X, labels, working_memory=working_memory, **metric)
        assert_samples(result.samples, expected.samples, X.dtype)
        # Of equally near clusters, any will do.
        rows = np.arange(len(X))
        chosen, nearest = (
            expected.mean_distances[rows, result.neighbors],
            expected.mean_distances[rows, expected.neighbors],
        )
        scale = np.maximum(nearest, expected.mean_distances[rows, labels])
        assert (result.neighbors != labels).all()
        assert (chosen - nearest <= accuracy_for(X.dtype).sample * scale).all()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_euclidean_plans_on_hostile_data(backend, force, kind, dtype):
    for seed, d in enumerate([2, 17]):
        check_plans(force, ["symmetric", "centre", "variance"], *HOSTILE[kind](230, d, dtype, seed))


@pytest.mark.large
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_bounds_in_any_dimension(backend, force, kind, dtype):
    for seed, (n, d) in enumerate([(900, 2), (900, 3), (700, 8), (400, 70), (40, 1500)]):
        check_plans(force, ["eigenvalue", "variance"], *HOSTILE[kind](n, d, dtype, seed))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_other_norms_on_hostile_data(backend, force, kind, dtype):
    X, labels = HOSTILE[kind](150, 3, dtype, 3)
    for metric, options in NORMS:
        names = ["symmetric", "centre", *(["separable"] if metric == "manhattan" else [])]
        check_plans(force, names, X, labels, metric=metric, **options)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
@pytest.mark.parametrize("kind", HOSTILE)
def test_centroids_searched_in_float32_on_hostile_data(backend, monkeypatch, kind, metric):
    monkeypatch.setattr(squared, "_repays_float32", lambda *_: True)
    monkeypatch.setattr(squared, "_MOST_REDONE", 1)
    for seed, d in enumerate([2, 40]):
        check_silhouette(*HOSTILE[kind](150, d, np.float32, seed), metric=metric)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(("offset", "is_searched_whole"), [(0, True), (1000, False)])
def test_float32_is_tried_on_all_rows_only_where_it_resolves(backend, monkeypatch, offset, is_searched_whole):
    lengths, nearest = [], RoundedSearch.nearest
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    monkeypatch.setattr(
        RoundedSearch,
        "nearest",
        lambda self, rows, labels: lengths.append(len(rows)) or nearest(self, rows, labels),
    )
    X = (np.random.default_rng(0).normal(size=(6000, 64)) + offset).astype(np.float32)
    labels = np.arange(6000) % 3000
    found = gm.silhouette_samples(X, labels, metric="cosine")
    assert (len(X) in lengths) == is_searched_whole
    assert_samples(found, gm.silhouette_samples(X.astype(float), labels, metric="cosine"), np.float32)


@pytest.mark.parametrize(
    "metric", [{}, {"metric": "chebyshev"}, {"metric": "minkowski", "p": 0.5}], ids=["l2", "max", "root"]
)
def test_all_norms_agree_on_a_line(backend, force, metric):
    check_plans(force, ["separable"], *HOSTILE["overlapping"](150, 1), **metric)


@pytest.mark.backends("cpu")
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_a_line_does_without_pairs(backend, metric):
    line = np.linspace(0, 1, 40_000)[:, None]
    with space_of(line, np.arange(len(line)) % 2, metric) as space:
        assert plans.choose_plan(space).name == "separable"


@pytest.mark.parametrize("kind", ["zipf_sizes", "singletons", "one_giant", "overlapping"])
def test_plans_in_many_rounds(backend, force, kind):
    X, labels = HOSTILE[kind](700, 4, np.float32, 4)
    check_plans(force, ["symmetric", "centre", "variance"], X, labels, TIGHT_MEMORY)
    check_plans(force, ["separable"], X, labels, TIGHT_MEMORY, metric="manhattan")


@pytest.mark.parametrize("name", ["one_sided", "separable", "centre", "variance"])
def test_plans_for_some_rows(backend, name):
    X, labels = HOSTILE["zipf_sizes"](400, 3, np.float64, 5)
    with space_of(X, labels, "manhattan" if name == "separable" else "euclidean") as space:
        rows = space.backend.asarray(np.arange(3, 400, 7))
        for part, whole in zip(PLANS[name](space, rows), plain.symmetric(space), strict=True):
            assert_allclose(space.backend.to_host(part), space.backend.to_host(whole[rows]), rtol=1e-12)


def test_each_bound_rules_out_more(backend, monkeypatch):
    monkeypatch.setattr(pruned.Search, "variance_seconds", 0.0)
    rng = np.random.default_rng(0)
    labels = np.arange(1200) % 12
    X = (rng.normal(size=(1200, 24)) + 0.8 * rng.normal(size=(12, 24))[labels]) * np.linspace(1, 1.5, 24)
    with space_of(X, labels) as space:
        search, rows = pruned.Search(space), space.groups.order
        best, guesses = search.guess(rows)
        [by_centre] = search.survivors(rows, best, guesses, pruned.Bound.CENTRE)
        [by_eigenvalue] = search.survivors(rows, best, guesses, pruned.Bound.VARIANCE)
        by_variance = search.refine(rows, best, by_eigenvalue)
    assert len(by_centre.rows) > 1.2 * len(by_eigenvalue.rows) > 2 * len(by_variance.rows) > 0


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(
    ("k", "box", "metric", "expected"),
    [
        (50, 10, "euclidean", "pruned"),
        (2, 10, "euclidean", "symmetric"),
        (20, 0, "chebyshev", "symmetric"),
        (2, 10, "manhattan", "separable"),
        (39_000, 10, "euclidean", "one-sided"),
    ],
)
def test_the_plan_suits_the_data(backend, k, box, metric, expected):
    rng = np.random.default_rng(0)
    labels = np.arange(40_000) % k
    X = rng.uniform(-box, box, (k, 32))[labels] + rng.normal(size=(40_000, 32))
    with space_of(X.astype(np.float32), labels, metric) as space:
        assert plans.choose_plan(space).name.startswith(expected)


@pytest.mark.parametrize("cells", [separation._cluster_cells, separation._spatial_cells])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", HOSTILE)
def test_dunn_by_bounds_on_hostile_data(backend, monkeypatch, kind, dtype, cells):
    def by_cells(space):
        found = extremes.Extreme(Rule.NEAREST)
        if not space.has_bounds:
            found.visit_between(space)
            return found.distance
        search = cells(space)
        search.seed(found)
        search.search(found)
        return found.distance

    # Few first guesses, so that the bounds have to find the answer.
    monkeypatch.setattr(separation, "_PILOT_ROWS", 1)
    monkeypatch.setattr(separation, "_FIRST_PAIRS", 1)
    monkeypatch.setattr(separation, "_spatial_count", lambda space: 7)
    monkeypatch.setattr(diameter, "_FIRST_ROWS", 1)
    monkeypatch.setattr(diameter, "_repays_bounds", lambda space, plain_seconds: True)
    monkeypatch.setattr(dunn, "separation", by_cells)
    monkeypatch.setattr(dunn, "seconds", lambda *_: np.inf)
    for seed, (d, metric) in enumerate([(2, "euclidean"), (9, "euclidean"), (3, "manhattan"), (4, "cosine")]):
        check_score("dunn_score", *HOSTILE[kind](280, d, dtype, seed), metric=metric)


@pytest.mark.large
@pytest.mark.parametrize("kind", HOSTILE)
def test_the_chosen_plans_match_all_pairs_on_larger_data(backend, monkeypatch, force, kind):
    X, labels = HOSTILE[kind](30_000, 3, np.float32, 6)
    chosen = gm.silhouette_samples(X, labels), gm.dunn_score(X, labels)
    force("one_sided")
    monkeypatch.setattr(separation, "_pass_seconds", lambda space, cells: np.inf)
    monkeypatch.setattr(diameter, "_repays_bounds", lambda space, plain_seconds: False)
    assert_samples(chosen[0], gm.silhouette_samples(X, labels), np.float32)
    assert chosen[1] == pytest.approx(gm.dunn_score(X, labels), rel=1e-6, abs=0)


@pytest.mark.backends("emulated")
def test_cards_without_tensor_cores_take_direct_differences(backend, emulator, force, monkeypatch):
    X, labels = HOSTILE["blobs"](200, 40, np.float32)
    for capability, method in [("90", "TENSOR"), ("75", "SQUARED")]:
        monkeypatch.setattr(emulator, "compute_capability", capability)
        emulator.launches.clear()
        check_plans(force, ["symmetric"], X, labels)
        assert [name for name in emulator.launches if "tile_sums" in name] == [f"tile_sums<float, {method}>"]


@pytest.mark.backends("emulated")
@pytest.mark.parametrize("score", SCORES)
def test_launches_and_waits_do_not_grow_with_the_clusters(backend, emulator, force, monkeypatch, score):
    force("variance")
    searched = []

    def by_cells(space):
        found, search = extremes.Extreme(Rule.NEAREST), separation._cluster_cells(space)
        search.seed(found)
        search.search(found)
        searched.append(space.k)
        return found.distance

    monkeypatch.setattr(separation, "_FIRST_PAIRS", 3)
    monkeypatch.setattr(diameter, "_repays_bounds", lambda space, plain_seconds: True)
    monkeypatch.setattr(dunn, "separation", by_cells)
    monkeypatch.setattr(dunn, "seconds", lambda *_: np.inf)
    counts = []
    for k in (3, 150):
        X, labels = np.random.default_rng(0).normal(size=(600, 2)), np.arange(600) % k
        launches, waits = emulator.launches.total(), emulator.synchronisations
        getattr(gm, score)(X, labels)
        counts.append([emulator.launches.total() - launches, emulator.synchronisations - waits])
    assert (np.array(counts[1]) <= counts[0]).all()
    assert searched == [3, 150] * (score == "dunn_score")
