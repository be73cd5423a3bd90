"""`evaluate` against single calls and the reference."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import gpumetrics as gm
from gpumetrics._geometry.dispersion import Dispersion
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, SCORES, about, accuracy_for, true_score
from tests.hostile_data import HOSTILE

POINT_SCORES = [score.removesuffix("_score") for score in SCORES]


def sweep_of(X, labels):
    """Related and unrelated clusterings, with a renamed copy."""
    ranks, rng = X[:, 0].argsort().argsort(), np.random.default_rng(0)
    cuts = [ranks * k // len(X) for k in (2, 3, 7, 40)]
    return np.array([labels, *cuts, rng.integers(5, size=len(X)), 9 - labels])


@pytest.fixture
def shared():
    """Forces shared tiles, and has an entry for each clustering that they served."""
    with traced(sweep="shared") as ran:
        yield ran["sweep"]


def test_scores_equal_single_calls(backend, to_device):
    X, truth = HOSTILE["overlapping"](150, 3)
    runs = sweep_of(X, truth)
    table = gm.evaluate(
        to_device(runs), to_device(X), truth, [*POINT_SCORES, "ami", "accuracy"], average_method="max"
    )
    for index, labels in enumerate(runs):
        for score in SCORES:
            assert table[score.removesuffix("_score")][index] == about(score, getattr(gm, score)(X, labels))
        comparison = gm.compare(truth, labels, average_method="max")
        for score in ("ami", "accuracy"):
            assert table[score][index] == pytest.approx(comparison[score], abs=1e-14)
    assert table.names == list(range(7))
    assert_array_equal(table["n_clusters"], [8, 2, 3, 7, 40, 5, 8])
    assert_array_equal(table["coverage"], 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_shared_tiles_on_hostile_data(backend, shared, kind, dtype):
    X, labels = HOSTILE[kind](163, 3, dtype)
    runs = sweep_of(X, labels)
    expected = [reference.silhouette(X, run).score for run in runs]
    assert_allclose(
        gm.evaluate(runs, X, scores="silhouette")["silhouette"], expected, 0, accuracy_for(dtype).mean
    )
    assert len(shared) == 6


@pytest.mark.parametrize("n", [31, 32, 33, 64, 65, 129])
def test_shared_tiles_at_the_edges_of_spans(backend, shared, n):
    X, labels = HOSTILE["blobs"](n, 2)
    runs = [labels, labels // 2, np.arange(n) // 17]
    expected = [reference.silhouette(X, run, "manhattan").score for run in runs]
    assert_allclose(gm.evaluate(runs, X, metric="manhattan")["silhouette"], expected, 0, 1e-12)
    assert len(shared) == 3


@pytest.mark.parametrize("working_memory", [None, 0.1])
@pytest.mark.parametrize("metric", ["precomputed", "canberra", "cosine", "sparse", "minkowski"])
def test_other_metrics_and_containers(backend, shared, metric, working_memory):
    X, labels = HOSTILE["overlapping"](300, 4)
    runs = sweep_of(X, labels)
    options = {"sparse": {}, "minkowski": {"metric": metric, "p": 3}}.get(metric, {"metric": metric})
    X = {"precomputed": cdist(X, X), "sparse": csr_array(X)}.get(metric, X)
    table = gm.evaluate(runs, X, working_memory=working_memory, **options)
    assert table.columns == ["silhouette", "n_clusters", "coverage"]
    assert_allclose(table["silhouette"], [gm.silhouette_score(X, run, **options) for run in runs], 0, 1e-12)
    assert bool(shared) == (metric != "cosine")  # Its closed form needs no tiles.


@pytest.mark.parametrize("is_shared", [False, True])
def test_noise_counts_as_zero_and_missing_labels_not_at_all(backend, request, is_shared):
    served = request.getfixturevalue("shared") if is_shared else []
    X, labels = HOSTILE["overlapping"](120, 3)
    kept = np.arange(120) % 4 > 0
    runs = {"noisy": np.where(kept, labels, -1), "gappy": np.where(kept, labels, np.nan), "whole": labels}
    table = gm.evaluate(runs, X, scores=POINT_SCORES, missing="drop", noise=-1)
    for score in SCORES:
        value, [noisy, gappy, _] = (
            true_score(score, X[kept], labels[kept]),
            table[score.removesuffix("_score")],
        )
        assert gappy == about(score, value)
        assert noisy == about(score, value * (0.75 if score == "silhouette_score" else 1))
    assert_array_equal(table["coverage"], [0.75, 0.75, 1])
    assert len(served) == 3 * is_shared


def test_identical_partitions_are_scored_once(backend, monkeypatch):
    calls, measure = [], Dispersion._measure
    monkeypatch.setattr(Dispersion, "_measure", lambda *given: calls.append(1) or measure(*given))
    # The last has the same sizes and first rows as the others.
    runs = [[0, 1, 0, 1, 0, 1, 0, 1], list("babababa"), [0, 1, 1, 0, 0, 1, 0, 1]]
    table = gm.evaluate(runs, POINTS, scores=["davies_bouldin", "calinski_harabasz"])
    assert len(calls) == 2
    assert_allclose(
        table["davies_bouldin"], [reference.davies_bouldin(POINTS, np.array(run)) for run in runs]
    )


def test_degenerate_clusterings_lose_only_their_own_scores(backend):
    runs = {"one": [0] * 8, "good": LABELS, "singletons": range(8), "noise": [-1] * 8}
    table = gm.evaluate(runs, POINTS, LABELS, noise=-1)
    assert table.columns[:-2] == [
        "ari",
        "nmi",
        "ami",
        "jaccard",
        "fowlkes_mallows",
        "silhouette",
        "davies_bouldin",
        "calinski_harabasz",
    ]
    assert_array_equal(np.isnan(table["silhouette"]), [True, False, True, True])
    assert_array_equal(table["ari"], [0, 1, 0, 0])
    assert_array_equal(table["n_clusters"], [1, 3, 8, 0])
    assert list(table.reasons) == ["one", "singletons", "noise"]
    assert "Number of labels is 1" in table.reasons["one"]["silhouette"]
    assert "one has no silhouette, davies_bouldin, calinski_harabasz: Number" in str(table)
    assert table.best("silhouette") == table.best("davies_bouldin") == "good"


def test_best_knows_the_direction_and_distrusts_discarding():
    runs = {"poor": [0, 1] * 4, "good": LABELS, "choosy": [0, -1, 0, -1, -1, -1, 2, 2]}
    table = gm.evaluate(runs, POINTS, LABELS, ["silhouette", "davies_bouldin", "vi"], noise=-1)
    assert table.best("silhouette") == table.best("vi") == "good"
    with pytest.raises(ValueError, match="min_coverage="):
        table.best("davies_bouldin")
    assert table.best("davies_bouldin", min_coverage=0.9) == "good"
    assert table.best("davies_bouldin", min_coverage=0) == "choosy"
    with pytest.raises(ValueError, match="must be one of silhouette, davies_bouldin, vi"):
        table.best("coverage")
    with pytest.raises(ValueError, match="No clustering has"):
        gm.evaluate([[0] * 8], POINTS).best("silhouette")


def test_names_stay_text():
    table = gm.evaluate({"<b>\x1b[2J\n": LABELS, "日本": LABELS}, labels_true=LABELS, scores="ari")
    assert str(table).splitlines() == [
        "clustering       ari  n_clusters  coverage",
        "<b>\\x1b[2J\\n  1.0000           3    1.0000",
        "日本          1.0000           3    1.0000",
    ]
    assert "&lt;b&gt;" in table._repr_html_() and "<b>" not in table._repr_html_()


def test_frames_go_in_and_come_out():
    pd = pytest.importorskip("pandas")
    runs = pd.DataFrame({"a": LABELS, "b": list("xxyyyyzz")})
    table = pickle.loads(pickle.dumps(gm.evaluate(runs, pd.DataFrame(POINTS), pd.Series(LABELS))))
    frame = table.to_pandas()
    assert list(frame.index) == ["a", "b"] and list(frame.columns) == table.columns
    assert frame.loc["b", "silhouette"] == pytest.approx(gm.silhouette_score(POINTS, runs["b"]))
    with pytest.raises(ValueError, match="different pandas indexes"):
        gm.evaluate(runs, pd.DataFrame(POINTS, index=range(1, 9)))
    with pytest.raises(ValueError, match="different pandas indexes"):
        gm.evaluate([LABELS], pd.DataFrame(POINTS, index=range(1, 9)), pd.Series(LABELS))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to score"),
        ({"X": POINTS, "scores": ["ari"]}, "needs labels_true"),
        ({"labels_true": LABELS, "scores": ["dunn"]}, "needs X"),
        ({"X": POINTS, "scores": ["silhuette"]}, "Did you mean 'silhouette'"),
        ({"X": POINTS, "scores": []}, "scores is empty"),
        ({"X": POINTS, "scores": ["davies_bouldin"], "metric": "cosine"}, "exists only for"),
        ({"X": POINTS[1:]}, "different lengths"),
        ({"labels_true": LABELS[1:]}, "different lengths"),
        ({"X": POINTS * np.nan}, "NaN or infinity"),
    ],
)
def test_bad_arguments(arguments, message):
    for runs in ([LABELS], [[0] * 8]):
        with pytest.raises(ValueError, match=message):
            gm.evaluate(runs, **arguments)
