"""`gm.estimate_silhouette`: the interval is as narrow as asked, and covers the exact score."""

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._geometry.silhouette import estimate as estimation
from gpumetrics._geometry.silhouette import guesses
from gpumetrics._geometry.silhouette.values import from_sums
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import LABELS, POINTS, about, assert_samples, by_plans, space_of, true_score
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")

GUIDED = ["centroids", "moments"]
N = 10_000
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


def sampled_estimate(X, labels, tolerance=TOLERANCE, plan="plain", **options):
    with by_plans(estimate=plan):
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
@pytest.mark.parametrize("plan", ["plain", *GUIDED])
def test_coverage(gap, misplaced, plan):
    check_coverage(*two_clusters(gap, misplaced), plan, TOLERANCE if plan == "plain" else 0.01)


@pytest.mark.large
@pytest.mark.parametrize("plan", GUIDED)
@pytest.mark.parametrize("kind", ["heavy_tails", "far_outliers", "split_clusters", "rings"])
def test_coverage_where_the_guess_is_poor(kind, plan):
    check_coverage(*HOSTILE[kind](4000, 4, np.float32), plan, 0.03)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_each_rows_interval_holds_its_silhouette(kind, dtype, to_host):
    """The interval of the estimate rests on this, and not on the guesses."""
    for d, with_covariances in [(2, True), (17, True), (5, False)]:
        X, labels = HOSTILE[kind](150, d, dtype)
        expected = reference.silhouette(X, labels).samples[np.argsort(labels, kind="stable")]
        with space_of(X, labels) as space:
            model = guesses.model_of(space, with_covariances)
            *ends, shortest = guesses.guessed(space, model)
            means = guesses.sampled_means(space, model, space.groups.order)
            lows, values, highs = map(to_host, ends)
            assert space.resolves(shortest) or kind == "outlier_beyond_squares"
            if space.resolves(shortest):
                assert ((lows < expected) & (expected < highs) & (lows <= values) & (values <= highs)).all()
                assert_samples(
                    to_host(from_sums(space.groups, slice(None), means)[0].values), expected, dtype
                )


def test_a_range_too_wide_for_the_guesses_falls_back():
    X, labels = HOSTILE["outlier_beyond_squares"](200, 3, np.float32)
    with traced(estimate="moments") as ran:
        estimate = gm.estimate_silhouette(X, labels)
    assert ran["estimate"] == ["moments", "exact"]
    assert estimate.score == about("silhouette_score", true_score("silhouette_score", X, labels), np.float32)


@pytest.mark.backends("cpu")
def test_moments_are_chosen_for_a_small_tolerance_and_need_few_rows(monkeypatch):
    X, labels = HOSTILE["blobs"](100_000, 32, np.float32)
    counts, exact_rows = [], estimation.sampled_means
    monkeypatch.setattr(
        estimation, "sampled_means", lambda *given: counts.append(len(given[2])) or exact_rows(*given)
    )
    with traced() as ran:
        estimate = gm.estimate_silhouette(X, labels, tolerance=3e-4)
    assert ran["estimate"] == ["moments"]
    assert 0 < sum(counts) < 3000
    assert estimate.low < gm.silhouette_score(X, labels) < estimate.high <= estimate.low + 6e-4


@pytest.mark.parametrize("plan", GUIDED)
def test_noise_counts_as_zero(plan):
    X, labels = two_clusters(gap=3, n=600)
    labels[:200], X[:200] = -1, 1e6
    estimate = sampled_estimate(X, labels, 0.02, plan, noise=-1)
    assert estimate.low < gm.silhouette(X, labels, noise=-1, backend="cpu").score < estimate.high


def test_a_sweep_gives_the_estimates_of_single_calls():
    X, labels = two_clusters(gap=3, n=600)
    runs = {"good": labels, "one": labels * 0, "bad": np.arange(600) % 3, "renamed": 1 - labels}
    with by_plans(estimate="moments"):
        table = gm.evaluate(runs, X, scores=["silhouette", "dunn"], tolerance=0.05, random_state=7)
    columns = ["silhouette", "silhouette_low", "silhouette_high"]
    assert table.columns == [*columns, "dunn", "n_clusters", "coverage"]
    rows = np.column_stack([table[column] for column in columns])
    for row in (0, 2):
        assert tuple(rows[row]) == sampled_estimate(
            X, runs[table.names[row]], 0.05, "moments", random_state=7
        )
    assert np.isnan(rows[1]).all()
    assert (rows[3] == rows[0]).all()
    assert table.best("silhouette") == "good"
    with pytest.raises(ValueError, match="one of silhouette, dunn, not"):
        table.best("silhouette_low")


def test_a_small_sweep_stays_exact_and_shares_its_pass():
    runs = [LABELS, LABELS % 2]
    with by_plans(sweep="shared"):
        table = gm.evaluate(runs, POINTS, tolerance=0.01)
    expected = [about("silhouette_score", true_score("silhouette_score", POINTS, run)) for run in runs]
    assert list(table["silhouette_low"]) == list(table["silhouette_high"]) == expected


def check_coverage(X, labels, plan, tolerance):
    exact = gm.silhouette_score(X, labels)
    estimates = [sampled_estimate(X, labels, tolerance, plan, random_state=seed) for seed in range(TRIALS)]
    assert np.mean([estimate.low <= exact <= estimate.high for estimate in estimates]) >= 0.95
    scores = np.array([estimate.score for estimate in estimates])
    assert abs(scores.mean() - exact) < 4 * scores.std() / np.sqrt(TRIALS) + 1e-6, "the estimate is biased"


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


@pytest.mark.parametrize("tolerance", [0, -0.1, np.nan, True, "0.1"])
def test_the_tolerance_must_be_positive(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        gm.estimate_silhouette(POINTS, LABELS, tolerance=tolerance)
    with pytest.raises(ValueError, match="tolerance"):
        gm.evaluate([LABELS], POINTS, tolerance=tolerance)
