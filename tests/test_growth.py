"""Inputs that once cost far more than their size. Work is counted, never timed."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

import gpumetrics as gm
from gpumetrics._backends.cpu import CpuBackend
from gpumetrics._backends.work import COLUMN_START, COLUMN_STOP, ROW_START, ROW_STOP
from gpumetrics._tables import tallies
from tests import reference_points as reference
from tests.geometry_checks import about, assert_samples


def spy(monkeypatch, owner, name, measure):
    """Returns a list that gets `measure` of the arguments of each call."""
    found, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: found.append(measure(*given)) or function(*given))
    return found


def test_a_sum_of_comparisons_with_new_labels_merges_each_cell_few_times(monkeypatch):
    true, pred = np.arange(5120) // 2, np.arange(5120) // 5
    merged = spy(
        monkeypatch, tallies, "add_tables", lambda _, first, second: len(first.keys) + len(second.keys)
    )
    total = sum(map(gm.compare, true.reshape(512, -1), pred.reshape(512, -1)))
    assert pickle.loads(pickle.dumps(total)).scores() == total.scores() == gm.compare(true, pred).scores()
    assert 0 < sum(merged) < 12 * len(true)  # Adding each to the total would merge 150 times as many.


def test_a_sum_leaves_its_terms_alone_and_refuses_clashing_labels_at_once():
    large, small = gm.compare(range(100), range(100)), gm.compare([0, 500], [1, 500])
    total = large + small
    assert (total.n_samples, (total + total).n_samples, large.n_samples, small.n_samples) == (
        102,
        204,
        100,
        2,
    )
    with pytest.raises(TypeError, match="cannot be ordered together"):
        large + gm.compare(["a"], [0])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "sqeuclidean"])
@pytest.mark.parametrize("jitter", [0, 1e-7], ids=["copies", "near copies"])
def test_sparse_copies(backend, metric, jitter):
    rng = np.random.default_rng(0)
    X = (rng.random((6, 30)) * (rng.random((6, 30)) < 0.3) * (np.arange(6) > 0)[:, None])[np.arange(60) % 6]
    X, labels = X * (1 + jitter * rng.random(X.shape)), np.minimum(np.arange(60) % 6, np.arange(60) // 10)
    found = gm.silhouette_samples(csr_array(X), labels, metric=metric)
    assert_samples(found, reference.silhouette(X, labels, metric).samples)
    expected = reference.dunn(X[1:], np.arange(1, 60) % 6 // 2, metric)
    assert gm.dunn_score(csr_array(X[1:]), np.arange(1, 60) % 6 // 2, metric=metric) == about(
        "dunn_score", expected
    )


def test_sparse_copies_share_their_distances(monkeypatch):
    widths = spy(monkeypatch, CpuBackend, "sparse_distances", lambda *given: len(given[5]))
    gm.silhouette_score(csr_array(np.eye(7)[np.arange(700) % 7]), np.arange(700) % 2, backend="cpu")
    assert set(widths) == {7}


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_dunn_on_clusters_of_copies_skips_their_pairs(monkeypatch, metric):
    def pairs(backend, source, rows, items, *_):
        return (items[:, ROW_STOP] - items[:, ROW_START]) @ (items[:, COLUMN_STOP] - items[:, COLUMN_START])

    visited, labels = spy(monkeypatch, CpuBackend, "reduce_tiles", pairs), np.arange(40_000) % 4
    X = np.random.default_rng(0).normal(size=(4, 16))[labels]
    assert gm.dunn_score(X, labels, metric=metric, backend="cpu", n_jobs=1) == np.inf
    assert 0 < sum(visited) < len(X) ** 2 / 6  # The plain pass takes n² / 2.
