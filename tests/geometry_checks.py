"""The promised accuracy of the geometric scores, as assertions against the reference."""

import contextlib
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._geometry.distances.norms import Spaces
from gpumetrics._geometry.distances.router import PointSet
from gpumetrics._inputs.labels import read_labels
from gpumetrics._inputs.metrics import read_metric
from gpumetrics._plans import traced
from gpumetrics._tables.renumbering import partition
from tests import reference_points as reference

SCORES = ["silhouette_score", "dunn_score", "davies_bouldin_score", "calinski_harabasz_score"]

# Three clusters that are small enough to follow by hand.
POINTS = np.array([[0.0, 0], [1, 2], [2, 1], [6, 5], [8, 4], [7, 7], [-3, 8], [-4, 6]])
LABELS = np.array([0, 0, 0, 1, 1, 1, 2, 2])
CLUSTERS_WITHOUT_SPREAD = LABELS[:, None] * np.array([1.0, 2.0])
ONE_REPEATED_POINT = np.full((8, 2), 0.1)
POINTS.flags.writeable = LABELS.flags.writeable = False


class Accuracy(NamedTuple):
    dtype: type  # of per-sample results
    sample: float
    mean: float
    relative: float


def accuracy_for(dtype):
    dtype = np.dtype(dtype)
    narrow = dtype == np.float32 or dtype.itemsize <= 2
    return Accuracy(np.float32, 1e-5, 1e-6, 1e-5) if narrow else Accuracy(np.float64, 1e-9, 1e-9, 1e-9)


def about(score, value, dtype=np.float64):
    """Equal to any result of the function named `score` that is as near to `value` as promised."""
    accuracy = accuracy_for(dtype)
    if score == "silhouette_score":
        return pytest.approx(value, rel=0, abs=accuracy.mean)
    return pytest.approx(value, rel=accuracy.relative, abs=0)


def true_score(score, X, labels, **metric):
    if score == "silhouette_score":
        return reference.silhouette(X, labels, **metric).score
    return getattr(reference, score.removesuffix("_score"))(X, labels, **metric)


def assert_samples(actual, expected, dtype=np.float64):
    assert_allclose(actual, expected, rtol=0, atol=accuracy_for(dtype).sample, equal_nan=False)


def check_score(score, X, labels, **metric):
    assert getattr(gm, score)(X, labels, **metric) == about(
        score, true_score(score, X, labels, **metric), X.dtype
    )


def check_silhouette(X, labels, **metric):
    expected = reference.silhouette(X, labels, **metric)
    assert_samples(gm.silhouette_samples(X, labels, **metric), expected.samples, X.dtype)
    assert gm.silhouette_score(X, labels, **metric) == about("silhouette_score", expected.score, X.dtype)


def check_every_score(X, labels):
    check_silhouette(X, labels)
    for score in SCORES[1:]:
        check_score(score, X, labels)


@contextlib.contextmanager
def by_plans(**plans):
    """Forces the plans, and fails unless each is the first that its decision took.

    Data whose range is too wide are computed again in a precision that may have no bounds.
    """
    with traced(**plans) as ran:
        yield ran
    assert {decision: ran[decision][:1] for decision in plans} == {key: [plan] for key, plan in plans.items()}


def check_plans(names, X, labels, working_memory=None, **metric):
    expected, rows = reference.silhouette(X, labels, **metric), np.arange(len(X))
    for name in names:
        with by_plans(silhouette=name):
            result = gm.silhouette(X, labels, working_memory=working_memory, **metric)
        assert_samples(result.samples, expected.samples, X.dtype)
        # Of equally near clusters, any will do.
        chosen, nearest = expected.distances_to(result.neighbors), expected.distances_to(expected.neighbors)
        scale = np.maximum(nearest, expected.mean_distances[rows, labels])
        assert (result.neighbors != labels).all()
        assert (chosen - nearest <= accuracy_for(X.dtype).sample * scale).all()


@contextlib.contextmanager
def space_of(X, labels, metric="euclidean", **options):
    with select_backend(None) as runtime:
        groups = partition(runtime, read_labels(labels, "labels")).groups
        yield Spaces(PointSet(runtime, X, read_metric(metric, options)).distances, groups).current
