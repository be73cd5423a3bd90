"""The benchmark refuses wrong values, marks doubtful figures, and survives failures."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from benchmarks import cases, floors, plain, tasks, timing
from benchmarks.__main__ import main
from benchmarks.case import Case, PeerResult, Result
from benchmarks.datasets import blobs, labelings
from benchmarks.machines import Host
from benchmarks.measure import measure
from benchmarks.peers import SCIKIT_LEARN, Peer
from tests import reference_points as reference

LABELS, POINTS = labelings(500, 6), blobs(120, 3, 4, "float64")


def stacked(recipe):
    def make(machine):
        first, labels = recipe(machine)
        return first, np.stack([labels, labels % 2, labels % 3])

    return make


CASES = {
    "ari": Case("", cases.ARI, LABELS),
    "ami": Case("", cases.AMI, LABELS),
    "silhouette": Case("", cases.SILHOUETTE, POINTS),
    "dunn": Case("", cases.DUNN, POINTS),
    "davies-bouldin": Case("", cases.DAVIES_BOULDIN, POINTS),
    "evaluate": Case("", tasks.evaluate_silhouette(), stacked(POINTS)),
    "agreement": Case("", tasks.agreement(), lambda machine: stacked(LABELS)(machine)[1:]),
}


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr(Host, "repeat_seconds", 0)
    monkeypatch.setattr(floors, "_READ_FLOATS", 2**10)
    monkeypatch.setattr(floors, "_MATRIX_SIDE", 8)
    monkeypatch.setattr(Host, "release", lambda self: None)
    monkeypatch.setenv("GPUMETRICS_BACKEND", "cpu")
    return Host()


@pytest.mark.parametrize("name", CASES)
class TestValues:
    def test_a_right_value_is_timed(self, name, machine):
        result = measure(replace(CASES[name], seconds=1000), machine, None)
        assert (result.verdict, result.error) == ("met", "")

    @pytest.mark.parametrize("error", [1e-6, np.nan])
    def test_a_wrong_value_is_refused(self, name, error, machine):
        task = CASES[name].task
        wrong = replace(task, run=lambda *inputs: task.run(*inputs) + error)
        result = measure(replace(CASES[name], task=wrong), machine, None)
        assert (result.verdict, result.seconds) == ("failed", None)
        assert "WrongValueError" in result.error


@pytest.mark.parametrize(
    ("peer", "status", "verdict"),
    [
        (SCIKIT_LEARN, "right", "missed"),
        (replace(SCIKIT_LEARN, find=lambda module, task: module.rand_score), "wrong value", "not judged"),
        (replace(SCIKIT_LEARN, find=lambda module, task: lambda *_: np.nan), "wrong value", "not judged"),
        (replace(SCIKIT_LEARN, find=lambda module, task: module.silhouette_score), "failed", "not judged"),
        (Peer("nobody", "not_installed", "not_installed"), "absent", "not judged"),
    ],
)
def test_only_a_right_peer_decides_the_verdict(peer, status, verdict, machine):
    result = measure(Case("", cases.ARI, LABELS, {peer: np.inf}), machine, 1)
    assert (result.peers[0].status, result.verdict) == (status, verdict)


def test_a_peer_without_time_is_scaled_and_marked(machine):
    [peer] = measure(Case("", cases.ARI, labelings(160_000, 5), {SCIKIT_LEARN: 2}), machine, 0).peers
    assert (peer.status, peer.scaled) == ("right", "scaled linearly from 40,000 samples")


def test_a_peer_is_scaled_by_its_known_growth_whatever_its_smaller_runs_took(machine, monkeypatch):
    seconds = iter([0.9, 0.5, 0.5])  # for 2,000 points, and twice for 4,000
    monkeypatch.setattr(timing, "timed", lambda machine, call: (None, next(seconds)))
    idle = replace(SCIKIT_LEARN, find=lambda module, task: lambda *_: None)
    found = timing.time_peer(machine, idle, cases.SILHOUETTE, blobs(64_000, 2, 3)(machine), budget=0)
    assert found.seconds == pytest.approx(0.5 * 16**2)


def test_floors(machine, monkeypatch):
    monkeypatch.setattr(floors, "_bytes_per_second", lambda machine: 1e3)
    monkeypatch.setattr(floors, "_products_per_second", lambda machine, dtype: {"float64": 1e2}[dtype])
    assert floors.floor(machine, cases.ARI, LABELS(machine)) == ("one read", 2 * 500 * 8 / 1e3)
    assert floors.floor(machine, cases.DUNN, POINTS(machine)) == ("all pairs", 120 * 120 / 2 * 3 / 1e2)


@pytest.mark.parametrize(
    ("measured", "verdict"),
    [
        ({"target_seconds": 0.5}, "missed"),
        ({"target_seconds": 2, "peers": [PeerResult("", 2, "not run")]}, "not judged"),
        ({"target_seconds": 2, "peak_bytes": 11, "allowed_bytes": 10}, "missed"),
        ({"peers": [PeerResult("", 2, "right", ratio=3)]}, "met"),
        ({"peers": [PeerResult("", 2, "right", ratio=1)], "or_seconds": 2}, "met"),
    ],
)
def test_verdicts(measured, verdict):
    result = Result("", seconds=1, **measured)
    result.judge()
    assert result.verdict == verdict


def test_the_peak_counts_memory_that_was_freed_again(machine):
    assert machine.peak_bytes(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.01)


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_the_plain_scores_are_right(library, machine):
    convert = pytest.importorskip(library).asarray
    labels, points = LABELS(machine), POINTS(machine)
    for task in (
        cases.ARI,
        cases.NMI,
        cases.AMI,
        cases.MI,
        cases.RAND,
        cases.FOWLKES_MALLOWS,
        cases.V_MEASURE,
    ):
        expected = getattr(metrics, task.function)(*labels)
        assert plain.label_score(task.function, *map(convert, labels)) == pytest.approx(expected, abs=1e-12)
    for name in ("dunn", "davies_bouldin", "calinski_harabasz"):
        expected = getattr(reference, name)(*points)
        assert getattr(plain, name)(*map(convert, points)) == pytest.approx(expected, rel=1e-12)
    for metric in ("euclidean", "cosine", "manhattan"):
        expected = reference.silhouette(*points, metric).samples[[7, 3]]
        assert plain.silhouettes(*map(convert, points), [7, 3], metric) == pytest.approx(expected, abs=1e-12)


def test_a_run_outlives_a_failing_case_and_keeps_earlier_rows(tmp_path, machine):
    X, labels = POINTS(machine)
    np.savez(tmp_path / "broken.npz", X=X[:5], labels=labels)
    np.savez(tmp_path / "sound.npz", X=X, labels=labels)
    options = ["--data", str(tmp_path), "--output", str(tmp_path), "--commit", "abc", "--no-peers", "--only"]
    assert main([*options, "silhouette, (broken|sound)"]) == 1
    assert main([*options, "dunn, sound"]) == 0
    results = json.loads((tmp_path / "cpu.json").read_text(encoding="utf-8"))["results"]
    assert [(row["name"], row["verdict"], row["commit"]) for row in results] == [
        ("Silhouette, broken", "failed", "abc"),
        ("Silhouette, sound", "not judged", "abc"),
        ("Dunn, sound", "not judged", "abc"),
    ]
    assert "| Dunn, sound |" in (tmp_path / "cpu.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_cases_have_distinct_names(name):
    names = [case.name for case in cases.all_cases(name, None)]
    assert len(set(names)) == len(names)


def test_the_page_opens_with_about_fifteen_rows():
    everything = {name: cases.all_cases(name, None) for name in ("cpu", "cuda")}
    assert sum(case.headline is not None for case in everything["cpu"]) == 15
    assert set(cases._HEADLINES) <= {case.name for found in everything.values() for case in found}
