"""The single-score functions of labels: against the reference, scikit-learn and published examples."""

import inspect
import math
from collections import Counter

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import cluster as sklearn

import gpumetrics as gm
from tests import reference_labels as reference
from tests.label_cases import FUNCTIONS, SHAPES, assert_scores, noisy

shapes = pytest.mark.parametrize(("true", "pred"), SHAPES.values(), ids=SHAPES)
SHARED_WITH_SKLEARN = [
    function.__name__ for function in FUNCTIONS.values() if hasattr(sklearn, function.__name__)
]
SHARED_WITH_SKLEARN += ["homogeneity_completeness_v_measure", "contingency_matrix", "pair_confusion_matrix"]


def as_counter(table):
    return Counter({cell: int(count) for cell, count in np.ndenumerate(np.array(table, object)) if count})


@shapes
def test_scores_match_the_reference(backend, true, pred):
    found = {name: function(true, pred) for name, function in FUNCTIONS.items()}
    found["entropy"] = gm.entropy(true)
    found["emi"] = gm.expected_mutual_information(gm.contingency_matrix(true, pred), len(true))
    assert_scores(found, reference.all_scores(true, pred))
    assert {type(value) for value in found.values()} == {float}


@shapes
@pytest.mark.parametrize("method", ["min", "geometric", "max"])
def test_other_averages_match_the_reference(backend, true, pred, method):
    found = {name: FUNCTIONS[name](true, pred, average_method=method) for name in ("nmi", "ami")}
    assert_scores(found, reference.information_scores(reference.table_of(true, pred), method))


@pytest.mark.parametrize("name", SHARED_WITH_SKLEARN)
def test_values_and_signatures_are_those_of_scikit_learn(backend, name):
    ours, theirs = getattr(gm, name), getattr(sklearn, name)
    true, pred = noisy(3000, 12, k_pred=17)
    np.testing.assert_allclose(ours(true, pred), theirs(true, pred), rtol=0, atol=1e-11)
    expected = [(p.name, p.kind, p.default) for p in inspect.signature(theirs).parameters.values()]
    found = [(p.name, p.kind, p.default) for p in inspect.signature(ours).parameters.values()]
    assert found[: len(expected)] == expected


@pytest.mark.parametrize("beta", [0, 0.3, 2, np.float32(4)])
def test_beta_weighs_completeness(beta):
    true, pred = noisy(200, 9, k_pred=3)
    expected = sklearn.v_measure_score(true, pred, beta=float(beta))
    assert gm.v_measure_score(true, pred, beta=beta) == pytest.approx(expected, abs=1e-12)


def test_three_classes_in_two_clusters(backend):
    true, pred = [0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1]
    table = gm.contingency_matrix(true, pred)
    assert table.tolist() == [[2, 0], [1, 1], [0, 2]]
    assert (gm.entropy(true), gm.entropy(pred)) == pytest.approx((math.log(3), math.log(2)))
    assert gm.mutual_info_score(true, pred, base=2) == pytest.approx(2 / 3)
    assert gm.expected_mutual_information(table, 6, base=2) == pytest.approx(2 / 5)
    assert round(gm.normalized_mutual_info_score(true, pred), 4) == 0.5158
    assert round(gm.normalized_mutual_info_score(true, pred, average_method="geometric"), 4) == 0.5295
    assert round(gm.adjusted_mutual_info_score(true, pred, average_method="max"), 5) == 0.22504
    assert gm.pair_jaccard_score(true, pred) == 2 / 7
    assert gm.fowlkes_mallows_score(true, pred) == pytest.approx(2 / math.sqrt(18))


def test_the_seventeen_points_of_manning_raghavan_and_schuetze(backend):
    true, pred = list("xxxxxo" + "xooood" + "xxddd"), [1] * 6 + [2] * 6 + [3] * 5
    assert round(gm.mutual_info_score(true, pred, base=2), 4) == 0.5654
    assert round(gm.normalized_mutual_info_score(true, pred), 4) == 0.3646
    assert gm.purity_score(true, pred) == 12 / 17
    assert gm.rand_score(true, pred) == 92 / 136
    assert gm.pair_confusion_matrix(true, pred).tolist() == [[144, 40], [48, 40]]


