"""The silhouettes of chosen rows, by whichever route their metric and container allow."""

from collections.abc import Callable
from typing import NamedTuple

from ..._backends import Array
from ..._backends.point_loops import Groups
from ..distances.blocks import Supplier
from ..distances.norms import NORMS, Space
from ..distances.sparse import SparseRows, SparseSquaredMeans, centroids_repay
from ..pointset import SQUARED_METRICS, PointSet
from . import plans
from .closed_form import SquaredMeans
from .sums import Fold, MeanDistances, closing_columns


class Silhouettes(NamedTuple):
    values: Array
    nearest: Array


# Takes ascending positions in `groups.order`, or None for all of them.
Scorer = Callable[[Array], Silhouettes]


def scorer(points: PointSet, groups: Groups) -> Scorer:
    def rows_at(positions: Array) -> Array:
        return groups.order if positions is None else groups.order[positions]

    supplier, metric = points.supplier, points.metric
    if supplier is None and metric.name in NORMS:
        spaces = points.spaces(groups)
        return lambda positions: spaces.compute(lambda space: _under_norm(space, positions))
    if supplier is None:
        squared = SquaredMeans(points, groups)
        return lambda positions: _from_means(groups, rows_at(positions), *squared.ratios(rows_at(positions)))
    if isinstance(supplier, SparseRows) and metric.name in SQUARED_METRICS and centroids_repay(supplier):
        means = SparseSquaredMeans(supplier, groups)
        return lambda positions: _from_sparse_centroids(means, rows_at(positions))
    return lambda positions: _from_blocks(supplier, groups, rows_at(positions))


def from_sums(groups: Groups, labels: Array, found: MeanDistances) -> tuple[Silhouettes, Array]:
    """The silhouettes of rows with these labels, and the larger of a and b for each."""
    others = (groups.float_sizes - 1)[labels]
    own = found.own_sums / groups.backend.xp.maximum(others, 1)
    return _silhouettes(groups, own, found.best, found.nearest, others > 0)


def _silhouettes(
    groups: Groups, own: Array, other: Array, nearest: Array, has_company: Array
) -> tuple[Silhouettes, Array]:
    xp = groups.backend.xp
    larger = xp.maximum(own, other)
    return Silhouettes((other - own) / xp.where(larger > 0, larger, 1.0) * has_company + 0.0, nearest), larger


def _from_means(groups: Groups, rows: Array, own: Array, other: Array, nearest: Array) -> Silhouettes:
    return _silhouettes(groups, own, other, nearest, (groups.float_sizes > 1)[groups.codes[rows]])[0]


def _under_norm(space: Space, positions: Array) -> tuple[Silhouettes, float]:
    labels = space.groups.codes if positions is None else space.groups.codes[positions]
    silhouettes, larger = from_sums(space.groups, labels, plans.mean_distances(space, positions))
    return silhouettes, float(larger.min())


def _from_blocks(supplier: Supplier, groups: Groups, rows: Array) -> Silhouettes:
    fold, closes = (
        Fold(supplier.backend, groups, groups.codes[rows]),
        closing_columns(supplier.backend, groups),
    )
    for start, _, block, block_rows in supplier.blocks(rows, groups.order):
        fold.add(block, block_rows, closes, start)
    return from_sums(groups, fold.labels, fold.result())[0]


def _from_sparse_centroids(means: SparseSquaredMeans, rows: Array) -> Silhouettes:
    *found, is_coarse = means.means(rows)
    silhouettes, redone = _from_means(means.groups, rows, *found), means.backend.xp.flatnonzero(is_coarse)
    if len(redone):
        silhouettes.values[redone], silhouettes.nearest[redone] = _from_blocks(
            means.points, means.groups, rows[redone]
        )
    return silhouettes
