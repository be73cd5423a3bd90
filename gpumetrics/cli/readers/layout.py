"""Finds the delimiter, the title lines and the header of a text table, from its first rows.

General readers take the first row as a header whenever it is text, or never. Labels are text as often as
numbers, and clusterings are often named by numbers, so here a verdict also says whether it is sure.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..options import MISSING_WORDS, Reading
from ..terminal import listed, note

_DELIMITERS = "\t;|,"  # Of equally good ones the first wins, since commas also occur inside numbers.
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class Layout(NamedTuple):
    delimiter: str
    first_row: list[str]
    first_line: int  # The samples start on this line, counted from 0.
    has_header: bool
    is_sure: bool  # The file itself or an option decides whether it has a header.


class _Row(NamedTuple):
    cells: list[str]
    start: int  # A quoted cell may span several lines.
    stop: int


def find_layout(path: Path, lines: list[str], comment: str, reading: Reading, holds_points: bool) -> Layout:
    """`comment` is the last comment above the lines, which is where numpy.savetxt puts a header."""
    named = set(reading.named_columns)
    delimiter = reading.delimiter or _find_delimiter(path, lines, named)
    if not (rows := _split(lines, delimiter)):
        raise ValueError(f"{path} is empty.")
    top, (width, _) = rows[0], _usual_width(rows)
    rows = [row for row in rows if len(row.cells) == width]
    first, has_header, is_sure = _first_row(rows, named)
    names = [cell for row in _split([comment], delimiter) for cell in row.cells]
    if not has_header and first == top and len(names) == len(set(names)) == width:
        return Layout(delimiter, names, top.start, has_header=True, is_sure=True)
    if _is_short_header(top, rows, named):
        return Layout(delimiter, ["", *top.cells], top.stop, has_header=True, is_sure=True)
    # The option is mostly meant for the labels, so it does not overrule what is sure about the points.
    if reading.header is not None and not (holds_points and is_sure):
        has_header, is_sure = reading.header, True
    if has_header and first != top:
        note(f"{path}: skipped the title above the header {listed(first.cells)}.")
    elif len(top.cells) != width:  # Without a header, nothing tells a title from a damaged sample.
        raise ValueError(f"{path} lacks the usual {width} cells in row 1. Fix that row, or pass --delimiter.")
    first = first if has_header else top
    return Layout(delimiter, first.cells, first.stop if has_header else first.start, has_header, is_sure)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _split(lines: list[str], delimiter: str) -> list[_Row]:
    csv.field_size_limit(2**31 - 1)  # Under a wrong delimiter, a whole line is one cell.
    reader = csv.reader((line.rstrip("\r\n") + "\n" for line in lines), delimiter=delimiter)
    rows, start = [], 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(stripped, start, reader.line_num))
        start = reader.line_num
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """Return the commonest number of cells, and how many rows have it. Later rows win a tie."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0] if rows else (1, 0)


def _find_delimiter(path: Path, lines: list[str], named: set[str]) -> str:
    widths = {delimiter: _usual_width(_split(lines[:50], delimiter)) for delimiter in _DELIMITERS}
    if splitting := [delimiter for delimiter, (width, _) in widths.items() if width > 1]:
        return max(splitting, key=lambda delimiter: widths[delimiter][1])
    # Labels may hold spaces, so a space separates only numbers, or a name for each row from its labels.
    width, _ = _usual_width(rows := _split(lines, " "))
    below = [row.cells for row in rows[1:]]
    if width > 1 and all(map(_are_numbers, below[:50])):
        return " "
    if width == 1 or len({cells[0] for cells in below if len(cells) == width}) < len(below):
        return ","
    if _are_numbers(cells[-1] for cells in below) or _has_name(rows[0], named) or '" "' in lines[-1]:
        return " "
    raise ValueError(f"{path} may have one column or {width}. Pass --delimiter , or --delimiter ' '.")


def _is_short_header(top: _Row, rows: list[_Row], named: set[str]) -> bool:
    """R writes no name above its row names. A title can be one cell short too, but a header follows it."""
    if len(top.cells) != len(rows[0].cells) - 1 or top.stop < rows[0].start or _has_name(rows[0], named):
        return False
    if len({row.cells[0] for row in rows} - {""}) < len(rows) or not any(map(_is_word, top.cells)):
        return False
    is_header, _ = _verdict([row._replace(cells=row.cells[1:]) for row in rows], named)
    return _has_name(top, named) or not is_header


