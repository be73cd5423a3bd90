"""The three commands. Each imports what it needs, so that --help and mistakes are answered at once."""

from collections.abc import Iterable
from pathlib import Path

import typer

import gpumetrics as gm

from .._scores.catalog import CATALOG, LABEL_SCORES, find_score
from . import options
from .options import Format, Missing, Reading
from .output import print_scores

app = typer.Typer(
    help="Exact scores of clusterings in CSV, TSV, Parquet and .npy files.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def compare(
    truth: options.Truth,
    runs: options.Runs,
    scores: options.Scores = None,
    noise: options.Noise = None,
    missing: options.MissingOption = Missing.refuse,
    changes: options.Changes = 0,
    form: options.FormatOption = Format.table,
    on: options.On = None,
    true: options.TrueColumn = None,
    pred: options.Pred = None,
    header: options.Header = None,
    na: options.Na = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score each clustering in RUNS against the true labels in TRUTH."""
    names = _score_names(scores, LABEL_SCORES)
    if changes and form is Format.csv:
        raise ValueError("--changes does not fit in a CSV of scores. Use --format table or json.")
    from .samples import read_samples

    reading = Reading(on, true, pred or [], missing is Missing.drop, noise, na, header, delimiter, encoding)
    samples = read_samples(reading, runs, truth)
    result = gm.evaluate(
        samples.clusterings, labels_true=samples.truth, scores=names, missing=missing.value, noise=noise
    )
    worst = {}
    for name, labels in samples.clusterings.items() if changes else ():
        comparison = gm.compare(samples.truth, labels, missing.value, noise)
        worst[name] = {"splits": comparison.splits(changes), "merges": comparison.merges(changes)}
    print_scores(result, form, worst)


@app.command()
def evaluate(
    runs: options.Runs,
    points: options.Points,
    truth: options.OptionalTruth = None,
    metric: options.Metric = "euclidean",
    scores: options.Scores = None,
    noise: options.Noise = None,
    missing: options.MissingOption = Missing.refuse,
    plot: options.Plot = None,
    form: options.FormatOption = Format.table,
    on: options.On = None,
    true: options.TrueColumn = None,
    pred: options.Pred = None,
    header: options.Header = None,
    na: options.Na = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score each clustering in RUNS by how well it fits the points."""
    names = _score_names(scores, CATALOG)
    if truth is None and (
        needy := "--true" if true else next(filter(LABEL_SCORES.__contains__, names or ()), "")
    ):
        raise ValueError(f"{needy} needs true labels. Pass their file with --truth.")
    if plot is not None:
        _check_picture(plot)
    from .samples import read_samples

    reading = Reading(on, true, pred or [], missing is Missing.drop, noise, na, header, delimiter, encoding)
    samples = read_samples(reading, runs, truth, points, is_square=metric == "precomputed")
    result = gm.evaluate(samples.clusterings, samples.X, samples.truth, names, metric, missing.value, noise)
    print_scores(result, form, {})
    if plot is not None:
        _save_picture(result, plot)


@app.command()
def doctor() -> None:
    """Say whether the GPU is used, and check each of its kernels against the CPU."""
    from .doctor import examine

    if not examine():
        raise typer.Exit(1)


def _score_names(scores: str | None, among: Iterable[str]) -> list[str] | None:
    if scores is None:
        return None
    names = scores.replace(",", " ").split() or [scores]
    return [find_score(name, "--scores", among).name for name in dict.fromkeys(names)]


def _check_picture(path: Path) -> None:
    """Before the scores, which can take long."""
    from .. import plot  # noqa: F401, I001  (says what to install)
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot: {path.name} names no kind of picture. End it in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise ValueError(f"--plot: there is no folder {path.parent}. Create it first.")


def _save_picture(result: "gm.Evaluation", path: Path) -> None:
    from matplotlib import pyplot

    from .. import plot

    pyplot.switch_backend("agg")  # needs no display
    plot.sweep(result)
    pyplot.savefig(path, dpi=150)
    pyplot.close()
