"""The least distance between clusters, or the greatest within one, over lists of pairs."""

import numpy as np

from ..._backends import Array
from ..._backends.reductions import TileLeast, TileSums
from ..._backends.work import ROW_START, ROW_STOP, Rule
from ..._streaming.batching import batches
from .. import costs
from ..costs import round_up
from ..distances.norms import Space
from ..tiling.running import run
from ..tiling.work_lists import cut, pack_outputs, rectangles

_ANY_PIECES = 2**30


class Extreme:
    """Holds the least distance so far under NEAREST, and the greatest under FARTHEST."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.distance = np.inf if rule == Rule.NEAREST else 0.0

    @property
    def is_final(self) -> bool:
        return self.rule == Rule.NEAREST and self.distance == 0

    def visit(self, space: Space, labels: Array, rows: Array, items: np.ndarray) -> None:
        """`labels` are those of the sorted points, whose groups need not be the clusters."""
        backend, xp = space.backend, space.backend.xp
        row_labels, zeros = labels[rows], xp.zeros(space.n, space.precision.dtype)
        heights = items[:, ROW_STOP] - items[:, ROW_START]
        shares = np.maximum(
            costs.items(space.rates, items) / space.round_seconds, heights / (backend.workspace / 64)
        )
        for start, stop in batches(shares, 1):
            if self.is_final:
                return
            places = pack_outputs(items[start:stop])
            scores, columns = xp.empty(places), xp.empty(places, np.int32)
            reduction = TileLeast(self.rule, row_labels, labels, None, zeros, scores, columns)
            run(backend, space.ranking_pairs(), rows, items[start:stop], reduction)
            least = float(scores.min())
            if self.rule == Rule.NEAREST:
                self.distance = min(self.distance, space.distance_of(least))
            else:
                self.distance = max(self.distance, space.distance_of(max(0.0, -least)))

    def visit_listed(
        self, space: Space, labels: Array, rows: Array, counts: np.ndarray, first: int = 0
    ) -> None:
        """Compare rows with whole groups. They come by group, `counts` of them for each from `first` on."""
        stops, starts = counts.cumsum(), space.groups.starts[first : first + len(counts) + 1]
        items, _, _ = rectangles(space.rates, (stops - counts, stops), (starts[:-1], starts[1:]), _ANY_PIECES)
        self.visit(space, labels, rows, items)

    def visit_within(self, space: Space, labels: Array, groups: np.ndarray) -> None:
        """Visit all pairs within each of `groups`."""
        starts, stops = space.groups.starts[groups], space.groups.starts[groups + 1]
        bands = cut(starts, stops, round_up((stops - starts) // 32 + 1, space.rates.tile_rows))
        self._visit_bands(space, labels, (bands.starts, bands.stops), (bands.starts, stops[bands.owners]))

    def visit_between(self, space: Space) -> None:
        """Visit all pairs in different clusters."""
        starts = space.groups.starts
        bands = cut(starts[:1], starts[-2:-1], round_up(space.n // 256 + 1, space.rates.tile_rows))
        later = starts[starts.searchsorted(bands.starts, "right")]
        self._visit_bands(
            space, space.groups.codes, (bands.starts, bands.stops), (later, np.full_like(later, space.n))
        )

    def _visit_bands(
        self,
        space: Space,
        labels: Array,
        rows: tuple[np.ndarray, np.ndarray],
        columns: tuple[np.ndarray, np.ndarray],
    ) -> None:
        # The list for all pairs of a large X would not fit in memory, so it is made a few rounds at a time.
        seconds = (rows[1] - rows[0]) * space.rates.pair_seconds * (columns[1] - columns[0])
        for start, stop in batches(seconds, 16 * space.round_seconds):
            own = slice(start, stop)
            items, _, _ = rectangles(
                space.rates, (rows[0][own], rows[1][own]), (columns[0][own], columns[1][own]), _ANY_PIECES
            )
            self.visit(space, labels, space.groups.order, items)


def centre_distances(space: Space) -> Array:
    """Return each point's distance from its own centre, squared if Euclidean."""
    starts, groups = space.groups.starts, np.arange(space.k)
    items, _, _ = rectangles(space.rates, (starts[:-1], starts[1:]), (groups, groups + 1), 1)
    distances = space.backend.xp.zeros(space.n)
    run(space.backend, space.centre_pairs(), space.groups.order, items, TileSums(distances))
    return distances
