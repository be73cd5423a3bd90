"""The far field, merged copies and haversine tiles, sample by sample against direct sums."""

import numpy as np
import pytest
from scipy.interpolate import BarycentricInterpolator
from sklearn.metrics import silhouette_samples

import gpumetrics as gm
from gpumetrics._geometry.far_field import errors, field
from gpumetrics._plans import traced
from tests import reference_points as reference
from tests.geometry_checks import accuracy_for, assert_samples, by_plans, check_plans
from tests.hostile_data import HOSTILE

FLOATS = [np.float32, np.float64]
pytestmark = pytest.mark.usefixtures("backend")


def needles(rng, n, d):
    directions = rng.normal(size=(5, d))
    directions[0] = np.eye(d)[0]
    return directions[np.arange(n) % 5] * rng.normal(size=(n, 1)) + 1e-7 * rng.normal(size=(n, d))


def specks(rng, n, d):
    """Most of the weight sits at the corners of boxes, where interpolation is worst."""
    owners = rng.integers(40, size=n)
    return rng.normal(size=(40, d))[owners] + 10.0 ** rng.uniform(-7, -1, (40, 1))[owners] * rng.normal(
        size=(n, d)
    )


def every_scale(rng, n, d):
    return rng.normal(size=(n, d)) * 10.0 ** rng.uniform(-12, 0, (n, 1))


def integer_grid(rng, n, d):
    return np.stack(np.unravel_index(np.arange(n), [int(n ** (1 / d)) + 1] * d), axis=1)


def flat(rng, n, d):
    return rng.normal(size=(n, d)) * (np.arange(d) > 0)


SHAPES = {shape.__name__: shape for shape in (needles, specks, every_scale, integer_grid, flat)}


def hard_case(kind, n, d, dtype, seed=0):
    """Three clusters, so that their trees are deep."""
    if kind in HOSTILE:
        X, labels = HOSTILE[kind](n, d, dtype, seed)
        return X, labels % 3
    X = SHAPES[kind](np.random.default_rng(seed), n, d).astype(dtype)
    return X, np.argsort(np.argsort(X[:, -1])) * 3 // n


def check_against_direct_sums(X, labels, **options):
    with by_plans(silhouette="symmetric"):
        expected = gm.silhouette_samples(
            X.astype(np.float64), labels, metric=options.get("metric", "euclidean")
        )
    with by_plans(silhouette="far_field") as ran:
        found = gm.silhouette_samples(X, labels, **options)
    assert_samples(found, expected, X.dtype)
    assert abs((found - expected).mean()) <= accuracy_for(X.dtype).mean
    return ran


@pytest.mark.large
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", [*HOSTILE, *SHAPES])
def test_every_sample_of_hostile_data(kind, dtype):
    for n, d in [(9000, 2), (12_000, 3)]:
        check_against_direct_sums(
            *hard_case(kind, n // (1 + 5 * (kind == "outlier_beyond_squares")), d, dtype)
        )


@pytest.mark.parametrize(
    ("kind", "d", "dtype"),
    [("heavy_tails", 2, np.float64), ("rings", 2, np.float32), ("far_from_origin", 3, np.float32)],
)
def test_against_the_textbook(kind, d, dtype):
    check_plans(["far_field"], *hard_case(kind, 1500, d, dtype))


@pytest.mark.large
def test_rows_in_many_batches():
    check_against_direct_sums(*hard_case("heavy_tails", 9000, 2, np.float32), working_memory=0.2)


@pytest.mark.large
@pytest.mark.parametrize("dtype", FLOATS)
def test_an_error_bound_that_is_too_hopeful_is_caught(dtype, monkeypatch):
    X, labels = hard_case("overlapping", 9000, 2, dtype)
    assert not check_against_direct_sums(X, labels)["far_field"]
    true_bound = errors.worst_on_a_line
    monkeypatch.setattr(errors, "worst_on_a_line", lambda *arguments: true_bound(*arguments) * 1e-9)
    assert "tightened" in check_against_direct_sums(X, labels)["far_field"]


@pytest.mark.backends("cpu")
@pytest.mark.parametrize(
    "degree", [*field.FLOAT32_ACCURACY.degrees.values(), *field.FLOAT64_ACCURACY.degrees.values()]
)
def test_the_bound_on_a_line_holds_and_is_tight(degree):
    x, nodes = np.linspace(-1, 1, 801)[:, None], np.cos((np.arange(degree) + 0.5) * np.pi / degree)
    for reach in (0, 0.03, 0.1, 0.3, 1, 2, 4):
        z = np.append(
            np.linspace(0, 1, 41) + 1j * reach, 1 + reach * np.exp(1j * np.linspace(0, np.pi / 2, 20))
        )
        worst = abs(BarycentricInterpolator(nodes, abs(nodes[:, None] - z))(x[:, 0]) - abs(x - z)).max()
        assert 0.3 < worst / errors.worst_on_a_line(np.array(reach), degree) <= 1


@pytest.mark.backends("cpu")
def test_it_is_chosen_by_cost_beside_small_clusters_and_noise():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 2)).astype(np.float32)
    labels = (X[:, 0] > 0).astype(int)
    labels[:900], labels[900], labels[901:1000] = 2, 3, -1
    with traced() as ran:
        found = gm.silhouette(X, labels, noise=-1).samples
        table = gm.evaluate([labels, labels % 2], X, scores="silhouette", noise=-1)
        gm.silhouette_score(X[:1000], labels[:1000])
    assert [plan == "far_field" for plan in ran["silhouette"]] == [True, True, True, False]
    with by_plans(silhouette="centre"):
        expected = gm.silhouette(X, labels, noise=-1).samples
    assert_samples(found, expected, np.float32)
    assert table["silhouette"][0] == pytest.approx(expected.mean(dtype=float), abs=1e-6)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", ["duplicates", "lattice", "singletons", "blobs"])
