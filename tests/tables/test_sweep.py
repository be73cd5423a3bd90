"""Many clusterings at once, against a truth and against each other, agree with one call each."""

import numpy as np
import pyarrow as pa
import pytest

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.gpu import require_cupy
from gpumetrics._inputs.clusterings import read_clusterings
from gpumetrics._inputs.labels import read_labels
from gpumetrics._inputs.truth import Rules
from gpumetrics._scores.catalog import CATALOG, LABEL_SCORES
from gpumetrics._scores.label_sweep import score_against_truth
from gpumetrics._tables import axes
from tests import reference_labels as reference
from tests.label_cases import assert_scores, noisy

N = 301
TRUTH = noisy(N, 40)[0]
RUNS = np.array(
    [noisy(N, 40, k_pred=k)[1] - 1 for k in (3, 40, 250, 2)] + [np.full(N, -1), np.arange(N), TRUTH * 9 - 1]
)


def sweep(truth, clusterings, names=LABEL_SCORES, missing="raise", workspace=None, backend=None, **options):
    read, truth = read_clusterings(clusterings, missing), read_labels(truth, "labels_true", missing)
    with select_backend(backend, truth.values, *read.arrays, working_memory=workspace) as chosen:
        given = {"rules": Rules(options.pop("noise", None)), "weights": None, "refuses_missing": False}
        given |= {"average_method": "arithmetic"} | options
        return score_against_truth(chosen, truth, read, [CATALOG[name] for name in names], **given)


def assert_like_single_calls(found, truth, clusterings, **options):
    for index, labels in enumerate(clusterings):
        single = gm.compare(truth, labels, backend="cpu", noise_true=None, **options)
        assert_scores(
            {name: values[index] for name, values in found.scores.items()}, single.scores(found.scores)
        )
        assert found.coverage[index] == single.coverage


@pytest.mark.parametrize("options", [{}, {"noise": -1, "average_method": "min"}], ids=["plain", "noise"])
@pytest.mark.parametrize("workspace", [None, 0.01])
def test_a_stack_against_a_truth(backend, to_device, options, workspace):
    found = sweep(TRUTH, to_device(RUNS), workspace=workspace, **options)
    assert_like_single_calls(found, TRUTH, RUNS, **options)
    assert found.n_clusters.tolist() == [len(set(run) - {options.get("noise")}) for run in RUNS]
    assert found.reasons == {}


def test_clusterings_of_mixed_kinds(backend):
    runs = [
        RUNS[0].astype(np.int8),
        RUNS[1] * 2**50,
        np.where(RUNS[2] < 0, 99, RUNS[2]).astype(str),
        RUNS[3],
        RUNS[1].astype(np.int8),
    ]
    runs += [np.where(RUNS[3] == 0, np.nan, RUNS[1]), [None if i % 5 else 2**70 - i % 3 for i in range(N)]]
    truth = [None if label == 7 else f"class {label}" for label in TRUTH]
    options = {"missing": "drop", "noise": -1}
    assert_like_single_calls(sweep(truth, runs, **options), truth, runs, **options)


def test_a_clustering_without_labels_gets_nan_and_a_reason(backend):
    found = sweep(TRUTH, [TRUTH, [None] * N], missing="drop")
    assert np.isnan([values[1] for values in found.scores.values()]).all()
    assert (found.scores["ari"][0], list(found.reasons), found.coverage.tolist()) == (1, [1], [1, 0])
    matrix = gm.agreement([[0, 0, None, None], [None, None, 1, 1]], missing="drop")
    np.testing.assert_array_equal(matrix, [[1, np.nan], [np.nan, 1]])


@pytest.mark.parametrize("m", [2, 12])
@pytest.mark.parametrize("form", [np.array, list])
def test_long_clusterings_with_rare_labels_and_gaps(backend, monkeypatch, m, form):
    monkeypatch.setattr(axes, "_SHORTEST_GUESSED", 10_000)
    monkeypatch.setattr(type(select_backend(backend)), "samples_per_call", 1000)
    truth, *runs = (noisy(10_000, 8, agreement=1 - index / 20)[1] for index in range(m + 1))
    unsampled = np.setdiff1d(np.arange(10_000), (axes._sample_fractions() * 9999).astype(int))
    truth[unsampled[0]], runs[0][unsampled[1]], runs[1][unsampled[2]] = 8, -1, 15_000
    found = sweep(truth, form(runs), ["ari", "nmi"], noise=-1)
    assert_like_single_calls(found, truth, runs, noise=-1)


