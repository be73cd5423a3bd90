"""Turns the columns of a file into labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..options import Labels, Reading
from .layout import is_number
from .sheet import Column, Sheet

# Longer integers would lose digits as floats. A comma counts only as pandas writes a whole number with one.
_NUMBER = r"^[+-]?(\d{1,15}(,0)?|\d+\.\d*|\.\d+)([eE][+-]?\d{1,2})?$"
_MAY_VARY = "[.,]|[^ -~]"  # Only these characters give a label a second spelling.


def as_text(column: Column, subject: str) -> Column:
    """Values become trimmed strings, so that the number 7 meets the text 7. NaN becomes null, and -0 is 0."""
    try:
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
            column = pc.if_else(pc.is_nan(column), None, pc.add(column, pa.scalar(0, column.type)))
        return pc.utf8_trim_whitespace(column.cast(pa.string()))
    except pa.ArrowException:
        raise ValueError(f"{subject} holds {column.type}. Name others with --true, --pred or --on.") from None


def read_labels(sheet: Sheet, name: str, option: str, rows: np.ndarray | None, reading: Reading) -> Column:
    """The labels are dictionary-encoded, so that only the distinct ones are converted and checked."""
    column, subject = sheet.column(name, option), f"{sheet.path}: column {name!r}"
    column = as_text(column, subject) if pa.types.is_nested(column.type) else column
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes = encoded.indices if rows is None else encoded.indices.take(pa.array(rows, mask=rows < 0))
    texts = as_text(encoded.dictionary, subject)
    if sheet.layout:  # The other formats have nulls of their own.
        if any(pc.any(pc.match_substring(texts, end)).as_py() for end in "\n\r"):
            raise ValueError(f"{subject} has a label that spans lines. Is a quote left open?")
        texts = pc.if_else(pc.is_in(texts, pa.array(list(reading.missing_words))), None, texts)
    may_lack_labels = not reading.drops_missing and (texts.null_count or codes.null_count)
    if may_lack_labels and len(gaps := np.flatnonzero(texts.take(codes).is_null())):
        row = int(gaps[0] if rows is None else rows[gaps[0]])
        word = column[row].as_py().strip() if sheet.layout else ""
        raise ValueError(
            f"{subject} lacks {len(gaps):,} of its labels, the first in row {row + 1:,}. Pass --missing drop "
            "to leave those samples out" + (f", or --na '' if {word} is a label." if word else ".")
        )
    return pa.DictionaryArray.from_arrays(codes, _respelled(texts, subject, reading), safe=False)


def _respelled(texts: Column, subject: str, reading: Reading) -> Column:
    """One label may have several spellings: pandas writes -1 as -1.0 in a column that has gaps."""
    if not (
        reading.labels or reading.special_labels or pc.any(pc.match_substring_regex(texts, _MAY_VARY)).as_py()
    ):
        return texts
    forms = pc.replace_substring(pc.utf8_normalize(texts, "NFKD"), "\N{MINUS SIGN}", "-")
    numbers = pc.if_else(pc.match_substring_regex(forms, _NUMBER), forms, None)
    numbers = pc.add(pc.replace_substring(numbers, ",", ".").cast(pa.float64()), 0)
    words = pc.if_else(numbers.is_null(), forms, None)
    first = pc.coalesce(pc.index_in(numbers, numbers, skip_nulls=True), pc.index_in(words, words))
    if reading.labels is Labels.number:
        texts = texts.take(first)
    elif reading.labels is None and not texts.equals(texts.take(first)):
        # Whole numbers with a point are in doubt, and so are Unicode forms. 007 and 1.10 are not.
        has_point = pc.and_(pc.match_substring_regex(forms, "[.,]"), pc.equal(numbers, pc.floor(numbers)))
        is_alike = pc.or_kleene(pc.equal(forms, forms.take(first)), pc.or_(has_point, has_point.take(first)))
        if (place := pc.index(pc.and_(is_alike, pc.not_equal(texts, texts.take(first))), True).as_py()) >= 0:
            raise ValueError(
                f"{subject} has both {texts.take(first)[place].as_py()!a} and {texts[place].as_py()!a}. "
                "Pass --labels number if they are one label, or --labels text if they are two."
            )
    for label in filter(is_number, reading.special_labels):
        if pc.index(texts, label).as_py() < 0:
            is_equal = pc.equal(numbers, float(label.replace(",", "."))).fill_null(False)
            # 007 is not 7.
            is_text = pc.and_(pc.ascii_is_decimal(texts), reading.labels is not Labels.number)
            texts = pc.if_else(pc.and_not(is_equal, is_text), label, texts)
    return texts
