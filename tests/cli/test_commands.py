"""The commands give the library's values, in every format, and fail in one line."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

import gpumetrics as gm
from tests.geometry_checks import by_plans

from .conftest import table

RANDOM = np.random.default_rng(0)
TRUE = RANDOM.integers(4, size=60)
RUNS = {"good": np.where(RANDOM.random(60) < 0.8, TRUE, -1), "poor": RANDOM.integers(3, size=60)}
X = RANDOM.normal(size=(60, 3)) + TRUE[:, None]
IDS = np.array([f"s{number}" for number in range(60)])
SHUFFLE = RANDOM.permutation(60)


@pytest.fixture(autouse=True)
def _files(command):
    command.write({"truth.csv": table({"class": TRUE}), "runs.csv": table(RUNS)})
    command.write({"keyed_truth.csv": table({"id": IDS[SHUFFLE[:50]], "class": TRUE[SHUFFLE[:50]]})})
    command.write({"keyed_runs.csv": table({"id": IDS, **RUNS})})
    np.save("X.npy", X)


def test_compare_gives_the_values_of_scikit_learn(command):
    scores = command.scores("compare truth.csv runs.csv")
    assert list(scores) == list(RUNS)
    for name, labels in RUNS.items():
        assert list(scores[name]) == [
            "ari",
            "nmi",
            "ami",
            "jaccard",
            "fowlkes_mallows",
            "n_clusters",
            "coverage",
        ]
        assert scores[name]["ami"] == pytest.approx(metrics.adjusted_mutual_info_score(TRUE, labels))
        assert scores[name]["n_clusters"] == len(set(labels))
    assert command.notes == "note: matched 60 rows by position.\n"


def test_the_formats_agree(command):
    line = "compare truth.csv runs.csv --scores vi,purity --pred poor"
    expected = gm.evaluate({"poor": RUNS["poor"]}, labels_true=TRUE, scores=["vi", "purity"])
    assert command.output(line) == f"{expected}\n"
    [row] = csv.DictReader(command.output(line, "--format", "csv").splitlines())
    assert row.pop("clustering") == "poor"
    assert {key: float(value) for key, value in row.items()} == command.scores(line)["poor"]


@pytest.mark.parametrize("dtype", [int, float])
def test_noise_in_any_spelling(command, dtype):
    command.write({"runs.csv": table({"good": RUNS["good"].astype(dtype)})})
    expected = gm.compare(TRUE, RUNS["good"], noise=-1)
    row = command.scores("compare truth.csv runs.csv --noise -1")["good"]
    assert (row["ari"], row["coverage"]) == pytest.approx((expected["ari"], expected.coverage))
    command.output("compare truth.csv runs.csv --noise none")
    assert "no clustering has the label 'none'" in command.notes


def test_rows_are_joined_by_id_and_the_unmatched_reported(command):
    scores, kept = command.scores("compare keyed_truth.csv keyed_runs.csv --on id"), SHUFFLE[:50]
    assert scores["good"]["ari"] == pytest.approx(metrics.adjusted_rand_score(TRUE[kept], RUNS["good"][kept]))
    assert "keyed_runs.csv: left out 10 of 60 rows" in command.notes
    assert repr(str(IDS[SHUFFLE[50:].min()])) in command.notes


@pytest.mark.parametrize("name", ["id", "ID"])
def test_shuffled_ids_are_not_matched_by_position(command, name):
    command.write({"t.csv": table({name: IDS[SHUFFLE], "class": TRUE[SHUFFLE]})})
    assert "Pass --on 'id'" in command.error("compare t.csv keyed_runs.csv --true class")


def test_several_files_of_runs_are_each_matched_with_the_truth(command):
    command.write({"few.csv": table({"ID": IDS[:30], "poor": TRUE[:30], "extra": TRUE[:30]})})
    line = "compare keyed_truth.csv --on id --changes 1"
    many, few = command.scores(line, "keyed_runs.csv"), command.scores(line, "few.csv")
    assert command.scores(line, "keyed_runs.csv", "few.csv") == {
        "good": many["good"],
        "keyed_runs.csv:poor": many["poor"],
        "few.csv:poor": few["poor"],
        "extra": few["extra"],
    }
    assert "keyed_runs.csv: matched 50 rows by 'id'; few.csv: matched" in command.notes
    line += " keyed_runs.csv few.csv --pred good"
    assert list(command.scores(line, "--pred", "extra")) == ["good", "extra"]
    assert "few.csv has no column 'good'" in command.error(line)
    assert "no column 'class'" in command.error(line, "--pred", "extra", "--pred", "class")


def test_one_file_may_hold_everything(command):
    command.write({"all.csv": table({"x": X[:, 0], "y": X[:, 1], "class": TRUE, "poor": RUNS["poor"]})})
    assert list(command.scores("compare all.csv all.csv --true class")) == ["x", "y", "poor"]
    row = command.scores("evaluate all.csv --points all.csv --truth all.csv --true class --pred poor")["poor"]
    assert row["silhouette"] == pytest.approx(metrics.silhouette_score(X[:, :2], RUNS["poor"]))


def test_changes(command):
    command.write({"t.csv": "name\nann\nann\nann\nbob\nbob\n", "r.csv": "run\n1\n1\n2\n2\n2\n"})
    assert command.output("compare t.csv r.csv --changes 1").splitlines()[-5:] == [
        "run: true classes that it splits: 1; stray samples: 1",
        "  ann  3 samples: 2 in 1, 1 in 2",
        "",
        "run: clusters that merge true classes: 1; stray samples: 1",
        "  2  3 samples: 2 in bob, 1 in ann",
    ]
    merges = command.scores("compare t.csv r.csv --changes 1")["run"]["merges"]
    assert merges == [{"label": "2", "size": 3, "strays": 1, "parts": {"bob": 2, "ann": 1}}]


@pytest.mark.parametrize(
    ("points", "metric"), [("X.npy", "cosine"), ("keyed_X.csv", "euclidean"), ("D.npy", "precomputed")]
)
def test_evaluate_keeps_points_with_their_samples(command, points, metric):
    np.save("D.npy", cdist(X, X))
    command.write({"keyed_X.csv": table({"id": IDS[::-1], **dict(zip("xyz", X[::-1].T, strict=True))})})
    line = f"evaluate keyed_runs.csv --truth keyed_truth.csv --on id --points {points} --metric {metric}"
    row, kept = command.scores(line)["good"], SHUFFLE[:50]
    labels, metric = RUNS["good"][kept], metric.replace("precomputed", "euclidean")
    assert row["silhouette"] == pytest.approx(metrics.silhouette_score(X[kept], labels, metric=metric))
    assert row["ari"] == pytest.approx(metrics.adjusted_rand_score(TRUE[kept], labels))


def test_a_tolerance_adds_the_interval(command):
    command.write({"r.csv": table({"good": RUNS["good"]})})
    np.save("x.npy", X)
    with by_plans(estimate="moments"):
        row = command.scores("evaluate r.csv --points x.npy --tolerance 0.05")["good"]
    assert row["silhouette_low"] < metrics.silhouette_score(X, RUNS["good"]) < row["silhouette_high"]
    assert row["silhouette_high"] - row["silhouette_low"] <= 0.1


def test_undefined_and_infinite_scores(command):
    command.write({"r.csv": table({"one": [0] * 4, "tight": [0, 0, 1, 1]}), "x.csv": "x\n0\n0\n5\n5\n"})
    line = "evaluate r.csv --points x.csv --scores dunn"
    assert [row["dunn"] for row in command.scores(line).values()] == [None, "Infinity"]
    assert "'one' has no dunn" in command.notes
    rows = csv.DictReader(command.output(line, "--format", "csv").splitlines())
    assert [row["dunn"] for row in rows] == ["", "inf"]


def test_the_plot_is_written(command):
    pytest.importorskip("matplotlib")
    command.output("evaluate runs.csv --points X.npy --plot sweep.png")
    assert Path("sweep.png").read_bytes().startswith(b"\x89PNG")
    assert ".png, .svg or .pdf" in command.error("evaluate runs.csv --points X.npy --plot sweep.doc")
    assert "no folder" in command.error("evaluate runs.csv --points X.npy --plot absent/sweep.png")


def test_names_stay_text(command):
    names = ["=1+1", "@cell", "a;=2", "[bold]x[/]", "\x1b[2Jy"]
    labels = [f"\x1b]0;{label}\x07" for label in RUNS["poor"]]
    command.write({"r.csv": table(dict.fromkeys(names, labels))})
    line = "compare truth.csv r.csv --delimiter ,"
    shown = command.output(line, "--changes", "1")
    assert "[bold]x[/]" in shown and r"\x1b[2Jy" in shown and "\x1b" not in shown
    assert list(command.scores(line)) == names
    rows = csv.DictReader(command.output(line, "--format", "csv").splitlines())
    assert [row["clustering"] for row in rows] == ["'=1+1", "'@cell", "a;'=2", "[bold]x[/]", r"\x1b[2Jy"]
    assert "\x1b" not in command.error("compare truth.csv", "\x1b[2J\n.csv")


@pytest.mark.parametrize(
    ("line", "cause", "status"),
    [
        ("compare truth.csv", "Missing argument", 2),
        ("compare truth.csv runs.csv --format xml", "'xml'", 2),
        ("contrast", "No such command", 2),
        ("compare truth.csv absent.csv", "absent.csv: No such file", 1),
        ("compare truth.csv runs.csv --scores arj", "Did you mean 'ari'?", 1),
        ("compare truth.csv runs.csv --scores silhouette", "Use evaluate", 1),
        ("compare truth.csv runs.csv --pred goood", "Did you mean 'good'?", 1),
        ("compare truth.csv runs.csv --changes 1 --format csv", "--format table or json", 1),
        ("compare truth.csv runs.csv --encoding klingon", "--encoding", 1),
        ("compare truth.csv runs.csv --delimiter ::", "one character", 1),
        ("compare runs.csv truth.csv", "with --true", 1),
        ("compare keyed_truth.csv runs.csv", "keyed_truth.csv has 50 rows below its header", 1),
        ("evaluate runs.csv --points X.npy --scores ari", "--truth", 1),
        ("evaluate runs.csv --points X.npy --metric warp", "Unknown metric 'warp'", 1),
    ],
)
def test_a_mistake_is_one_line(command, line, cause, status):
    assert cause in command.error(line, status=status)


def test_the_session_in_the_manual(command):
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    *files, call = manual.split("```console\n$ ")[1].split("```")[0].split("$ ")
    command.write(dict(file.removeprefix("cat ").split("\n", 1) for file in files))
    line, expected = call.removeprefix("gpumetrics ").split("\n", 1)
    output = command.output(line)
    assert command.notes + output == expected


def in_new_process(*arguments):
    """The exit status, the output, and the packages that were imported."""
    here, root = Path.cwd(), Path(__file__).parents[2]
    arguments = [here / word if word.endswith(".csv") else word for word in arguments]
    line = [sys.executable, "-X", "importtime", "-m", "gpumetrics", *arguments]
    result = subprocess.run(line, cwd=root, capture_output=True, text=True)
    return (
        result.returncode,
        result.stdout,
        {line.split("|")[-1].strip() for line in result.stderr.splitlines()},
    )


@pytest.mark.parametrize(
    ("arguments", "expected"), [(["--help"], 0), (["compare", "a", "b", "--scores=x"], 1)]
)
def test_help_and_mistakes_load_nothing_heavy(arguments, expected):
    status, _, imported = in_new_process(*arguments)
    assert status == expected
    assert imported & {"typer", "numba", "pyarrow", "scipy", "matplotlib", "cupy"} == {"typer"}


def test_the_module_is_the_command(command):
    status, output, imported = in_new_process("compare", "truth.csv", "runs.csv")
    assert imported & {"pyarrow.lib", "pandas.core"} == {"pyarrow.lib"}
    assert (status, output) == (0, command.output("compare truth.csv runs.csv"))


def test_the_command_loads_scipy_for_its_metrics(command):
    line = "evaluate runs.csv --points runs.csv --pred poor --metric canberra"
    assert in_new_process(*line.split())[:2] == (0, command.output(line))
