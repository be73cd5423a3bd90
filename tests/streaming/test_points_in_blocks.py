"""X read in blocks: from memory maps, under GPUMETRICS_MEMORY, and through a GPU that is too small for it."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from benchmarks.machines import Host
from gpumetrics._backends import gpu, select_backend
from gpumetrics._backends.cpu import CpuBackend
from gpumetrics._backends.cuda.pool import own_pool
from gpumetrics._backends.runtime import Runtime
from gpumetrics._geometry.dunn import separation
from gpumetrics._streaming import rows
from tests.geometry_checks import (
    SCORES,
    about,
    assert_samples,
    by_plans,
    check_every_score,
    check_plans,
    check_score,
    check_silhouette,
)
from tests.hostile_data import HOSTILE
from tests.large_cases import OTHER_METRICS, blobs, metric_case

AWKWARD = ["zipf_sizes", "one_giant", "duplicates", "random_labels", "outlier_beyond_squares", "huge_scale"]


@pytest.fixture
def in_blocks(monkeypatch):
    """No copy of X has room, and a job reads about a hundred rows."""
    monkeypatch.setattr(Runtime, "window", 2**14)
    monkeypatch.setattr(Runtime, "hold", None)
    for name in ("runtime.Runtime", "cuda.CudaBackend"):
        monkeypatch.setattr(f"gpumetrics._backends.{name}.can_hold", lambda *_: False)


def mapped(folder, X):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def peak_bytes(call):
    """On the host. Make the call once before, so that it compiles nothing."""
    return Host().peak_bytes(call)


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_plan_in_blocks(backend, in_blocks, kind):
    X, labels = HOSTILE[kind](160, 17, np.float32, 1)
    check_plans(["one_sided", "symmetric", "centre", "variance"], X, labels)
    check_plans(["separable", "centre"], X[:, :3], labels, metric="manhattan")


@pytest.mark.large
@pytest.mark.parametrize("kind", HOSTILE)
def test_every_score_in_blocks(backend, in_blocks, kind):
    X, labels = HOSTILE[kind](200, 4, np.float64, 2)
    check_every_score(X, labels)
    for metric in ("sqeuclidean", "cosine"):
        check_silhouette(X, labels, metric=metric)
        check_score("dunn_score", X, labels, metric=metric)


@pytest.mark.parametrize("cells", ["clusters", "voronoi"])
@pytest.mark.parametrize("first_pairs", [0, 4])
def test_dunn_by_bounds_in_blocks(backend, in_blocks, monkeypatch, cells, first_pairs):
    monkeypatch.setattr(separation, "_PILOT_ROWS", 1)
    monkeypatch.setattr(separation, "_FIRST_PAIRS", first_pairs)
    monkeypatch.setattr("gpumetrics._geometry.regions.voronoi_count", lambda space: 5)
    with by_plans(dunn="search", separation=cells, diameter="outermost"):
        check_score("dunn_score", *blobs(260, 3, 4, box=30))


@pytest.mark.parametrize("metric", OTHER_METRICS)
def test_other_metrics_in_blocks(backend, request, metric):
    X, labels = metric_case(metric)
    samples, dunn = gm.silhouette_samples(X, labels, metric=metric), gm.dunn_score(X, labels, metric=metric)
    request.getfixturevalue("in_blocks")
    assert_samples(gm.silhouette_samples(X, labels, metric=metric), samples)
    assert gm.dunn_score(X, labels, metric=metric) == about("dunn_score", dunn)


def test_noise_estimates_and_sweeps_in_blocks(backend, request):
    X, labels = blobs(240, 3, 6)

    def scores():
        table = gm.evaluate(
            [labels, labels // 2], X, scores=["silhouette", "dunn", "davies_bouldin"], noise=0
        )
        estimate = gm.estimate_silhouette(X, labels, noise=1).score
        return [*table["silhouette"], *table["dunn"], *table["davies_bouldin"], estimate]

    expected = scores()
    request.getfixturevalue("in_blocks")
    assert scores() == pytest.approx(expected, rel=1e-5)


def test_a_device_array_in_blocks_gives_device_results(backend, in_blocks, to_device, to_host):
    X, labels = blobs(200, 3, 4)
    samples = gm.silhouette_samples(to_device(X), to_device(labels))
    assert type(samples) is type(to_device(X))
    assert_samples(to_host(samples), gm.silhouette_samples(X, labels), np.float32)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("score", SCORES)
def test_a_bad_value_in_the_last_block_is_refused(backend, in_blocks, score, bad):
    X, labels = blobs(400, 3, 4)
    X[-1, -1] = bad
    with pytest.raises(ValueError, match="NaN or infinity"):
        getattr(gm, score)(X, labels)


@pytest.mark.parametrize("dtype", ["f2", "u1", "?", ">f4", ">i8", "g"])
def test_a_memory_map_is_never_copied_whole(tmp_path, monkeypatch, dtype):
    X, labels = blobs(4000, 256, 30)
    X = np.asfortranarray((X > 0 if dtype == "?" else abs(X)).astype(dtype))
    expected = {score: getattr(gm, score)(X, labels, backend="cpu") for score in SCORES[::2]}
    monkeypatch.setattr(CpuBackend, "workspace", 2**21)
    for score in SCORES[::2]:
        call = functools.partial(getattr(gm, score), mapped(tmp_path, X), labels, backend="cpu")
        assert call() == about(score, expected[score], X.dtype)
        assert peak_bytes(call) < 3 * X.size  # a copy takes 4 or 8 bytes for each


def test_no_single_loop_reads_a_huge_file(tmp_path, monkeypatch, in_blocks):
    X, labels = blobs(1000, 8, 3)
    lengths, totals = [], CpuBackend.radius_totals
    monkeypatch.setattr(rows, "_LONGEST_PASS_BYTES", X.nbytes - 1)
    monkeypatch.setattr(
        CpuBackend, "radius_totals", lambda self, X, *rest: lengths.append(len(X)) or totals(self, X, *rest)
    )
    check_score("davies_bouldin_score", mapped(tmp_path, X), labels)
    assert sum(lengths) == len(X) > 4 * max(lengths)


@pytest.mark.parametrize(
    ("score", "metric", "k", "box"),
    [
        ("silhouette_score", "euclidean", 100, 10),
        ("silhouette_score", "euclidean", 20, 1),
        ("silhouette_score", "euclidean", 2, 10),
        ("silhouette_score", "euclidean", 750, 0),
        ("silhouette_score", "manhattan", 3, 10),
        ("silhouette_score", "cosine", 750, 10),
        ("dunn_score", "euclidean", 50, 1),
        ("dunn_score", "cosine", 750, 10),
        ("davies_bouldin_score", None, 750, 10),
        ("calinski_harabasz_score", None, 750, 10),
    ],
)
def test_the_cap_holds(monkeypatch, score, metric, k, box):
    X, labels = blobs(12_000, 128, k, np.float16, box)
    options = {"backend": "cpu"} | ({"metric": metric} if metric else {})
    expected = getattr(gm, score)(X, labels, **options)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "8MB")
    call = functools.partial(getattr(gm, score), X, labels, **options)
    assert call() == about(score, expected, X.dtype)
    assert peak_bytes(call) < 8e6 + 128 * len(X)


def test_a_cap_too_small_for_the_centroids_says_what_would_do(backend, monkeypatch):
    X, labels = blobs(200, 200, 100)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "100kB")
    with pytest.raises(MemoryError, match=r"100 clusters in 200 dimensions.*at least 2MB"):
        gm.calinski_harabasz_score(X, labels)
    monkeypatch.setenv("GPUMETRICS_MEMORY", "2MB")
    check_score("calinski_harabasz_score", X, labels)


@pytest.mark.parametrize(
    ("text", "cap"),
    [("2GB", 2 * 10**9), ("1.5 gib", 3 * 2**29), ("256M", 256 * 10**6), ("1e6", 10**6), ("", None)],
)
def test_the_cap_is_read_with_its_unit(monkeypatch, text, cap):
    monkeypatch.setenv("GPUMETRICS_MEMORY", text)
    assert select_backend("cpu").cap == cap


@pytest.mark.parametrize("text", ["lots", "-2GB", "256", "2 GB!", "inf"])
def test_an_unusable_cap_is_refused(monkeypatch, text):
    monkeypatch.setenv("GPUMETRICS_MEMORY", text)
    with pytest.raises(ValueError, match=r"GPUMETRICS_MEMORY must be .* such as 2GB"):
        gm.rand_score([0, 1], [0, 1])


@pytest.fixture
def leave_free(backend):
    """Lets the GPU's memory pool hand out only so many more bytes."""
    pool = gpu.require_cupy().get_default_memory_pool()

    def limit(size):
        pool.free_all_blocks()
        pool.set_limit(size=pool.used_bytes() + size)

    yield limit
    pool.set_limit(size=0)


