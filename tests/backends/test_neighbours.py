"""A call leaves a shared GPU as it found it, and takes the arrays of the libraries that share it."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from gpumetrics._backends import gpu
from gpumetrics._backends.cuda import pool
from gpumetrics._plans import traced
from tests.emulator import device, stand_in
from tests.large_cases import blobs

pd = pytest.importorskip("pandas")

X, LABELS = blobs(300, 8, 5)
CALLS = {
    "samples": gm.silhouette_samples,
    "far field": lambda X, labels: gm.silhouette_score(X[:, :2], labels),
    "estimate": lambda X, labels: gm.estimate_silhouette(X, labels, tolerance=0.2),
    "sweep": lambda X, labels: gm.evaluate(
        [labels], X, labels, ["silhouette", "dunn", "dbcv", "inertia", "ami"]
    ),
    "cosine": lambda X, labels: gm.dunn_score(X, labels, metric="cosine", diameter="average"),
    "table": lambda X, labels: gm.contingency_matrix(labels, labels),
    "comparison": lambda X, labels: gm.compare(labels, labels) + gm.compare(labels, labels),
}
on_a_gpu = pytest.mark.backends("emulated", "cuda")


@pytest.fixture
def cupy(backend):
    return gpu.require_cupy()


@on_a_gpu
@pytest.mark.parametrize("call", ["short", "long"])
@pytest.mark.parametrize("name", CALLS)
def test_the_workspace_goes_back_and_the_users_pool_is_left_alone(cupy, monkeypatch, name, call):
    monkeypatch.setattr(pool, "KEPT_BYTES", 0)
    inputs, users, allocator = (
        (cupy.asarray(X), cupy.asarray(LABELS)),
        cupy.get_default_memory_pool(),
        cupy.cuda.get_allocator(),
    )
    gc.collect()
    cupy.empty(2**17, np.uint8)  # This leaves a free block, which holds any of the results.
    before, plans = (
        users.total_bytes(),
        {"silhouette": "far_field"} if name == "far field" else {"call": call},
    )
    gc.disable()  # A cycle of references would hold the workspace until some later time.
    try:
        with traced(**plans):
            result = CALLS[name](*inputs)
        assert (pool.own_pool(cupy).total_bytes(), users.total_bytes()) == (0, before) and result is not None
    finally:
        gc.enable()
    assert cupy.cuda.get_allocator() == allocator


@on_a_gpu
def test_a_little_stays_cached(cupy):
    gm.silhouette_score(X, LABELS)
    assert 0 < pool.own_pool(cupy).free_bytes() <= pool.KEPT_BYTES


@on_a_gpu
def test_the_users_own_allocator_stays_in_charge(cupy):
    theirs = cupy.cuda.MemoryPool()
    pool.own_pool(cupy).free_all_blocks()
    before = pool.own_pool(cupy).total_bytes()
    with cupy.cuda.using_allocator(theirs.malloc):
        gm.silhouette_score(X, LABELS)
    assert theirs.free_bytes() > X.nbytes and pool.own_pool(cupy).total_bytes() == before


class Interface:
    """Like a Numba device array, but with nothing beyond the protocol."""

    def __init__(self, array):
        self._array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


@pytest.mark.parametrize("asked", ["auto", "cpu"])
@pytest.mark.parametrize("wrap", [lambda array: array, Interface])
def test_input_on_one_gpu_opens_no_other(emulator, monkeypatch, wrap, asked):
    with stand_in.cuda.Device(1):
        points, labels, floats = (wrap(stand_in.asarray(each)) for each in (X, LABELS, LABELS / 2))
    monkeypatch.setattr(emulator, "contexts", {1})
    for call in (
        lambda: gm.silhouette_samples(points, floats, backend=asked),
        lambda: gm.evaluate([floats], points, labels, sample_weight=labels, noise=0.5, backend=asked),
        lambda: gm.compare(labels, floats, backend=asked).scores(),
    ):
        monkeypatch.setattr(device._thread, "device", 0)
        call()
        assert emulator.contexts == {1}


@on_a_gpu
def test_the_cuda_array_interface(cupy):
    points, labels, stack = (Interface(cupy.asarray(each)) for each in (X, LABELS, LABELS[None]))
    expected = gm.silhouette_samples(X, LABELS, backend="cpu")
    assert_allclose(gm.silhouette_samples(points, labels, backend="auto").get(), expected, atol=1e-5)
    assert gm.evaluate(stack, None, labels, "ari")["ari"] == 1


class CudfLike:
    """What we use of a cuDF series or data frame, as cuDF 26.10 behaves, over a pandas one."""

    __module__ = "cudf.core.frame"

    def __init__(self, held):
        self.held, self.shape, self.ndim, self.isna = held, held.shape, held.ndim, held.isna
        if isinstance(held, pd.DataFrame):
            self.columns, self.items = (
                held.columns,
                lambda: [(name, CudfLike(each)) for name, each in held.items()],
            )
        else:
            self.dtype = held.dtype
        if not isinstance(held, pd.Index):
            self.index = CudfLike(held.index)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a host NumPy array is not allowed")

    def to_pandas(self):
        return self.held

    def to_cupy(self, copy=False, na_value=None):
        for dtype in [] if copy else pd.DataFrame(self.held).dtypes:
            np.dtype(dtype)  # A nullable type raises here.
        return gpu.load_cupy().asarray(self.held.to_numpy(float) if copy else self.held.to_numpy())

    def factorize(self):
        codes, distinct = self.held.factorize()
        return gpu.load_cupy().asarray(codes), CudfLike(distinct)


@on_a_gpu
def test_cudf_objects(cupy):
    names = pd.Series(list("abcde"))[LABELS].reset_index(drop=True)
    runs = pd.DataFrame({"ints": LABELS, "text": names, "gaps": names.mask(LABELS == 2).astype("category")})
    points, weights = pd.DataFrame(X, dtype="Float64"), pd.Series(LABELS + 1.0)
    expected = gm.evaluate(runs, X.astype(float), names, missing="drop", sample_weight=weights, backend="cpu")
    found = gm.evaluate(
        *map(CudfLike, (runs, points, names)), missing="drop", sample_weight=CudfLike(weights)
    )
    for column in expected.columns:
        assert_allclose(found[column], expected[column], rtol=1e-9)
    assert gm.silhouette_samples(CudfLike(points), CudfLike(names), backend="auto").device.id == 0
    with pytest.raises(ValueError, match="different pandas indexes"):
        gm.rand_score(CudfLike(names), CudfLike(names[::-1]))
    with pytest.raises(ValueError, match="must hold numbers"):
        gm.silhouette_score(CudfLike(runs), LABELS)


@pytest.mark.backends("cuda")
def test_the_real_cudf(backend):
    cudf = pytest.importorskip("cudf")
    names = cudf.Series(np.array(list("abcde"))[LABELS])
    found = gm.evaluate(
        cudf.DataFrame({"ints": LABELS, "text": names}), cudf.DataFrame(X), names, ["ari", "inertia"]
    )
    assert_allclose([found["ari"], found["inertia"]], [[1, 1], [gm.inertia(X, LABELS)] * 2])


def test_a_jax_array_on_several_devices():
    pytest.importorskip("jax")
    script = """
import jax, numpy as np, gpumetrics as gm
from jax.sharding import Mesh, NamedSharding, PartitionSpec
split = NamedSharding(Mesh(jax.devices(), "rows"), PartitionSpec("rows"))
X, labels = jax.device_put((np.float32([[0], [2], [8], [10]]), np.int32([0, 0, 1, 1])), split)
print(len(X.devices()), gm.davies_bouldin_score(X, labels, sample_weight=labels + 1))
"""
    variables = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=variables, cwd=Path(__file__).parents[2]
    )
    assert printed.split() == [b"2", b"0.25"]
