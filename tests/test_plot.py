"""The plots show the right numbers, keep names as text, and stay small however large the data are."""

import importlib
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpumetrics as gm
from tests.geometry_checks import by_plans

pytest.importorskip("matplotlib").use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")
Figure = pyplot.Figure
plot = importlib.import_module("gpumetrics.plot")

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(3, size=90)
X = RANDOM.normal(size=(90, 2)) + 3 * LABELS[:, None] ** 2


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


def texts(labels):
    return [label.get_text() for label in labels]


def test_profiles_hold_the_samples_of_their_cluster(to_device, to_host):
    labels = np.where(np.arange(90) < 5, -1, LABELS)
    result = gm.silhouette(to_device(X), to_device(labels), noise=-1)
    ax = plot.silhouette(result, to_device(labels))
    ranked = sorted(range(3), key=result.by_cluster.get, reverse=True)
    assert texts(ax.get_yticklabels()) == [f"{label} ({np.sum(labels == label)})" for label in ranked]
    for label, profile in zip(ranked, ax.collections, strict=True):
        assert set(profile.get_paths()[0].vertices[:, 0]) == {0, *to_host(result.samples)[labels == label]}
    assert "5 noise samples" in ax.get_title()
    assert ax.lines[-1].get_xdata()[0] == result.score


def test_many_clusters_become_bands():
    labels = np.arange(50_000) % 1000
    points = RANDOM.normal(size=(1000, 2))[labels] + RANDOM.normal(size=(50_000, 2)) / 50
    result = gm.silhouette(points, labels, metric="sqeuclidean")
    whole, _, mean = (patch.get_data() for patch in plot.silhouette(result, labels).patches)
    assert_allclose(mean.values, np.sort(list(result.by_cluster.values()))[::-1].reshape(250, 4).mean(axis=1))
    assert (whole.baseline.min(), whole.values.max()) == (result.samples.min(), result.samples.max())


def test_a_sweep_lies_on_a_number_line_with_the_best_ringed():
    result = gm.evaluate({"10": np.arange(90) % 10, "3": LABELS, "1": LABELS * 0}, X)
    panels = plot.sweep(result)
    assert [ax.get_ylabel().split()[0] for ax in panels] == result.columns[:-2]
    line, ring = panels[1].lines
    assert_array_equal(line.get_data(), [[1, 3, 10], result["davies_bouldin"][::-1]])
    assert list(ring.get_xdata()) == [3]
    assert panels[1].get_xlim()[0] < 1


def test_a_sweep_draws_the_intervals_of_estimates():
    with by_plans(estimate="centroids"):
        result = gm.evaluate(
            {3: LABELS, 10: np.arange(90) % 10}, X, scores=["silhouette", "dunn"], tolerance=0.1
        )
    silhouette, dunn = plot.sweep(result)
    bars = np.array(silhouette.collections[0].get_segments())
    assert_array_equal(bars[:, :, 1].T, [result["silhouette_low"], result["silhouette_high"]])
    assert (bars[:, 0, 1] < bars[:, 1, 1]).all()
    assert not dunn.collections


def test_a_sweep_shows_infinity_and_unequal_coverage():
    runs = {"tight": [0, 0, 1, 1, -1], "loose": [0, 0, 1, 1, 1]}
    dunn, coverage = plot.sweep(gm.evaluate(runs, [[0], [0], [5], [5], [6]], scores=["dunn"], noise=-1))
    assert (dunn.lines[1].get_marker(), list(dunn.lines[1].get_xdata())) == ("^", [0])
    assert dunn.get_title() == "no best: coverage differs"
    assert list(coverage.lines[0].get_ydata()) == [0.8, 1]


def test_a_comparison_is_ordered_into_a_diagonal(to_device):
    true, pred = np.repeat([0, 1, 1, 2, 0], [5, 4, 1, 3, 9]), np.repeat([8, 2, 8, 5, -1], [5, 4, 1, 3, 9])
    ax = plot.comparison(gm.compare(to_device(true), to_device(pred), noise=-1))
    assert texts(ax.get_xticklabels()) == ["8", "2", "5", "-1"]
    assert ax.images[0].get_array().tolist() == [
        [5, None, None, 9],
        [1, 4, None, None],
        [None, None, 3, None],
    ]
    assert texts(ax.texts) == list("59143")


def test_a_huge_comparison_is_added_up_in_blocks():
    true = np.arange(100_000) // 2
    ax = plot.comparison(gm.compare(true, RANDOM.permutation(50_000)[true]))
    blocks = ax.images[0].get_array()
    assert (blocks.shape, blocks.trace(), blocks.sum()) == ((200, 200), 100_000, 100_000)
    assert len(ax.texts) == 0 and len(ax.get_xticks()) < 10


