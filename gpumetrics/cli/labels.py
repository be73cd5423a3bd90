"""Turns the columns of a file into labels."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .layout import NUMBER, as_number, is_number
from .options import Labels, Reading
from .sheet import Column, Sheet

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


def as_text(column: Column, subject: str) -> Column:
    """Values become trimmed strings, so that the number 7 meets the text 7. NaN becomes null."""
    try:
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
            # Adding 0 turns -0 into 0.
            column = pc.if_else(pc.is_nan(column), None, pc.add(column, pa.scalar(0, column.type)))
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    except pa.ArrowException:
        raise ValueError(
            f"{subject} holds {column.type}, not numbers or text. Choose columns with --true, --pred or --on."
        ) from None


def read_labels(
    sheet: Sheet, name: str, rows: np.ndarray | None, reading: Reading, noise: str | None
) -> Column:
    """The labels are dictionary-encoded, so that only the distinct ones are converted and checked."""
    column, subject = sheet.columns[name], f"{sheet.path}: column {name!r}"
    if pa.types.is_nested(column.type):
        column = as_text(column, subject)
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes = encoded.indices if rows is None else encoded.indices.take(rows)
    texts = as_text(encoded.dictionary, subject)
    if sheet.layout:  # The other formats have nulls of their own.
        if any(pc.any(pc.match_substring(texts, end)).as_py() for end in "\n\r"):
            raise ValueError(f"{subject} has a label that spans lines. Is a quote left open?")
        texts = pc.if_else(pc.is_in(texts, pa.array(list(reading.missing_words))), None, texts)
    if reading.labels is Labels.number or (reading.labels is None and _may_spell_numbers_twice(texts)):
        texts = _with_numbers_spelled_once(texts, subject, reading.labels is Labels.number)
    if not reading.drops_missing and (texts.null_count or codes.null_count):
        _refuse_missing(sheet, name, rows, texts.take(codes).is_null())
    return pa.DictionaryArray.from_arrays(codes, _with_noise_spelled(noise, texts), safe=False)


def _may_spell_numbers_twice(texts: Column) -> bool:
    """This vectorised test spares most columns the exact one."""
    if not pc.any(pc.match_substring(texts, ".")).as_py():
        return False
    numbers = texts.filter(pc.match_substring_regex(texts, f"^({_DECIMAL.pattern})$")).cast(pa.float64())
    return len(np.unique(numbers)) < len(numbers)


def _with_numbers_spelled_once(texts: Column, subject: str, merges: bool) -> Column:
    """Equal numbers take their first spelling if `merges` is set. Otherwise 2 beside 2.0 is refused."""
    labels, spellings = texts.to_pylist(), dict[Decimal, str]()
    for place, text in enumerate(labels):
        if text and _DECIMAL.fullmatch(text):
            first = labels[place] = spellings.setdefault(number := Decimal(text), text)
            if not merges and first != text and "." in first + text and number == number.to_integral():
                raise ValueError(
                    f"{subject} has both {first!r} and {text!r}. Pass --labels number if they are one label, "
                    "or --labels text if they are two."
                )
    return pa.array(labels, pa.string()) if merges else texts


def _refuse_missing(sheet: Sheet, name: str, rows: np.ndarray | None, is_missing: Column) -> None:
    if (
        first := pc.index(is_missing, True).as_py()
    ) < 0:  # Only unmatched rows or unused categories lack one.
        return
    row = first if rows is None else int(rows[first])
    word = sheet.columns[name][row].as_py().strip() if sheet.layout else ""
    found, otherwise = (f" ({word!r})", f", or --na '' if {word} is a label") if word else ("", "")
    raise ValueError(
        f"{sheet.path}: column {name!r} lacks {pc.sum(is_missing).as_py():,} of its labels, the first in row "
        f"{row + 1:,}{found}. Pass --missing drop to leave those samples out{otherwise}."
    )


def _with_noise_spelled(noise: str | None, texts: Column) -> Column:
    """pandas writes -1 as -1.0 in a column that has gaps, and numpy.savetxt as -1.000e+00."""
    if noise is None or not is_number(noise) or pc.index(texts, noise).as_py() >= 0:
        return texts
    is_other_number = pc.match_substring_regex(texts, f"^({NUMBER.pattern})$")
    for text in texts.filter(pc.and_not(is_other_number, pc.ascii_is_decimal(texts))).to_pylist():
        if as_number(text) == as_number(noise):
            return pc.if_else(pc.equal(texts, text), noise, texts)
    return texts
