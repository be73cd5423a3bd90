"""The Dunn index: its searches against the reference, and its hard cases."""

import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._geometry.dunn import diameter, extreme_pairs, separation
from gpumetrics._plans import traced
from tests.geometry_checks import (
    CLUSTERS_WITHOUT_SPREAD,
    LABELS,
    POINTS,
    by_plans,
    check_score,
)
from tests.hostile_data import HOSTILE

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize("regions", ["clusters", "voronoi"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", HOSTILE)
def test_dunn_by_bounds_on_hostile_data(backend, monkeypatch, kind, dtype, regions):
    # With few first guesses, the bounds have to find the answer.
    monkeypatch.setattr(separation, "_PILOT_ROWS", 1)
    monkeypatch.setattr(separation, "_FIRST_PAIRS", 1)
    monkeypatch.setattr("gpumetrics._geometry.regions.voronoi_count", lambda space: 7)
    monkeypatch.setattr(diameter, "_FIRST_ROWS", 1)
    for seed, (d, metric) in enumerate([(2, "euclidean"), (9, "euclidean"), (3, "manhattan"), (4, "cosine")]):
        X, labels = HOSTILE[kind](280, d, dtype, seed)
        with by_plans(dunn="search", separation=regions), traced(diameter="outermost") as ran:
            check_score("dunn_score", X, labels, metric=metric)
        assert "outermost" in ran["diameter"] or gm.dunn_score(X, labels, metric=metric) < 1e-12


class TestDunn:
    def test_a_point_in_two_clusters_scores_zero(self):
        assert gm.dunn_score(np.r_[POINTS, POINTS[3:4]], np.r_[LABELS, 0]) == 0

    def test_clusters_without_spread_are_the_best(self):
        assert gm.dunn_score(CLUSTERS_WITHOUT_SPREAD, LABELS) == np.inf


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_copies_are_searched_once(monkeypatch, metric):
    X, labels = HOSTILE["duplicates"](280, 3, np.float32)
    sizes, search = [], extreme_pairs.separation
    monkeypatch.setattr(
        extreme_pairs, "separation", lambda space, found: sizes.append(space.n) or search(space, found)
    )
    with by_plans(dunn="search", copies="merged"):
        check_score("dunn_score", np.tile(X, (2, 1)), np.tile(labels, 2), metric=metric)
    assert 0 < max(sizes) <= 280
