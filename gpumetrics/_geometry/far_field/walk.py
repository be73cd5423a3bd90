"""Walks the trees of the targets against those of the sources, a whole frontier of pairs at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from .errors import Separation, interpolation_errors
from .trees import NONE, Forest

_LONGEST_FRONTIER = 2**14  # The arrays of so many pairs stay in the cache.


class Targets(NamedTuple):
    """Holds a copy of each node that has listed rows, for each cluster that it has them for."""

    nodes: np.ndarray
    clusters: np.ndarray
    starts: np.ndarray  # These are positions in the list.
    stops: np.ndarray
    children: np.ndarray
    levels: list[np.ndarray]  # The first holds the roots. Unlike a forest's, these hold the leaves too.


class Acceptance(NamedTuple):
    """Decides whether two boxes may interact through their grids."""

    boxes: np.ndarray  # This is a (2, d, m) array for all nodes.
    weights: np.ndarray
    separate: Callable[[np.ndarray, np.ndarray], Separation]
    degree: int
    allowances: np.ndarray  # One interaction may add this much error to a sum over each cluster.
    share: float  # It may also add this share of its own least contribution.


def targets_of(
    backend: Backend, forest: Forest, keys: Array, nodes: np.ndarray, clusters: np.ndarray, grid: int
) -> Targets:
    """`keys` holds `cluster << 31 | row` for the listed rows, ascending. The roots are these nodes and
    clusters.

    A target keeps its children only if it has more rows than a grid, so that it too is to be interpolated
    exactly if it has children.
    """

    def positions(rows: np.ndarray) -> np.ndarray:
        return backend.to_host(keys.searchsorted(backend.asarray(clusters << 31 | rows)))

    fields, children, count = [], [], 0
    starts, stops = positions(np.stack([forest.starts[nodes], forest.stops[nodes]]))
    while len(nodes):
        fields.append((nodes, clusters, starts, stops))
        count += len(nodes)
        below = forest.children[nodes]
        middles = positions(forest.stops[below[:, 0]])
        edges = np.stack([starts, middles, stops], axis=1)
        is_kept = (below != NONE) & (edges[:, :2] < edges[:, 1:]) & (stops - starts > grid)[:, None]
        children.append(np.where(is_kept, count + is_kept.cumsum().reshape(-1, 2) - 1, NONE))
        nodes, clusters = below[is_kept], clusters[is_kept.nonzero()[0]]
        starts, stops = edges[:, :2][is_kept], edges[:, 1:][is_kept]
    levels = np.split(np.arange(count), np.cumsum([len(level) for level in children[:-1]], dtype=int))
    nodes, clusters, starts, stops = map(np.concatenate, zip(*fields, strict=True))
    return Targets(nodes, clusters, starts, stops, np.concatenate(children), levels)


def interactions(forest: Forest, targets: Targets, acceptance: Acceptance) -> Iterator[np.ndarray]:
    """Yield (2, m) arrays of targets and source nodes that between them cover each listed row's cluster once.

    A side with children stands for its grid, and any other for its points, without error. A pair whose error
    is too large is replaced by the children of the side that causes more of it.
    """
    sides = targets.children, forest.children
    has_grid = [(children != NONE).any(axis=1) for children in sides]
    waiting = [np.stack([targets.levels[0], targets.clusters[targets.levels[0]]])]
    while waiting:
        pairs = waiting.pop()
        if pairs.shape[1] > _LONGEST_FRONTIER:
            waiting += np.array_split(pairs, 2, axis=1)
            continue
        boxes = (
            acceptance.boxes.take(targets.nodes[pairs[0]], axis=2),
            acceptance.boxes.take(pairs[1], axis=2),
        )
        separation = acceptance.separate(*boxes)
        errors = [
            interpolation_errors(separation, np.maximum((box[1] - box[0]) / 2, 1e-150), acceptance.degree)
            * is_used[own]
            for box, is_used, own in zip(boxes, has_grid, pairs, strict=True)
        ]
        allowed = acceptance.allowances[targets.clusters[pairs[0]]] / acceptance.weights[pairs[1]]
        is_accepted = errors[0] + errors[1] <= allowed + acceptance.share * separation.gaps
        yield pairs[:, is_accepted]
        opened = []
        for side, is_worse in enumerate((errors[0] >= errors[1], errors[0] < errors[1])):
            own = pairs[:, ~is_accepted & is_worse]
            children = sides[side][own[side]].reshape(-1)
            own = own.repeat(2, axis=1)
            own[side] = children
            opened.append(own[:, children != NONE])
        if (pairs := np.concatenate(opened, axis=1)).size:
            waiting.append(pairs)
