"""Dask arrays of labels give the values of NumPy arrays, on any scheduler."""

import os
import signal

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.gpu import require_cupy
from gpumetrics._inputs.labels import read_labels
from gpumetrics._tables.renumbering import partition
from tests.label_cases import FUNCTIONS, assert_scores
from tests.streaming.test_mapped_labels import ENCODINGS, drifting
from tests.tables.test_sweep import assert_like_single_calls, sweep

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

TRUE, PRED = drifting(1000)


def uneven(labels):
    return da.from_array(labels, ((0, 1, 400, 0, 0, 299, 300, 0),))


def even(labels):
    return da.from_array(labels, 90)


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_comparison(found, expected):
    assert_scores(found.scores(), expected.scores())
    assert (found.mapping(), found.splits(), found.merges()) == (
        expected.mapping(),
        expected.splits(),
        expected.merges(),
    )
    assert (found.n_samples, found.coverage) == (expected.n_samples, expected.coverage)


def test_every_function_takes_dask_arrays():
    true, pred = uneven(TRUE), even(PRED)
    expected = {name: function(TRUE, PRED) for name, function in FUNCTIONS.items()}
    assert_scores({name: function(true, pred) for name, function in FUNCTIONS.items()}, expected)
    for function in (gm.contingency_matrix, gm.pair_confusion_matrix):
        assert function(true, pred).tolist() == function(TRUE, PRED).tolist()
    assert gm.entropy(true) == pytest.approx(gm.entropy(TRUE), abs=1e-14)


@pytest.mark.parametrize(
    "encode", [*ENCODINGS.values(), lambda y: y.astype(str).astype(object), lambda y: y > 9]
)
def test_chunks_of_every_dtype(encode):
    true, pred = encode(TRUE), encode(PRED)
    found = gm.compare(uneven(true), even(pred), noise=pred[0], noise_true=None)
    assert_same_comparison(found, gm.compare(true, pred, noise=pred[0], noise_true=None))


def test_chunks_beside_labels_in_memory_and_chunks_without_labels(backend):
    words = [None if 95 <= index < 99 else f"class {label}" for index, label in enumerate(TRUE)]
    floats = np.where(np.arange(1000) < 500, np.nan, PRED)
    assert_same_comparison(gm.compare(words, uneven(floats), "drop"), gm.compare(words, floats, "drop"))
    masked = np.ma.masked_equal(PRED, 3)
    assert_same_comparison(gm.compare(TRUE, uneven(masked), "drop"), gm.compare(TRUE, masked, "drop"))


def test_filtered_and_empty_arrays():
    true, pred = even(TRUE), even(PRED)
    assert gm.rand_score(true[true > 5], pred[true > 5]) == gm.rand_score(TRUE[TRUE > 5], PRED[TRUE > 5])
    assert gm.compare(true[true > 99], pred[:0]).n_samples == 0


def test_sweeps_compute_each_chunk_once():
    computed = []
    runs = np.array([PRED, TRUE // 3, PRED * 2**40, np.zeros_like(PRED)])
    stack = da.from_array(runs, (4, 300)).map_blocks(
        lambda part: computed.append(1) or part, meta=runs[:0, :0]
    )
    assert_like_single_calls(sweep(uneven(TRUE), stack, noise=0), TRUE, runs, noise=0)
    assert len(computed) == 4
    np.testing.assert_array_equal(
        gm.agreement(stack, "purity", noise=0), gm.agreement(runs, "purity", noise=0)
    )
    many = [np.roll(PRED, shift) for shift in range(35)]
    assert_like_single_calls(sweep(da.from_array(TRUE, 600), many, ["ari"]), TRUE, many)


def test_partition_gives_one_code_per_sample(backend, to_host):
    labels = np.where(np.arange(1000) % 400 < 100, np.nan, (19 - TRUE) / 2)
    with select_backend(backend) as chosen:
        found, expected = (
            partition(chosen, read_labels(each, "labels", "drop"), noise=4) for each in (even(labels), labels)
        )
    assert to_host(found.groups.codes).tolist() == to_host(expected.groups.codes).tolist()
    assert (found.names.tolist(), found.groups.sizes.tolist()) == (
        expected.names.tolist(),
        expected.groups.sizes.tolist(),
    )


def test_evaluate_drops_the_missing_labels_of_chunks():
    X = np.random.default_rng(0).normal(TRUE[:, None], 1, (1000, 2))
    runs = {"gaps": np.where(np.arange(1000) % 400 < 100, np.nan, PRED), "coarse": TRUE // 3}
    options = {"scores": ["ari", "silhouette", "dunn"], "missing": "drop", "noise": 2, "noise_true": None}
    expected = gm.evaluate(runs, X, TRUE, **options)
    found = gm.evaluate({name: even(labels) for name, labels in runs.items()}, X, uneven(TRUE), **options)
    for name in (*options["scores"], "n_clusters", "coverage"):
        assert found[name].tolist() == expected[name].tolist()


def test_each_task_computes_where_its_chunk_is(emulator):
    on_device = even(PRED).map_blocks(require_cupy().asarray, meta=PRED[:0])
    before = emulator.launches.total()
    expected = gm.adjusted_rand_score(even(TRUE), even(PRED))
    assert emulator.launches.total() == before
    assert gm.adjusted_rand_score(even(TRUE), on_device) == expected
    assert emulator.launches.total() - before >= on_device.npartitions


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        (np.zeros((1000, 1)), ValueError, "labels_pred must be 1-D"),
        (PRED[1:], ValueError, "different lengths"),
        (PRED * 1j, TypeError, "labels_pred has dtype complex128"),
        (np.where(np.arange(1000) == 777, np.nan, PRED), ValueError, "labels_pred has missing.*position 777"),
        (np.array([1] * 900 + ["1"] * 100, object), TypeError, "predicted labels cannot be ordered"),
    ],
)
def test_bad_chunks_are_named(labels, error, message):
    with pytest.raises(error, match=message):
        gm.rand_score(TRUE, even(labels))


def test_two_worker_processes(cluster):
    words, runs = ENCODINGS["unicode"](TRUE), [PRED, TRUE // 3]
    assert_same_comparison(gm.compare(uneven(words), even(PRED)), gm.compare(words, PRED))
    assert_like_single_calls(sweep(uneven(TRUE), list(map(even, runs))), TRUE, runs)
    X = np.random.default_rng(0).normal(TRUE[:, None], 1, (1000, 2))
    assert gm.davies_bouldin_score(X, uneven(words)) == gm.davies_bouldin_score(X, TRUE)


def test_a_worker_may_die_in_mid_run(cluster, tmp_path):
    client, marker = os.getpid(), tmp_path / "died"

    def die_once(part, block_id=None):
        if block_id == (6,) and os.getpid() != client and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    found = gm.compare(uneven(TRUE), even(PRED).map_blocks(die_once, meta=PRED[:0]))
    assert marker.exists()
    assert_same_comparison(found, gm.compare(TRUE, PRED))
