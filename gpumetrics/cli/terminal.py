"""Notes and errors, which go to standard error so that results can be piped."""

import sys
from collections.abc import Sequence

from .._text import printable

_MOST_LISTED = 8


def tell(kind: str, message: str) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr)


def note(message: str) -> None:
    tell("note", message)


def listed(texts: Sequence[str]) -> str:
    return ", ".join(map(repr, texts[:_MOST_LISTED])) + (", ..." if len(texts) > _MOST_LISTED else "")
