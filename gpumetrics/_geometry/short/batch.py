"""Lays the clusterings of a batch end to end, as one clustering of repeated rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.reductions import Reduction
from ..._backends.work import Source
from ..._caching import Memo, cached_property
from ..clustered import ClusteredPoints
from ..distances.router import PointSet
from ..tiling.running import run
from ..tiling.work_lists import rectangles


class _RepeatedRows(Groups):
    """A row of X is in one cluster of each clustering, so only the sorted rows have codes."""

    in_turn: Groups

    def sorted(self) -> Groups:
        return self.in_turn


class Batch(Memo):
    """Holds clusterings whose groups are on the host, and the `points` on the device.

    `groups`, on the host, describes the sorted rows of each in turn, with clusters numbered across them all.
    """

    def __init__(self, points: PointSet, members: Sequence[ClusteredPoints]) -> None:
        self.points, self.backend, self.members, self.known = points, points.backend, members, {}
        sizes = np.concatenate([each.groups.sizes for each in members])
        self.groups = Groups.in_order(
            members[0].backend, np.arange(len(sizes), dtype=np.int32).repeat(sizes), sizes
        )
        self.firsts = np.cumsum([0, *(len(each.groups.sizes) for each in members)])
        self.edges = self.groups.starts[self.firsts]

    @cached_property
    def on_device(self) -> Groups:
        """The groups whose `order` names rows of X."""
        host, order = self.groups, np.concatenate([each.groups.order for each in self.members])
        found = _RepeatedRows(self.backend, None, host.sizes)
        found.order, codes, positions, masses = self.backend.upload(
            order, host.codes, host.order, host.masses
        )
        found.in_turn = Groups.in_order(self.backend, codes, host.sizes)
        found.in_turn.order, found.in_turn.masses = positions, masses
        return found

    def shares(self) -> Iterator[tuple[ClusteredPoints, slice, slice]]:
        """Yield each clustering with its rows and its clusters."""
        for index, each in enumerate(self.members):
            yield each, slice(*self.edges[index : index + 2]), slice(*self.firsts[index : index + 2])

    def reduce(self, source: Source, reductions: Sequence[Reduction], *others: Array) -> list[np.ndarray]:
        """Run reductions of host arrays over all pairs within each clustering, with one transfer each way.

        Other device arrays come back in the same transfer, and are returned.
        """
        backend, bounds = self.backend, (self.edges[:-1], self.edges[1:])
        items, _, _ = rectangles(backend.rates(source), bounds, bounds, 1)
        arrays = {
            id(value): value
            for each in reductions
            for value in vars(each).values()
            if isinstance(value, np.ndarray)
        }
        moved = dict(zip(arrays, backend.upload(*arrays.values()), strict=True))
        for reduction in reductions:
            fields = (moved.get(id(value), value) for value in vars(reduction).values())
            run(backend, source, self.on_device.sorted().order, items, type(reduction)(*fields))
        outputs = [output for each in reductions for output in each.outputs]
        fetched = backend.fetch(*(moved[id(output)] for output in outputs), *others)
        for output, values in zip(outputs, fetched, strict=False):
            output[...] = values
        return fetched[len(outputs) :]
