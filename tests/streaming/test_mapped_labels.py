"""Memory-mapped labels pass through the workspace, and give the values of labels in memory."""

import tracemalloc

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.gpu import require_cupy
from gpumetrics._inputs.labels import read_labels
from gpumetrics._tables.renumbering import partition
from tests.label_cases import assert_scores, noisy
from tests.tables.test_sweep import assert_like_single_calls, sweep

# Each keeps the order of the integers.
ENCODINGS = {
    "int16": lambda y: y.astype(np.int16),
    "gaps": lambda y: y * 300,
    "hashes": lambda y: y * 2**50 - 2**60,
    "big-endian": lambda y: y.astype(">i4"),
    "float16": lambda y: y.astype(np.float16),
    "fractions": lambda y: y / 8,
    "unicode": lambda y: np.char.zfill(y.astype("U2"), 2),
    "bytes": lambda y: np.char.zfill(y.astype("S2"), 2),
    "dates": lambda y: y.astype("M8[D]"),
}


@pytest.fixture
def mapped(tmp_path):
    def save(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array)
        return np.load(path, mmap_mode="r")

    return save


def drifting(n):
    """Sorted classes, so that each range of samples holds other labels."""
    true, pred = noisy(n, 20)
    return np.sort(true), pred[np.argsort(true)]


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_maps_of_every_dtype(backend, mapped, monkeypatch, encode):
    true, pred = drifting(17_000)
    first, second = encode(true), encode(pred)
    noise = second[0]
    expected = gm.compare(first, second, noise=noise, noise_true=None, backend="cpu")
    table, entropy = gm.contingency_matrix(true, pred, backend="cpu"), gm.entropy(true, backend="cpu")
    monkeypatch.setenv("GPUMETRICS_MEMORY", "128KiB")
    first, second = mapped(first), mapped(second)
    found = gm.compare(first, second, noise=noise, noise_true=None)
    assert_scores(found.scores(), expected.scores())
    assert (found.mapping(), found.coverage) == (expected.mapping(), expected.coverage)
    assert gm.contingency_matrix(true, second).tolist() == table.tolist()
    assert gm.entropy(first) == pytest.approx(entropy, abs=1e-14)
    with select_backend(backend) as chosen:
        clusters = partition(chosen, read_labels(first, "labels"))
        assert chosen.to_host(clusters.groups.codes).tolist() == true.tolist()
    assert clusters.names.tolist() == np.unique(first).tolist()


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_no_map_is_copied_whole(mapped, monkeypatch, encode):
    n = 1_000_000
    stack = np.asarray(mapped(encode(np.arange(20))[np.array(noisy(n, 20))]))  # a plain view of the map
    monkeypatch.setenv("GPUMETRICS_MEMORY", "1MB")

    def score(labels):
        gm.compare(*labels), gm.entropy(labels[0]), gm.agreement(labels), sweep(labels[0], labels, ["ari"])

    score(stack[:, :130_000])  # loads the loops
    tracemalloc.start()
    try:
        score(stack)
        assert tracemalloc.get_traced_memory()[1] < n
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["int16", "hashes", "fractions"])
def test_a_mapped_stack_of_clusterings(backend, mapped, monkeypatch, name):
    truth, *runs = (noisy(5000, 8, agreement=1 - index / 5)[1] for index in range(4))
    runs = ENCODINGS[name](np.array(runs))
    noise = runs[0, 0]
    expected = gm.agreement(runs, "purity", noise=noise, backend="cpu")
    monkeypatch.setenv("GPUMETRICS_MEMORY", "100kB")
    np.testing.assert_array_equal(gm.agreement(mapped(runs), "purity", noise=noise), expected)
    assert_like_single_calls(sweep(truth, mapped(runs), ["ari", "vi"], noise=noise), truth, runs, noise=noise)


def test_missing_labels_of_a_map(mapped, monkeypatch):
    true, pred = drifting(20_000)
    words = [None if 3000 <= index < 3010 else f"class {label}" for index, label in enumerate(true)]
    floats = np.where((np.arange(20_000) < 9000) | (np.arange(20_000) > 15_000), pred, np.nan)
    expected = gm.compare(words, floats, "drop")
    monkeypatch.setenv("GPUMETRICS_MEMORY", "128KiB")
    found = gm.compare(words, mapped(floats), "drop")
    assert (found.scores(), found.splits(), found.coverage) == (
        expected.scores(),
        expected.splits(),
        expected.coverage,
    )
    with pytest.raises(ValueError, match=r"labels_pred has missing labels.*position 9000"):
        gm.rand_score(true, mapped(floats))


@pytest.mark.backends("emulated", "cuda")
def test_host_labels_reach_a_gpu_in_blocks(backend, monkeypatch):
    true, pred = noisy(50_000, 5)
    expected, cupy, uploads = gm.adjusted_rand_score(true, pred, backend="cpu"), require_cupy(), []
    kind = type(select_backend(backend))
    monkeypatch.setattr(kind, "asarray", lambda _, array: uploads.append(array.nbytes) or cupy.asarray(array))
    monkeypatch.setenv("GPUMETRICS_MEMORY", "128KiB")
    assert gm.adjusted_rand_score(true, pred) == expected
    assert max(uploads) <= 2**15
    assert sum(uploads) >= true.nbytes + pred.nbytes


def test_a_map_beside_labels_on_a_device(to_device, to_host, mapped):
    true, pred = drifting(5000)
    found = gm.contingency_matrix(to_device(true), mapped(pred / 2))
    assert to_host(found).tolist() == gm.contingency_matrix(true, pred, backend="cpu").tolist()


@pytest.mark.backends("cuda")
def test_twice_2_to_the_31_labels_in_one_cell_of_a_gpu(backend):
    cupy, n = require_cupy(), 2**32 + 7
    if cupy.cuda.Device().mem_info[0] < 2 * n:
        pytest.skip("the GPU has too little free memory")
    labels = cupy.zeros(n + 1, np.uint8)
    labels[-3:] = 1
    assert gm.contingency_matrix(labels[:-1], labels[1:]).tolist() == [[n - 3, 1], [0, 2]]
    assert gm.pair_confusion_matrix(labels[:-1], labels[1:])[1, 1] == (n - 3) * (n - 4) + 2


@pytest.mark.large
def test_a_file_of_more_than_2_to_the_31_labels(backend, tmp_path):
    n = 2**31 + 5
    labels = np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=n + 1)  # holes take no room on disk
    labels[-3:] = 1
    assert gm.contingency_matrix(labels[:-1], labels[1:]).tolist() == [[n - 3, 1], [0, 2]]
