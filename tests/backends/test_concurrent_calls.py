"""Calls from several threads, and from a forked child, give the answers of plain calls."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import gpumetrics as gm
from tests.geometry_checks import SCORES
from tests.hostile_data import HOSTILE

LABEL_SCORES = ["adjusted_rand_score", "normalized_mutual_info_score", "adjusted_mutual_info_score"]


def all_scores(seed, backend=None):
    """On inputs large enough for the calls to start threads of their own, narrow and wide."""
    rng = np.random.default_rng(seed)
    labelings = rng.integers(0, 50, (2, 1_000_000))
    X, labels = HOSTILE["overlapping"](3000, [8, 200][seed % 2], np.float32, seed)
    return [getattr(gm, score)(*labelings, backend=backend) for score in LABEL_SCORES] + [
        getattr(gm, score)(X, labels, backend=backend) for score in SCORES
    ]


def blas_threads():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.large
@pytest.mark.usefixtures("backend")
def test_calls_from_threads():
    expected = [all_scores(seed) for seed in range(4)]
    threads_before = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(all_scores, [*range(4)] * 2)) == expected * 2
    assert blas_threads() == threads_before  # overlapping calls could each restore the other's limit


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_calls_after_a_fork():
    """On the CPU: a child cannot use its parent's CUDA context."""
    calls = [(0, "cpu"), (1, "cpu")]
    expected = [all_scores(*call) for call in calls]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.starmap_async(all_scores, calls).get(timeout=60) == expected
