"""Finds the delimiter, the title lines and the header of a text table, from its first rows.

General readers take the first row as a header whenever it is text, or never. Labels are text as often as
numbers, and clusterings are often named by numbers, so here a guess also says whether it is sure.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from .options import MISSING_WORDS, Reading

_MOST_TITLES = 10
_DELIMITERS = "\t;|,"  # Of equally good ones the first wins, since commas also occur inside numbers.
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

_Columns: TypeAlias = Sequence[Sequence[str]]


class Layout(NamedTuple):
    """How a text table is written."""

    delimiter: str
    width: int
    header: list[str] | None
    first_row: list[str]
    first_line: int  # The samples start on this line, counted from 0.
    is_sure: bool  # The evidence decides whether the first row is a header.
    has_title: bool = False


class _Row(NamedTuple):
    cells: list[str]
    start: int  # A quoted cell may span several lines.
    stop: int


class _Guess(NamedTuple):
    is_header: bool
    is_sure: bool


def find_layout(lines: list[str], comment: str, reading: Reading) -> Layout:
    """`comment` is the last comment above the lines, which is where numpy.savetxt puts a header."""
    named = set(reading.named_columns)
    delimiter = reading.delimiter or _find_delimiter(lines, named)
    if not (rows := _split(lines, delimiter)):
        raise ValueError("is empty")
    width, _ = _usual_width(rows)
    if reading.header is not False and _has_short_header(rows, width, named):
        return Layout(delimiter, width, ["", *rows[0].cells], rows[0].cells, rows[0].stop, True)
    start, (is_header, is_sure) = _first_row(rows, width, named)
    names = [cell for row in _split([comment], delimiter) for cell in row.cells]
    if len(set(names)) == len(names) == width and not (is_header or start or reading.header is False):
        return Layout(delimiter, width, names, names, rows[0].start, True)
    if reading.header is not None:
        is_header, is_sure = reading.header, True
    if is_header:
        return Layout(
            delimiter, width, rows[start].cells, rows[start].cells, rows[start].stop, is_sure, start > 0
        )
    if len(rows[0].cells) != width:  # Without a header, nothing tells a title from a damaged sample.
        raise ValueError(
            f"has {len(rows[0].cells)} cells in its first row, but {width} in most rows. "
            "Remove or complete that row, or pass --delimiter"
        )
    return Layout(delimiter, width, None, rows[0].cells, rows[0].start, is_sure)


def is_counting(cells: list[str]) -> bool:
    """pandas names columns 0, 1, 2 and so on by default."""
    return cells == list(map(str, range(len(cells))))


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    return float(cell.replace(",", "."))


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
    """Returns the commonest number of cells, and how many rows have it. Later rows win a tie."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0] if rows else (1, 0)


def _find_delimiter(lines: list[str], named: set[str]) -> str:
    widths = {
        delimiter: _usual_width(_split(lines[: 5 * _MOST_TITLES], delimiter)) for delimiter in _DELIMITERS
    }
    if splitting := [delimiter for delimiter, (width, _) in widths.items() if width > 1]:
        return max(splitting, key=lambda delimiter: widths[delimiter][1])
    # Labels may hold spaces, so a space separates only numbers, or a name for each row from its labels.
    if (width := _usual_width(rows := _split(lines, " "))[0]) == 1:
        return ","
    below = [row.cells for row in rows[1:]]
    if all(map(_are_numbers, below[: 5 * _MOST_TITLES])):
        return " "
    if any(len(cells) != width for cells in below) or not _are_distinct([cells[0] for cells in below]):
        return ","
    if _are_numbers(cells[-1] for cells in below) or _has_name(rows[0].cells, named) or '" "' in lines[-1]:
        return " "
    raise ValueError("may have one column, or several between spaces. Pass --delimiter , or --delimiter ' '")


def _has_short_header(rows: list[_Row], width: int, named: set[str]) -> bool:
    """R writes no name above the row names. A title can be one cell short too, but a header follows it."""
    (names, _, stop), below = rows[0], [row.cells for row in rows[1:] if len(row.cells) == width]
    if len(names) != width - 1 or not (all(names) and any(map(_is_word, names))) or rows[1].start > stop:
        return False
    if not below[0][0] or _has_name(below[0], named):
        return False
    cells, columns = below[0][1:], list(zip(*below[1:], strict=True))[1:] or [()] * len(names)
    return _has_name(names, named) or not (
        any(map(_is_word, cells)) and _guess(cells, columns, named).is_header
    )


