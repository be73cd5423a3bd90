"""The table of scores that `evaluate` returns."""

import html
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np

from ._backends import imported
from ._pickles import public, unversioned, versioned
from ._scores.catalog import CATALOG
from ._text import printable


@public
class Evaluation:
    """One row per clustering, and one column per score.

    Attributes
    ----------
    names : list
        The clusterings' names, in the order of the rows.
    columns : list of str
        The scores, with an estimate's interval after it, then "n_clusters" and "coverage".
        `evaluation[column]` is a NumPy array.
    reasons : dict
        For each clustering with undefined scores, a dict of those scores and why they are NaN.
    """

    def __init__(
        self, names: list[Hashable], values: dict[str, np.ndarray], reasons: dict[Hashable, dict[str, str]]
    ) -> None:
        self.names, self.columns, self.reasons = names, list(values), reasons
        self._values = values

    def __getstate__(self) -> dict[str, Any]:
        return versioned(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unversioned(state))

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, column: object) -> bool:
        return column in self._values

    def __getitem__(self, column: str) -> np.ndarray:
        if column not in self._values:
            raise KeyError(f"There is no column {column!r}. This evaluation has {', '.join(self.columns)}.")
        return self._values[column].copy()

    def best(self, score: str, min_coverage: float | None = None) -> Hashable:
        """Name the clustering with the best `score`, of those that cover at least `min_coverage`.

        Of equals, the first. Some scores improve as samples are declared noise; where the clusterings differ
        in coverage, those need `min_coverage`, even if it is 0.
        """
        if score not in self._values or score not in CATALOG:
            scores = ", ".join(filter(CATALOG.__contains__, self.columns))
            raise ValueError(f"score must be one of {scores}, not {score!r}.")
        if min_coverage is not None and not 0 <= min_coverage <= 1:
            raise ValueError(f"min_coverage must be from 0 to 1, not {min_coverage!r}.")
        values, coverage = self._values[score], self._values["coverage"]
        [rows] = np.nonzero(~np.isnan(values) & (coverage >= (min_coverage or 0)))
        if len(rows) == 0:
            condition = f" and a coverage of at least {min_coverage}" if min_coverage else "; see .reasons"
            raise ValueError(f"No clustering has a {score} score{condition}.")
        if min_coverage is None and CATALOG[score].rewards_discarding and np.ptp(coverage[rows]) > 0:
            raise ValueError(
                f"{score} improves as samples are left out, and coverage is from {coverage[rows].min():.3f} "
                f"to {coverage[rows].max():.3f}. Pass min_coverage= to say how much must be kept."
            )
        choose = np.argmax if CATALOG[score].higher_is_better else np.argmin
        return self.names[rows[choose(values[rows])]]

    def to_pandas(self) -> Any:
        """Return a data frame with the names as its index."""
        pandas = imported("pandas")
        return pandas.DataFrame(self._values, pandas.Index(self.names), copy=True)

    def __repr__(self) -> str:
        rows = [[printable(name), *cells] for name, *cells in self._rows()]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([name + " " * (widths[0] - _width(name)), *map(str.rjust, cells, widths[1:])])
            for name, *cells in rows
        ]
        return "\n".join([*lines, *map(printable, self._notes())])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        header, *body = self._rows()
        rows = "".join(row("td", cells) for cells in body)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        table = f"<table><thead>{row('th', header)}</thead><tbody>{rows}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def _rows(self) -> list[list[str]]:
        columns = [[name, *_formatted(values)] for name, values in self._values.items()]
        return [list(row) for row in zip(["clustering", *map(str, self.names)], *columns, strict=True)]

    def _notes(self) -> list[str]:
        return [
            f"{name} has no {', '.join(score for score in scores if scores[score] == reason)}: {reason}."
            for name, scores in self.reasons.items()
            for reason in dict.fromkeys(scores.values())
        ]


def _formatted(values: np.ndarray) -> list[str]:
    """Format a whole column alike, so that its decimal points line up."""
    if values.dtype.kind == "i":
        return [str(value) for value in values]
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    layout = ".3e" if largest >= 1e9 or 0 < largest < 1e-3 else ".1f" if largest >= 1000 else ".4f"
    return [format(value, layout) for value in values]


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else not unicodedata.combining(character)
        for character in text
    )
