"""Lines up files by position. Each one's length is evidence about the first row of the others."""

from typing import NoReturn

from .layout import is_counting
from .sheet import Sheet
from .terminal import listed, note


def lined_up(sheets: list[Sheet]) -> list[Sheet]:
    """With equally many rows. One file that is sure of its first row confirms the guesses of the rest."""
    sure = next((sheet for sheet in sheets if not _is_in_doubt(sheet)), None)
    sheets = [_without_default_header(sheet, sure) if sure else sheet for sheet in sheets]
    for sheet in sheets[1:]:
        if sheet.n_rows != sheets[0].n_rows:
            raise ValueError(
                f"{sheets[0]}, but {sheet}. Match rows by ID with --on, or check for a header that was "
                "misread (--header, --no-header), a title, a footer or blank rows."
            )
    if sure is None:
        _refuse(sheets[0])
    if all(_is_in_doubt(sheet) or _numeric_names(sheet) for sheet in sheets):
        note("no file seems to have a header, so every row is a sample. If they have one, pass --header.")
    return sheets


def require_known_header(sheet: Sheet) -> None:
    if _is_in_doubt(sheet):
        _refuse(sheet)


def _is_in_doubt(sheet: Sheet) -> bool:
    return sheet.layout is not None and not sheet.layout.is_sure


def _numeric_names(sheet: Sheet) -> list[str]:
    return (sheet.layout and sheet.layout.numeric_names) or []


def _without_default_header(sheet: Sheet, sure: Sheet) -> Sheet:
    """The 0 that pandas writes above labels looks like one of them, but makes the file a row too long."""
    names = _numeric_names(sheet)
    if sheet.n_rows != sure.n_rows + 1 or len(names) != len(sheet.columns) or not is_counting(names):
        return sheet
    assert sheet.layout is not None
    note(f"{sheet.path}: took {listed(names)} for its header, since {sure.path} has one row fewer.")
    columns = {name: column[1:] for name, column in zip(names, sheet.columns.values(), strict=True)}
    layout = sheet.layout._replace(header=names, numeric_names=None)
    return sheet._replace(n_rows=sure.n_rows, columns=columns, layout=layout)


def _refuse(sheet: Sheet) -> NoReturn:
    assert sheet.layout is not None
    cells = sheet.layout.header or [str(column[0]) for column in sheet.columns.values()]
    raise ValueError(
        f"{sheet.path} starts with {listed(cells)}, which may be a header or a sample. "
        "Pass --header or --no-header."
    )