def test_an_agreement_matrix_keeps_rows_as_the_truth():
    runs = {"fine": LABELS, "coarse": LABELS // 2}
    matrix = gm.agreement(runs, "purity")
    ax = plot.agreement(matrix, runs, score="purity")
    assert matrix[0, 1] < 1
    assert {text.get_position(): text.get_text() for text in ax.texts}[1, 0] == f"{matrix[0, 1]:.2f}"
    large = plot.agreement(np.eye(1000))
    assert len(large.texts) == 0 and len(large.get_yticks()) < 40


NAMES = np.array([r"$\bad{$", "$x^$", "a\nb"])
DRAWINGS = {
    "silhouette": lambda ax: plot.silhouette(gm.silhouette(X, NAMES[LABELS]), NAMES[LABELS], ax=ax),
    "sweep": lambda ax: plot.sweep(gm.evaluate(dict.fromkeys(NAMES, LABELS), X), "silhouette", ax=ax)[0],
    "comparison": lambda ax: plot.comparison(gm.compare(NAMES[LABELS], NAMES[LABELS]), ax=ax),
    "agreement": lambda ax: plot.agreement(np.eye(3), NAMES, ax=ax),
}


@pytest.mark.parametrize("draw", DRAWINGS.values(), ids=DRAWINGS)
def test_names_stay_text_in_the_axes_given(draw):
    figure = Figure()
    ax = figure.subplots()
    assert draw(ax) is ax
    figure.savefig(io.BytesIO())  # a formula would fail to parse
    shown = " ".join(texts(ax.get_xticklabels() + ax.get_yticklabels()))
    assert r"$\bad{$" in shown and r"a\nb" in shown
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot.silhouette(X, LABELS), "must come from gpumetrics.silhouette"),
        (lambda: plot.silhouette(gm.silhouette(X, LABELS), LABELS[1:]), "different lengths"),
        (lambda: plot.silhouette(gm.silhouette(X, LABELS), LABELS + 1), "other clusters"),
        (lambda: plot.sweep({}), "must come from gpumetrics.evaluate"),
        (lambda: plot.sweep(gm.evaluate([LABELS], X), "ari"), "must be among silhouette"),
        (lambda: plot.sweep(gm.evaluate([LABELS], X), ax=Figure().subplots()), "1 axes for 3 scores"),
        (lambda: plot.comparison(np.eye(2)), "must come from gpumetrics.compare"),
        (lambda: plot.comparison(gm.compare([], [])), "no samples"),
        (lambda: plot.agreement(X), "must be square"),
        (lambda: plot.agreement(np.eye(2), ["a"]), "1 entries for 2"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(draw, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        draw()
    assert pyplot.get_fignums() == []


@pytest.mark.parametrize(
    ("normalize", "expected"),
    [("true", [[0.75, 0.25], [0, 1]]), ("pred", [[1, 0.5], [0, 0.5]]), ("all", [[0.6, 0.2], [0, 0.2]])],
)
def test_a_normalized_comparison(normalize, expected):
    [image] = plot.comparison(gm.compare([0, 0, 0, 0, 1], [0, 0, 0, 1, 1]), normalize=normalize).images
    assert image.get_array().filled(0).tolist() == expected


def test_a_few_errors_stay_faint_unless_the_scale_is_logarithmic():
    result = gm.compare([0, 0, 0, 1], [0, 1, 2, 1], sample_weight=[10_000, 100, 1, 10_000])
    shades = [float(plot.comparison(result, log=log).images[0].norm(100)) for log in (False, True)]
    assert shades == pytest.approx([0.01, 0.5])
    with pytest.raises(ValueError, match="normalize must be"):
        plot.comparison(result, normalize=True)


def test_a_sweep_takes_a_floor_on_coverage_and_names_its_axis():
    X, runs = [[0], [1], [2], [8], [9], [10]], {2: [0, 0, 0, 1, 1, 1], 3: [0, 0, -1, 1, 2, 2]}
    table = gm.evaluate(runs, X, scores="inertia", noise=-1)
    titles = [plot.sweep(table, "inertia", min_coverage=least)[0].get_title() for least in (None, 0, 0.9)]
    assert titles == ["no best: coverage differs", "best: 3", "best: 2"]
    labels = [plot.sweep(table, xlabel=label)[0].get_xlabel() for label in (None, "$size")]
    assert labels == ["number of clusters", "$size"]
