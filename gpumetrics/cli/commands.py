"""The three commands. Each imports what it needs, so that --help and mistakes are answered at once."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer

import gpumetrics as gm

from .._geometry.dunn.extent import Form
from .._scores.catalog import CATALOG, LABEL_SCORES, find_score
from . import options
from .options import Format, Missing, Reading
from .output import changes_of, print_label_notes, print_matching, print_scores

if TYPE_CHECKING:
    from .readers.samples import Samples

app = typer.Typer(
    help="Exact scores of clusterings in CSV, TSV, Parquet and .npy files.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def compare(
    truth: options.Truth,
    runs: options.ManyRuns,
    scores: options.Scores = None,
    noise: options.Noise = None,
    noise_true: options.NoiseTrue = None,
    no_noise_true: options.NoNoiseTrue = False,
    ignore: options.Ignore = None,
    missing: options.MissingOption = Missing.refuse,
    changes: options.Changes = 0,
    form: options.FormatOption = Format.table,
    on: options.On = None,
    by_position: options.ByPosition = False,
    true: options.TrueColumn = None,
    pred: options.Pred = None,
    weights: options.Weights = None,
    labels: options.LabelsOption = None,
    header: options.Header = None,
    na: options.Na = None,
    delimiter: options.Delimiter = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score each clustering in RUNS against the true labels in TRUTH."""
    names = _score_names(scores, LABEL_SCORES)
    if changes and form is Format.csv:
        raise ValueError("--changes does not fit in a CSV of scores. Use --format table or json.")
    reading = Reading(
        on=list(dict.fromkeys(on or ())),
        by_position=by_position,
        true=true,
        pred=pred or [],
        labels=labels,
        drops_missing=missing is not Missing.refuse,
        is_outside=missing is Missing.outside,
        noise=noise,
        noise_true=noise_true,
        ignore=ignore,
        weights=weights,
        na=na,
        header=header,
        delimiter=_one_character(delimiter),
        encoding=encoding,
    )
    files = _read(reading, runs, truth)
    uses = Counter(name for samples in files for name in samples.clusterings)
    results, worst = [], {}
    for samples in files:
        # A name that several files use is preceded by the path of each.
        clusterings = {
            f"{samples.path}:{name}" if uses[name] > 1 else name: column
            for name, column in samples.clusterings.items()
        }
        given = _options(reading, samples, missing, no_noise_true)
        results.append(gm.evaluate(clusterings, None, samples.truth, names, **given))
        for name, column in clusterings.items() if changes else ():
            worst[name] = changes_of(gm.compare(samples.truth, column, **given), changes)
    print_scores(_combined(results, files), form, worst)


