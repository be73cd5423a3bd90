"""Reads a table of delimited text."""

import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Container
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from .layout import Layout, as_number, find_layout, is_number
from .options import Reading
from .sheet import Column, Sheet, by_name
from .terminal import listed, note

_LINES_PER_BLOCK = 1024  # A wide table needs large blocks, since each block costs a step for every column.
_LEAST_BLOCK, _MOST_BLOCK = 2**20, 2**26  # bytes
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")  # pandas names an index so when it reads one as a column.


def read_text(path: Path, reading: Reading, holds_points: bool, known: Container[str]) -> Sheet:
    """Points are parsed as numbers, except in columns whose folded name is `known`, which may be IDs."""
    data, comment = _without_comments(_as_utf8(path, reading.encoding))
    # The layout is judged by 1,000 lines, or by as few as 30 of a wide table.
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    lines = [*islice(text, 30), *text.readlines(2**18)][:1000]
    layout = _layout(path, lines, comment, reading, holds_points)
    header = layout.header or [""] * layout.width
    names = [
        name or (Path(path.name.removesuffix(".gz")).stem if layout.width == 1 else f"column{number}")
        for number, name in enumerate(header, 1)
    ]
    index = names[: len(list(takewhile(_UNNAMED.fullmatch, layout.header or ())))]
    is_numeric = [holds_points and name not in index and name.casefold() not in known for name in names]
    table = _samples(path, data, lines, layout, is_numeric)
    # A row of empty cells is a spreadsheet's blank row, unless it can be a sample that lacks every label.
    if layout.width > 1 and (reading.on or not reading.drops_missing):
        is_blank = _rows_like(table, [""] * layout.width)
        table = table if is_blank is None else table.filter(pc.invert(is_blank))
    _refuse_repeated_header(path, table, header)
    used = [place for place, column in enumerate(table.columns) if header[place] or _has_cells(column)]
    columns = by_name(path, [names[place] for place in used], table.select(used).columns)
    return Sheet(path, len(table), columns, layout, tuple(name for name in index if name in columns))


def _as_utf8(path: Path, encoding: str) -> bytes:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
        if encoding == "utf-8" and data.isascii():  # This spares two copies.
            return data
        return data.decode(encoding).removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}").encode()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be read as gzip: {error}.") from None
    except LookupError:
        raise ValueError(f"--encoding: there is no {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as CSV in UTF-8, as .parquet or as .npy, "
            "or pass --encoding, such as cp1252 or utf-16."
        ) from None


def _without_comments(data: bytes) -> tuple[bytes, str]:
    """Also returns the last comment at the top. numpy.savetxt starts a header or a footer with "# "."""
    if not data.startswith(b"# ") and not data.startswith(b"# ", data.rfind(b"\n", 0, -1) + 1):
        return data, ""
    top = re.match(rb"(?:#(?: (.*)|\r?)\n)*", data)
    assert top is not None
    return re.sub(rb"\n# .*", b"", data[top.end() :]), (top[1] or b"").decode()


def _layout(path: Path, lines: list[str], comment: str, reading: Reading, holds_points: bool) -> Layout:
    try:
        layout = find_layout(lines, comment, reading._replace(header=None) if holds_points else reading)
        # --header is mostly meant for the labels, so it does not overrule what is sure about the points.
        if holds_points and not layout.is_sure and reading.header is not None:
            layout = find_layout(lines, comment, reading)
    except ValueError as error:
        raise ValueError(f"{path} {error}.") from None
    if layout.has_title:
        note(f"{path}: skipped the title above the header {listed(layout.header or [])}.")
    return layout


def _samples(path: Path, data: bytes, lines: list[str], layout: Layout, is_numeric: list[bool]) -> pa.Table:
    """Parses the rows below the header."""
    start, stop = len("".join(lines[: layout.first_line]).encode()), len(data)
    # In a single column, a blank line is a missing label, except at either end.
    while start < stop and data[start] in b"\r\n":
        start += 1
    while (
        layout.width == 1
        and (tail := data[max(start, stop - 4) : stop].decode(errors="ignore")[-1:]).isspace()
    ):
        stop -= len(tail.encode())
    body, has_quotes = pa.py_buffer(data)[start:stop], data.find(b'"', start) >= 0
    block = min(max(_LEAST_BLOCK, _LINES_PER_BLOCK * max(map(len, lines))), _MOST_BLOCK)
    if any(is_numeric):
        # Decimal commas, blank rows and mistakes are sorted out in text.
        with contextlib.suppress(ValueError):
            return _parse(path, body, layout.delimiter, is_numeric, has_quotes, block)
    return _parse(path, body, layout.delimiter, [False] * layout.width, has_quotes, block)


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
    """Returns a mask of the rows that hold these cells, or None if there is no such row."""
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
