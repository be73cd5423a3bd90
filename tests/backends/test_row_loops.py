"""The passes over rows of X, whose code differs by width, layout, type and processor."""

import ctypes
import itertools
import mmap
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.groups import Groups
from gpumetrics._inputs.magnitudes import largest_magnitude
from tests.geometry_checks import check_every_score
from tests.hostile_data import HOSTILE

FORMS = {
    "rows": lambda X: X,
    "columns": lambda X: np.asfortranarray(X, np.float32),
    "scattered": lambda X: X.astype(np.float16).repeat(2, axis=1)[::-1, ::-2],
    "cut": lambda X: np.c_[X, X].astype(np.int8)[:, 1 : X.shape[1] + 1],
}


def check_passes(X, k, to_device=lambda X: X):
    """Against plain NumPy, with rows that are in no cluster and a cluster of one."""
    rng, (n, d) = np.random.default_rng(0), X.shape
    codes = rng.permutation(np.append(np.arange(n - 1) % k - 1, k - 1)).astype(np.int32)
    anchors, offsets, wide = rng.normal(size=(k, d)), rng.normal(size=(k, d)), X.astype(float)
    anchors[-1], offsets[-1] = wide[codes == k - 1], 0
    radii = np.linalg.norm(wide - anchors[codes] - offsets[codes], axis=1) * (codes >= 0)
    sums = np.zeros((k + 1, d + 1))
    np.add.at(sums, codes, np.c_[wide - anchors[codes], radii])
    with select_backend(None) as backend:
        groups = Groups(backend, backend.asarray(codes), np.bincount(codes + 1)[1:])
        inputs = to_device(X), groups, backend.asarray(anchors), backend.asarray(offsets)
        assert_allclose(backend.to_host(backend.cluster_sums(*inputs[:3])), sums[:k, :d], 1e-11, 1e-8)
        assert_allclose(backend.to_host(backend.radii(*inputs)), radii, 1e-12)
        totals = backend.radius_totals(*inputs, True)
        assert_allclose(backend.to_host(totals.sums), sums[:k, d], 1e-11)
        assert_allclose(totals[1:], (np.linalg.norm(radii), radii.max()), 1e-11)
        assert backend.radius_totals(*inputs, False) == (None, *totals[1:])


def points(n, d):
    return np.random.default_rng(d).normal(scale=20, size=(n, d))


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 7, 9, 16, 41])
def test_every_width_and_layout(d, form, to_device):
    check_passes(FORMS[form](points(523, d)), 6, to_device)


@pytest.mark.large
@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(("n", "d", "k"), [(300_001, 3, 5), (60_001, 20, 7), (60_001, 20, 30_000)])
@pytest.mark.parametrize("form", ["rows", "columns"])
def test_inputs_that_threads_share(n, d, k, form, to_device):
    check_passes(FORMS[form](points(n, d)), k, to_device)


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    X, labels = HOSTILE["overlapping"](200_000, 5)
    scores = gm.davies_bouldin_score, gm.calinski_harabasz_score
    expected = [score(X, labels, backend="cpu") for score in scores]
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert [score(X, labels, backend="cpu") for score in scores] == expected


def before_a_forbidden_page(X, order):
    size = -(-X.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    guarded = np.ndarray(X.shape, X.dtype, memory, size - X.nbytes, order=order)
    guarded[...] = X
    return guarded


def check_every_float16():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    with select_backend("cpu") as runtime:
        widened = runtime.scaled_rows(halves, np.arange(2**16), 1.0, np.dtype(float), 1)
    assert_array_equal(widened, halves)


def check_at_the_end_of_memory():
    for d, order, dtype in ((3, "C", np.float32), (19, "C", np.float64), (19, "F", np.float16)):
        X, labels = HOSTILE["overlapping"](77, d, dtype)
        check_every_score(before_a_forbidden_page(X, order), labels)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this", "the-plainest"])
def test_each_processor_reads_x_and_nothing_past_it(processor):
    """In a process of its own, which such a read would end."""
    code = (
        "import tests.backends.test_row_loops as t; t.check_at_the_end_of_memory(); t.check_every_float16()"
    )
    environment = os.environ | processor | {"GPUMETRICS_BACKEND": "cpu"}
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], env=environment, check=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    "layout", [np.asarray, np.asfortranarray, lambda X: X[::-1]], ids=["c", "f", "turned"]
)
def test_the_largest_magnitude_wherever_it_lies(dtype, layout):
    ordinary = np.random.default_rng(0).random((400_001, 3)).astype(dtype)
    with select_backend("cpu") as runtime:
        for signs, place, value in itertools.product([1, -1], [(0, 0), (200_000, 1), (-1, -1)], [7, -7]):
            X = signs * ordinary
            X[place] = value
            assert largest_magnitude(runtime, layout(X)) == 7
            X[place] = value * np.inf
            with pytest.raises(ValueError, match="infinity"):
                largest_magnitude(runtime, layout(X))
