"""What the emulator cannot show of the scores of X: stream order, huge inputs and tensor-core rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpumetrics as gm
from gpumetrics._backends import gpu
from gpumetrics._geometry.silhouette import all_pairs
from gpumetrics.cli.doctor.cases import CASES, numbers_in
from tests.geometry.test_silhouette_plans import space_of
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.backends("cuda")


def test_every_kernel_repeats_its_bits_on_a_busy_stream(backend):
    cupy = gpu.require_cupy()
    wait = "for (long long start = clock64(); clock64() - start < 4000000;) {}"
    spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {wait} }}', "spin")
    for name, case in CASES.items():
        expected = numbers_in(case(backend=backend))
        with cupy.cuda.Stream(non_blocking=True):
            for _ in range(3):
                spin((1,), (1,), ())
                assert_array_equal(numbers_in(case(backend=backend)), expected, name)


def test_points_past_2_to_the_31_elements(backend):
    """Copies of a few rows, with two changed at the far end, where a 32-bit index would not look."""
    cupy = gpu.require_cupy()
    few, labels = HOSTILE["blobs"](64, 2048, np.float32)
    copies = 2**31 // few.size + 1
    if cupy.cuda.Device().mem_info[0] < 8 * 2**30:
        pytest.skip("needs 8 GiB of device memory")
    X = cupy.tile(cupy.asarray(few.astype(np.int8)), (copies, 1))
    X[-2:] = cupy.asarray([[100], [101]], np.int8)
    labels = np.tile(labels, copies)
    labels[-2:] = 8
    for score in (gm.davies_bouldin_score, gm.calinski_harabasz_score):
        assert score(X, labels) == pytest.approx(score(X.get(), labels, backend="cpu"), rel=1e-9)
    result = gm.silhouette(X, labels, metric="sqeuclidean")
    assert_array_equal(result.samples[:62].get(), result.samples[-64:-2].get())
    assert result.by_cluster[8] > 0.999


@pytest.mark.parametrize("d", [16, 130, 1024, 8192])
@pytest.mark.parametrize("pattern", ["normal", "constant"])
def test_tensor_cores_near_the_share_at_which_tiles_are_redone(backend, d, pattern):
    """Each cluster has two lobes, so its points are far from its centre and near half of the others."""
    rng, rows = np.random.default_rng(0), np.arange(2000)
    lobes = np.where(rows % 4 > 1, 1.0, -1.0)[:, None] * (rng.normal(size=d) if pattern == "normal" else 0.7)
    for spread in (0.3, 0.45, 0.8, 1.5):
        X = (lobes + spread * rng.normal(size=(2000, d))).astype(np.float32)
        means = []
        for points in (X, X.astype(np.float64)):
            with space_of(points, rows % 2) as space:
                means.append(all_pairs.symmetric(space).best.get() / space.scale)
        assert_allclose(*means, rtol=5e-7)
