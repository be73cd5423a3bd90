"""What must hold for every geometric score, whatever its value."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gpumetrics as gm
from tests.geometry_checks import SCORES, about, assert_samples
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")

RANGES = dict.fromkeys(SCORES, (0, np.inf)) | {"silhouette_score": (-1, 1)}

# Each maps (X, labels, rng) to the same clustering, without any rounding.
SYMMETRIES = {
    "relabelling": lambda X, labels, rng: (X, 7 * rng.permutation(len(X))[labels] - 100),
    "row-order": lambda X, labels, rng: (X[order := rng.permutation(len(X))], labels[order]),
    "column-order": lambda X, labels, rng: (rng.permutation(X, axis=1), labels),
    "reflection": lambda X, labels, rng: (-X, labels),
    "constant-column": lambda X, labels, rng: (np.insert(X, 1, 1e20, axis=1), labels),
    "offset": lambda X, labels, rng: (X + 2.0 ** (np.finfo(X.dtype).nmant - 7), labels),
    "scale-up": lambda X, labels, rng: (X * 3 * 2.0 ** (np.finfo(X.dtype).maxexp - 20), labels),
    "scale-down": lambda X, labels, rng: (X * 3 * 2.0 ** (np.finfo(X.dtype).minexp + 20), labels),
}


@pytest.fixture(params=[("zipf_sizes", np.float32), ("overlapping", np.float64)], ids=lambda pair: pair[0])
def clustering(request):
    """On a grid of 1/64, so that shifts and scalings are exact."""
    name, dtype = request.param
    X, labels = HOSTILE[name](100, 4, dtype, seed=6)
    return (64 * X).round() / 64, labels


@pytest.mark.parametrize("score", SCORES)
class TestEveryScore:
    @pytest.mark.parametrize("symmetry", SYMMETRIES)
    def test_invariance(self, score, symmetry, clustering):
        function, X = getattr(gm, score), clustering[0]
        changed = SYMMETRIES[symmetry](*clustering, np.random.default_rng(0))
        assert function(*changed) == about(score, function(*clustering), X.dtype)

    def test_range(self, score):
        low, high = RANGES[score]
        for generate in HOSTILE.values():
            assert low <= getattr(gm, score)(*generate(24, 3, np.float32)) <= high

    def test_true_labels_beat_shuffled_ones(self, score):
        X, labels = HOSTILE["blobs"](100, 4)
        shuffled = np.random.default_rng(0).permutation(labels)
        gain = getattr(gm, score)(X, labels) - getattr(gm, score)(X, shuffled)
        assert gain < 0 if score == "davies_bouldin_score" else gain > 0


def test_samples_follow_their_rows(clustering):
    X, labels = clustering
    order = np.random.default_rng(0).permutation(len(X))
    assert_samples(
        gm.silhouette_samples(X[order], labels[order]), gm.silhouette_samples(X, labels)[order], X.dtype
    )


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "correlation", "manhattan"])
def test_rounding_never_takes_a_sample_out_of_range(metric):
    X, labels = HOSTILE["duplicates"](90, 5, np.float32)
    assert np.abs(gm.silhouette_samples(X, labels, metric=metric)).max() <= 1


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
@pytest.mark.parametrize("score", ["silhouette_score", "dunn_score"])
def test_angles_ignore_the_length_of_each_row(score, metric, clustering):
    X, labels = clustering
    largest = np.finfo(X.dtype).maxexp - 20
    stretched = np.ldexp(X, np.random.default_rng(0).integers(-largest, largest, (len(X), 1)))
    function = getattr(gm, score)
    assert function(stretched, labels, metric=metric) == about(
        score, function(X, labels, metric=metric), X.dtype
    )


@pytest.mark.parametrize("function", ["silhouette_samples", *SCORES])
@pytest.mark.parametrize(("n", "d"), [(300, 3), pytest.param(6000, 40, marks=pytest.mark.large)])
def test_a_repeated_call_gives_the_same_bits(function, n, d):
    X, labels = HOSTILE["overlapping"](n, d)
    first = getattr(gm, function)(X, labels)
    assert np.isfinite(first).all()
    for _ in range(2):
        assert_array_equal(getattr(gm, function)(X.copy(), labels), first)
