"""Runs each test that asks for `backend` on the CPU, on the emulator and on a GPU. See docs/testing.md."""

import contextlib
import functools
import gc
import os

import numpy as np
import pytest

from gpumetrics._backends import gpu

from .emulator import emulated_gpu

BACKENDS = ("cpu", "emulated", "cuda")
_NO_GPU = "no working GPU"


@functools.cache
def _lacks_a_gpu():
    return bool(gpu.gpu_problem())


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        choices=BACKENDS,
        help="test this back end only (repeatable); cuda then fails where there is no GPU",
    )
    parser.addoption("--every-variant", action="store_true", help="compile each kernel variant for all cards")


def pytest_collection_finish():
    """Numba's compiler makes many objects, and each collection would otherwise walk all that is imported."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def pytest_configure(config):
    _lacks_a_gpu()  # before any test switches the emulator on
    if "cuda" in (config.getoption("backend") or ()) and (problem := gpu.gpu_problem()):
        raise pytest.UsageError(f"--backend cuda: {_NO_GPU} ({problem})")


def pytest_collection_modifyitems(config, items):
    chosen = config.getoption("backend") or BACKENDS
    kept, dropped = [], []
    for item in items:
        (kept if _is_wanted(item, chosen) else dropped).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=dropped)


def _is_wanted(item, chosen):
    name = item.callspec.params.get("backend") if hasattr(item, "callspec") else None
    if name not in BACKENDS:
        needs_emulator = "emulator" in item.fixturenames or item.get_closest_marker("emulated")
        return "emulated" in chosen or not needs_emulator
    if name == "emulated" and item.get_closest_marker("large"):
        return False
    only = item.get_closest_marker("backends")
    return name in chosen and (only is None or name in only.args)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip_in_ci((yield))


def _forbid_skip_in_ci(report):
    is_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_skip and os.environ.get("CI") == "true" and _NO_GPU not in report.longrepr[2]:
        report.outcome = "failed"
        report.longrepr = f"CI may skip only what needs a GPU. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _no_inherited_backend(monkeypatch):
    monkeypatch.delenv("GPUMETRICS_BACKEND", raising=False)
    monkeypatch.delenv("GPUMETRICS_MEMORY", raising=False)


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch, _no_inherited_backend):
    """What to pass as `backend=`. It is also the default for the length of the test."""
    if request.param == "cuda" and _lacks_a_gpu():
        pytest.skip(_NO_GPU)
    name = "cpu" if request.param == "cpu" else "cuda"
    monkeypatch.setenv("GPUMETRICS_BACKEND", name)
    with emulated_gpu() if request.param == "emulated" else contextlib.nullcontext():
        yield name


@pytest.fixture
def emulator():
    """The emulated machine, switched on, with its settings and its counts of launches and waits."""
    with emulated_gpu() as machine:
        yield machine


@pytest.fixture
def to_device(backend):
    """Turns a host array into one that lives where `backend` computes."""
    return (lambda array: array) if backend == "cpu" else gpu.require_cupy().asarray


@pytest.fixture
def to_host():
    """Turns a result of any back end into a NumPy array."""
    return lambda array: array.get() if hasattr(array, "get") else np.asarray(array)


@pytest.fixture(scope="session")
def _shared_cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": 0}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # for its health checks; any free port
    with (
        # Otherwise a worker is given up for good if it is down again when the timer of its last death ends.
        pytest.importorskip("dask").config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(_shared_cluster):
    """The client of two worker processes, as Dask's active scheduler. A worker that dies is replaced."""
    _shared_cluster.wait_for_workers(2, timeout=60)
    # Not through Dask's configuration: a replacement worker inherits that, and a client does not pickle.
    with _shared_cluster.as_current():
        yield _shared_cluster