@pytest.mark.parametrize("name", LABEL_SCORES)
def test_agreement_takes_rows_as_the_truth(backend, to_device, name):
    expected = [[gm.compare(true, pred, backend="cpu")[name] for pred in RUNS] for true in RUNS]
    found = gm.agreement(to_device(RUNS), name)
    assert isinstance(found, np.ndarray)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("name", LABEL_SCORES)
def test_agreement_has_noise_on_both_sides(backend, name):
    apart = [reference.as_singletons(run, -1) for run in RUNS[:5]]
    expected = gm.agreement(apart, name, average_method="max", backend="cpu")
    found = gm.agreement(RUNS[:5], name, noise=-1, average_method="max")
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("noise", [None, 0])
@pytest.mark.parametrize("name", LABEL_SCORES)
def test_the_diagonal_of_agreement_is_what_counting_gives(name, noise):
    runs = [[0, 0, 0, 0], [0, 1, 2, 3], [0, 0, 1, 1]]
    alone = [gm.agreement([run], name, noise=noise).item() for run in runs]
    assert gm.agreement(runs, name, noise=noise).diagonal().tolist() == alone


def test_agreement_drops_missing_labels_pair_by_pair(backend):
    runs = [np.where(np.arange(N) % step == 0, np.nan, RUNS[step]) for step in (2, 3, 5)]
    runs.insert(1, np.arange(N, dtype=np.uint8))  # a span of 256, beside the code for missing
    expected = [[gm.compare(true, pred, "drop", backend="cpu")["vi"] for pred in runs] for true in runs]
    np.testing.assert_allclose(gm.agreement(runs, "vi", "drop"), expected, rtol=0, atol=1e-13)


def frame(library, columns):
    return pytest.importorskip(library, reason=f"{library} is not installed").DataFrame(columns)


COLUMNS = {"few": RUNS[0], "some": RUNS[1].astype(str), "many": RUNS[2]}
FORMS = {
    "mapping": (lambda: COLUMNS, list(COLUMNS)),
    "pandas": (lambda: frame("pandas", COLUMNS), list(COLUMNS)),
    "Polars": (lambda: frame("polars", COLUMNS), list(COLUMNS)),
    "Arrow": (lambda: pa.table(COLUMNS), list(COLUMNS)),
    "nested lists": (RUNS[:3].tolist, [0, 1, 2]),
    "generator": (lambda: (run for run in RUNS[:3]), [0, 1, 2]),
    "column-major": (lambda: np.asfortranarray(RUNS[:3]), [0, 1, 2]),
    "floats": (lambda: RUNS[:3] / 2, [0, 1, 2]),
    "strings": (lambda: RUNS[:3].astype(str), [0, 1, 2]),
}


@pytest.mark.parametrize(("make", "names"), FORMS.values(), ids=FORMS)
def test_every_form_of_clusterings(backend, make, names):
    assert read_clusterings(make()).names == names
    assert gm.agreement(make()).tolist() == gm.agreement(RUNS[:3], backend="cpu").tolist()


@pytest.mark.parametrize("form", [lambda stack: stack, lambda stack: [stack[i] for i in range(len(stack))]])
def test_launches_and_waits_do_not_grow_with_the_clusterings(emulator, form):
    def cost(m):
        stack = require_cupy().asarray(np.random.default_rng(m).integers(9, size=(m, N), dtype=np.int32))
        before = emulator.launches.total(), emulator.synchronisations
        sweep(TRUTH, form(stack), ["ari", "ami", "purity"])
        gm.agreement(form(stack), "nmi")
        return emulator.launches.total() - before[0], emulator.synchronisations - before[1]

    assert cost(30) == cost(12)


def test_the_columns_of_a_mapping_must_share_their_index():
    columns = frame("pandas", COLUMNS)
    with pytest.raises(ValueError, match=r"clusterings\['a'\] and clusterings\['b'\].*indexes"):
        gm.agreement({"a": columns["few"], "b": columns["many"][::-1]})
    with pytest.raises(ValueError, match="same name"):
        gm.agreement(columns[["few", "few"]])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((RUNS.T,), ValueError, "probably transposed"),
        ((RUNS[0],), ValueError, "single clustering in a list"),
        (([0, 0, 1],), ValueError, "single clustering in a list"),
        (([],), ValueError, "empty"),
        ((None,), TypeError, "clusterings must be"),
        (({"a": [0, 1], "b": [0]},), ValueError, r"clusterings\['b'\] have different lengths"),
        (({"a": [0, None]},), ValueError, r"clusterings\['a'\] has missing labels"),
        ((RUNS, "dunn"), ValueError, "score: 'dunn' needs X"),
        ((RUNS, "ARI"), ValueError, "Did you mean 'ari'"),
        ((RUNS, "ari", "ignore"), ValueError, "missing must be"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gm.agreement(*arguments)