@app.command()
def evaluate(
    runs: options.Runs,
    points: options.Points,
    truth: options.OptionalTruth = None,
    metric: options.Metric = "euclidean",
    scores: options.Scores = None,
    tolerance: options.Tolerance = None,
    separation: options.Separation = "single",
    diameter: options.Diameter = "complete",
    noise: options.Noise = None,
    noise_true: options.NoiseTrue = None,
    no_noise_true: options.NoNoiseTrue = False,
    ignore: options.Ignore = None,
    missing: options.MissingOption = Missing.refuse,
    plot: options.Plot = None,
    min_coverage: options.MinCoverage = None,
    form: options.FormatOption = Format.table,
    on: options.On = None,
    by_position: options.ByPosition = False,
    true: options.TrueColumn = None,
    pred: options.Pred = None,
    weights: options.Weights = None,
    coordinates: options.Coordinates = None,
    labels: options.LabelsOption = None,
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
    if truth is None and (missing is Missing.outside or not (ignore is noise_true is None)):
        raise ValueError("--ignore, --noise-true and --missing outside need true labels. Pass --truth.")
    if tolerance is not None and not tolerance > 0:
        raise ValueError(f"--tolerance must be a number above 0, not {tolerance:g}.")
    form_of_dunn = Form(*cast(Any, (separation, diameter))).checked()
    if plot is None and min_coverage is not None:
        raise ValueError("--min-coverage affects only the plot. Pass --plot too.")
    if plot is not None:
        _check_picture(plot)
    reading = Reading(
        on=list(dict.fromkeys(on or ())),
        by_position=by_position,
        true=true,
        pred=pred or [],
        labels=labels,
        drops_missing=missing is not Missing.refuse,
        is_outside=missing is Missing.outside,
        noise=noise,
        noise_true=noise_true,
        ignore=ignore,
        weights=weights,
        na=na,
        header=header,
        delimiter=_one_character(delimiter),
        encoding=encoding,
        coordinates=None
        if coordinates is None
        else list(dict.fromkeys(map(str.strip, coordinates.split(",")))),
        has_distances=metric == "precomputed",
    )
    [samples] = _read(reading, [runs], truth, points)
    given = _options(reading, samples, missing, no_noise_true)
    result = gm.evaluate(
        samples.clusterings,
        samples.X,
        samples.truth,
        names,
        metric,
        tolerance=tolerance,
        **form_of_dunn._asdict(),
        **given,
    )
    result = _combined([result], [samples])
    print_scores(result, form, {})
    if plot is not None:
        _save_picture(result, plot, min_coverage)


@app.command()
def doctor() -> None:
    """Say whether the GPU is used, and check each of its kernels against the CPU."""
    from .doctor.report import examine

    if not examine():
        raise typer.Exit(1)


def _read(
    reading: Reading, runs: list[Path], truth: Path | None, points: Path | None = None
) -> "list[Samples]":
    from .readers.samples import read_files

    # Loading Numba takes as long as reading a million rows, and Arrow reads without the GIL.
    pool = ThreadPoolExecutor(1)
    pool.submit(gm.entropy, [0], backend="cpu")
    pool.shutdown(wait=False)
    files = read_files(reading, runs, truth, points)
    print_matching(files)
    print_label_notes(files, reading)
    return files


def _options(reading: Reading, samples: "Samples", missing: Missing, no_noise_true: bool) -> dict[str, Any]:
    """Return the keywords that `evaluate` and `compare` share."""
    noise, noise_true, truth = reading.noise, reading.noise_true, samples.truth
    if no_noise_true and noise_true is not None:
        raise ValueError("--no-noise-true contradicts --noise-true. Pass one of them.")
    is_unsaid = not no_noise_true and noise_true is None and noise not in (None, reading.ignore)
    if is_unsaid and truth is not None and truth.dictionary_decode().index(noise).as_py() >= 0:
        raise ValueError(
            f"The truth holds the noise label {noise!r} too. Pass --noise-true {noise} if each such sample "
            "is a class of its own, or --no-noise-true if they are one class."
        )
    labels = {"noise": noise, "noise_true": noise_true, "ignore": reading.ignore}
    return labels | {"missing": missing.value, "sample_weight": samples.weights}


def _combined(results: "list[gm.Evaluation]", files: "Iterable[Samples]") -> "gm.Evaluation":
    """The results of all files make one table, in which unmatched rows lower the coverage."""
    import numpy as np

    values = {column: np.concatenate([result[column] for result in results]) for column in results[0].columns}
    values["coverage"] *= [samples.share for samples in files for _ in samples.clusterings]
    reasons = {name: why for result in results for name, why in result.reasons.items()}
    return gm.Evaluation([name for result in results for name in result.names], values, reasons)


def _one_character(delimiter: str | None) -> str | None:
    if not delimiter:
        return None
    delimiter = delimiter.replace("\\t", "\t")
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise ValueError(f"--delimiter: cannot split at {delimiter!r}. Give one character, such as ';'.")
    return delimiter


def _score_names(scores: str | None, among: Iterable[str]) -> list[str] | None:
    if scores is None:
        return None
    names = scores.replace(",", " ").split() or [scores]
    return [find_score(name, "--scores", among).name for name in dict.fromkeys(names)]


def _check_picture(path: Path) -> None:
    """The file is checked before the scores are computed, which can take long."""
    from .. import plot  # noqa: F401, I001  (Its error says what to install.)
    from matplotlib.backend_bases import FigureCanvasBase

    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot: {path.name} names no kind of picture. End it in .png, .svg or .pdf.")
    if not path.parent.is_dir():
        raise ValueError(f"--plot: there is no folder {path.parent}. Create it first.")


def _save_picture(result: "gm.Evaluation", path: Path, min_coverage: float | None) -> None:
    from matplotlib import pyplot

    from .. import plot

    pyplot.switch_backend("agg")  # This back end needs no display.
    plot.sweep(result, min_coverage=min_coverage)
    pyplot.savefig(path, dpi=150)
    pyplot.close()
