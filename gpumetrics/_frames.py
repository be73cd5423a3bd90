"""What the results that are tables share: columns by name, printing, and pandas."""

import html
import unicodedata
from collections.abc import Hashable
from typing import Any

import numpy as np

from ._backends import imported
from ._pickles import unversioned, versioned
from ._text import printable


class Frame:
    _corner: str  # This heads the column of names.
    _most_rows = 2**62  # A longer table is printed without its middle.

    def __init__(self, names: list[Hashable], values: dict[str, np.ndarray]) -> None:
        self.names, self.columns, self._values = names, list(values), values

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
            raise KeyError(f"There is no column {column!r}. There are {', '.join(self.columns)}.")
        return self._values[column].copy()

    def to_pandas(self) -> Any:
        """Return a data frame with the names as its index."""
        pandas = imported("pandas")
        return pandas.DataFrame(self._values, pandas.Index(self.names), copy=True)

    def __repr__(self) -> str:
        rows = [list(map(printable, cells)) for cells in self._rows()]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        gaps = [
            [" " * (width - _width(cell)) for width, cell in zip(widths, cells, strict=True)]
            for cells in rows
        ]
        lines = [
            "  ".join([cells[0] + pads[0], *map(str.__add__, pads[1:], cells[1:])])
            for cells, pads in zip(rows, gaps, strict=True)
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
        half, n = self._most_rows // 2, len(self)
        shown = np.arange(n) if n <= self._most_rows else np.r_[:half, n - half : n]
        columns = [[name, *_formatted(name, values[shown])] for name, values in self._values.items()]
        return [
            list(row)
            for row in zip([self._corner, *(str(self.names[i]) for i in shown)], *columns, strict=True)
        ]

    def _notes(self) -> list[str]:
        left_out = len(self) - self._most_rows
        return [f"{left_out:,} rows in the middle are not shown. Use to_pandas() for all."] * (left_out > 0)


def _formatted(name: str, values: np.ndarray) -> list[str]:
    """Format a whole column alike, so that its decimal points line up."""
    if values.dtype.kind != "f" or name == "match":
        return [str(value) for value in values]
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    layout = ".3e" if largest >= 1e9 or 0 < largest < 1e-3 else ".1f" if largest >= 1000 else ".4f"
    return [format(value, layout) for value in values]


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else not unicodedata.combining(character)
        for character in text
    )
