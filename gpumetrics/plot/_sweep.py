"""Scores across many clusterings, one panel for each score."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from .._scores.catalog import CATALOG
from ..evaluation import check_min_coverage
from ._axes import AS_TEXT, name_ticks, new_axes, shortened, whole_ticks

if TYPE_CHECKING:
    from .. import Evaluation

_PANEL_INCHES = (4.4, 3.5)
_MOST_PER_ROW = 3
_MOST_LARGE_MARKERS = 60


def sweep(
    evaluation: "Evaluation",
    scores: str | Sequence[str] | None = None,
    *,
    min_coverage: float | None = None,
    xlabel: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> list[Axes]:
    """Each score across the clusterings, with the best one ringed.

    Names that are all numbers, such as values of k, lie on a number line. An undefined score leaves a gap,
    and an infinite one is a triangle at the top. An estimate has a bar over its interval.

    Parameters
    ----------
    evaluation : Evaluation
        What `gpumetrics.evaluate` returned.
    scores : str or sequence of str, optional
        Its columns to draw. By default all scores, and `coverage` if that varies.
    min_coverage : float, optional
        As for `Evaluation.best`. Clusterings that cover less are grey, and never the best.
    xlabel : str, optional
        What the names stand for, such as "min_cluster_size". By default "number of clusters" if they are
        that, and otherwise "clustering".
    ax : matplotlib.axes.Axes or a sequence of them, optional
        One for each score.

    Returns
    -------
    list of matplotlib.axes.Axes

    Examples
    --------
    >>> import gpumetrics as gm
    >>> from gpumetrics import plot
    >>> t = gm.evaluate({2: [0, 0, 1, 1], 3: [0, 0, 1, 2]}, X=[[0], [1], [9], [10]])
    >>> [ax.get_title() for ax in plot.sweep(t, ["silhouette", "n_clusters"])]
    ['best: 2', '']
    """
    if not hasattr(evaluation, "reasons"):
        raise TypeError(
            f"evaluation must come from gpumetrics.evaluate, but is a {type(evaluation).__name__}."
        )
    check_min_coverage(min_coverage)
    columns = _columns(evaluation, scores)
    panels = _new_panels(len(columns)) if ax is None else np.ravel(np.array(ax, object)).tolist()
    if len(panels) != len(columns):
        raise ValueError(
            f"ax holds {len(panels)} axes for {len(columns)} scores ({', '.join(columns)}). "
            "Pass one for each, or choose with scores=."
        )
    numbers = _as_numbers(evaluation.names)
    is_k = numbers is not None and (numbers == evaluation["n_clusters"]).all()
    for panel, column in zip(panels, columns, strict=True):
        _draw_score(panel, evaluation, column, min_coverage)
        panel.set_xlabel(
            ("number of clusters" if is_k else "clustering") if xlabel is None else xlabel, **AS_TEXT
        )
    return panels


def _columns(evaluation: "Evaluation", scores: str | Sequence[str] | None) -> list[str]:
    if scores is None:
        varying = ["coverage"] if np.ptp(evaluation["coverage"]) > 0 else []
        return [column for column in evaluation.columns if column in CATALOG] + varying
    columns = [scores] if isinstance(scores, str) else list(scores)
    if not columns or not set(columns) <= set(evaluation.columns):
        raise ValueError(f"scores must be among {', '.join(evaluation.columns)}, not {scores!r}.")
    return columns


def _new_panels(count: int) -> list[Axes]:
    rows = -(-count // _MOST_PER_ROW)
    columns = -(-count // rows)
    panels = new_axes(rows, columns, (columns * _PANEL_INCHES[0], rows * _PANEL_INCHES[1]))
    for unused in panels[count:]:
        unused.remove()
    return panels[:count]


def _draw_score(ax: Axes, evaluation: "Evaluation", column: str, min_coverage: float | None) -> None:
    values, numbers = evaluation[column], _as_numbers(evaluation.names)
    x = np.arange(len(values)) if numbers is None else numbers
    order, is_many = np.argsort(x), len(x) > _MOST_LARGE_MARKERS
    # Nothing lies between names that are no numbers, so no line joins them.
    line = "" if numbers is None else "-"
    ax.plot(x[order], values[order], f"o{line}", markersize=1.5 if is_many else 4, linewidth=0.8, color="C0")
    if (is_excluded := evaluation["coverage"] < (min_coverage or 0)).any():
        ax.plot(x[is_excluded], values[is_excluded], "o", markersize=2 if is_many else 4.5, color="0.7")
    if column == "coverage" and min_coverage:
        ax.axhline(min_coverage, color="0.5", linestyle="--", linewidth=0.8)
    if f"{column}_low" in evaluation:
        ax.vlines(x, evaluation[f"{column}_low"], evaluation[f"{column}_high"], linewidth=1.2, color="C0")
    ax.update_datalim(np.column_stack([x, x]), updatey=False)  # Clusterings without a value keep their place.
    if len(infinite := x[values == np.inf]):
        top = ax.get_xaxis_transform()
        ax.plot(infinite, np.ones(len(infinite)), "^", color="C3", transform=top, clip_on=False)
    if numbers is None:
        name_ticks(ax.xaxis, evaluation.names)
        ax.set_xlim(-0.5, len(x) - 0.5)
    elif (numbers == numbers.round()).all():
        ax.xaxis.set_major_locator(whole_ticks(8))
    ax.grid(alpha=0.3)
    is_reversed = column in CATALOG and not CATALOG[column].higher_is_better
    ax.set_ylabel(column + ("\n(lower is better)" if is_reversed else ""))
    _ring_best(ax, evaluation, column, x, min_coverage)
    ax.autoscale_view()


def _as_numbers(names: list) -> np.ndarray | None:
    with contextlib.suppress(TypeError, ValueError):
        numbers = np.array([float(name) for name in names])
        if np.isfinite(numbers).all() and len(set(numbers)) == len(numbers):
            return numbers
    return None


def _ring_best(
    ax: Axes, evaluation: "Evaluation", column: str, x: np.ndarray, min_coverage: float | None
) -> None:
    if column not in CATALOG:
        return
    try:
        name = evaluation.best(column, min_coverage)
    except ValueError:
        is_undefined = np.isnan(evaluation[column]).all()
        reason = "coverage differs" if min_coverage is None else "too little coverage"
        ax.set_title("undefined" if is_undefined else f"no best: {reason}", fontsize="medium")
        return
    index = evaluation.names.index(name)
    if np.isfinite(value := evaluation[column][index]):
        ax.plot(x[index], value, "o", markersize=11, color="C1", fillstyle="none", mew=1.5, clip_on=False)
    ax.set_title(f"best: {shortened(name)}", fontsize="medium", **AS_TEXT)
