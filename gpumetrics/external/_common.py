"""From two labelings, or their table, to one statistic."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._backends import BackendName, select_backend
from .._inputs.counts import read_counts
from .._inputs.labels import Labels, read_label_pair
from .._statistics.contingency import contingency
from .._statistics.tables import Tables

Value = TypeVar("Value")


def of_labels(
    statistic: Callable[[Tables], list[Value]], labels_true: Labels, labels_pred: Labels, backend: BackendName
) -> Value:
    true, pred = read_label_pair(labels_true, labels_pred)
    # Host labels stay on the host under "auto": counting them takes less time than copying them.
    with select_backend(backend, true.values, pred.values) as chosen:
        return statistic(contingency(chosen, true, pred).tables)[0]


def of_table(statistic: Callable[[Tables], list[Value]], table: Any, backend: BackendName) -> Value:
    shape, counts, keys = read_counts(table, "contingency")
    with select_backend(backend, counts) as chosen:
        return statistic(Tables.single(chosen, shape, counts, keys))[0]