def test_merged_copies(kind, dtype):
    X, labels = HOSTILE[kind](150, 5, dtype)
    rows = np.random.default_rng(0).integers(150, size=400)
    labels = np.unique(labels[rows], return_inverse=True)[1]
    for metric in ("euclidean", "manhattan"):
        check_plans(["merged"], X[rows], labels, metric=metric)


@pytest.mark.backends("cpu")
def test_copies_are_merged_only_where_there_are_many():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(30_000, 16)).astype(np.float32), rng.integers(3, size=30_000)
    with traced() as ran:
        gm.silhouette_score(X, labels)
        gm.silhouette_score(X[np.arange(len(X)) % 500], labels)
    assert [plan == "merged" for plan in ran["silhouette"]] == [False, True]


def places(kind, n):
    rng = np.random.default_rng(0)
    noise, signs = rng.normal(size=(n, 2)), rng.choice([-1, 1], n)
    return {
        "continent": [0.8, 0.2] + 0.15 * noise,
        "globe": np.column_stack([np.arcsin(rng.uniform(-1, 1, n)), rng.uniform(-np.pi, np.pi, n)]),
        "poles": np.column_stack([signs * (np.pi / 2 - 0.01 * abs(noise[:, 0])), 3 * noise[:, 1]]),
        "date_line": np.column_stack([0.1 * noise[:, 0], signs * (np.pi - 0.1 * abs(noise[:, 1]))]),
        "antipodes": np.column_stack([0.5 * signs, np.pi / 2 * signs]) + 0.01 * noise,
        "streets": [0.9, -2.1] + 1e-5 * noise,
    }[kind]


def arcs(angles):
    """Vincenty's formula for a sphere, which is well conditioned everywhere."""
    latitudes, longitudes = angles.astype(reference.WIDE).T
    sines, cosines, turns = np.sin(latitudes), np.cos(latitudes), longitudes[:, None] - longitudes
    across = np.outer(cosines, sines) - np.outer(sines, cosines) * np.cos(turns)
    along = np.outer(sines, sines) + np.outer(cosines, cosines) * np.cos(turns)
    return np.arctan2(np.hypot(cosines * np.sin(turns), across), along)


PLACES = ["continent", "globe", "poles", "date_line", "antipodes", "streets"]


@pytest.mark.parametrize("kind", PLACES)
def test_haversine_tiles_and_bounds(kind):
    X = places(kind, 200)
    labels = np.argsort(np.argsort(X[:, 0])) // 29
    expected = reference.silhouette(arcs(X), labels, "precomputed").samples
    for plan in ("one_sided", "symmetric", "centre", "variance", "merged"):
        with by_plans(silhouette=plan):
            assert_samples(gm.silhouette_samples(X, labels, metric="haversine"), expected)
    assert_samples(expected, silhouette_samples(X, labels, metric="haversine"), np.float32)


@pytest.mark.large
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", PLACES)
def test_haversine_in_the_far_field(kind, dtype):
    X = places(kind, 9000).astype(dtype)
    for labels in (np.arange(9000) % 2, np.argsort(np.argsort(X[:, 1])) // 3000):
        check_against_direct_sums(X, labels, metric="haversine")
