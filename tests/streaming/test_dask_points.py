"""Dask arrays as X: on the local schedulers, with chunks on a GPU, and on a cluster of two processes."""

import contextlib
import itertools
import os
import pickle
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from gpumetrics._plans import traced
from gpumetrics._streaming import dask_store
from tests.geometry_checks import SCORES, about, assert_samples, by_plans
from tests.hostile_data import HOSTILE
from tests.large_cases import OTHER_METRICS, blobs, metric_case

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


def unevenly(array):
    """Chunks of very different lengths, some of them empty; a matrix is cut by columns too."""
    n = len(array)
    rows = (0, n // 2, 1, 0, n // 8, n - n // 2 - n // 8 - 1, 0)
    return da.from_array(array, (rows, *((1, width - 1) for width in array.shape[1:])))


def with_a_local_cluster(n=600):
    """Only the first chunk holds cluster 9, and only the last holds 10."""
    X, labels = blobs(n, 6, 9)
    labels[:20], labels[-3:] = 9, 10
    return X, labels


@pytest.mark.parametrize("score", SCORES)
def test_scores_on_a_cluster(cluster, score):
    X, labels = with_a_local_cluster()
    expected = getattr(gm, score)(X, labels)
    assert getattr(gm, score)(unevenly(X), unevenly(labels)) == about(score, expected, X.dtype)


@pytest.mark.parametrize("plan", ["symmetric", "variance"])
def test_plans_on_a_cluster(cluster, plan):
    X, labels = with_a_local_cluster()
    expected = gm.silhouette(X, labels, noise=3)
    with by_plans(silhouette=plan):
        result = gm.silhouette(unevenly(X), labels, noise=3)
    assert_samples(result.samples, expected.samples, X.dtype)
    assert_array_equal(result.neighbors, expected.neighbors)


def test_evaluate_and_estimate_on_a_cluster(cluster):
    X, labels = with_a_local_cluster(6000)
    options = {"labels_true": labels // 3, "scores": ["ari", "silhouette", "calinski_harabasz", "dunn"]}
    expected = gm.evaluate({"fine": labels, "coarse": labels // 2}, X, **options)
    table = gm.evaluate({"fine": unevenly(labels), "coarse": labels // 2}, unevenly(X), **options)
    for name in options["scores"]:
        assert table[name] == pytest.approx(expected[name], rel=1e-5)
    with by_plans(estimate="moments"):
        estimate, in_memory = (
            gm.estimate_silhouette(each, labels, tolerance=0.1) for each in (unevenly(X), X)
        )
    assert estimate.low < estimate.high
    assert estimate == pytest.approx(in_memory, abs=1e-4)


def test_a_worker_may_die_in_mid_run(cluster, tmp_path):
    X, labels = with_a_local_cluster(60)
    marker, client_process = str(tmp_path / "crashed"), os.getpid()

    def distance(a, b):
        """The first worker to get here dies, with its task and its share of the chunks."""
        if os.getpid() != client_process and not os.path.exists(marker):
            with contextlib.suppress(FileExistsError):
                os.mkdir(marker)
                os._exit(1)
        return np.linalg.norm(a - b)

    before, held = set(cluster.nthreads()), (unevenly(X) + 0).persist()
    assert_samples(
        gm.silhouette_samples(held, labels, metric=distance), gm.silhouette_samples(X, labels), X.dtype
    )
    assert len(before - set(cluster.nthreads())) == 1


def test_a_worker_may_be_killed_between_work_lists(cluster, monkeypatch):
    X, labels = with_a_local_cluster()
    expected, held = gm.silhouette_samples(X, labels), (unevenly(X) + 0).persist()
    address, process = min(cluster.run(os.getpid).items())
    compute, rounds = dask_store._computed, itertools.count()

    def with_a_kill(backend, tasks):
        if next(rounds) == 4:
            os.kill(process, signal.SIGKILL)
        return compute(backend, tasks)

    monkeypatch.setattr(dask_store, "_computed", with_a_kill)
    with by_plans(silhouette="variance"):
        assert_samples(gm.silhouette_samples(held, labels), expected, X.dtype)
    assert address not in cluster.nthreads()


@pytest.mark.parametrize("metric", ["manhattan", "sqeuclidean", *OTHER_METRICS])
def test_other_metrics_on_a_cluster(cluster, metric):
    X, labels = metric_case(metric)
    chunked = da.from_array(X, (80, -1))
    expected = gm.silhouette_samples(X, labels, metric=metric)
    assert_samples(gm.silhouette_samples(chunked, labels, metric=metric), expected)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
def test_tasks_compute_where_their_chunks_are(backend, to_device, to_host, monkeypatch, scheduler):
    X, labels = blobs(200, 16, 5)
    expected = {score: getattr(gm, score)(X, labels, backend="cpu") for score in SCORES}
    monkeypatch.delenv("GPUMETRICS_BACKEND")
    chosen, select = set(), dask_store.select_backend

    def recording(*arguments, **options):
        runtime = select(*arguments, **options)
        chosen.add(runtime.name)
        return runtime

    monkeypatch.setattr(dask_store, "select_backend", recording)
    graph = {("X", index, 0): (to_device, part) for index, part in enumerate(np.split(X, [70, 70, 71]))}
    chunked = da.Array(graph, "X", ((70, 0, 1, 129), (16,)), meta=to_device(X[:0]))
    with dask.config.set(scheduler=scheduler), by_plans(silhouette="variance"):
        for score in SCORES[1:]:
            assert getattr(gm, score)(chunked, labels) == about(score, expected[score], X.dtype)
        samples = gm.silhouette_samples(chunked, labels)
    assert (chosen, type(samples)) == ({backend}, type(to_device(X)))
    assert to_host(samples).mean(dtype=float) == about(SCORES[0], expected[SCORES[0]], X.dtype)


@pytest.mark.parametrize("kind", ["overlapping", "duplicates", "tiny_clusters", "outlier_beyond_squares"])
def test_bounds_by_chunk_on_hostile_data(kind):
    X, labels = HOSTILE[kind](1500, 3, np.float32, 0)
    samples, dunn = gm.silhouette_samples(X, labels), gm.dunn_score(X, labels)
    with by_plans(silhouette="variance", dunn="search", separation="voronoi"), traced(diameter="outermost"):
        assert_samples(gm.silhouette_samples(unevenly(X), labels), samples, X.dtype)
        assert gm.dunn_score(unevenly(X), labels) == about("dunn_score", dunn, X.dtype)


def test_no_step_gathers_the_points(monkeypatch):
    X, labels = blobs(3000, 512, 6)
    largest = {"task": 0, "result": 0}
    run_job = dask_store._run_job

    def measured(function, pieces, arguments, **settings):
        result = run_job(function, pieces, arguments, **settings)
        largest["task"] = max(largest["task"], sum(piece.nbytes for piece in pieces))
        largest["result"] = max(largest["result"], len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(dask_store, "_run_job", measured)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "16MB")
    with by_plans(silhouette="centre"):
        gm.evaluate([labels], da.from_array(X, (500, -1)), scores=["silhouette", "dunn", "davies_bouldin"])
    assert 0 < largest["result"] < X.nbytes / 50 < largest["task"] < X.nbytes / 3


@pytest.mark.parametrize("plan", ["centroids", "moments"])
def test_an_estimate_moves_only_the_sampled_rows(plan, monkeypatch):
    X, labels = blobs(20_000, 32, 4)
    labels[:5000] = -1  # A whole chunk is in no cluster.
    with by_plans(estimate=plan):
        expected = gm.estimate_silhouette(X, labels, tolerance=0.02, noise=-1)
    moved, run_job = [], dask_store._run_job

    def measured(function, pieces, arguments, **settings):
        result = run_job(function, pieces, arguments, **settings)
        moved.append(len(pickle.dumps(result)) + (len(pieces) > 1) * sum(piece.nbytes for piece in pieces))
        return result

    monkeypatch.setattr(dask_store, "_run_job", measured)
    with by_plans(estimate=plan):
        found = gm.estimate_silhouette(da.from_array(X, (5000, -1)), labels, tolerance=0.02, noise=-1)
    assert found == pytest.approx(expected, abs=1e-3)
    assert 0 < sum(moved) < X.nbytes / 3


def test_filtered_rows_other_types_and_samples():
    X, labels = blobs(300, 3, 4)
    is_kept = X[:, 0] > 0
    filtered = unevenly(X)[unevenly(is_kept)]
    assert gm.dunn_score(filtered, labels[is_kept]) == pytest.approx(
        gm.dunn_score(X[is_kept], labels[is_kept])
    )
    for other in (X > 0, X.astype(">i4"), X.astype(np.float16)):
        assert gm.silhouette_score(unevenly(other), labels) == pytest.approx(
            gm.silhouette_score(other, labels)
        )
    for data, metric in ((X, "euclidean"), (abs(X[:, :1] - X[:, 0]), "precomputed")):
        options = {"metric": metric, "sample_size": 50, "random_state": 0}
        expected = gm.silhouette_score(data, labels, **options)
        assert gm.silhouette_score(unevenly(data), unevenly(labels), **options) == expected


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda X: X[:, 0], ValueError, "must be 2-D"),
        (lambda X: X[1:], ValueError, "59"),
        (lambda X: X * 1j, ValueError, "real numbers"),
        (lambda X: da.where(X > 15, np.nan, X), ValueError, "NaN or infinity"),
        (lambda X: da.ma.masked_less(X, 0), TypeError, "MaskedArray chunks"),
    ],
)
def test_bad_arrays_are_refused(change, error, message):
    X, labels = blobs(60, 3, 4)
    for score in SCORES:
        with pytest.raises(error, match=message):
            getattr(gm, score)(change(unevenly(X)), labels)


def test_a_distance_matrix_is_checked_in_every_chunk():
    matrix, labels = metric_case("precomputed")
    matrix[-1, -1] = 1
    with pytest.raises(ValueError, match="diagonal"):
        gm.silhouette_score(unevenly(matrix), labels, metric="precomputed")
