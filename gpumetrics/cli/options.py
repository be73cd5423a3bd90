"""The arguments of the commands, and what they say about the files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument, Option

# R, pandas, spreadsheets and databases write these for a missing value.
MISSING_WORDS = frozenset(
    "NA N/A n/a <NA> NaN nan NULL null None #N/A #VALUE! #REF! #NAME? #NUM! #DIV/0!".split()  # noqa: SIM905
)


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


class Missing(StrEnum):
    refuse = "raise"
    drop = "drop"
    outside = "outside"


class Labels(StrEnum):
    text = "text"
    number = "number"


class Reading(NamedTuple):
    """How to read and match the files."""

    on: list[str]
    by_position: bool
    true: str | None
    pred: list[str]
    labels: Labels | None
    drops_missing: bool
    noise: str | None
    na: list[str] | None
    header: bool | None
    delimiter: str | None
    encoding: str
    coordinates: list[str] | None = None
    has_distances: bool = False  # The points are a square matrix of distances.
    weights: str | None = None
    noise_true: str | None = None
    ignore: str | None = None
    is_outside: bool = False

    @property
    def named_columns(self) -> dict[str, str]:
        """The keys are case-folded, since one export has "id" where the other has "ID"."""
        return {name.casefold(): name for name in (*self.on, self.true, self.weights, *self.pred) if name}

    @property
    def special_labels(self) -> list[str]:
        return [label for label in (self.noise, self.noise_true, self.ignore) if label is not None]

    @property
    def missing_words(self) -> set[str]:
        return {"", *(MISSING_WORDS if self.na is None else self.na)} - set(self.special_labels)


def _option(metavar: str, help: str, panel: str | None = None) -> object:
    return Option(metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


_COLUMNS, _TEXT = "Columns", "Text files"

Truth = Annotated[Path, Argument(metavar="TRUTH", help="A file with the true labels.")]
Runs = Annotated[Path, Argument(metavar="RUNS", help="A file with one clustering per column.")]
ManyRuns = Annotated[list[Path], Argument(metavar="RUNS...", help="Files with one clustering per column.")]
Points = Annotated[Path, _option("X", "A file with one row of numbers per sample.")]
OptionalTruth = Annotated[Path | None, _option("FILE", "True labels, for the label scores as well.")]
Metric = Annotated[str, _option("M", "euclidean (the default), cosine, manhattan, precomputed, ...")]
Scores = Annotated[str | None, _option("A,B", "The scores to compute, such as ari,nmi or silhouette,dunn.")]
Tolerance = Annotated[float | None, _option("T", "Estimate the silhouette to within this, such as 0.001.")]
Separation = Annotated[str, _option("HOW", "For dunn: single (the default), average or centroid.")]
Diameter = Annotated[
    str, _option("HOW", "For dunn: complete (the default), average, mean_radius, max_radius.")
]
Noise = Annotated[str | None, _option("LABEL", "The predicted label that means no cluster, such as -1.")]
NoiseTrue = Annotated[str | None, _option("LABEL", "The true label whose samples are each a class.")]
NoNoiseTrue = Annotated[bool, Option("--no-noise-true", help="The truth has no noise, whatever its labels.")]
Ignore = Annotated[str | None, _option("LABEL", "The true label of a background, which is left out.")]
Changes = Annotated[int, Option(metavar="N", min=0, help="List the N worst splits and merges as well.")]
Plot = Annotated[Path | None, _option("FILE", "Draw the scores into this .png, .svg or .pdf file.")]
MinCoverage = Annotated[
    float | None,
    Option(metavar="C", min=0, max=1, help="In the plot, ring only clusterings that cover this share."),
]
MissingOption = Annotated[
    Missing, Option(help="Refuse unlabelled samples, drop them, or keep them in their cluster.")
]
FormatOption = Annotated[Format, Option("--format", help="How to print the scores.")]

On = Annotated[
    list[str] | None, _option("ID", "Match rows by this column, or '' for the index. Repeatable.", _COLUMNS)
]
ByPosition = Annotated[
    bool,
    Option("--by-position", help="Match rows by position, whatever their IDs.", rich_help_panel=_COLUMNS),
]
Coordinates = Annotated[
    str | None, _option("A,B", "The columns of X that are coordinates, or all.", _COLUMNS)
]
LabelsOption = Annotated[
    Labels | None, Option(help="Whether 2 and 2.0 are two labels or one.", rich_help_panel=_COLUMNS)
]
TrueColumn = Annotated[str | None, _option("COL", "The column of true labels, among several.", _COLUMNS)]
Weights = Annotated[str | None, _option("COL", "The column of sample weights, in any file.", _COLUMNS)]
Pred = Annotated[list[str] | None, _option("COL", "Score only this column of RUNS. Repeatable.", _COLUMNS)]

Header = Annotated[
    bool | None,
    Option("--header/--no-header", help="Whether the files start with column names.", rich_help_panel=_TEXT),
]
Na = Annotated[list[str] | None, _option("WORD", "Means a missing label, not NA, NaN... Repeatable.", _TEXT)]
Delimiter = Annotated[str | None, _option("CHAR", "What separates cells, if it is not found.", _TEXT)]
Encoding = Annotated[str, _option("NAME", "If not UTF-8: cp1252, utf-16, ...", _TEXT)]
