"""The least distance between clusters, or the greatest within one, over lists of pairs."""

import numpy as np

from ..._backends import Array
from ..._backends.reductions import TileLeast
from ..._backends.work import ROW_START, ROW_STOP, Rule
from ..._streaming.batching import batches
from .. import costs
from ..costs import round_up
from ..distances.norms import Space
from ..tiling.minima import least
from ..tiling.running import run
from ..tiling.work_lists import cut, expanded, pack_outputs, rectangles

_ANY_PIECES = 2**30
_MOST_RIVALS = 128


class Extreme:
    """Holds the least distance so far under NEAREST, and the greatest under FARTHEST.

    *Rivals* are the rows of X whose least distance is within the precision's floor of the least of all.
    """

    def __init__(self, rule: Rule, keeps_rivals: bool = False) -> None:
        self.rule = rule
        self._rivals: list[np.ndarray] | None = [] if keeps_rivals else None
        self.distance = np.inf if rule == Rule.NEAREST else 0.0

    @property
    def is_final(self) -> bool:
        return self.rule == Rule.NEAREST and self.distance == 0

    def rivals(self) -> np.ndarray | None:
        """Return rows that include all rivals, or None if they were too many to keep."""
        return np.concatenate(self._rivals) if self._rivals else None

    def forget_rivals(self) -> None:
        self._rivals = None

    def visit_all(self, space: Space) -> None:
        """Visit all pairs in one work list, which is quickest for few points."""
        labels, rows = space.groups.codes, space.groups.order
        self._take_in(
            space, least(space.backend, space.ranking_pairs(), rows, self.rule, labels, labels)[0], rows
        )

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
            self._take_in(space, scores, rows, items[start:stop])

    def _take_in(self, space: Space, scores: Array, rows: Array, items: np.ndarray | None = None) -> None:
        """The scores are those of `rows`, or of each of the items' rows in turn."""
        backend, score = space.backend, float(scores.min())
        if self.rule == Rule.FARTHEST:
            self.distance = max(self.distance, space.distance_of(max(0.0, -score)))
            return
        self.distance = min(self.distance, space.distance_of(score))
        if self._rivals is None:
            return
        limit = (self.distance * (1 + space.precision.margin) + space.precision.floor) ** 2
        if not score <= limit < np.inf:
            return
        places = backend.xp.flatnonzero(scores <= limit)
        if len(places) > _MOST_RIVALS:
            self.forget_rivals()
            return
        if items is not None:
            positions = expanded(items[:, ROW_START], items[:, ROW_STOP] - items[:, ROW_START])
            places = backend.asarray(positions[backend.to_host(places)])
        self._rivals.append(backend.to_host(space.original_groups.order[rows[places]]))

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
