"""The table that `Comparison.by_class` and `by_cluster` return."""

from collections.abc import Hashable

import numpy as np

from ._frames import Frame
from ._pickles import public


@public
class Breakdown(Frame):
    """One row per class or per cluster, with its best match on the other side.

    Attributes
    ----------
    names : list
        The labels, in the order of the rows.
    columns : list of str
        "size", "match", "overlap", "jaccard", "precision" and "recall", and for classes the counts of pairs.
        `breakdown[column]` is a NumPy array.
    """

    _most_rows = 60

    def __init__(self, side: str, names: list[Hashable], values: dict[str, np.ndarray]) -> None:
        super().__init__(names, values)
        self._corner = side