@pytest.mark.backends("emulated", "cuda")
@pytest.mark.parametrize(
    ("score", "options"), [("davies_bouldin_score", {}), ("silhouette_score", {"metric": "cosine"})]
)
def test_a_host_array_streams_through_a_smaller_gpu(leave_free, score, options):
    X, labels = blobs(500, 1024, 3, np.float64)
    leave_free(X.nbytes * 3 // 4)
    expected = getattr(gm, score)(X, labels, **options, backend="cpu")
    assert getattr(gm, score)(X, labels, **options) == about(score, expected)


@pytest.mark.backends("emulated", "cuda")
@pytest.mark.parametrize(
    "score", ["silhouette_samples", "davies_bouldin_score", "adjusted_rand_score", "contingency_matrix"]
)
def test_running_out_of_device_memory_is_clear_and_passes(leave_free, score):
    X, labels = blobs(300, 3, 5)
    inputs = (labels // 2, labels) if score.startswith(("adjusted", "contingency")) else (X, labels)
    expected, failures = getattr(gm, score)(*inputs), 0
    pool = own_pool(gpu.require_cupy())
    for size in 2 ** np.arange(9, 19):
        leave_free(int(size))
        before = pool.used_bytes()
        try:
            assert getattr(gm, score)(*inputs) == pytest.approx(expected, abs=1e-5)
        except MemoryError as error:
            assert "GPUMETRICS_MEMORY" in str(error)
            failures += 1
            assert pool.used_bytes() == before
    assert 0 < failures < 10
    leave_free(2**30)
    assert_array_equal(getattr(gm, score)(*inputs), expected)
