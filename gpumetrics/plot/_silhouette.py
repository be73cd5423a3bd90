"""The silhouette plot, and its summary for many clusters."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._backends import Backend, select_backend
from .._inputs.labeling import as_objects
from .._inputs.labels import Labels, read_labels, require_same_length
from .._tables.renumbering import partition
from ..point_scores.silhouettes import Silhouette
from ._axes import AS_TEXT, new_axes, shortened

_MOST_PROFILES = 30
_NAMES_PER_AXIS = 45
_PROFILE_STEPS = 400  # That is about one for each pixel.
_MOST_BANDS = 250


def silhouette(result: Silhouette, labels: Labels, *, ax: Axes | None = None) -> Axes:
    """The silhouettes of all samples by cluster, with the best cluster on top.

    Up to 30 clusters each get a profile of their sorted values. More are drawn as bands of the range, the
    middle half and the mean. Noise is counted in the title, and not drawn.

    Parameters
    ----------
    result : Silhouette
        What `gpumetrics.silhouette` returned.
    labels : array-like of shape (n_samples,)
        The labels that it was given.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> import gpumetrics as gm
    >>> from gpumetrics import plot
    >>> labels = ["a", "a", "b", "b"]
    >>> plot.silhouette(gm.silhouette([[0], [1], [9], [10]], labels), labels).get_title()
    'Mean silhouette 0.889'
    """
    if not isinstance(result, Silhouette):
        raise TypeError(f"result must come from gpumetrics.silhouette, but is a {type(result).__name__}.")
    ranked = sorted(result.by_cluster, key=result.by_cluster.__getitem__, reverse=True)
    values = Backend.to_host(result.samples)
    ranks = _ranks(labels, ranked, len(values))
    n_noise = np.count_nonzero(ranks < 0)
    values, ranks = values[ranks >= 0], ranks[ranks >= 0]

    ax = ax or new_axes()[0]
    if len(ranked) <= _MOST_PROFILES:
        _draw_profiles(ax, _sorted_groups(values, ranks), ranked)
    else:
        _draw_bands(ax, values, ranks, len(ranked))
    ax.axvline(0, color="0.6", linewidth=0.6)
    ax.axvline(result.score, color="black", linestyle="--", linewidth=1)
    noise = f", with {n_noise:,} noise samples as 0" if n_noise else ""
    ax.set(xlabel="silhouette", title=f"Mean silhouette {result.score:.3f}{noise}")
    return ax


def _ranks(labels: Labels, ranked: list[Any], n_samples: int) -> np.ndarray:
    """Return each sample's cluster as a position in `ranked`, or -1 for noise."""
    labeling = read_labels(labels, "labels")
    require_same_length("result.samples", n_samples, "labels", len(labeling))
    with select_backend("cpu", labeling.values) as cpu:
        found = partition(cpu, labeling)
    position = {label: rank for rank, label in enumerate(ranked)}
    ranks = np.array([position.get(label, -1) for label in as_objects(found.names)])
    if np.count_nonzero(ranks >= 0) < len(ranked) or len(ranks) > len(ranked) + 1:
        raise ValueError("labels has other clusters than result. Pass those that gave the result.")
    return ranks[found.groups.codes]


def _sorted_groups(values: np.ndarray, groups: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(groups.astype(np.uint8), kind="stable")  # NumPy sorts bytes by radix.
    return [np.sort(part) for part in np.split(values[order], np.cumsum(np.bincount(groups))[:-1])]


def _draw_profiles(ax: Axes, clusters: list[np.ndarray], names: list[Any]) -> None:
    sizes = np.array(list(map(len, clusters)))
    # However small a cluster is, it gets the room that its name needs.
    slots = np.maximum(sizes + sizes.sum() / 100, sizes.sum() / (_NAMES_PER_AXIS - len(sizes)))
    middles = np.cumsum(slots) - slots / 2
    for number, (values, middle) in enumerate(zip(clusters, middles, strict=True)):
        shown = values[np.linspace(len(values) - 1, 0, min(len(values), _PROFILE_STEPS)).round().astype(int)]
        edges = middle + np.linspace(-0.5, 0.5, len(shown) + 1) * len(values)
        style: dict[str, Any] = {"color": f"C{number}", "linewidth": 0.8}
        ax.fill_betweenx(edges, np.append(shown, shown[-1]), step="post", **style)
    texts = [f"{shortened(name)} ({size:,})" for name, size in zip(names, sizes, strict=True)]
    ax.set_yticks(middles, texts, fontsize="small" if len(names) <= 15 else "x-small", **AS_TEXT)
    ax.set(ylim=(slots.sum(), 0), ylabel="cluster (samples)")


def _draw_bands(ax: Axes, values: np.ndarray, ranks: np.ndarray, n_clusters: int) -> None:
    """Neighbours in rank share a band, so that none is thinner than a pixel."""
    pooled = -(-n_clusters // _MOST_BANDS)
    bands = _sorted_groups(values, ranks // pooled)
    edges = np.minimum(np.arange(len(bands) + 1) * pooled, n_clusters) + 0.5
    summaries = [(*np.quantile(band, [0, 0.25, 0.75, 1]), band.mean()) for band in bands]
    least, lower, upper, most, mean = np.array(summaries).T
    style: dict[str, Any] = {"orientation": "horizontal", "color": "C0"}
    ax.stairs(most, edges, baseline=least, fill=True, alpha=0.2, linewidth=0, label="all samples", **style)
    ax.stairs(upper, edges, baseline=lower, fill=True, alpha=0.6, linewidth=0, label="middle half", **style)
    ax.stairs(mean, edges, baseline=None, orientation="horizontal", color="C1", linewidth=1.5, label="mean")
    ax.use_sticky_edges = False
    ax.legend(loc="lower right", fontsize="small")
    ax.yaxis.set_major_formatter("{x:,.0f}")
    together = f", {pooled:,} to a band" if pooled > 1 else ""
    ax.set(ylim=(edges[-1], edges[0]), ylabel=f"rank among {n_clusters:,} clusters{together}")
