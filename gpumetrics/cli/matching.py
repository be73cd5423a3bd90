"""Checks that files whose rows match by position have the same samples."""

from .sheet import Sheet
from .terminal import listed


def require_same_rows(sheets: list[Sheet]) -> None:
    for sheet in sheets[1:]:
        if sheet.n_rows != sheets[0].n_rows:
            raise ValueError(
                f"{sheets[0]}, but {sheet}. Match rows by ID with --on, or check for a header that was "
                "misread (--header, --no-header), a title, a footer or blank rows."
            )


def require_known_headers(sheets: list[Sheet]) -> None:
    """For files of equally many rows, one that is sure of its first row confirms the guesses of the rest."""
    if all(sheet.layout and not sheet.layout.is_sure for sheet in sheets):
        first = sheets[0]
        assert first.layout is not None
        cells = first.layout.header or [column[0].as_py() for column in first.columns.values()]
        raise ValueError(
            f"{first.path} starts with {listed(cells)}, which may be a header or a sample. "
            "Pass --header or --no-header."
        )
