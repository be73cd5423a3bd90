"""Reads a table of delimited text."""

import gzip
import io
import re
import zlib
from collections.abc import Container
from itertools import islice, takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..options import Reading
from .layout import Layout, find_layout, is_number
from .sheet import Column, Sheet, by_name

_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?")  # pandas names an index so when it reads one as a column.


def read_text(path: Path, reading: Reading, holds_points: bool, known: Container[str]) -> Sheet:
    """Points are parsed as numbers, except in columns whose folded name is `known`, which may be IDs."""
    data, comment = _without_comments(_as_utf8(path, reading.encoding))
    # The layout is judged by 1,000 lines, or by as few as 30 of a wide table.
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    lines = [*islice(text, 30), *text.readlines(2**18)][:1000]
    layout = find_layout(path, lines, comment, reading, holds_points)
    width, stem = len(layout.first_row), Path(path.name.removesuffix(".gz")).stem
    header = layout.first_row if layout.has_header else [""] * width
    names = [name or (stem if width == 1 else f"column{number}") for number, name in enumerate(header, 1)]
    index = names[: len(list(takewhile(_UNNAMED.fullmatch, header)))] if layout.has_header else []
    is_numeric = [holds_points and name not in index and name.casefold() not in known for name in names]
    try:
        table = _parse(path, data, lines, layout, is_numeric)
    except ValueError:  # Decimal commas, blank rows and mistakes are sorted out in text.
        table = _parse(path, data, lines, layout, [False] * width)
    # A row of empty cells is a spreadsheet's blank row, unless it can be a sample that lacks every label.
    if width > 1 and (reading.on or not reading.drops_missing) and (blank := _rows_like(table, [""] * width)):
        table = table.filter(pc.invert(blank))
    if any(name and not is_number(name) for name in header) and (again := _rows_like(table, header)):
        row = pc.index(again, True).as_py() + 1
        raise ValueError(f"{path} repeats its header in row {row:,}, as joined files do. Remove that row.")
    # A column with neither a name nor a cell comes from a delimiter at the end of every row.
    used = [place for place in range(width) if header[place] or pc.max(table[place]).as_py() != ""]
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
        raise ValueError(f"{path} is not {encoding} text. Pass --encoding cp1252 or utf-16, say.") from None


def _without_comments(data: bytes) -> tuple[bytes, str]:
    """Also return the last comment at the top. numpy.savetxt starts a header or a footer with "# "."""
    top = re.match(rb"(?:#(?: (.*)|\r?)\n)+", data)
    if not top and not data.startswith(b"# ", data.rfind(b"\n", 0, -1) + 1):
        return data, ""
    return re.sub(rb"\n# .*", b"", data[top.end() if top else 0 :]), ((top and top[1]) or b"").decode()


def _parse(path: Path, data: bytes, lines: list[str], layout: Layout, is_numeric: list[bool]) -> pa.Table:
    """Parse the rows below the header."""
    types = {str(place): pa.float64() if numeric else pa.string() for place, numeric in enumerate(is_numeric)}
    # In a single column, a blank line is a missing label, except at either end.
    start, tail = len("".join(lines[: layout.first_line]).encode()), data[-(2**16) :].decode(errors="ignore")
    stop = len(data) - len(tail[len(tail.rstrip()) :].encode()) if len(types) == 1 else len(data)
    while start < stop and data[start] in b"\r\n":
        start += 1
    if start >= stop:
        return pa.schema(types).empty_table()
    faults = []

    def on_ragged(row: csv.InvalidRow) -> str:
        if not row.text.replace(layout.delimiter, "").strip():
            return "skip"
        faults.append(f"{len(types)} cells in most rows, but {row.actual_columns} in {row.text[:60]!r}")
        return "error"

    # A wide table needs large blocks, since each block costs a step for every column.
    block = min(1024 * max(1024, *map(len, lines)), 2**26)
    blocks = csv.ReadOptions(column_names=list(types), block_size=block)
    syntax = csv.ParseOptions(delimiter=layout.delimiter, invalid_row_handler=on_ragged)
    syntax.ignore_empty_lines, syntax.newlines_in_values = len(types) > 1, data.find(b'"', start) >= 0
    cells = csv.ConvertOptions(column_types=types, null_values=[], check_utf8=False)
    try:
        return csv.read_csv(pa.py_buffer(data)[start:stop], blocks, syntax, cells)
    except pa.ArrowInvalid as error:
        fault = faults[0] if faults else error
        raise ValueError(f"{path} is damaged: {fault}. Fix that row, or a quote left open.") from None


def _rows_like(table: pa.Table, cells: list[str]) -> Column | None:
    """Return a mask of the rows that hold these cells, or None if there is no such row."""
    mask = pa.scalar(True)
    for column, cell in zip(table.columns, cells, strict=True):
        if pa.types.is_string(column.type):
            mask = pc.and_(mask, pc.equal(pc.utf8_trim_whitespace(column), cell))
        else:
            mask = pc.and_(mask, pc.equal(column, float(cell if cell.isdecimal() else "nan")))
        if not pc.any(mask).as_py():
            return None
    return mask
