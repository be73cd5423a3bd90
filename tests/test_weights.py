"""Whole weights give what repeated rows give, and fractions what the definitions give."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

import gpumetrics as gm
from gpumetrics._scores.catalog import CATALOG, LABEL_SCORES
from tests.geometry_checks import by_plans
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")
POINT_SCORES = [name for name in CATALOG if name not in LABEL_SCORES]
FUNCTIONS = {
    name: function for name, function in vars(gm).items() if inspect.isfunction(function) and name[0] != "_"
}
OF_TWO_LABELINGS = [
    name
    for name, function in FUNCTIONS.items()
    if [*inspect.signature(function).parameters][:2] == ["labels_true", "labels_pred"] and name != "compare"
]


def labelings(n=300, k=6):
    rng = np.random.default_rng(0)
    true, weights = rng.integers(k, size=n), rng.integers(4, size=n)
    weights[true == 2] = 0  # A whole class is left out.
    return true, np.where(rng.random(n) < 0.6, true, rng.integers(-1, k, size=n)), weights


def fractions(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.lognormal(0, 2, n) * (rng.random(n) > 0.1)


def test_every_function_of_labels_takes_weights_by_keyword():
    for name in FUNCTIONS.keys() - {"expected_mutual_information", "dbcv_score"}:
        assert inspect.signature(FUNCTIONS[name]).parameters["sample_weight"].kind.name == "KEYWORD_ONLY"


@pytest.mark.parametrize("name", OF_TWO_LABELINGS)
def test_whole_weights_repeat_labels(name, to_device, to_host):
    for k, dtype in [(6, np.int64), (150, np.float32), (6, np.float16)]:
        true, pred, weights = labelings(k=k)
        found = FUNCTIONS[name](to_device(true), pred, sample_weight=to_device(weights.astype(dtype)))
        assert_allclose(
            to_host(found), FUNCTIONS[name](true.repeat(weights), pred.repeat(weights)), atol=1e-12
        )


def test_whole_weights_repeat_rows_in_a_sweep_with_noise_and_gaps():
    true, pred, weights = labelings()
    X = np.random.default_rng(0).normal(size=(300, 3)) + true[:, None]
    runs = np.stack([pred, np.where(np.arange(300) % 7, pred // 2, np.nan), pred * 0])
    options = {"scores": [name for name in CATALOG if name != "dbcv"], "missing": "drop", "noise": -1}
    found = gm.evaluate(runs, X, true, sample_weight=weights, **options)
    expected = gm.evaluate(runs.repeat(weights, 1), X.repeat(weights, 0), true.repeat(weights), **options)
    for column in expected.columns:
        assert_allclose(found[column], expected[column], rtol=1e-9, atol=1e-10, err_msg=column)
    options = {"score": "ami", "missing": "drop", "noise": -1}
    assert_allclose(
        gm.agreement(runs, sample_weight=weights, **options), gm.agreement(runs.repeat(weights, 1), **options)
    )
    assert gm.entropy(true, sample_weight=weights) == pytest.approx(
        gm.entropy(true.repeat(weights)), abs=1e-12
    )


def test_counts_stay_exact_up_to_the_limit(to_host):
    weights = np.array([2**62 + 1, 2**61 + 3, 2**61 - 5])
    assert to_host(gm.contingency_matrix([0, 0, 1], [0, 0, 1], sample_weight=weights)).tolist() == [
        [2**62 + 2**61 + 4, 0],
        [0, 2**61 - 5],
    ]
    with pytest.raises(ValueError, match=r"2\*\*63"):
        gm.rand_score([0, 0, 1], [0, 0, 1], sample_weight=weights + np.array([0, 0, 1]))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e9])
@pytest.mark.parametrize("k", [6, 150])
def test_fractional_tables(k, scale):
    (true, pred, _), weights = labelings(k=k), fractions(300) * scale
    table = np.zeros((k, k + 1))
    np.add.at(table, (true, pred + 1), weights)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    z = table / table.sum()
    a, b = z.sum(axis=1, keepdims=True), z.sum(axis=0)
    joint, of_true, of_pred = (-(p[p > 0] * np.log(p[p > 0])).sum() for p in (z, a, b))
    mi = of_true + of_pred - joint
    expected = {
        "mi": mi,
        "nmi": 2 * mi / (of_true + of_pred),
        "vi_split": joint - of_true,
        "vi_merge": joint - of_pred,
    }
    expected |= {"purity": z.max(axis=0).sum(), "accuracy": z[linear_sum_assignment(-z)].sum()}
    expected |= {"bcubed_precision": (z * z / b).sum(), "bcubed_recall": (z * z / a).sum()}
    halves = [
        gm.compare(true[own], pred[own], sample_weight=weights[own]) for own in np.split(np.arange(300), 2)
    ]
    for found in (gm.compare(true, pred, sample_weight=weights), pickle.loads(pickle.dumps(sum(halves)))):
        assert found.scores(expected) == pytest.approx(expected, abs=1e-9)
        assert_allclose(found.table()[0].toarray(), table, rtol=1e-12)
        assert (found.n_samples, found.coverage) == pytest.approx((weights.sum(), 1), rel=1e-12, abs=0)
        assert "ari" not in found.scores()
    assert_allclose(gm.contingency_matrix(true, pred, sample_weight=weights), table, rtol=1e-12)
    for given in (table, csr_array(table)):
        assert gm.mutual_info_score(None, None, contingency=given) == pytest.approx(mi, abs=1e-9)


def test_what_needs_counts_refuses_fractions():
    (true, pred, _), given = labelings(), {"sample_weight": fractions(300)}
    for call in (gm.adjusted_rand_score, gm.adjusted_mutual_info_score, gm.pair_confusion_matrix):
        with pytest.raises(ValueError, match=r"scale .* round"):
            call(true, pred, **given)
    with pytest.raises(ValueError, match=r"scale .* round"):
        gm.compare(true, pred, noise=-1, **given)
    with pytest.raises(ValueError, match="dtype int32"):
        gm.contingency_matrix(true, pred, dtype=np.int32, **given)
    table = gm.evaluate([pred], labels_true=true, **given)
    assert [*table.reasons[0]] == ["ari", "ami", "jaccard", "fowlkes_mallows"]
    assert np.isnan(table["ari"][0]) != np.isnan(table["nmi"][0])
    assert np.isnan(gm.evaluate([pred], labels_true=true, noise=-1, **given)["nmi"][0])


@pytest.mark.parametrize("store", ["map", "dask"])
def test_out_of_core(store, tmp_path, monkeypatch):
    (X, labels), weights = HOSTILE["overlapping"](700, 24), fractions(700)
    weights[:350] = np.ceil(weights[:350])  # Some blocks then hold counts, and others fractions.
    truth, options = labels % 3, {"scores": [*POINT_SCORES, "nmi", "accuracy"]}
    expected = gm.evaluate([labels], X, truth, sample_weight=weights, **options)

    def stored(array):
        if store == "dask":
            return pytest.importorskip("dask.array").from_array(array, chunks=(250, -1)[: array.ndim])
        np.save(path := tmp_path / f"{id(array)}.npy", array)
        return np.load(path, mmap_mode="r")

    inputs = [stored(labels)], stored(X), truth
    monkeypatch.setenv("GPUMETRICS_MEMORY", "256KiB")
    for plans in (
        {"silhouette": "symmetric"},
        {"silhouette": "variance"},
        {"silhouette": "one_sided"},
        {"estimate": "moments"},
    ):
        tolerance = 0.05 if "estimate" in plans else None
        with by_plans(**plans):
            found = gm.evaluate(
                *inputs,
                sample_weight=stored(weights) if store == "dask" else weights,
                tolerance=tolerance,
                **options,
            )
        for column in expected.columns:
            assert_allclose(found[column], expected[column], rtol=1e-9, atol=tolerance or 0)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "negative"),
        ([1, np.nan, 1, 1], "NaN"),
        ([1, None, 1, 1], "null"),
        ([1, np.inf, 1, 1], "infinity"),
        ([0, 0, 0, 0], "0 for every"),
        ([1, 1, 1], "shape"),
        (2, "one number"),
        (list("1234"), "real numbers"),
    ],
)
def test_bad_weights(weights, message):
    labels, X = [0, 0, 1, 1], [[0], [1], [5], [6]]
    for function, arguments in [
        (gm.rand_score, (labels, labels)),
        (gm.silhouette_score, (X, labels)),
        (gm.evaluate, ([labels], X)),
    ]:
        with pytest.raises((ValueError, TypeError), match=f"sample_weight.*{message}"):
            function(*arguments, sample_weight=weights)


def test_weights_must_line_up_and_cannot_be_sampled():
    pandas = pytest.importorskip("pandas")
    labels, weights, X = pandas.Series([0, 0, 1, 1]), pandas.Series([1, 2, 3, 4])[::-1], [[0], [1], [5], [6]]
    for function, arguments in [
        (gm.compare, (labels, labels)),
        (gm.dunn_score, (X, labels)),
        (gm.agreement, ([labels],)),
    ]:
        with pytest.raises(ValueError, match="index"):
            function(*arguments, sample_weight=weights)
    with pytest.raises(ValueError, match="sample_size"):
        gm.silhouette_score(X, labels, sample_size=3, sample_weight=[1, 1, 1, 1])


@pytest.mark.large
def test_many_weights_give_the_same_bits_on_any_threads_and_survive_a_wrong_guess():
    rng = np.random.default_rng(0)
    true, pred, weights = *rng.integers(20, size=(2, 1_200_000)), rng.random(1_200_000)
    true[12_345] = 700  # The sampled range of the labels misses it.
    found = [
        gm.evaluate([pred], None, true, "mi", sample_weight=weights, n_jobs=n_jobs)["mi"][0]
        for n_jobs in (1, 2)
    ]
    assert found[0] == found[1]
    assert gm.compare(true, pred, sample_weight=weights).by_class()["size"][-1] == weights[12_345]


def test_subnormal_weights_keep_their_rows(to_device):
    X, labels, weights = [[0], [1], [5], [7]], [0, 0, 1, 1], np.array([1, 1, 1, 1e-42], np.float32)
    assert gm.dunn_score(X, labels, sample_weight=to_device(weights)) == 2