@pytest.mark.parametrize("name", ["vi", "joint_entropy", "conditional_entropy"])
def test_base_changes_the_unit(name):
    true, pred = noisy(100, 4)
    assert FUNCTIONS[name](true, pred, base=10) == pytest.approx(FUNCTIONS[name](true, pred) / math.log(10))


def test_no_samples(backend):
    found = {name: function([], []) for name, function in FUNCTIONS.items()}
    zeros = {"mi", "vi", "joint_entropy", "conditional_entropy", "jaccard", "fowlkes_mallows"}
    assert found == {name: float(name not in zeros) for name in FUNCTIONS}
    assert gm.entropy([]) == gm.expected_mutual_information(np.zeros((0, 0), int), 0) == 0
    assert gm.contingency_matrix([], []).shape == gm.contingency_matrix([], [], sparse=True).shape == (0, 0)


@pytest.mark.parametrize("method", reference.AVERAGES)
def test_degenerate_scores_are_exact(backend, method):
    def both(shape):
        return [FUNCTIONS[name](*SHAPES[shape], average_method=method) for name in ("nmi", "ami")]

    assert both("equal") == both("one cluster each") == both("singletons each") == [1, 1]
    assert both("one cluster") == [0, 0]
    assert both("singletons")[1] == both("independent")[0] == 0
    assert (both("refined") == [1, 1]) == (method == "min")


