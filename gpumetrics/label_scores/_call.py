"""From two labelings, or their table, to one statistic."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._backends import Backend, BackendName, select_backend
from .._inputs.counts import read_counts
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_label_pair
from .._tables.axes import counting_seconds
from .._tables.counting import table_of
from .._tables.tables import Tables

Value = TypeVar("Value")


def of_labels(
    statistic: Callable[[Tables], list[Value]],
    labels_true: Labels,
    labels_pred: Labels,
    progress: bool | None,
    backend: BackendName,
) -> Value:
    true, pred = read_label_pair(labels_true, labels_pred)
    with backend_for(backend, progress, true, pred) as chosen:
        return statistic(table_of(chosen, true, pred))[0]


def backend_for(name: BackendName, progress: bool | None, *labelings: Labeling) -> Backend:
    """Host labels stay on the host under "auto": counting them takes less time than copying them."""
    chosen = select_backend(name, *[labeling.values for labeling in labelings], progress=progress)
    chosen.progress.expect(counting_seconds(1, len(labelings[0])))
    return chosen


def of_table(
    statistic: Callable[[Tables], list[Value]], table: Any, progress: bool | None, backend: BackendName
) -> Value:
    shape, counts, keys = read_counts(table, "contingency")
    with select_backend(backend, counts, progress=progress) as chosen:
        return statistic(Tables.single(chosen, shape, counts, keys))[0]
