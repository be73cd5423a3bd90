"""A file as named columns, whatever its format."""

import difflib
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow.compute as pc

from .layout import Layout
from .terminal import listed

Column: TypeAlias = Any  # an Arrow chunked array in a sheet; elsewhere also an array


class Sheet(NamedTuple):
    path: Path
    n_rows: int
    columns: dict[str, Column]
    layout: Layout | None = None  # of a text file, whose columns are strings unless they are coordinates
    row_names: str | None = None  # the column that pandas and R add
    matrix: np.ndarray | None = None  # the points of a .npy file, which need no columns

    def column(self, name: str, option: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        close = difflib.get_close_matches(name, self.columns, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {listed(list(self.columns))}."
        raise ValueError(f"{option}: {self.path} has no column {name!r}. {hint}")

    def __str__(self) -> str:
        how = "" if self.layout is None else " below its header" if self.layout.header else " and no header"
        if self.layout and self.layout.width == 1 and self.n_rows:
            [cells] = self.columns.values()
            if (blank := pc.index(pc.utf8_trim_whitespace(cells.cast("string")), "").as_py()) >= 0:
                how += f" (row {blank + 1:,} is blank, which in a single column is a missing label)"
        return f"{self.path} has {self.n_rows:,} rows{how}"


def by_name(path: Path, names: list[str], columns: list[Column]) -> dict[str, Column]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{path} has more than one column named {repeated[0]!r}. "
            "Rename one, or pass --no-header if that is a label."
        )
    return dict(zip(names, columns, strict=True))