@pytest.mark.parametrize("form", [np.array, list, sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_supplied_table_gives_the_same_scores(backend, form):
    table = [[3, 0, 0, 9], [0, 0, 0, 0], [1, 0, 7, 2.0]]
    found = {
        "mi": gm.mutual_info_score(None, None, contingency=form(table)),
        "emi": gm.expected_mutual_information(form(table), 22),
    }
    assert_scores(found, reference.information_scores(as_counter(table)))


@pytest.mark.parametrize(
    ("data", "columns"), [([4, 0, 1], [0, 1, 1]), ([3, 1, 1], [0, 0, 1]), ([0, 4, 1], [1, 0, 1])]
)
def test_a_csr_table_may_hold_zeros_repeats_and_any_order(backend, data, columns):
    table = sparse.csr_array((data, columns, [0, 2, 3]))
    assert gm.mutual_info_score(None, None, contingency=table) == pytest.approx(stats.entropy([4, 1]))
    assert (table.data.tolist(), table.indices.tolist()) == (data, columns)


@pytest.mark.parametrize("count", [np.float32(1e-40), np.uint64(2**63), np.int8(-1), np.float64(2**64)])
def test_a_table_holds_nothing_but_counts(backend, to_device, count):
    with pytest.raises(ValueError, match="must hold counts"):
        gm.expected_mutual_information(to_device(np.array([[3, count]], count.dtype)), 3)


def test_repeated_entries_of_a_sparse_table_add_up_without_changing_it():
    table = sparse.coo_array((np.array([200, 200, 100], np.uint8), ([0, 0, 1], [0, 0, 1])))
    assert gm.mutual_info_score(None, None, contingency=table) == pytest.approx(stats.entropy([4, 1]))
    assert table.data.tolist() == [200, 200, 100]


@pytest.mark.parametrize("table", [[[2**61, 2**60], [3, 2**62]], [[2**63 - 9, 1], [2, 5]]])
def test_tables_of_nearly_2_to_the_63_samples(backend, to_device, table):
    expected = reference.information_scores(as_counter(table), with_chance=False)["mi"]
    found = gm.mutual_info_score(None, None, contingency=to_device(np.array(table)))
    assert found == pytest.approx(expected, rel=1e-13, abs=0)
    assert 0 <= gm.expected_mutual_information(table, sum(map(sum, table))) < 1e-15


@pytest.mark.parametrize("n", [10**3, 10**5, 10**7, 10**9, 10**10])
def test_expected_information_of_large_clusters(backend, n):
    """Short walks, long walks, and the series. 2 n MI tends to chi-squared, with a known first correction."""
    rows, columns = np.array([0.5, 0.3, 0.2]), np.array([0.6, 0.4])
    table = np.rint(n * np.outer(rows, columns)).astype(np.int64)
    correction = ((1 / rows).sum() - 1) * ((1 / columns).sum() - 1) / (6 * n)
    expected = (2 * n / (n - 1) + correction - 2 / n) / (2 * n)
    assert gm.expected_mutual_information(table, n) == pytest.approx(expected, abs=2e-14 + 100 / n**3)


@shapes
def test_contingency_matrix_in_every_form(backend, true, pred):
    expected = reference.dense(reference.table_of(true, pred))
    assert gm.contingency_matrix(true, pred).tolist() == expected
    table = gm.contingency_matrix(true, pred, sparse=True, dtype=np.float32)
    assert (table.format, table.dtype, table.has_canonical_format) == ("csr", np.float32, True)
    assert table.toarray().tolist() == expected
    assert gm.contingency_matrix(true, pred, eps=0.5).tolist() == (np.array(expected) + 0.5).tolist()


@pytest.mark.parametrize("choice", ["auto", "cpu", "cuda"])
@pytest.mark.backends("emulated", "cuda")
def test_tables_are_returned_where_the_labels_were(backend, to_device, choice):
    true, pred = noisy(50, 3)
    on_device = to_device(true), to_device(pred)
    for function in (gm.contingency_matrix, gm.pair_confusion_matrix):
        on_host = function(true, pred, backend=choice)
        assert isinstance(on_host, np.ndarray)
        assert function(*on_device, backend=choice).get().tolist() == on_host.tolist()
    assert sparse.issparse(gm.contingency_matrix(*on_device, sparse=True, backend=choice))


PAIR = [0, 0, 1], [0, 1, 1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gm.normalized_mutual_info_score(*PAIR, average_method="mean"), ValueError, "average_method"),
        (lambda: gm.adjusted_mutual_info_score([], [], average_method=None), ValueError, "average_method"),
        (lambda: gm.v_measure_score(*PAIR, beta=-1), ValueError, "beta"),
        (lambda: gm.v_measure_score(*PAIR, beta=math.nan), ValueError, "beta"),
        (lambda: gm.entropy([0], base=1), ValueError, "base"),
        (lambda: gm.rand_score(*PAIR, backend="gpu"), ValueError, "backend"),
        (lambda: gm.contingency_matrix(*PAIR, eps=1, sparse=True), ValueError, "eps.*sparse=False"),
        (lambda: gm.contingency_matrix(*PAIR, eps=-1), ValueError, "eps"),
        (lambda: gm.contingency_matrix([0] * 200, [0] * 200, dtype=np.int8), ValueError, "dtype int8"),
        (lambda: gm.contingency_matrix(np.arange(2**21), np.arange(2**21)), MemoryError, "sparse=True"),
        (lambda: gm.mutual_info_score(None, None), TypeError, "labels_true"),
        (lambda: gm.mutual_info_score(None, None, contingency=[1, 2]), ValueError, "contingency.*2-D"),
        (lambda: gm.mutual_info_score(None, None, contingency=[[1, -2]]), ValueError, "whole numbers"),
        (lambda: gm.expected_mutual_information([[0.5, 1]], 1.5), ValueError, "whole numbers"),
        (lambda: gm.mutual_info_score(None, None, contingency=[[math.nan]]), ValueError, "0 or more"),
        (lambda: gm.mutual_info_score(None, None, contingency=[["a"]]), TypeError, "contingency"),
        (lambda: gm.mutual_info_score(None, None, contingency=[[2**62] * 2]), ValueError, "too many"),
        (lambda: gm.mutual_info_score(None, None, contingency=[[2**62] * 5]), ValueError, "too many"),
        (lambda: gm.expected_mutual_information([[1, 2]], 4), ValueError, "n_samples is 4.*counts 3"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