def _first_row(rows: list[_Row], named: set[str]) -> tuple[_Row, bool, bool]:
    """Return the first row below any title lines, whether it is a header, and whether that is sure."""
    found = (rows[0], *_verdict(rows, named))
    for place, (title, row) in enumerate(pairwise(rows[:10]), 1):
        is_set_apart = row.start > title.stop or not all(title.cells)
        is_prose = " " in "".join(title.cells)
        if not _is_word(title.cells[0]) or _has_name(title, named) or not (is_set_apart or is_prose):
            break
        if (is_set_apart or _has_name(row, named)) and (verdict := _verdict(rows[place:], named))[0]:
            found = (row, *verdict)
        elif any(_is_word(cell) and _are_numbers(below) for cell, below in _columns(rows[place:])):
            found = (row, True, False)  # The prose could also be a header, above a sample with a rare label.
    return found


def _columns(rows: list[_Row]) -> list[tuple[str, tuple[str, ...]]]:
    """Pair each first cell with those below it. A delimiter that ends every row makes no column."""
    return [(cells[0], cells[1:]) for cells in zip(*(row.cells for row in rows), strict=True) if any(cells)]


def _verdict(rows: list[_Row], named: set[str]) -> tuple[bool, bool]:
    """Return whether the first of the rows is a header, and whether that is sure."""
    pairs = _columns(rows)
    words, names = [pair for pair in pairs if _is_word(pair[0])], [cell for cell, _ in pairs if cell]
    is_default = names == list(map(str, range(len(names))))  # pandas names columns 0, 1, 2 and so on.
    index = [row.cells[0] for row in rows[1:] if not rows[0].cells[0]]
    is_indexed = len(index) > 1 and all(index) and (is_default or len(set(index)) == len(index))
    if is_indexed or _has_name(rows[0], named) or any(_are_numbers(below) for _, below in words):
        return True, True
    if recurring := [set(below) - {word} for word, below in words if word in below]:
        # One word among numbers is a label such as "noise", or a header that comes again.
        return False, not any(map(_are_numbers, recurring))
    shape = partial(re.sub, r"\d+", "0")  # c7 and c12 have the same shape.
    if not all(shape(word) in map(shape, below) for word, below in words):
        # Where every other label recurs, one that does not is no label.
        return True, any(min(Counter(below).values(), default=2) > 1 for _, below in words)
    return (False, False) if words else _verdict_on_numbers(pairs, is_default)


def _verdict_on_numbers(pairs: list[tuple[str, tuple[str, ...]]], is_default: bool) -> tuple[bool, bool]:
    cells = {cell for _, below in pairs for cell in below}
    numbers = [float(name.replace(",", ".")) for name, _ in pairs if is_number(name)]
    is_above_words = any(map(_is_word, cells)) and not any(map(is_number, cells))
    is_above_floats = is_default and len(pairs) > 2 and not any(map(str.isdecimal, cells))
    if len(numbers) == len(pairs) and (is_above_words or is_above_floats):
        return True, True
    # A sweep names its clusterings by the values of a parameter, which rise or are unlike the labels.
    is_rising = len(numbers) == len(pairs) > 1 and numbers == sorted(set(numbers))
    is_foreign = all(cell not in below and len(set(below)) < len(below) for cell, below in pairs)
    has_points = any("." in cell or "," in cell for cell in cells)
    is_unlike = (is_rising and is_foreign) or (any(number % 1 for number in numbers) and not has_points)
    is_header = (has_points or len(pairs) > 2) if is_default else is_unlike
    return is_header, not (is_header or is_default or is_rising or is_foreign)


def _has_name(row: _Row, named: set[str]) -> bool:
    return not named.isdisjoint(map(str.casefold, row.cells))


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and cell not in MISSING_WORDS


def _are_numbers(cells: Iterable[str]) -> bool:
    distinct = set(cells)
    return any(map(is_number, distinct)) and not any(map(_is_word, distinct))
