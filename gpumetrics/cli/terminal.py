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
    """A long list keeps its last item, since that is where a stray column tends to be."""
    if len(texts) <= _MOST_LISTED:
        return ", ".join(map(repr, texts))
    return f"{listed(texts[: _MOST_LISTED - 1])}, ..., {texts[-1]!r}"
