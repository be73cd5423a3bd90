"""DBCV against the reference, its invariances, and its limits."""

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._geometry.dbcv import spanning_trees
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, by_plans
from tests.hostile_data import HOSTILE
from tests.large_cases import blobs

pytestmark = pytest.mark.usefixtures("backend")

# In float32, rounding splits or swaps the cores of these, as the manual allows.
TIED_CORES = ("lattice", "uneven_columns")


def about(value, dtype=np.float64):
    return pytest.approx(value, rel=0, abs=1e-9 if dtype == np.float64 else 1e-5)


def check(X, labels, **metric):
    assert gm.dbcv_score(X, labels, **metric) == about(reference.dbcv(X, labels, **metric), X.dtype)


def test_a_case_worked_by_hand():
    """The cores are 3/2, 4/3, 12/5 and 3, 3. The first tree joins 0 and 3 to the point 1."""
    X, labels = [[0], [1], [3], [10], [13], [50], [99]], [0, 0, 0, 1, 1, 2, -1]
    expected = 3 / 7 * (9 - 2.4) / 9 + 2 / 7 * (9 - 3) / 9
    assert gm.dbcv_score(X, labels) == about(expected) == reference.dbcv(X, labels)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_data(monkeypatch, kind, dtype):
    monkeypatch.setattr("gpumetrics._geometry.regions.voronoi_count", lambda space: 5)
    for seed, (d, metric) in enumerate([(2, "euclidean"), (3, "sqeuclidean"), (9, "euclidean")]):
        X, labels = HOSTILE[kind](150, d, np.float64 if kind in TIED_CORES else dtype, seed)
        with traced(density_separation="voronoi") as ran:
            check(X, labels, metric=metric)
        assert ran["density_separation"] == ["voronoi"] or kind == "outlier_beyond_squares"


@pytest.mark.parametrize("plan", ["all_pairs", "voronoi"])
@pytest.mark.parametrize(
    "metric",
    [{"metric": name} for name in ("manhattan", "cosine", "correlation")] + [{"metric": "minkowski", "p": 3}],
)
def test_metrics(metric, plan):
    with by_plans(density_separation=plan):
        check(*blobs(300, 4, 3, np.float64), **metric)


def test_haversine_on_the_equator_is_the_distance_on_a_line():
    X, labels = blobs(120, 2, 3, np.float64)
    X *= [0, 0.02]
    assert gm.dbcv_score(X, labels, "haversine") == about(reference.dbcv(X, labels))


@pytest.mark.parametrize("d", [1, 33, 4096])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_width_overflows(d, dtype):
    check(*blobs(24, d, 2, dtype))


def test_nested_lobes_take_many_rounds(monkeypatch):
    rounds, join = [], spanning_trees._Components.join
    monkeypatch.setattr(spanning_trees._Components, "join", lambda *given: rounds.append(1) or join(*given))
    lobes = (np.arange(640)[:, None] >> np.arange(2, 9) & 1) @ 5.0 ** np.arange(1, 8)
    X = np.random.default_rng(0).normal(size=(640, 8)) + lobes[:, None]
    check(X, np.arange(640) // 512)
    assert len(rounds) >= 6


@pytest.mark.parametrize("seed", range(6))
def test_tiny_clusters_of_repeated_integers(seed):
    """Most distances and cores tie, so the coordinates decide."""
    random = np.random.default_rng(seed)
    labels = np.arange(40).repeat(random.integers(1, 4 + seed, 40)) - 1
    X = random.integers(3, size=(len(labels), 1 + seed % 3)) + 2.0 * (labels[:, None] % 9)
    check(X, labels)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_the_order_of_rows_and_powers_of_two_change_no_bit(dtype):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=200)
    X = (random.integers(2, size=(200, 11)) + labels[:, None]).astype(dtype)
    score, order = gm.dbcv_score(X, labels), random.permutation(200)
    assert gm.dbcv_score(X[order] * 4, labels[order]) == score


@pytest.mark.parametrize("scale", [1e-300, 0.3, 1e300])
def test_the_scale_does_not_matter(scale):
    assert gm.dbcv_score(POINTS * scale, LABELS) == about(reference.dbcv(POINTS, LABELS))


