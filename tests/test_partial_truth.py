"""A truth with noise, a background or gaps, and results for each class and cluster."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from gpumetrics._scores.catalog import LABEL_SCORES, OUTSIDE_SCORES

pytestmark = pytest.mark.usefixtures("backend")
N = 200


def labelings(seed=0):
    rng = np.random.default_rng(seed)
    true = rng.integers(-1, 7, N)
    return true, np.where(rng.random(N) < 0.6, true, rng.integers(-1, 9, N)), rng


def singletons(labels):
    return np.where(labels == -1, -1 - np.arange(len(labels)), labels)


def each_way(true, pred, **options):
    """Score through compare, through a pickled sum of batches, and through a sweep."""
    names = OUTSIDE_SCORES if options.get("missing") == "outside" else LABEL_SCORES
    total = sum(gm.compare(true[own], pred[own], **options) for own in np.array_split(np.arange(N), 5))
    for comparison in (gm.compare(true, pred, **options), pickle.loads(pickle.dumps(total))):
        yield comparison.scores() | {"coverage": comparison.coverage}
    table = gm.evaluate([pred, pred], labels_true=true, scores=names, **options)
    yield {name: table[name][1] for name in (*names, "coverage")}


def test_true_noise_is_singletons_or_one_class():
    true, pred, _ = labelings()
    for noise_true, plain in [(-1, singletons(true)), (None, true)]:
        expected = gm.compare(plain, singletons(pred)).scores() | {"coverage": (pred >= 0).mean()}
        for found in each_way(true, pred, noise=-1, noise_true=noise_true):
            assert found == pytest.approx(expected, abs=1e-10)
    comparison = gm.compare(true, true, noise=-1, noise_true=-1)
    assert (comparison["ari"], comparison.splits(), comparison.merges()) == (1, [], [])
    assert comparison.mapping() == {label: label for label in range(7)}


def test_noise_in_the_truth_must_be_explained():
    true, pred, _ = labelings()
    for call in (
        lambda: gm.compare(true, pred, noise=-1),
        lambda: gm.evaluate([pred, true], None, true, noise=-1),
    ):
        with pytest.raises(ValueError, match=r"noise_true=-1 .* noise_true=None"):
            call()
    assert gm.compare(true, pred, noise=-1, ignore=-1).n_samples == (true >= 0).sum()
    for argument in ("ignore", "noise_true"):
        with pytest.raises(TypeError, match=f"{argument}='-1'"):
            gm.evaluate([pred], None, true.astype(str), **{argument: -1})
        with pytest.raises(ValueError, match="labels_true"):
            gm.evaluate([pred], np.ones((N, 1)), **{argument: -1})


def test_a_background_is_removed_before_anything_else():
    true, pred, rng = labelings()
    for missing, gaps in [("raise", true == 0), ("drop", rng.random(N) < 0.2)]:
        holed = np.where(gaps, np.nan, pred)
        expected = gm.compare(true[true != 0], holed[true != 0], missing, -1, noise_true=-1)
        for found in each_way(true, holed, missing=missing, noise=-1, noise_true=-1, ignore=0):
            assert found == pytest.approx(expected.scores() | {"coverage": expected.coverage}, abs=1e-10)
    with pytest.raises(ValueError, match="missing labels"):
        gm.compare(true, holed, ignore=0)


@pytest.mark.parametrize("seed", range(3))
def test_unlabelled_samples_stay_in_their_clusters(seed):
    true, pred, rng = labelings(seed)
    true, pred = np.where(rng.random(N) < 0.5, np.nan, true), np.where(rng.random(N) < 0.1, np.nan, pred)
    is_kept = (true != 0) & ~np.isnan(pred)
    classes, clusters = singletons(true)[is_kept], singletons(pred)[is_kept]
    alike, linked = (labels[~np.isnan(classes), None] == labels for labels in (classes, clusters))
    z, a, b = (alike & linked).sum(axis=1), alike.sum(axis=1), linked.sum(axis=1)
    values = []
    for precision, recall in [
        ((z - 1).sum() / (b - 1).sum(), (z - 1).sum() / (a - 1).sum()),
        ((z / b).mean(), (z / a).mean()),
    ]:
        values += precision, recall, 2 * precision * recall / (precision + recall)
    options = {"noise": -1, "noise_true": -1, "ignore": 0}
    expected = dict(
        zip(OUTSIDE_SCORES, values, strict=True), coverage=gm.compare(true, pred, "drop", **options).coverage
    )
    for found in each_way(true, pred, missing="outside", **options):
        assert found == pytest.approx(expected, abs=1e-12)
    weights = rng.integers(3, size=N)
    weighted = gm.compare(true, pred, "outside", sample_weight=weights, **options)
    assert weighted.scores() == pytest.approx(
        gm.compare(true.repeat(weights), pred.repeat(weights), "outside", **options).scores()
    )
    halved = gm.compare(true, pred, "outside", ignore=0, sample_weight=weights / 2)["bcubed_f1"]
    assert halved == pytest.approx(
        gm.compare(true, pred, "outside", ignore=0, sample_weight=weights)["bcubed_f1"]
    )


def test_other_scores_are_undefined_outside():
    true, pred = [0, 0, 1, None], [5, 5, 6, 5]
    comparison = gm.compare(true, pred, "outside")
    by_class = comparison.by_class()
    assert by_class["pairs_both"].sum() / by_class["pairs_pred"].sum() == comparison["pair_precision"] == 0.5
    with pytest.raises(ValueError, match="outside"):
        comparison["ari"]
    with pytest.raises(ValueError, match="differ in missing"):
        comparison + gm.compare(true, pred, "drop")
    assert tuple(gm.evaluate([pred], None, true, missing="outside").columns[:-2]) == OUTSIDE_SCORES
    assert [*gm.evaluate([pred], None, true, ["ari", "pair_f1"], missing="outside").reasons[0]] == ["ari"]


def test_streamed_labels_give_the_same():
    da = pytest.importorskip("dask.array")
    true, pred, rng = labelings()
    true = np.where(rng.random(N) < 0.5, np.nan, true)
    options = {"missing": "outside", "noise": -1, "noise_true": -1, "ignore": 0}
    expected = next(each_way(true, pred, **options))
    found = gm.evaluate([da.from_array(pred, 70)], None, da.from_array(true, 50), **options)
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_results_by_class_and_by_cluster(seed):
    true, pred, _ = labelings(seed)
    # Few samples give ties. The last has no match.
    true, pred = np.append(true[:40], 20), np.append(pred[:40], -1)
    comparison = gm.compare(true, pred, noise=-1, noise_true=-1)
    counts, classes, clusters = comparison.table()
    assert classes[-1] == clusters[-1] == -1
    assert (comparison.n_classes, comparison.n_clusters) == (len(classes) - 1, len(clusters) - 1)
    z = ((true == classes[:, None]) * 1) @ (pred[:, None] == clusters)
    assert counts.format == "csr"
    assert (counts.toarray() == z).all()
    a, b, z = z.sum(axis=1)[:-1, None], z.sum(axis=0)[:-1], z[:-1, :-1]
    measures = {"overlap": z, "jaccard": z / (a + b - z), "precision": z / b, "recall": z / a}
    for axis, found, names, others, sizes in [
        (1, comparison.by_class(), classes, clusters, a),
        (0, comparison.by_cluster(), clusters, classes, b),
    ]:
        best = measures["jaccard"].argmax(axis, keepdims=True)
        assert found.names == names[:-1].tolist()
        assert found["size"].tolist() == sizes.ravel().tolist()
        assert found["match"].tolist() == np.where(z.any(axis), others[best.ravel()], None).tolist()
        for name, values in measures.items():
            assert_allclose(found[name], np.take_along_axis(values, best, axis).ravel())
    found = pickle.loads(pickle.dumps(comparison.by_class()))
    assert_allclose(found["pairs_true"], a[:, 0] * (a[:, 0] - 1) / 2)
    assert_allclose(found["pairs_both"], (z * (z - 1) / 2).sum(axis=1))
    assert_allclose(found["pairs_pred"], (z * (b - 1) / 2).sum(axis=1))


def test_a_breakdown_prints_as_text_and_without_its_middle():
    found = gm.compare(["<b>", "x\x1b"], ["p\x1b", "<i>"]).by_class()
    assert "\x1b" not in str(found)
    assert "<b>" not in found._repr_html_()
    assert "<i>" not in found._repr_html_()
    assert len(str(gm.compare(np.arange(500), np.arange(500)).by_cluster()).splitlines()) == 62
    assert gm.compare([], []).by_class().names == []