def _first_row(rows: list[_Row], width: int, named: set[str]) -> tuple[int, _Guess]:
    """Returns the place of the first row below any title lines, and what that row is."""
    fitting = [index for index, row in enumerate(rows) if len(row.cells) == width]

    def evidence(index: int) -> tuple[list[str], _Columns, set[str]]:
        below = [rows[later].cells for later in fitting if later > index]
        first, columns = rows[index].cells, list(zip(*below, strict=True)) or [()] * width
        used = width - (not first[-1] and not any(columns[-1]))  # A delimiter may end every row.
        return first[:used], columns[:used], named

    start, guess = fitting[0], _guess(*evidence(fitting[0]))
    for above, index in pairwise(fitting[:_MOST_TITLES]):
        title = rows[above].cells
        is_set_apart = rows[index].start > rows[above].stop or not all(title)
        is_prose = " " in "".join(title)
        if not _is_word(title[0]) or _has_name(title, named) or not (is_set_apart or is_prose):
            break
        if (is_set_apart or _has_name(rows[index].cells, named)) and (
            later := _guess(*evidence(index))
        ).is_header:
            start, guess = index, later
        elif _is_evident_header(*evidence(index)):
            # The title could also be a header with a space in it, above a sample with a rare label.
            start, guess = index, _Guess(True, False)
    return start, guess


def _is_evident_header(first: list[str], columns: _Columns, named: set[str]) -> bool:
    """A header has a name from the options, a word above numbers, or nothing above an index."""
    is_indexed = len(first) > 1 and not first[0] and len(columns[0]) > 1 and all(columns[0])
    is_indexed = is_indexed and (_are_distinct(columns[0]) or is_counting(list(filter(None, first))))
    has_word = any(_is_word(cell) and _are_numbers(below) for cell, below in zip(first, columns, strict=True))
    return _has_name(first, named) or has_word or is_indexed


def _guess(first: list[str], columns: _Columns, named: set[str]) -> _Guess:
    if _is_evident_header(first, columns, named):
        return _Guess(True, True)
    words = [pair for pair in zip(first, columns, strict=True) if _is_word(pair[0])]
    if not words:
        return _guess_of_numbers(first, columns)
    if recurring := [set(column) - {word} for word, column in words if word in column]:
        # One word among numbers is a label such as "noise", or a header that comes again.
        return _Guess(False, not any(map(_are_numbers, recurring)))
    if all(_shape(word) in map(_shape, column) for word, column in words):
        return _Guess(False, False)
    # Where every other label recurs, one that does not is no label.
    return _Guess(True, any(min(Counter(column).values(), default=2) > 1 for _, column in words))


def _guess_of_numbers(first: list[str], columns: _Columns) -> _Guess:
    """pandas names columns 0, 1, 2, and a sweep names them by the values of a parameter."""
    below = {cell for column in columns for cell in column}
    numbers = [as_number(cell) for cell in first if is_number(cell)]
    is_all_numbers = len(numbers) == len(first)
    if is_all_numbers and any(map(_is_word, below)) and not any(map(is_number, below)):
        return _Guess(True, True)
    has_fractions = any("." in cell for cell in below)
    if below and not has_fractions and any(number % 1 for number in numbers):
        return _Guess(True, False)
    if is_counting(first) and len(first) > 2:
        return _Guess(True, bool(below) and not any(map(str.isdecimal, below)))
    is_rising = is_all_numbers and len(first) > 1 and all(a < b for a, b in pairwise(numbers))
    is_new = not any(cell in column for cell, column in zip(first, columns, strict=True))
    is_foreign = is_new and not any(map(_are_distinct, columns))
    is_header = (is_counting(first) and has_fractions) or (is_rising and is_foreign)
    return _Guess(is_header, not (is_counting(first) or is_rising or is_foreign))


def _has_name(cells: list[str], named: set[str]) -> bool:
    return not named.isdisjoint(map(str.casefold, cells))


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and cell not in MISSING_WORDS


def _are_numbers(cells: Iterable[str]) -> bool:
    distinct = set(cells)
    return any(map(is_number, distinct)) and not any(map(_is_word, distinct))


def _are_distinct(cells: Sequence[str]) -> bool:
    return len(set(cells)) == len(cells)


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", word)
