"""Builds a binary radix tree for each cluster, by sorting Morton keys. Only the nodes are on the host."""

from typing import NamedTuple

import numpy as np

from ..._backends import Array, Backend
from ..tiling.work_lists import cut

NONE = -1

_TASK_ROWS = 4096
_MOST_BITS = 16  # A lattice has at most this many bits on each axis.


class Forest(NamedTuple):
    """Holds nodes as ranges of the reordered points.

    Node c is the root of cluster c, and parents come first.
    """

    starts: np.ndarray
    stops: np.ndarray
    children: np.ndarray  # Each row has two, one and NONE, or NONE twice.
    levels: list[np.ndarray]  # These are the nodes that have children, from the top down.


class _Growing:
    def __init__(self, edges: np.ndarray) -> None:
        self.starts, self.stops, self.count = [edges[:-1]], [edges[1:]], len(edges) - 1
        self.levels: list[np.ndarray] = []
        self.children: list[np.ndarray] = []

    def add(self, parents: np.ndarray, *edges: np.ndarray) -> np.ndarray:
        """Give each parent one or two children, between these edges, and return their numbers."""
        numbers = self.count + np.arange((len(edges) - 1) * len(parents))
        self.starts += edges[:-1]
        self.stops += edges[1:]
        self.count += len(numbers)
        self.levels.append(parents)
        self.children.append(numbers.reshape(len(edges) - 1, -1).T)
        return numbers

    def finished(self) -> Forest:
        children = np.full((self.count, 2), NONE)
        for parents, own in zip(self.levels, self.children, strict=True):
            children[parents, : own.shape[1]] = own
        levels = [parents for parents in self.levels if len(parents)]
        return Forest(np.concatenate(self.starts), np.concatenate(self.stops), children, levels)


def grow(backend: Backend, points: Array, edges: np.ndarray, leaf: int, grid: int) -> tuple[Forest, Array]:
    """Reorder the points of each cluster in place, and return their trees and the order.

    A node with more than `leaf` points is split. Any other with more than `grid` gets its own points as a
    single child, so that a node is to be interpolated exactly if it has children.
    """
    forest, order = _Growing(edges), backend.xp.arange(len(points), dtype=np.int32)
    [nodes] = (np.diff(edges) > leaf).nonzero()
    starts, stops = edges[nodes], edges[nodes + 1]
    # Points that are too close for one lattice to tell apart get a finer one in the next round.
    while len(nodes):
        boxes = bounding_boxes(backend, points, starts, stops)
        is_wide = (boxes[:, 1] - boxes[:, 0]).max(axis=1) > np.finfo(
            np.float64
        ).smallest_normal * 2.0**_MOST_BITS
        nodes, starts, stops = nodes[is_wide], starts[is_wide], stops[is_wide]
        if len(nodes):
            keys, row_bits = _sort_by_morton_key(backend, points, order, starts, stops, boxes[is_wide])
            nodes, starts, stops = _split(backend, forest, keys, row_bits, leaf, nodes, starts, stops)
    split = forest.finished()
    [nodes] = ((split.children[:, 0] == NONE) & (split.stops - split.starts > grid)).nonzero()
    forest.add(nodes, split.starts[nodes], split.stops[nodes])
    return forest.finished(), order


def bounding_boxes(backend: Backend, points: Array, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    pieces = cut(starts, stops, _TASK_ROWS)
    boxes = backend.bounding_boxes(points, np.stack([pieces.starts, pieces.stops], axis=1))
    [firsts] = (pieces.ranks == 0).nonzero()
    return np.stack(
        [np.minimum.reduceat(boxes[:, 0], firsts), np.maximum.reduceat(boxes[:, 1], firsts)], axis=1
    )


def _sort_by_morton_key(
    backend: Backend, points: Array, order: Array, starts: np.ndarray, stops: np.ndarray, boxes: np.ndarray
) -> tuple[Array, int]:
    """Sort each of some ascending ranges. A key ends in its row's number, which spares a slower argsort."""
    row_bits, sizes = len(points).bit_length(), stops - starts
    bits = min(_MOST_BITS, (63 - row_bits - len(starts).bit_length()) // points.shape[1])
    frames = np.column_stack([boxes[:, 0], 2.0**bits / (boxes[:, 1] - boxes[:, 0]).max(axis=1)])
    pieces = cut(starts, stops, _TASK_ROWS)
    places = pieces.starts + (sizes.cumsum() - stops)[pieces.owners]
    tasks, keys = (
        np.stack([pieces.starts, pieces.stops, pieces.owners, places], axis=1),
        backend.xp.empty(int(sizes.sum()), np.int64),
    )
    backend.morton_keys(points, tasks, backend.asarray(frames), bits, row_bits, keys)
    before = slice(None) if len(keys) == len(points) else keys & (2**row_bits - 1)
    backend.sort(keys)
    after = keys & (2**row_bits - 1)
    points[before], order[before] = points.take(after, axis=0), order[after]
    return keys, row_bits


def _split(
    backend: Backend,
    forest: _Growing,
    keys: Array,
    row_bits: int,
    leaf: int,
    nodes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Split nodes level by level at the highest bit in which their keys differ.

    Return those where none does.
    """
    shifts, stuck = (stops - starts).cumsum() - stops, []  # A row plus its shift is the position of its key.
    while len(nodes):
        ends = backend.asarray(np.stack([starts + shifts, stops + shifts - 1]))
        first, last = backend.to_host(keys[ends]) >> row_bits
        is_split = first != last
        stuck.append(np.stack([nodes, starts, stops])[:, ~is_split])
        nodes, starts, stops, shifts, first, last = (
            each[is_split] for each in (nodes, starts, stops, shifts, first, last)
        )
        bit = np.frexp((first ^ last).astype(np.float64))[1].astype(np.int64) - 1
        middles = (
            backend.to_host(keys.searchsorted(backend.asarray(last >> bit << (bit + row_bits)))) - shifts
        )
        nodes, shifts = forest.add(nodes, starts, middles, stops), np.tile(shifts, 2)
        starts, stops = np.append(starts, middles), np.append(middles, stops)
        is_large = stops - starts > leaf
        nodes, starts, stops, shifts = (each[is_large] for each in (nodes, starts, stops, shifts))
    left_over = np.concatenate(stuck, axis=1)
    return tuple(left_over[:, np.argsort(left_over[1])])
