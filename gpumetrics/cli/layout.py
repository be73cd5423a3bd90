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

_HEAD_LINES = (30, 1000)  # the least and the most
_HEAD_CHARACTERS = 2**18
_MOST_TITLES = 10
_DELIMITERS = "\t;|,"  # of equally good ones the first wins, since commas also occur inside numbers
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

_Columns: TypeAlias = Sequence[Sequence[str]]


class Layout(NamedTuple):
    delimiter: str
    width: int
    header: list[str] | None
    first_line: int  # of the samples, counted from 0
    has_title: bool
    is_sure: bool  # that the first row is a header, or that it is none
    numeric_names: list[str] | None = None  # a first row that is guessed to be a sample, but could be names


class _Row(NamedTuple):
    cells: list[str]
    start: int  # lines, since a quoted cell may span several
    stop: int


class _Guess(NamedTuple):
    is_header: bool
    is_sure: bool


def head_of(lines: Iterable[str]) -> list[str]:
    """The lines to judge by: fewer of a wide table, whose every line says more."""
    (least, most), head, size = _HEAD_LINES, [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if len(head) == most or (len(head) >= least and size > _HEAD_CHARACTERS):
            break
    return head


def find_layout(lines: list[str], reading: Reading) -> Layout:
    """`reading.header` overrules the guess."""
    delimiter = _checked(reading.delimiter) if reading.delimiter else _find_delimiter(lines)
    rows = _split(lines, delimiter)
    if not rows:
        raise ValueError("is empty")
    width, _ = _usual_width(rows)
    start, guess = _first_row(rows, width, set(reading.named_columns))
    if reading.header is not None:
        guess = _Guess(reading.header, True)
    first = rows[start]
    if guess.is_header:
        return Layout(delimiter, width, first.cells, first.stop, start > 0, guess.is_sure)
    if start > 0:  # without a header, nothing tells a title from a damaged sample
        if len(rows[0].cells) != width:
            raise ValueError(
                f"has {len(rows[0].cells)} cells on line {rows[0].stop}, but {width} on most lines. "
                "Remove or complete that line, or pass --delimiter"
            )
        first = rows[0]
    names = [cell for cell in first.cells if cell]
    could_be_names = reading.header is None and all(map(str.isdecimal, names)) and _are_distinct(names)
    return Layout(
        delimiter, width, None, first.start, False, guess.is_sure, names if could_be_names else None
    )


def is_counting(cells: list[str]) -> bool:
    """As the names that pandas gives to columns without one."""
    return cells == list(map(str, range(len(cells))))


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _checked(delimiter: str) -> str:
    delimiter = delimiter.replace("\\t", "\t")
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n':
        raise ValueError(f"cannot be split at {delimiter!r}. Give --delimiter one character, such as ';'")
    return delimiter


def _split(lines: list[str], delimiter: str) -> list[_Row]:
    csv.field_size_limit(2**31 - 1)  # under a wrong delimiter, a whole line is one cell
    reader = csv.reader((line.rstrip("\r\n") + "\n" for line in lines), delimiter=delimiter)
    rows, start = [], 0
    for cells in reader:
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append(_Row(stripped, start, reader.line_num))
        start = reader.line_num
    return rows


def _usual_width(rows: list[_Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Later rows win a tie."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0] if rows else (1, 0)


def _find_delimiter(lines: list[str]) -> str:
    lines = lines[: 5 * _MOST_TITLES]
    widths = {delimiter: _usual_width(_split(lines, delimiter)) for delimiter in _DELIMITERS}
    if splitting := [delimiter for delimiter, (width, _) in widths.items() if width > 1]:
        return max(splitting, key=lambda delimiter: widths[delimiter][1])
    # numpy.savetxt separates by spaces. Labels may hold spaces too, so only numbers count.
    rows = _split(lines, " ")
    is_numeric = all(_are_numbers(row.cells) for row in rows[1:])
    return " " if is_numeric and _usual_width(rows)[0] > 1 else ","


def _first_row(rows: list[_Row], width: int, named: set[str]) -> tuple[int, _Guess]:
    """The index of the first row below any title lines, and what that row is."""
    fitting = [index for index, row in enumerate(rows) if len(row.cells) == width]

    def evidence(index: int) -> tuple[list[str], _Columns, set[str]]:
        below = [rows[later].cells for later in fitting if later > index]
        first, columns = rows[index].cells, list(zip(*below, strict=True)) or [()] * width
        used = width - (not first[-1] and not any(columns[-1]))  # a delimiter may end every row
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
    """It has a name from the options, a word above numbers, or nothing above a column of row names."""
    is_indexed = len(first) > 1 and not first[0] and len(columns[0]) > 1 and _are_distinct(columns[0])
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
