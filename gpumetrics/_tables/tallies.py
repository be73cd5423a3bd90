"""Tables against a truth that may have a background, noise or gaps, and whose samples may be weighted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import Backend
from .._inputs.labeling import Labeling
from .._inputs.truth import Rules
from .._inputs.weights import Weights
from .axes import position_of
from .counting import named_tables
from .named_table import NamedTable, add_tables
from .tables import HostCells, Tables, split_keys
from .unions import united


class Tally(NamedTuple):
    """Everything that the label scores need of some samples. Tallies add up."""

    table: NamedTable
    outside: NamedTable | None = None  # Its one row holds each cluster's samples that have no true label.

    def outside_sizes(self) -> np.ndarray | None:
        """Return those samples for each of the table's clusters."""
        if self.outside is None:
            return None
        labels, (own, others) = united([self.table.clusters, self.outside.clusters], "predicted labels")
        sizes = np.zeros(len(labels) + 1, self.outside.counts.dtype)
        sizes[others] = Backend.to_host(self.outside.counts)
        return sizes[own] if len(own) else sizes[-1:]

    def tables(self, backend: Backend, rules: Rules) -> Tables:
        return self.table.tables(backend, rules.noise, rules.noise_true, self.outside_sizes())

    def kept(self, backend: Backend) -> "Tally":
        return Tally(self.table.kept(backend), self.outside and self.outside.kept(backend))

    def cells(self, rules: Rules) -> HostCells:
        """Return the cells in the unit of the weights."""
        classes, clusters, keys, counts = self.table.on_host()
        lines = position_of(classes, rules.noise_true), position_of(clusters, rules.noise)
        return HostCells(*split_keys(keys, len(clusters)), counts, *lines)


def add_tallies(backend: Backend, first: Tally, second: Tally) -> Tally:
    outside = first.outside and second.outside and add_tables(backend, first.outside, second.outside)
    return Tally(add_tables(backend, first.table, second.table), outside)


def tallies(
    backend: Backend,
    true: Labeling,
    preds: Sequence[Labeling],
    rules: Rules,
    weights: Weights | None,
    refuses_missing: bool,
) -> tuple[list[Tally], float]:
    """Return a tally for each prediction, and the weight of all samples but the background.

    `refuses_missing` raises for a missing prediction, unless it is in the background.
    """
    m = len(preds)
    pairs: list[tuple[int | None, int | None]] = [(0, index + 1) for index in range(m)]
    pairs += [(None, index + 1) for index in range(m * rules.is_outside)]
    may_lose_rows = rules.ignore is not None and any(pred.has_missing or pred.is_unread for pred in preds)
    tables, total = named_tables(backend, [true, *preds], pairs + [(0, None)] * may_lose_rows, weights)
    found, of_truth = [], tables[-1 if may_lose_rows else 0]
    rules.check_types(Labeling(np.arange(len(of_truth.classes)), of_truth.classes))
    if rules.ignore is not None:
        kept = _without_class(of_truth, rules.ignore).counts.sum().item()
        total = max(total - (of_truth.counts.sum().item() - kept), kept)
    for index, table in enumerate(tables[:m]):
        if position_of(table.classes, rules.doubted) >= 0:
            raise rules.doubt()
        outside = _unlabelled(table.on_host(), tables[m + index].on_host()) if rules.is_outside else None
        found.append(Tally(table if rules.ignore is None else _without_class(table, rules.ignore), outside))
        if may_lose_rows and refuses_missing and kept - found[-1].table.counts.sum().item() > 1e-12 * kept:
            raise ValueError(
                "A clustering has missing labels (None, NaN or null) outside the ignored class. "
                "Fill them in, or leave those samples out with missing='drop'."
            )
    return found, total


def _without_class(table: NamedTable, label: object) -> NamedTable:
    if (row := position_of(table.classes, label)) < 0:
        return table
    classes, clusters, keys, counts = table.on_host()
    rows, columns = split_keys(keys, len(clusters))
    is_kept, is_used = rows != row, np.zeros(len(clusters), bool)
    rows, columns = rows[is_kept], columns[is_kept]
    is_used[columns] = True
    keys = (rows - (rows > row)) * np.count_nonzero(is_used) + (is_used.cumsum() - 1)[columns]
    return NamedTable(np.delete(classes, row), clusters[is_used], keys, counts[is_kept])


def _unlabelled(table: NamedTable, whole: NamedTable) -> NamedTable:
    """Subtract the labelled samples from the whole size of each cluster."""
    _, (own, _) = united([table.clusters, whole.clusters], "predicted labels")
    sizes = whole.counts.copy()
    np.subtract.at(sizes, own[split_keys(table.keys, len(own))[1]], table.counts)
    [used] = (sizes > 0).nonzero()
    return NamedTable(whole.classes, whole.clusters[used], np.arange(len(used)), sizes[used])
