"""Which back end runs a call, on which device and stream, and where its results go."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpumetrics as gm
from gpumetrics._backends import gpu, select_backend
from gpumetrics._inputs.arrays import as_array
from tests.emulator import stand_in

TRUE = np.array([0, 0, 1, 1, 2, 2])
PRED = np.array([0, 0, 0, 1, 1, 1])
X = np.array([[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]])
TABLE = [[2, 0], [1, 1], [0, 2]]
SILHOUETTES = [9.5 / 11, 9 / 10, 7.5 / 9, 7.5 / 9, 9 / 10, 9.5 / 11]

BUSY_CYCLES = 500_000_000  # about a quarter of a second

on_a_gpu = pytest.mark.backends("cuda")


class ForeignTensor:
    """A device array of another library, whose data CuPy can reach only through DLPack."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__
        self.shape = array.shape

    def __len__(self):
        return self.shape[0]


class TensorOnAGpu:
    """What PyTorch shows of a tensor on a CUDA or a ROCm device."""

    is_cuda, requires_grad = True, False

    def __init__(self, array, device_type):
        self.shape, self.cpu, self.detach = array.shape, lambda: array, lambda: self
        self.__dlpack_device__ = lambda: (device_type, 0)

    def __len__(self):
        return self.shape[0]

    def __array__(self, *_, **__):
        raise TypeError("Copy the tensor to the host first.")


@pytest.fixture
def no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    gpu.probe.cache_clear()
    yield
    gpu.probe.cache_clear()


@pytest.fixture
def cupy(backend):
    return gpu.require_cupy()


@pytest.fixture
def torch(backend):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this build of PyTorch has no CUDA")
    return torch


@pytest.mark.parametrize(
    ("variable", "argument", "expected"),
    [
        ("", None, "cpu"),
        ("cuda", None, "cuda"),
        ("cuda", "cpu", "cpu"),
        ("cuda", "auto", "cpu"),
        ("cpu", "cuda", "cuda"),
    ],
)
def test_the_argument_overrides_the_environment(emulator, monkeypatch, variable, argument, expected):
    monkeypatch.setenv("GPUMETRICS_BACKEND", variable)
    launches = emulator.launches.total()
    assert_array_equal(gm.contingency_matrix(TRUE, PRED, backend=argument), TABLE)
    assert (emulator.launches.total() > launches) == (expected == "cuda")


def test_an_unknown_back_end_is_named_with_its_source(monkeypatch):
    with pytest.raises(ValueError, match=r"^backend must be .* not 'gpu'"):
        gm.rand_score(TRUE, PRED, backend="gpu")
    monkeypatch.setenv("GPUMETRICS_BACKEND", "CUDA")
    with pytest.raises(ValueError, match=r"^GPUMETRICS_BACKEND must be .* not 'CUDA'"):
        gm.rand_score(TRUE, PRED)


def test_cuda_without_a_gpu_says_what_to_install(no_cupy):
    with pytest.raises(RuntimeError, match=r"no working GPU \(ModuleNotFoundError.*cuda12 or cuda13"):
        gm.silhouette_score(X, PRED, backend="cuda")


@pytest.mark.parametrize("device_type", [2, 10], ids=["CUDA", "ROCm"])
@pytest.mark.parametrize("asked", ["auto", "cpu"])
def test_a_tensor_that_cupy_cannot_take_is_copied_to_the_host(no_cupy, device_type, asked):
    points, labels = TensorOnAGpu(X, device_type), TensorOnAGpu(PRED, device_type)
    assert_allclose(gm.silhouette_samples(points, labels, backend=asked), SILHOUETTES)


def test_a_small_call_does_not_load_cupy():
    script = "import sys, gpumetrics; gpumetrics.rand_score([0, 1], [0, 1]); print('cupy' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2]) == b"False\n"
    )


def test_host_input_gives_host_results(backend):
    samples, table = gm.silhouette_samples(X, PRED), gm.contingency_matrix(TRUE, PRED)
    assert type(samples) is type(table) is np.ndarray
    assert_allclose(samples, SILHOUETTES)
    assert_array_equal(table, TABLE)


@pytest.mark.backends("emulated", "cuda")
@pytest.mark.parametrize("asked", ["auto", "cpu", "cuda"])
@pytest.mark.parametrize("wrap", [lambda array: array, ForeignTensor], ids=["cupy", "dlpack"])
def test_device_input_gives_device_arrays_and_python_floats(cupy, wrap, asked):
    points, true, pred = (wrap(cupy.asarray(array)) for array in (X, TRUE, PRED))
    samples = gm.silhouette_samples(points, pred, backend=asked)
    table = gm.contingency_matrix(true, pred, backend=asked)
    assert type(samples) is type(table) is cupy.ndarray
    assert_allclose(samples.get(), SILHOUETTES)
    assert_array_equal(table.get(), TABLE)
    assert type(gm.rand_score(true, pred, backend=asked)) is float
    assert type(gm.silhouette_score(points, pred, backend=asked)) is float


