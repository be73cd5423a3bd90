"""A file as named columns, whatever its format."""

import difflib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow.compute as pc

from ..terminal import listed
from .layout import Layout

Column: TypeAlias = Any  # This is an Arrow array, which in a sheet is chunked.


class Sheet(NamedTuple):
    """The columns of a file. Those of a text file are strings, unless they were parsed as coordinates."""

    path: Path
    n_rows: int
    columns: dict[str, Column]
    layout: Layout | None = None  # Only a text file has one.
    index_names: tuple[str, ...] = ()  # The file declares these columns to be its index.
    matrix: np.ndarray | None = None  # The points of a .npy file need no columns.
    is_ordered: bool = True  # A partitioned folder does not keep the order of its rows.

    @property
    def unnamed_index(self) -> tuple[str, ...]:
        return tuple(name for name in self.index_names if self.layout or name.startswith("__"))

    def columns_except(self, names: set[str]) -> list[str]:
        return [name for name in self.columns if name not in names and name not in self.index_names]

    def column(self, name: str, option: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        names = [other for other in self.columns if other not in self.unnamed_index]
        close = difflib.get_close_matches(name, names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(names) or 'no named columns'}."
        raise ValueError(f"{option}: {self.path} has no {f'column {name!r}' if name else 'index'}. {hint}")

    def __str__(self) -> str:
        how = "" if not self.layout else " below its header" if self.layout.has_header else " and no header"
        if self.layout and len(self.layout.first_row) == 1 and self.n_rows:
            [cells] = self.columns.values()
            if (blank := pc.index(pc.utf8_trim_whitespace(cells.cast("string")), "").as_py()) >= 0:
                how += f" (row {blank + 1:,} is blank, which in a single column is a missing label)"
        return f"{self.path} has {self.n_rows:,} rows{how}"


def by_name(path: Path, names: list[str], columns: list[Column]) -> dict[str, Column]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{path} has more than one column named {repeated[0]!r}. Rename one.")
    return dict(zip(names, columns, strict=True))
