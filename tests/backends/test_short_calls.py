"""Short calls on a GPU: their values, and how few operations and waits they take."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from benchmarks.counts import SHORT_CALLS, count
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import SCORES, about, by_plans, check_every_score, check_score, check_silhouette
from tests.hostile_data import HOSTILE
from tests.large_cases import blobs

on_a_gpu = pytest.mark.backends("emulated", "cuda")


@pytest.mark.emulated
@pytest.mark.parametrize("name", SHORT_CALLS)
def test_the_counts(name):
    operations, waits = count(SHORT_CALLS[name].call, n=300)
    assert 0 < operations <= SHORT_CALLS[name].operations and 0 < waits <= SHORT_CALLS[name].waits


@on_a_gpu
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_data(backend, kind, dtype):
    X, labels = HOSTILE[kind](100, 3, dtype)
    with by_plans(call="short"):
        check_every_score(X, labels)
        check_silhouette(X, labels, metric="cosine")
        check_score("dunn_score", X, labels, metric="cosine")


@on_a_gpu
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "correlation", "manhattan"])
def test_a_sweep_with_noise_and_undefined_members(to_device, metric):
    X, labels = blobs(90, 5, 6, np.float64)
    runs = np.stack([labels, labels // 2 - 1, labels * 0, labels * 7, np.arange(90) // 2])
    scores = ["silhouette", "dunn", "dbcv"] + ["davies_bouldin", "inertia"] * (metric == "euclidean")
    expected = gm.evaluate(runs, X, scores=scores, metric=metric, noise=-1, backend="cpu")
    for working_memory in (None, 0.03):
        with by_plans(call="short"):
            found = gm.evaluate(
                to_device(runs), to_device(X), None, scores, metric, noise=-1, working_memory=working_memory
            )
        assert found.reasons == expected.reasons
        for column in expected.columns:
            assert_allclose(found[column], expected[column], rtol=1e-9, err_msg=column)


@on_a_gpu
def test_details_return_to_the_device(to_device):
    X, labels = blobs(90, 5, 6, np.float64)
    with by_plans(call="short"):
        result = gm.silhouette(to_device(X), to_device(np.stack([labels, labels], axis=1) * 3)[:, 0])
    expected = reference.silhouette(X, labels * 3)
    assert_allclose(result.samples.get(), expected.samples)
    assert result.neighbors.get().tolist() == expected.neighbors.tolist()


@on_a_gpu
@pytest.mark.parametrize("score", SCORES[:2])
def test_a_row_of_zeros_takes_the_long_way(backend, score):
    X, labels = blobs(40, 3, 2)
    X[3] = 0
    with traced() as ran:
        found = getattr(gm, score)(X, labels, metric="cosine")
    assert found == about(score, getattr(gm, score)(X, labels, metric="cosine", backend="cpu"), np.float32)
    assert ran["call"] == []