@pytest.mark.backends("emulated", "cuda")
def test_one_device_input_is_enough_for_auto(cupy):
    assert select_backend("auto", X, cupy.asarray(PRED)).name == "cuda"
    assert_allclose(gm.silhouette_samples(X, cupy.asarray(PRED), backend="auto").get(), SILHOUETTES)
    assert_allclose(gm.silhouette_samples(cupy.asarray(X), list("aaabbb"), backend="auto").get(), SILHOUETTES)
    assert_array_equal(gm.contingency_matrix(TRUE, cupy.asarray(PRED), backend="auto").get(), TABLE)


@pytest.mark.backends("emulated", "cuda")
def test_dlpack_input_is_not_copied(cupy):
    column = cupy.arange(12).reshape(6, 2)[:, 1]
    shared = as_array(ForeignTensor(column), "X")
    assert (shared.data.ptr, shared.strides) == (column.data.ptr, column.strides)


@pytest.mark.parametrize("asked", ["auto", "cpu"])
def test_results_land_on_the_device_of_the_input(emulator, asked):
    with stand_in.cuda.Device(1):
        points, pred = stand_in.asarray(X), ForeignTensor(stand_in.asarray(PRED))
    samples = gm.silhouette_samples(points, pred, backend=asked)
    table = gm.contingency_matrix(TRUE, pred, backend=asked)
    assert (samples.device.id, table.device.id, stand_in.cuda.runtime.getDevice()) == (1, 1, 0)
    assert_allclose(samples.get(), SILHOUETTES)
    assert_array_equal(table.get(), TABLE)


def test_inputs_on_two_devices_are_refused(emulator):
    with stand_in.cuda.Device(1):
        pred = stand_in.asarray(PRED)
    with pytest.raises(ValueError, match="different GPUs"):
        gm.rand_score(stand_in.asarray(TRUE), pred)


@on_a_gpu
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_torch_tensors_on_a_gpu(torch, dtype):
    points = torch.tensor(X, dtype=getattr(torch, dtype), device="cuda", requires_grad=True)
    samples = gm.silhouette_samples(points, torch.tensor(PRED, device="cuda"), backend="auto")
    assert_allclose(samples.get(), SILHOUETTES, atol=1e-5)


@on_a_gpu
def test_jax_arrays_on_a_gpu(cupy, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or it takes most of the card
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this build of JAX has no CUDA")
    samples = gm.silhouette_samples(jax.numpy.asarray(X), jax.numpy.asarray(PRED), backend="auto")
    assert_allclose(samples.get(), SILHOUETTES, atol=1e-5)


@on_a_gpu
def test_a_call_queues_behind_the_work_on_a_busy_stream(cupy):
    loop = f"for (long long start = clock64(); clock64() - start < {BUSY_CYCLES};) {{}}"
    spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {loop} }}', "spin")
    ready, points = cupy.asarray(X), cupy.zeros(X.shape)
    gm.silhouette_samples(ready.copy(), PRED)  # compiling would outlast the spin
    with cupy.cuda.Stream(non_blocking=True):
        spin((1,), (1,), ())
        points[...] = ready
        samples = gm.silhouette_samples(points, PRED)
    assert_allclose(samples.get(), SILHOUETTES)


@on_a_gpu
def test_a_call_waits_for_the_torch_stream_that_writes_its_input(torch):
    ready = torch.tensor(X, device="cuda")
    points = torch.zeros_like(ready)
    gm.silhouette_samples(ready, PRED)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        points.copy_(ready)
        samples = gm.silhouette_samples(points, PRED)
    assert_allclose(samples.get(), SILHOUETTES)


@pytest.mark.parametrize("name", ["auto", "cpu"])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed", "canberra"])
def test_samples_and_host_metrics_read_inputs_on_their_own_device(emulator, name, metric):
    points, options = abs(X - X.T) if metric == "precomputed" else X, {"metric": metric, "random_state": 0}
    cupy = gpu.require_cupy()
    with cupy.cuda.Device(1):
        inputs = cupy.asarray(points), cupy.asarray(PRED)
    for size in (None, 5):
        expected = gm.silhouette_score(points, PRED, sample_size=size, backend="cpu", **options)
        assert gm.silhouette_score(*inputs, sample_size=size, backend=name, **options) == pytest.approx(
            expected
        )


def test_a_card_that_was_full_is_tried_again(emulator, monkeypatch):
    def full(*_):
        raise MemoryError("Out of memory allocating 512 bytes")

    with monkeypatch.context() as patch:
        patch.setattr(gpu, "load_cupy", full)
        with pytest.raises(MemoryError, match="Free some"):
            gm.rand_score(TRUE, TRUE, backend="cuda")
    assert gm.rand_score(TRUE, TRUE, backend="cuda") == 1
