"""Reads a CSV, TSV, Parquet or .npy file as named columns."""

import codecs
import difflib
import io
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .layout import HEAD_LINES, Layout, find_layout, is_number
from .options import Reading
from .terminal import listed, note

Column: TypeAlias = Any  # an Arrow array or chunked array


class Sheet(NamedTuple):
    path: Path
    n_rows: int
    columns: dict[str, Column]
    layout: Layout | None = None  # of a text file, whose columns are all strings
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
            if (blank := pc.index(pc.utf8_trim_whitespace(cells), "").as_py()) >= 0:
                how += f" (row {blank + 1:,} is blank, which in a single column is a missing label)"
        return f"{self.path} has {self.n_rows:,} rows{how}"


def read_sheet(path: Path, reading: Reading, holds_points: bool = False) -> Sheet:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        sheet = _read_npy(path, holds_points)
    elif suffix in (".parquet", ".pq"):
        sheet = _read_parquet(path)
    else:
        sheet = _read_text(path, reading, holds_points)
    if sheet.n_rows == 0:
        raise ValueError(f"{sheet}, so there is nothing to score.")
    return _spelled_as_in_options(sheet, reading)


def _spelled_as_in_options(sheet: Sheet, reading: Reading) -> Sheet:
    absent = {key: name for key, name in reading.named_columns.items() if name not in sheet.columns}
    columns = {absent.pop(name.casefold(), name): column for name, column in sheet.columns.items()}
    return sheet._replace(columns=columns)


def _read_npy(path: Path, holds_points: bool) -> Sheet:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(
            f"{path} is no .npy file of numbers or strings ({error}). Use astype, then numpy.save."
        ) from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUS":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}. Save numbers or strings in 1-D or 2-D."
        )
    if holds_points:
        return Sheet(path, len(array), {}, matrix=array[:, None] if array.ndim == 1 else array)
    dtype = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")  # as Arrow can hash it
    stack = np.atleast_2d(array).astype(dtype, copy=False)
    stack = stack.T if stack.shape[0] > stack.shape[1] else stack  # samples outnumber clusterings
    names = [path.stem] if len(stack) == 1 else map(str, range(len(stack)))
    return Sheet(path, stack.shape[1], dict(zip(names, map(pa.array, stack), strict=True)))


def _read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with path.open("rb") as file:
        try:
            table = pyarrow.parquet.ParquetFile(file).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} cannot be read as Parquet: {str(error).strip()}") from None
    columns = _by_name(path, table.column_names, table.columns)
    return Sheet(
        path, len(table), columns, row_names=next((n for n in columns if n.startswith("__index_")), None)
    )


def _read_text(path: Path, reading: Reading, holds_points: bool) -> Sheet:
    text = _decoded(path, reading.encoding)
    lines = list(islice(io.StringIO(text[: 2**22]), HEAD_LINES))
    try:
        layout = find_layout(lines, reading._replace(header=None) if holds_points else reading)
        if holds_points and not layout.is_sure:  # the option is mostly meant for the labels
            layout = find_layout(lines, reading)
    except ValueError as error:
        raise ValueError(f"{path} {error}.") from None
    if layout.has_title:
        note(f"{path}: skipped the title above the header {listed(layout.header or [])}.")
    body = text[sum(map(len, lines[: layout.first_line])) :].strip("\n")
    table = _parse(path, body.rstrip() if layout.width == 1 else body, layout)
    # A row of empty cells is a spreadsheet's blank row, unless it can be a sample that lacks every label.
    if layout.width > 1 and (reading.on or not reading.drops_missing):
        is_blank = _rows_where(table, lambda column, _: pc.equal(pc.utf8_trim_whitespace(column), ""))
        table = table if is_blank is None else table.filter(pc.invert(is_blank))
    _refuse_repeated_header(path, table, layout.header)
    return _named(path, table, layout)


def _decoded(path: Path, encoding: str) -> str:
    try:
        return path.read_text(codecs.lookup(encoding).name).removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")
    except LookupError:
        raise ValueError(f"--encoding: there is no {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, as .parquet or as .npy, "
            "or pass --encoding, such as cp1252 or utf-16."
        ) from None


def _parse(path: Path, body: str, layout: Layout) -> pa.Table:
    from pyarrow import csv

    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(layout.delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = list(map(str, range(layout.width)))
    try:
        return csv.read_csv(
            pa.py_buffer(f"{body}\n".encode()),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values='"' in body,
                ignore_empty_lines=layout.width > 1 or not body,  # alone, an empty cell is an empty line
                invalid_row_handler=on_ragged,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise ValueError(f"{path} cannot be read as a table. Is a quote left open? ({error})") from None
        raise ValueError(
            f"{path} has {layout.width} cells in most rows, but {ragged[0].actual_columns} in "
            f"{ragged[0].text[:60]!r}. Remove or complete that row, or quote cells that hold "
            f"{layout.delimiter!r}."
        ) from None


def _rows_where(table: pa.Table, holds: Callable[[Column, int], Column]) -> Column | None:
    """A mask of the rows in which every cell passes, or None if there is no such row."""
    mask = None
    for position, column in enumerate(table.columns):
        mask = holds(column, position) if mask is None else pc.and_(mask, holds(column, position))
        if not pc.any(mask).as_py():
            return None
    return mask


def _refuse_repeated_header(path: Path, table: pa.Table, header: list[str] | None) -> None:
    if header is None or all(is_number(name) or not name for name in header):
        return
    if (again := _rows_where(table, lambda column, position: pc.equal(column, header[position]))) is not None:
        row = pc.index(again, True).as_py() + 1
        raise ValueError(f"{path} repeats its header in row {row:,}, as joined files do. Remove that row.")


def _named(path: Path, table: pa.Table, layout: Layout) -> Sheet:
    """Columns with neither a name nor a cell are left out."""
    names, columns, index = [], [], None
    for number, (name, column) in enumerate(
        zip(layout.header or [""] * layout.width, table.columns, strict=True), 1
    ):
        if name or pc.max(pc.binary_length(column)).as_py():
            names.append(name or (path.stem if layout.width == 1 else f"column{number}"))
            columns.append(column)
            if layout.header and number == 1 and name in ("", "Unnamed: 0"):
                index = names[0]
    return Sheet(path, len(table), _by_name(path, names, columns), layout, index)


def _by_name(path: Path, names: list[str], columns: list[Column]) -> dict[str, Column]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{path} has more than one column named {repeated[0]!r}. "
            "Rename one, or pass --no-header if that is a label."
        )
    return dict(zip(names, columns, strict=True))
