"""Heat maps of a contingency table and of an agreement matrix."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.image import AxesImage

from .._scores.catalog import LABEL_SCORES, find_score
from ..comparison import Comparison
from ._axes import has_room_for, length_of, name_ticks, new_axes, whole_ticks

_MOST_BLOCKS = 200  # With so many on a side, each covers a few pixels.
_SHARES = {"true": "share of the true class", "pred": "share of the cluster", "all": "share of all samples"}
_DIGIT_POINTS = 5.2
# Without its white end, so that a cell of one sample differs from an empty one.
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.12, 1, 256)))


def comparison(
    result: Comparison,
    *,
    normalize: Literal["true", "pred", "all"] | None = None,
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """The samples that each true class shares with each cluster.

    Clusters are ordered by their main class, so that agreement is a diagonal. Beyond 200 classes or
    clusters, neighbours are added up in blocks. Empty cells are blank, and noise is the last column.

    Parameters
    ----------
    result : Comparison
        What `gpumetrics.compare` returned.
    normalize : {"true", "pred", "all"}, optional
        Show each cell as a share of its true class, of its cluster, or of all samples.
    log : bool, default=False
        Colour by the logarithm, to find a few stray samples among many.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import gpumetrics as gm
    >>> from gpumetrics import plot
    >>> ax = plot.comparison(gm.compare(["cat", "cat", "dog", "dog", "dog"], [7, 7, 7, 3, 3]))
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['7', '3']
    """
    if not isinstance(result, Comparison):
        raise TypeError(f"result must come from gpumetrics.compare, but is a {type(result).__name__}.")
    if normalize not in (None, *_SHARES):
        raise ValueError(f"normalize must be 'true', 'pred', 'all' or None, not {normalize!r}.")
    if result.n_samples == 0:
        raise ValueError("result compares no samples, so there is nothing to draw.")
    rows, columns, counts, _, noise_column = result._cells()
    (classes, clusters), is_noise = result._labels, columns == noise_column
    ax = ax or new_axes()[0]
    is_named = has_room_for(ax.yaxis, len(classes))
    row_order = np.arange(len(classes)) if is_named else np.argsort(-np.bincount(rows, counts), kind="stable")
    rows = np.argsort(row_order)[rows]
    column_order = _by_main_row(np.where(is_noise, len(classes), rows), columns, counts)
    columns = np.argsort(column_order)[columns]

    blocks, (tall, wide) = _in_blocks(rows, columns, counts)
    if normalize:
        blocks = blocks / blocks.sum(axis={"true": 1, "pred": 0}.get(normalize), keepdims=True)
    norm = LogNorm() if log else Normalize(0, 1 if normalize in ("true", "pred") else None)
    is_whole = counts.dtype.kind == "i" and not normalize
    extent = (-0.5, blocks.shape[1] * wide - 0.5, blocks.shape[0] * tall - 0.5, -0.5)
    image = ax.imshow(blocks, _BLUES, norm, aspect="auto", interpolation="nearest", extent=extent)
    label = _SHARES.get(normalize or "", "samples") + (
        "" if tall == wide == 1 else f" in a block of {tall:,} × {wide:,} cells"
    )
    ax.figure.colorbar(image, ax=ax, label=label, ticks=whole_ticks() if is_whole and not log else None)
    _name_side(ax.yaxis, classes[row_order], "true class", "true classes, largest first")
    _name_side(ax.xaxis, clusters[column_order], "cluster", "clusters, by their main class")
    ax.set(xlim=(-0.5, len(clusters) - 0.5), ylim=(len(classes) - 0.5, -0.5))
    _write_values(ax, image, "{:,.0f}" if is_whole else "{:.0%}" if normalize else "{:.3g}")
    return ax


def agreement(
    matrix: Any, names: Iterable[object] | None = None, *, score: str | None = None, ax: Axes | None = None
) -> Axes:
    """A score for every pair of clusterings. Pairs without one (NaN) are blank.

    Parameters
    ----------
    matrix : array of shape (m, m)
        What `gpumetrics.agreement` returned.
    names : iterable of m names, optional
        The mapping or pandas data frame of clusterings will do.
    score : str, optional
        The score's name, for the colour bar. With it, bright means agreement for `vi` too.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import gpumetrics as gm
    >>> from gpumetrics import plot
    >>> runs = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    >>> [text.get_text() for text in plot.agreement(gm.agreement(runs), runs).texts]
    ['1.00', '-0.50', '-0.50', '1.00']
    """
    values = np.asarray(matrix, float)
    if values.ndim != 2 or not values.shape[0] == values.shape[1] > 0:
        raise ValueError(
            f"matrix must be square, as gpumetrics.agreement gives, but has shape {values.shape}."
        )
    names = list(range(len(values)) if names is None else names)
    if len(names) != len(values):
        raise ValueError(f"names has {len(names)} entries for {len(values)} clusterings. Pass one for each.")
    is_reversed = score is not None and not find_score(score, "score", LABEL_SCORES).higher_is_better
    ax = ax or new_axes()[0]
    colours = "viridis_r" if is_reversed else "viridis"
    # Colouring a large matrix before shrinking it would take seconds.
    image = ax.imshow(values, colours, interpolation="nearest", interpolation_stage="data")
    ax.figure.colorbar(image, ax=ax, label=score or "agreement")
    ax.apply_aspect()
    name_ticks(ax.xaxis, names)
    name_ticks(ax.yaxis, names)
    ax.set(xlabel="as the prediction", ylabel="as the truth")
    _write_values(ax, image, "{:.2f}")
    return ax


def _by_main_row(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the columns, in order of the row of their largest cell, and then of that cell's size."""
    largest = np.zeros(columns.max() + 1, counts.dtype)
    np.maximum.at(largest, columns, counts)
    is_main = counts == largest[columns]
    main_rows = np.full(len(largest), rows.max())
    np.minimum.at(main_rows, columns[is_main], rows[is_main])
    return np.lexsort((-largest, main_rows))


def _in_blocks(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> tuple[Any, tuple[int, int]]:
    """Return the table with its empty blocks masked, and the cells that a block spans down and across."""
    tall, wide = (int(side.max()) // _MOST_BLOCKS + 1 for side in (rows, columns))
    rows, columns = rows // tall, columns // wide
    blocks = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(blocks, (rows, columns), counts)
    return np.ma.masked_equal(blocks, 0), (tall, wide)


def _name_side(axis: Axis, names: np.ndarray, one: str, many: str) -> None:
    if has_room_for(axis, len(names)):
        name_ticks(axis, names)
        axis.set_label_text(one)
    else:  # A few names out of many would say nothing about those between them.
        axis.set_major_locator(whole_ticks(5))
        axis.set_major_formatter("{x:,.0f}")
        axis.set_label_text(f"rank among {len(names):,} {many}")


def _write_values(ax: Axes, image: AxesImage, form: str) -> None:
    """Write each value into its cell, if the cells have room."""
    values: Any = np.ma.asarray(image.get_array())
    height, width = values.shape
    digits = max(len(form.format(value)) for value in (values.min(), values.max())) if values.count() else 0
    if not has_room_for(ax.yaxis, height) or width * (digits + 0.5) * _DIGIT_POINTS > length_of(ax.xaxis):
        return
    brightness = image.to_rgba(values)[..., :3] @ [0.3, 0.6, 0.1]
    for row, column in np.argwhere(~np.ma.getmaskarray(values)):
        colour = "black" if brightness[row, column] > 0.5 else "white"
        text = form.format(values[row, column])
        ax.text(
            column, row, text, ha="center", va="center", fontsize="x-small", color=colour, in_layout=False
        )
