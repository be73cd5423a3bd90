"""`compare`: all label scores from one table, the matching, noise, and adding batches up."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csgraph

import gpumetrics as gm
from gpumetrics._backends.cpu import matching
from gpumetrics._scores.catalog import CATALOG, LABEL_SCORES

from . import reference_labels as reference
from .label_cases import SHAPES, assert_scores, noisy

shapes = pytest.mark.parametrize(("true", "pred"), SHAPES.values(), ids=SHAPES)


@shapes
def test_every_score_matches_the_reference(backend, true, pred):
    found = gm.compare(true, pred, average_method="geometric")
    assert tuple(found.scores()) == tuple(found) == LABEL_SCORES
    assert_scores(found.scores(), reference.all_scores(true, pred, "geometric"))
    assert found.scores("vi") == {"vi": found["vi"]}
    assert (found.n_samples, found.coverage) == (len(true), 1)


@shapes
def test_noise_samples_are_singletons(backend, true, pred):
    noise = int(pred[0])
    found = gm.compare(true, pred, noise=noise, noise_true=None)
    apart = reference.as_singletons(
        np.unique(pred, return_inverse=True)[1], np.unique(pred).searchsorted(noise)
    )
    assert_scores(found.scores(), reference.all_scores(true, apart))
    assert found.coverage == np.mean(pred != noise)
    assert noise not in found.mapping()


def test_noise_is_a_predicted_label_of_any_type():
    true = [-1, -1, 0, 0, 0]
    assert gm.compare(true, true)["ari"] == gm.compare(true, true, noise=7)["ari"] == 1
    expected = gm.compare(true, [1, 2, 0, 0, 0]).scores()
    for pred, noise in [(true, -1), (true, -1.0), (np.array(true) / 2, -0.5), (list("??aaa"), "?")]:
        assert gm.compare(true, pred, noise=noise, noise_true=None).scores() == pytest.approx(expected)
    assert gm.compare(true, list("bbaaa"), noise=-1, noise_true=None).coverage == 1


@shapes
def test_the_catalog_tells_the_truth(true, pred):
    scores, swapped, perfect = (
        gm.compare(*pair).scores() for pair in [(true, pred), (pred, true), (true, true)]
    )
    order = np.random.default_rng(0).permutation(len(true))
    assert gm.compare(true[order].astype(str), -pred[order]).scores() == pytest.approx(scores, abs=1e-14)
    for name, value in scores.items():
        entry = CATALOG[name]
        assert entry.low <= value <= entry.high, name
        assert not entry.is_symmetric or value == pytest.approx(swapped[name], abs=1e-14), name
        assert entry.of_equals in (None, perfect[name]), name
        assert (perfect[name] - value) * (1 if entry.higher_is_better else -1) >= -1e-14, name


@pytest.mark.parametrize("seed", range(12))
def test_the_matching_is_the_best(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        n, k, k_pred = rng.integers(1, [600, 60, 60])
        true, pred = noisy(n, k, rng, agreement=rng.choice([0, 0.1, 0.5]), k_pred=k_pred)
        found = gm.compare(true, pred)
        mapping = found.mapping()
        right = np.mean([mapping.get(cluster) == label for label, cluster in zip(true, pred, strict=True)])
        assert len(set(mapping.values())) == len(mapping)
        assert found["accuracy"] == right == reference.accuracy(reference.table_of(true, pred))


@pytest.mark.parametrize("patience", [0, 8, 256])
@pytest.mark.parametrize("heaviest", [1, 2, 3, 20])
def test_the_matching_is_the_best_where_rows_wait_and_push(monkeypatch, patience, heaviest):
    monkeypatch.setattr(matching, "_FIRST_BUDGET", 0)
    monkeypatch.setattr(matching, "_PATIENCE", patience)
    rng = np.random.default_rng(heaviest)
    for _ in range(30):
        k = rng.integers(20, 150, 2)
        cells = rng.integers(k[:, None], size=(2, rng.integers(2, 6) * k.max()))
        true, pred = cells.repeat(rng.integers(heaviest, size=cells.shape[1]) + 1, axis=1)
        assert gm.compare(true, pred)["accuracy"] == reference.accuracy(reference.table_of(true, pred))


@pytest.mark.parametrize("doublings", [25, 28, 31, 50])
def test_matching_and_purity_of_counts_beyond_32_bits(backend, doublings):
    true, pred = noisy(400, 9, agreement=0.1)
    found, expected = doubled(gm.compare(true, pred), doublings), reference.all_scores(true, pred)
    assert_scores(found.scores(["accuracy", "purity"]), expected)


@pytest.mark.parametrize("kind", ["unrelated", "chain"])
def test_matching_100_000_clusters_a_side(kind):
    """With one sample in every cell, the best matching is the largest."""
    index = np.arange(200_000)
    true, pred = (
        noisy(300_000, 100_000, agreement=0) if kind == "unrelated" else (index // 2, (index + 1) // 2)
    )
    true, pred = np.divmod(np.unique(true * 2**20 + pred), 2**20)
    largest = csgraph.maximum_bipartite_matching(gm.contingency_matrix(true, pred, sparse=True))
    assert gm.compare(true, pred)["accuracy"] == (largest >= 0).sum() / len(true)


def test_splits_and_merges(backend):
    true = ["oak"] * 6 + ["elm"] * 4 + ["ash"] * 2
    pred = [5, 5, 5, 8, 8, -1, 8, -1, -1, -1, 3, 3]
    found = gm.compare(true, pred)
    assert found.splits() == [("oak", 6, 3, {5: 3, 8: 2, -1: 1}), ("elm", 4, 1, {-1: 3, 8: 1})]
    assert list(found.splits(1)[0].parts) == [5, 8, -1]
    assert found.merges() == [(-1, 4, 1, {"elm": 3, "oak": 1}), (8, 3, 1, {"oak": 2, "elm": 1})]
    assert found.splits(0) == []
    with_noise = gm.compare(true, pred, noise=-1, noise_true=None)
    assert [(split.label, split.strays) for split in with_noise.splits()] == [("elm", 3), ("oak", 3)]
    assert [merge.label for merge in with_noise.merges()] == [8]


@pytest.mark.parametrize(
    "as_labels", [lambda y: y, lambda y: y.astype(str).tolist()], ids=["integers", "text"]
)
@pytest.mark.parametrize("k", [6, 200])
def test_batches_add_up_to_exactly_the_whole(backend, as_labels, k):
    true, pred = noisy(500, k)
    true.sort()  # so that the batches hold different labels
    noise = as_labels(pred)[0]
    cuts = [slice(0, 1), slice(1, 1), slice(1, 170), slice(170, 500)]
    total = sum(
        gm.compare(as_labels(true[cut]), as_labels(pred[cut]), noise=noise, noise_true=None) for cut in cuts
    )
    whole = gm.compare(as_labels(true), as_labels(pred), noise=noise, noise_true=None)
    for view in (
        repr,
        gm.Comparison.scores,
        gm.Comparison.mapping,
        gm.Comparison.splits,
        gm.Comparison.merges,
    ):
        assert view(total) == view(whole)
    assert total.coverage == whole.coverage < 1


def test_batches_of_different_dtypes_keep_their_labels():
    parts = np.array([-1, 2**53 + 1]), np.array([2**53, 2**64 - 1], np.uint64), np.array([0.5, -1])
    total = sum(gm.compare(part, part) for part in parts)
    assert list(total.mapping()) == [-1, 0.5, 2**53, 2**53 + 1, 2**64 - 1]


def test_a_comparison_pickles_without_its_samples(backend, to_device):
    true, pred = noisy(20_000, 4)
    pred = np.where(true == 3, np.nan, pred)
    original = gm.compare(to_device(true), to_device(pred), "drop", 2, noise_true=None, average_method="max")
    data = pickle.dumps(original)
    restored = pickle.loads(data)
    assert len(data) < 2000
    assert restored.scores() == pytest.approx(original.scores(), abs=1e-14)
    assert (restored + original).coverage == original.coverage == np.mean((true != 3) & (pred != 2))


def test_a_comparison_does_not_follow_changes_to_the_labels(backend, to_device):
    labels = to_device(np.array([0, 0, 1, 1], np.int32))
    found = gm.compare(labels, labels)
    labels[:] = 5
    assert (found["mi"], found.mapping()) == (pytest.approx(np.log(2)), {0: 0, 1: 1})


def small(**options):
    return gm.compare([0, 0, 1], [0, 1, 1], **options)


def doubled(comparison, times):
    return doubled(comparison + comparison, times - 1) if times else comparison


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: small()["acuracy"], ValueError, "no score 'acuracy'. Did you mean 'accuracy'"),
        (lambda: small().scores(["silhouette"]), ValueError, "'silhouette' needs X"),
        (lambda: small(missing="skip"), ValueError, "missing must be"),
        (lambda: small(noise=[-1]), ValueError, "noise must be one label"),
        (lambda: small(noise=np.nan), ValueError, "missing='drop'"),
        (lambda: small(average_method="mean"), ValueError, "average_method"),
        (lambda: small().splits(-1), ValueError, "n must be"),
        (lambda: small() + small(noise=9), ValueError, "differ in noise"),
        (lambda: small() + gm.compare(["0"], [0]), TypeError, "true labels.*same type"),
        (lambda: small() + 1, TypeError, "unsupported operand"),
        (lambda: doubled(small(), 62), ValueError, "too many"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
