"""One clustering of X, which is what the point scores take their statistics of."""

from .._caching import Memo
from .._tables.renumbering import Partition
from .distances.router import PointSet


class ClusteredPoints(Memo):
    """Holds the points and their clusters, of which there are at least two, and fewer than points in them.

    `n_labelled` counts noise too, but not the samples without a label.
    """

    def __init__(self, points: PointSet, clusters: Partition, n_labelled: int) -> None:
        self.backend, self.points, self.n_labelled = points.backend, points, n_labelled
        self.clusters, self.groups = clusters, clusters.groups
        self.known = {}
