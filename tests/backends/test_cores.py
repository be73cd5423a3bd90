"""How many threads a call uses."""

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import cores, runtime, select_backend

V1_FILES = {"cpu,cpuacct/cpu.cfs_quota_us": "250000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "5000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/job/step", {"job/cpu.max": "300000 100000", "job/step/cpu.max": "800000 100000"}, 3),
        ("4:memory:/a\n2:cpu,cpuacct:/docker/1f\n0::/", V1_FILES, 3),
        ("2:cpu,cpuacct:/", V1_FILES | {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, None),
        (None, {}, None),
    ],
)
def test_the_quota_of_a_control_group(tmp_path, membership, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.cpu_quota(str(tmp_path)) == quota


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: None)


def test_a_quota_bounds_the_default(eight_cores, monkeypatch):
    assert select_backend("cpu").threads == 8
    monkeypatch.setattr(cores, "cpu_quota", lambda: 3)
    assert select_backend("cpu").threads == 3


CALLS = {
    "silhouette": lambda X, labels, **options: gm.silhouette(X, labels, metric="cosine", **options),
    "sample": lambda X, labels, **options: gm.silhouette_score(X, labels, sample_size=50, **options),
    "estimate": lambda X, labels, **options: gm.estimate_silhouette(X, labels, tolerance=0.1, **options),
    "dunn": gm.dunn_score,
    "evaluate": lambda X, labels, **options: gm.evaluate([labels], labels_true=labels, **options),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_n_jobs_covers_the_reading_of_labels(eight_cores, monkeypatch, call):
    helpers, run = [], runtime.map_with_helpers
    monkeypatch.setattr(runtime, "map_with_helpers", lambda *given: helpers.append(given[2]) or run(*given))
    codes = np.arange(200_000) % 3
    X, labels = np.eye(3)[codes], np.array(["ash", "elm", "oak"])[codes]
    call(X, labels, n_jobs=1)
    assert helpers == []
    call(X, labels)
    assert max(helpers) > 0
