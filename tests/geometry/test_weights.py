"""Weighted point scores, under every plan and metric."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import gpumetrics as gm
from tests import reference_points as reference
from tests.geometry_checks import assert_samples, by_plans
from tests.hostile_data import HOSTILE
from tests.test_weights import fractions, labelings

pytestmark = pytest.mark.usefixtures("backend")
FLOATS = [np.float32, np.float64]


def textbook_silhouettes(distances, labels, weights):
    clusters = np.unique(labels[weights > 0])
    shares = (labels[:, None] == clusters) * weights[:, None].astype(reference.WIDE)
    sums, values = distances @ shares, np.zeros(len(labels))
    for row in np.flatnonzero(weights):
        own = np.searchsorted(clusters, labels[row])
        company = np.delete(shares[:, own], row).sum() + max(weights[row] - 1, 0)
        a, b = sums[row, own] / (company or 1), np.delete(sums[row] / shares.sum(axis=0), own).min()
        values[row] = (b - a) / max(a, b) if company and max(a, b) else 0
    return values


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "kind", ["overlapping", "heavy_tails", "far_from_origin", "duplicates", "singletons"]
)
def test_every_plan_of_the_silhouette(kind, dtype):
    X, labels = HOSTILE[kind](200, 17, dtype)
    plans = {
        "euclidean": ["one_sided", "symmetric", "variance", "merged"],
        "manhattan": ["separable", "centre"],
    }
    for weights in (fractions(200), fractions(200) * 10.0 ** (-30.0 * (labels % 4))):
        for metric, names in plans.items():
            expected = textbook_silhouettes(reference.distances(X, metric), labels, weights)
            for name in names:
                with by_plans(silhouette=name):
                    assert_samples(
                        gm.silhouette_samples(X, labels, metric=metric, sample_weight=weights),
                        expected,
                        dtype,
                    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_far_field_and_a_shared_pass(dtype):
    (X, labels), weights = HOSTILE["overlapping"](900, 2, dtype), fractions(900)
    expected = [textbook_silhouettes(reference.distances(X), run, weights) for run in (labels % 2, labels)]
    with by_plans(silhouette="far_field"):
        assert_samples(gm.silhouette_samples(X, labels % 2, sample_weight=weights), expected[0], dtype)
    with by_plans(sweep="shared"):
        table = gm.evaluate([labels % 2, labels], X, scores="silhouette", sample_weight=weights)
    assert_allclose(table["silhouette"], np.average(expected, 1, weights), atol=1e-6)


@pytest.mark.parametrize("plan", ["plain", "centroids", "moments"])
def test_estimates(plan):
    X, labels = HOSTILE["blobs"](400, 6, np.float32)
    labels[:40], weights = labels[40:80], fractions(400)
    weights[:40] *= 10
    exact = np.average(textbook_silhouettes(reference.distances(X), labels, weights), weights=weights)
    with by_plans(estimate=plan):
        found = gm.estimate_silhouette(X, labels, sample_weight=weights, tolerance=0.02)
    assert found.low < exact < found.high < gm.silhouette_score(X, labels) - 0.05


@pytest.mark.parametrize(
    ("metric", "is_sparse"),
    [
        *(
            (name, False)
            for name in (
                "cosine",
                "correlation",
                "sqeuclidean",
                "chebyshev",
                "haversine",
                "russellrao",
                "precomputed",
            )
        ),
        *((name, True) for name in ("cosine", "euclidean", "sqeuclidean", "manhattan")),
    ],
)
def test_whole_weights_repeat_rows_under_every_metric(metric, is_sparse):
    labels, _, weights = labelings(90)
    X = (
        np.random.default_rng(0)
        .normal(size=(90, 2 if metric == "haversine" else 7))
        .clip(-0.5 * (metric == "correlation"), 1.5)
    )
    X[:6] *= metric == "correlation"  # Under cosine, a row of zeros is at distance 1 from its own copies.
    rows = np.arange(90).repeat(weights)
    X, repeated = (cdist(X, X), cdist(X[rows], X[rows])) if metric == "precomputed" else (X, X[rows])
    X, repeated = map(csr_array, (X, repeated)) if is_sparse else (X, repeated)
    found = gm.silhouette(X, labels, metric=metric, sample_weight=weights)
    expected = gm.silhouette(repeated, labels[rows], metric=metric)
    assert_samples(found.samples[rows], expected.samples)
    assert found.by_cluster == pytest.approx(expected.by_cluster)
    assert not found.samples[weights == 0].any()
    assert_array_equal(found.neighbors[weights == 0], labels[weights == 0])
    assert_array_equal(
        found.neighbors[6:][weights[6:] > 0],
        expected.neighbors[np.unique(rows, return_index=True)[1]][np.count_nonzero(weights[:6]) :],
    )
    assert gm.dunn_score(X, labels, metric=metric, sample_weight=weights) == pytest.approx(
        gm.dunn_score(repeated, labels[rows], metric=metric)
    )


@pytest.mark.parametrize("scale", [1, 1e12])
def test_centroid_scores_with_a_light_row_far_away(scale):
    (X, labels), weights = HOSTILE["blobs"](200, 20), fractions(200) * scale
    X[0], weights[0] = 1e13, 1e-40
    wide, members = (
        X.astype(reference.WIDE),
        (labels == np.arange(8)[:, None]) * weights.astype(reference.WIDE),
    )
    masses = members.sum(axis=1)
    centroids = members @ wide / masses[:, None]
    radii = np.sqrt(((wide - centroids[labels]) ** 2).sum(axis=1))
    spreads, gaps = members @ radii / masses, reference.distances(centroids) + np.diag([np.inf] * 8)
    between = masses @ ((centroids - masses @ centroids / masses.sum()) ** 2).sum(axis=1)
    expected = (
        ((spreads[:, None] + spreads) / gaps).max(axis=1).mean(),
        between / 7 / (weights @ radii**2) * (masses.sum() - 8),
    )
    found = [
        score(X, labels, sample_weight=weights)
        for score in (gm.davies_bouldin_score, gm.calinski_harabasz_score)
    ]
    assert_allclose(found, np.array(expected, float), rtol=1e-9)


def test_lone_light_and_lopsided_rows():
    X = np.array([[0.0], [1], [5], [9]])
    assert gm.silhouette_samples(X[:2], [0, 1], sample_weight=[1.5, 1]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="Number of labels is 2"):
        gm.silhouette_score(X[:2], [0, 1], sample_weight=[0.5, 1])
    labels, weights = np.array([0, 0, 1, 1]), np.array([1, 1e-13, 0.1, 0.2])
    assert_samples(
        gm.silhouette_samples(X, labels, sample_weight=weights),
        textbook_silhouettes(cdist(X, X), labels, weights),
    )
    with pytest.raises(ValueError, match="outweighs"):
        gm.silhouette_score(X, labels, sample_weight=[1, 1e-30, 1, 1])
    with pytest.raises(ValueError, match="total weight above k"):
        gm.calinski_harabasz_score(X, labels, sample_weight=weights)
    table = gm.evaluate([labels, 1 - labels], X, sample_weight=weights)
    assert {name: [*reasons] for name, reasons in table.reasons.items()} == {
        0: ["calinski_harabasz"],
        1: ["calinski_harabasz"],
    }
