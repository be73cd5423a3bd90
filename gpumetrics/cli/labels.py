"""Turns the columns of a file into labels."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .layout import NUMBER, as_number, is_number
from .options import Reading
from .sheet import Column, Sheet
from .terminal import note

_MOST_PROOFREAD = 1000  # distinct labels


def as_text(sheet: Sheet, name: str, column: Column) -> Column:
    """Trimmed strings, so that the number 7 in one file meets the text 7 in another. NaN becomes null."""
    try:
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
            column = pc.if_else(pc.is_nan(column), None, pc.add(column, pa.scalar(0, column.type)))  # no -0
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    except pa.ArrowException:
        raise ValueError(
            f"{sheet.path}: column {name!r} holds {column.type}, not labels. "
            "Choose columns with --true or --pred."
        ) from None


def read_labels(
    sheet: Sheet, name: str, rows: np.ndarray | None, reading: Reading, noise: str | None
) -> Column:
    """A dictionary array of text. Only its distinct labels are converted and checked."""
    column = sheet.columns[name]
    if pa.types.is_nested(column.type):
        column = as_text(sheet, name, column)
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes = encoded.indices if rows is None else encoded.indices.take(rows)
    texts = as_text(sheet, name, encoded.dictionary)
    if sheet.layout:  # the other formats have nulls of their own
        if any(pc.any(pc.match_substring(texts, end)).as_py() for end in "\n\r"):
            raise ValueError(f"{sheet.path}: a label in column {name!r} spans lines. Is a quote left open?")
        texts = pc.if_else(pc.is_in(texts, pa.array(list(reading.missing_words))), None, texts)
        _note_lookalikes(sheet, name, texts)
    if not reading.drops_missing and (texts.null_count or codes.null_count):
        _refuse_missing(sheet, name, rows, texts.take(codes).is_null())
    return pa.DictionaryArray.from_arrays(codes, _with_noise_spelled(noise, texts), safe=False)


def _note_lookalikes(sheet: Sheet, name: str, texts: Column) -> None:
    """They stay apart, since a and A may be two classes. But in a file they are more often a slip."""
    first_with: dict[str, str] = {}
    for text in texts[:_MOST_PROOFREAD].drop_null().to_pylist():
        look = re.sub(r"\.0*$", "", unicodedata.normalize("NFKC", text).casefold())
        if (other := first_with.setdefault(look, text)) != text:
            note(f"{sheet.path}: {other!a} and {text!a} in column {name!r} count as different labels.")
            return


def _refuse_missing(sheet: Sheet, name: str, rows: np.ndarray | None, is_missing: Column) -> None:
    if (first := pc.index(is_missing, True).as_py()) < 0:  # only in an unused category or an unmatched row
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
