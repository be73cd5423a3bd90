"""Each row's silhouette, (b - a) / max(a, b), from whichever kind of distances the metric has."""

from collections.abc import Callable
from typing import NamedTuple

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.work import Norm
from ..._plans import choose
from .. import costs
from ..clustered import ClusteredPoints
from ..distances.blocks import BlockDistances
from ..distances.norms import NormDistances, Space, Spaces
from ..distances.sparse import SparseDistances
from ..distances.squared import SquaredDistances
from . import plans
from .closed_form import SquaredMeans
from .fold import Fold, MeanDistances, closing_columns
from .sparse_means import SparseSquaredMeans


class Silhouettes(NamedTuple):
    values: Array
    nearest: Array


# A scorer takes ascending positions in `groups.order`, or None for all of them.
Scorer = Callable[[Array], Silhouettes]


def mean_silhouette(clustered: ClusteredPoints) -> float:
    return clustered.mean(all_silhouettes(clustered).values)


def all_silhouettes(clustered: ClusteredPoints) -> Silhouettes:
    """They are known already after a short call. Otherwise they are too long to keep for other scores."""
    return clustered.known.get(all_silhouettes) or scorer(clustered)(None)


def scorer(clustered: ClusteredPoints) -> Scorer:
    groups = clustered.accompanied

    def rows_at(positions: Array) -> Array:
        return groups.order if positions is None else groups.order[positions]

    match distances := clustered.points.distances:
        case NormDistances():
            spaces = Spaces(distances, groups)
            return lambda positions: spaces.compute(lambda space: _under_norm(space, positions))
        case SquaredDistances():
            squared = SquaredMeans(distances, groups)
            return lambda positions: _from_means(
                groups, rows_at(positions), *squared.ratios(rows_at(positions))
            )
        case SparseDistances(norm=Norm.SQUARED) if _repays_centroids(distances):
            means = SparseSquaredMeans(distances, groups)
            return lambda positions: _from_sparse_centroids(means, rows_at(positions))
        case _:
            return lambda positions: _from_blocks(distances, groups, rows_at(positions))


def from_sums(groups: Groups, rows: Array, found: MeanDistances) -> tuple[Silhouettes, Array]:
    """Return the silhouettes of these rows or this slice, and the larger of a and b for each."""
    divisors = groups.company_of(rows)
    has_company = divisors > 0
    own = found.own_sums / groups.backend.xp.where(has_company, divisors, 1.0)
    del divisors
    return _silhouettes(groups, own, found.best, found.nearest, has_company)


def _silhouettes(
    groups: Groups, own: Array, other: Array, nearest: Array, has_company: Array
) -> tuple[Silhouettes, Array]:
    """The values take the place of `own`, to save memory."""
    larger = groups.backend.xp.maximum(own, other)
    values = groups.backend.xp.subtract(other, own, out=own)
    values /= larger + (larger == 0)
    values *= has_company
    values += 0.0
    return Silhouettes(values, nearest), larger


def _from_means(groups: Groups, rows: Array, own: Array, other: Array, nearest: Array) -> Silhouettes:
    return _silhouettes(groups, own, other, nearest, groups.company_of(rows) > 0)[0]


def _under_norm(space: Space, positions: Array) -> tuple[Silhouettes, float]:
    found = plans.mean_distances(space, positions)
    silhouettes, larger = from_sums(space.groups, slice(None) if positions is None else positions, found)
    return silhouettes, float(larger.min())


def _from_blocks(distances: BlockDistances, groups: Groups, rows: Array) -> Silhouettes:
    fold, closes, xp = Fold(groups, groups.codes[rows]), closing_columns(groups), groups.backend.xp
    weights, to_copies = None if groups.weights is None else groups.weights[groups.order], xp.zeros(len(rows))
    for start, stop, block, block_rows in distances.blocks(rows, groups.order):
        fold.add(block, block_rows, closes, start, weights)
        to_copies[start:stop] = distances.to_own_copies(groups, rows[start:stop], block, block_rows)
    found = fold.result()
    found.own_sums[:] += to_copies
    return from_sums(groups, rows, found)[0]


def _repays_centroids(distances: SparseDistances) -> bool:
    by_centroids = costs.sparse_centroids(distances.backend.rates(None), distances.matrix.nnz)
    return choose("sparse", {"all_pairs": distances.pass_seconds, "centroids": by_centroids}) == "centroids"


def _from_sparse_centroids(means: SparseSquaredMeans, rows: Array) -> Silhouettes:
    *found, is_coarse = means.means(rows)
    silhouettes, redone = _from_means(means.groups, rows, *found), means.backend.xp.flatnonzero(is_coarse)
    if len(redone):
        silhouettes.values[redone], silhouettes.nearest[redone] = _from_blocks(
            means.points, means.groups, rows[redone]
        )
    return silhouettes
