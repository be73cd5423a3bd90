"""Under "auto", host input goes where it is predicted to be faster, and comes back if the card is full."""

import sys

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import Workload, dispatch, gpu, select_backend
from gpumetrics._backends.cuda.card import card_of
from gpumetrics._geometry.distances.router import workload
from gpumetrics._inputs.metrics import Metric
from tests.emulator import CARDS, emulated_gpu, stand_in
from tests.large_cases import blobs

pytestmark = pytest.mark.emulated


@pytest.fixture(autouse=True)
def _new_process(monkeypatch):
    monkeypatch.setattr(dispatch, "_forgone_seconds", 0.0)


@pytest.fixture
def choice(monkeypatch):
    def choose(threads, dtype, n=10**6, metric="euclidean"):
        monkeypatch.setattr(dispatch, "thread_count", lambda: threads)
        X = np.broadcast_to(np.zeros(1, dtype), (n, 2 if metric == "haversine" else 64))
        return select_backend("auto", X, workload=workload(X, Metric(metric), ["means"])).name

    return choose


@pytest.mark.parametrize(
    ("card", "threads", "for_float64"),
    [
        ("T4", 16, "cpu"),
        ("L4", 16, "cpu"),
        ("RTX 4090", 32, "cpu"),
        ("RTX 4090", 2, "cuda"),
        ("H100", 32, "cuda"),
    ],
)
def test_float64_stays_on_the_cpu_unless_the_card_is_faster(choice, card, threads, for_float64):
    with emulated_gpu(CARDS[card]):
        assert (choice(threads, np.float32), choice(threads, np.float64)) == ("cuda", for_float64)


@pytest.mark.parametrize(("card", "blocks"), [("T4", 1), ("L4", 2), ("RTX 4090", 2), ("H100", 3)])
def test_shared_memory_sets_the_resident_blocks(card, blocks):
    with emulated_gpu(CARDS[card]):
        assert card_of(stand_in, 0).rates(None).slots == blocks * CARDS[card].multiprocessors


def test_choosing_the_cpu_opens_no_device(choice, monkeypatch):
    with emulated_gpu(CARDS["T4"]) as machine:
        monkeypatch.setattr(machine, "contexts", set())
        assert choice(16, np.float64) == choice(16, np.float32, metric="haversine") == "cpu"
        assert not machine.contexts


def test_a_pass_over_x_does_not_repay_its_copy(choice):
    with emulated_gpu(CARDS["H100"]):
        assert choice(16, np.float32, metric="cosine") == choice(16, np.float32, n=100) == "cpu"


def test_the_card_starts_once_the_calls_so_far_would_have_repaid_that(emulator, monkeypatch):
    monkeypatch.setattr(dispatch, "thread_count", lambda: 1)
    with emulated_gpu(CARDS["H100"]):
        names = [select_backend("auto", workload=Workload(2.4e8)).name for _ in range(4)]
    assert names == ["cpu", "cpu", "cuda", "cuda"]


def test_without_cupy_the_cpu_takes_any_work(choice, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(gpu, "has_driver", lambda: True)
    assert choice(1, np.float32) == "cpu"


def test_without_a_driver_cupy_is_not_imported(choice, monkeypatch):
    loads = []
    monkeypatch.setattr(gpu, "has_driver", lambda: False)
    monkeypatch.setattr(gpu, "load_cupy", lambda: loads.append(1))
    assert (choice(1, np.float32), loads) == ("cpu", [])


def test_an_old_cupy_is_named(emulator, monkeypatch):
    monkeypatch.setattr(emulator, "cupy_version", "14.1.1")
    with pytest.raises(RuntimeError, match=r"CuPy 14\.1\.1 is too old"):
        gm.entropy([0, 1], backend="cuda")


@pytest.mark.parametrize(
    "call",
    [
        lambda X, labels, **options: gm.silhouette_score(X, labels, **options),
        lambda X, labels, **options: gm.evaluate([labels], X, labels, **options)["silhouette"][0],
        lambda X, labels, **options: gm.agreement([labels, labels // 2], **options)[0, 1],
    ],
)
def test_host_input_finishes_on_the_cpu_if_the_card_runs_out(emulator, monkeypatch, call):
    X, labels = blobs(300, 3, 5)
    monkeypatch.setattr(dispatch, "_is_faster_on_gpu", lambda workload: True)
    gpu.require_cupy()
    monkeypatch.setattr(
        stand_in.get_default_memory_pool(), "_limit", stand_in.get_default_memory_pool().used_bytes() + 64
    )
    assert call(X, labels) == call(X, labels, backend="cpu")
    with pytest.raises(MemoryError, match="ran out of memory"):
        call(X, labels, backend="cuda")
