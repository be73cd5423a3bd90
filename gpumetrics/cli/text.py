"""Reads a table of delimited text."""

import contextlib
import io
from collections.abc import Container
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .layout import Layout, as_number, find_layout, head_of, is_number
from .options import Reading
from .sheet import Column, Sheet, by_name
from .terminal import listed, note

_LINES_PER_BLOCK = 1024  # of a wide table, since each block costs a step for every column
_BLOCK_BYTES = (2**20, 2**26)  # the least and the most


def read_text(path: Path, reading: Reading, holds_points: bool, known: Container[str]) -> Sheet:
    """Points are read as numbers, but for columns that may be IDs, since `known` has their folded name."""
    data = _as_utf8(path, reading.encoding)
    lines = head_of(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""))
    layout = _layout(path, lines, reading, holds_points)
    header = layout.header or [""] * layout.width
    names = [
        name or (path.stem if layout.width == 1 else f"column{number}")
        for number, name in enumerate(header, 1)
    ]
    row_names = names[0] if layout.header and header[0] in ("", "Unnamed: 0") else None
    is_numeric = [holds_points and name != row_names and name.casefold() not in known for name in names]
    table = _samples(path, data, lines, layout, is_numeric)
    # A row of empty cells is a spreadsheet's blank row, unless it can be a sample that lacks every label.
    if layout.width > 1 and (reading.on or not reading.drops_missing):
        is_blank = _rows_like(table, [""] * layout.width)
        table = table if is_blank is None else table.filter(pc.invert(is_blank))
    _refuse_repeated_header(path, table, header)
    used = [place for place, column in enumerate(table.columns) if header[place] or _has_cells(column)]
    columns = by_name(path, [names[place] for place in used], table.select(used).columns)
    return Sheet(path, len(table), columns, layout, row_names if 0 in used else None)


def _as_utf8(path: Path, encoding: str) -> bytes:
    data = path.read_bytes()
    if encoding == "utf-8" and data.isascii():  # spares two copies
        return data
    try:
        return data.decode(encoding).removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").encode()
    except LookupError:
        raise ValueError(f"--encoding: there is no {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as uncompressed CSV in UTF-8, as .parquet or as .npy, "
            "or pass --encoding, such as cp1252 or utf-16."
        ) from None


def _layout(path: Path, lines: list[str], reading: Reading, holds_points: bool) -> Layout:
    try:
        layout = find_layout(lines, reading._replace(header=None) if holds_points else reading)
        # The option is mostly meant for the labels.
        if holds_points and not layout.is_sure and reading.header is not None:
            layout = find_layout(lines, reading)
    except ValueError as error:
        raise ValueError(f"{path} {error}.") from None
    if layout.has_title:
        note(f"{path}: skipped the title above the header {listed(layout.header or [])}.")
    return layout


def _samples(path: Path, data: bytes, lines: list[str], layout: Layout, is_numeric: list[bool]) -> pa.Table:
    """The rows below the header."""
    start, stop = len("".join(lines[: layout.first_line]).encode()), len(data)
    # In a single column, any other blank line is a missing label.
    while start < stop and data[start] in b"\r\n":
        start += 1
    while layout.width == 1 and start < stop and (last := _character_before(data, stop)).isspace():
        stop -= len(last.encode())
    body, has_quotes = pa.py_buffer(data)[start:stop], data.find(b'"', start) >= 0
    least, most = _BLOCK_BYTES
    block = min(max(least, _LINES_PER_BLOCK * max(map(len, lines))), most)
    if any(is_numeric):
        # Decimal commas, blank rows and mistakes are sorted out in text.
        with contextlib.suppress(ValueError):
            return _parse(path, body, layout.delimiter, is_numeric, has_quotes, block)
    return _parse(path, body, layout.delimiter, [False] * layout.width, has_quotes, block)


def _character_before(data: bytes, stop: int) -> str:
    return data[max(0, stop - 4) : stop].decode(errors="ignore")[-1]


def _parse(
    path: Path, body: pa.Buffer, delimiter: str, is_numeric: list[bool], has_quotes: bool, block: int
) -> pa.Table:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    types = {str(place): pa.float64() if numeric else pa.string() for place, numeric in enumerate(is_numeric)}
    if not body.size:
        return pa.schema(types).empty_table()
    try:
        return csv.read_csv(
            body,
            csv.ReadOptions(column_names=list(types), block_size=block),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                ignore_empty_lines=len(types) > 1,
                invalid_row_handler=on_ragged,
            ),
            csv.ConvertOptions(column_types=types, null_values=[], check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise ValueError(f"{path} cannot be read as a table. Is a quote left open? ({error})") from None
        raise ValueError(
            f"{path} has {len(types)} cells in most rows, but {ragged[0].actual_columns} in "
            f"{ragged[0].text[:60]!r}. Remove or complete that row, or quote cells that hold {delimiter!r}."
        ) from None


def _rows_like(table: pa.Table, cells: list[str]) -> Column | None:
    """A mask of the rows that hold these cells, or None if there is no such row."""
    mask = None
    for column, cell in zip(table.columns, cells, strict=True):
        if pa.types.is_string(column.type):
            is_same = pc.equal(pc.utf8_trim_whitespace(column), cell)
        elif is_number(cell):
            is_same = pc.equal(column, as_number(cell))
        else:
            return None
        mask = is_same if mask is None else pc.and_(mask, is_same)
        if not pc.any(mask).as_py():
            return None
    return mask


def _refuse_repeated_header(path: Path, table: pa.Table, header: list[str]) -> None:
    if all(is_number(name) or not name for name in header):
        return
    if (again := _rows_like(table, header)) is not None:
        row = pc.index(again, True).as_py() + 1
        raise ValueError(f"{path} repeats its header in row {row:,}, as joined files do. Remove that row.")


def _has_cells(column: Column) -> bool:
    return not pa.types.is_string(column.type) or bool(pc.max(pc.binary_length(column)).as_py())