@pytest.mark.parametrize(
    ("change", "precisions"),
    [("none", ["float32"]), ("near copy", ["float32", "float64"]), ("offset", ["float64", "double_double"])],
)
def test_cosine_widens_only_when_it_must(change, precisions):
    X, labels = blobs(90, 12, 3)
    if change == "near copy":
        X[0, 0], labels[1] = 1e-3, labels[0]
        X[1] = X[0]
        X[1, 0] = np.nextafter(X[0, 0], 1)
    with traced() as ran:
        check(X.astype(np.float64) + 1e7 if change == "offset" else X, labels, metric="cosine")
    assert ran["dbcv"] == precisions


def test_rows_that_only_rounding_makes_equal_are_noticed():
    X, labels = blobs(90, 12, 3)
    X[0, 0], labels[1] = 0, labels[0]
    X[1] = X[0]
    X[1, 0] = 1e-45
    with traced() as ran:
        gm.dbcv_score(X, labels, "cosine")
    assert ran["dbcv"] == ["float32", "float64"]


def test_copies_of_one_point():
    assert gm.dbcv_score(np.ones((8, 2)), LABELS) == 0
    assert gm.dbcv_score(LABELS[:, None] * [1, 2], LABELS) == 1


@pytest.mark.large
def test_100_000_clusters():
    labels = np.arange(300_000) // 3
    X = np.column_stack([labels % 400, labels // 400]) * 10.0 + np.tile(
        [[0, 0], [1, 0], [2, 0]], (100_000, 1)
    )
    with traced() as ran:
        assert gm.dbcv_score(X, labels) == about(1 - 1.6**0.5 / 10)
    assert ran["density_separation"] == ["voronoi"]


class TestNoise:
    LABELS = np.array([0, 0, 0, 1, 1, 1, -1, -1])

    def test_another_label_or_none(self):
        expected = reference.dbcv(POINTS, self.LABELS)
        assert gm.dbcv_score(POINTS, list("aaabbb??"), noise="?") == about(expected)
        assert gm.dbcv_score(POINTS, self.LABELS, noise=None) == about(reference.dbcv(POINTS, LABELS))

    def test_a_sweep_asks_for_it(self):
        runs = {"named": LABELS, "minus": self.LABELS, "text": self.LABELS.astype(str)}
        table = gm.evaluate(runs, POINTS, scores=["dbcv", "silhouette"])
        assert np.isnan(table["dbcv"]).tolist() == [False, True, True]
        assert "noise=-1" in table.reasons["minus"]["dbcv"] and list(table.reasons["text"]) == ["dbcv"]
        found = gm.evaluate([self.LABELS], POINTS, scores="dbcv", noise=-1)["dbcv"]
        assert found == about(reference.dbcv(POINTS, self.LABELS))

    def test_dropped_samples_are_not_counted(self):
        found = gm.evaluate([[0, 0, 0, 1, 1, 1, None, None]], POINTS, scores="dbcv", missing="drop")
        assert found["dbcv"] == about(reference.dbcv(POINTS[:6], LABELS[:6]))


def test_weights_leave_it_undefined():
    table = gm.evaluate([LABELS], POINTS, scores="dbcv", sample_weight=np.ones(8))
    assert table.reasons == {0: {"dbcv": "DBCV takes no sample_weight"}}


@pytest.mark.parametrize(
    ("labels", "metric", "message"),
    [
        ([0, 0, 0, 1, 2, 3, -1, -1], "euclidean", "at least 2 clusters of more than one point, not 1"),
        ([-1] * 8, "euclidean", "not 0"),
        (LABELS, "canberra", "no precomputed, callable or SciPy metric"),
        (LABELS, "cosine", "row of zeros"),
    ],
)
def test_errors(labels, metric, message):
    with pytest.raises(ValueError, match=message):
        gm.dbcv_score(POINTS, labels, metric)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_out_of_core(monkeypatch, metric):
    X, labels = blobs(400, 24, 10, np.float64)
    expected = about(reference.dbcv(X, labels, metric))
    chunked = pytest.importorskip("dask.array").from_array(X, chunks=(150, 24))
    monkeypatch.setenv("GPUMETRICS_MEMORY", "200kB")
    with by_plans(density_separation="voronoi"):
        assert gm.dbcv_score(X, labels, metric) == expected
    assert gm.dbcv_score(chunked, labels, metric) == expected


def test_a_cluster_beyond_the_limit_names_one_that_would_do(monkeypatch):
    X, labels = blobs(400, 24, 2, np.float64)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "64KiB")
    with pytest.raises(MemoryError, match=r"one of 200 points .* at least 1MB"):
        gm.dbcv_score(X, labels)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "1MB")
    check(X, labels)
