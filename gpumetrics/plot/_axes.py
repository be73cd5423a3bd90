"""What the plots share: new figures, and ticks that stay legible."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from .._text import printable

# Dollar signs in a name then start no formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 24
_LINE_POINTS = 9.5  # A line of small text needs this much.
_LETTER_POINTS = 6


def new_axes(rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 5.4)) -> list[Axes]:
    from matplotlib import pyplot  # A caller who passes `ax` may not want pyplot loaded.

    _, grid = pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    return list(grid.flat)


def shortened(name: object) -> str:
    """Names often differ only at their end, so the middle goes."""
    text, half = printable(name), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def length_of(axis: Axis) -> float:
    """Return the length of an axis in typographic points."""
    box = axis.axes.bbox
    return (box.width if axis is axis.axes.xaxis else box.height) * 72 / axis.axes.figure.dpi


def whole_ticks(most: int = 6) -> MaxNLocator:
    return MaxNLocator(most, integer=True, steps=[1, 2, 5, 10])


def has_room_for(axis: Axis, n_names: int) -> bool:
    return n_names * _LINE_POINTS <= length_of(axis)


def name_ticks(axis: Axis, names: Sequence[object] | np.ndarray) -> None:
    """Name positions 0, 1, 2 and so on, or as many of them as fit."""
    step = 1 if has_room_for(axis, len(names)) else int(2 * len(names) * _LINE_POINTS / length_of(axis)) + 1
    positions = range(0, len(names), step)
    texts = [shortened(names[position]) for position in positions]
    is_crowded = len(texts) * (max(map(len, texts)) + 1) * _LETTER_POINTS > length_of(axis)
    rotation = 90 if is_crowded and axis is axis.axes.xaxis else 0
    axis.set_ticks(positions, texts, fontsize="small", rotation=rotation, **AS_TEXT)
