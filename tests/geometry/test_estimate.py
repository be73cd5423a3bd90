"""`gm.estimate_silhouette`: the interval is as narrow as asked, and covers the exact score."""

import numpy as np
import pytest

import gpumetrics as gm
from tests.geometry_checks import LABELS, POINTS, about, true_score

pytestmark = pytest.mark.usefixtures("backend")

# Many points in few clusters: only then is sampling cheaper than the exact score.
N = 40_000
TOLERANCE = 0.05
TRIALS = 60


def two_clusters(gap, misplaced=0, n=N):
    """Misplaced points lie in the other cluster. With a wide gap they score near -1, and the rest near 1."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 2
    X = rng.normal(size=(n, 2)) + gap * labels[:, None]
    labels[:misplaced] ^= 1
    order = rng.permutation(n)
    return X[order].astype(np.float32), labels[order]


def sampled_estimate(X, labels, tolerance=TOLERANCE, **options):
    estimate = gm.estimate_silhouette(X, labels, tolerance=tolerance, **options)
    assert estimate.low < estimate.high, "the exact score came back, so sampling went untested"
    assert -1 <= estimate.low <= estimate.score <= estimate.high <= 1
    assert (estimate.high - estimate.low) / 2 <= tolerance
    return estimate


@pytest.mark.large
@pytest.mark.parametrize(
    ("gap", "misplaced"),
    [(1, 0), (1e4, N // 1000), (1e4, N // 10)],
    ids=["overlapping", "one-outlier-in-a-thousand", "two-modes"],
)
def test_coverage(gap, misplaced):
    X, labels = two_clusters(gap, misplaced)
    exact = gm.silhouette_score(X, labels)
    estimates = [sampled_estimate(X, labels, random_state=seed) for seed in range(TRIALS)]
    assert np.mean([estimate.low <= exact <= estimate.high for estimate in estimates]) >= 0.95
    scores = np.array([estimate.score for estimate in estimates])
    assert abs(scores.mean() - exact) < 4 * scores.std() / np.sqrt(TRIALS), "the estimate is biased"


@pytest.mark.large
def test_the_seed_decides_the_sample():
    X, labels = two_clusters(gap=1)
    first, again, other = (sampled_estimate(X, labels, random_state=seed).score for seed in (3, 3, 4))
    assert first == again != other


@pytest.mark.large
def test_a_smaller_tolerance_narrows_the_interval():
    X, labels = two_clusters(gap=1)
    wide, narrow = (sampled_estimate(X, labels, tolerance, random_state=0) for tolerance in (0.2, 0.02))
    assert narrow.high - narrow.low < wide.high - wide.low


@pytest.mark.large
def test_rows_sorted_by_cluster_are_sampled_evenly():
    X, labels = two_clusters(gap=4)
    X[labels == 0] *= 0.01  # so that the two clusters score differently
    order = np.argsort(labels)
    estimate = sampled_estimate(X[order], labels[order], random_state=0)
    assert estimate.low <= gm.silhouette_score(X, labels) <= estimate.high


@pytest.mark.parametrize(
    ("n", "tolerance", "metric"),
    [(6000, 0.3, "euclidean"), pytest.param(N, TOLERANCE, "chebyshev", marks=pytest.mark.large)],
)
def test_device_input(n, tolerance, metric, to_device):
    X, labels = two_clusters(gap=3, n=n)
    estimate = sampled_estimate(to_device(X), to_device(labels), tolerance, metric=metric, random_state=0)
    assert {type(estimate.score), type(estimate.low), type(estimate.high)} == {float}
    assert estimate.low <= gm.silhouette_score(X, labels, metric=metric, backend="cpu") <= estimate.high


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_small_inputs_get_the_exact_score(metric):
    estimate = gm.estimate_silhouette(POINTS, LABELS, metric=metric)
    exact = true_score("silhouette_score", POINTS, LABELS, metric=metric)
    assert estimate.low == estimate.score == estimate.high == about("silhouette_score", exact)


@pytest.mark.parametrize("tolerance", [0, -0.1, np.nan])
def test_the_tolerance_must_be_positive(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        gm.estimate_silhouette(POINTS, LABELS, tolerance=tolerance)
