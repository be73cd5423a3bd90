"""From two labelings, or their table, to one statistic."""

from collections.abc import Callable
from typing import Any, TypeVar

from .._backends import Backend, BackendName, select_backend
from .._inputs.counts import read_counts
from .._inputs.labeling import Labeling
from .._inputs.labels import Labels, read_label_pair
from .._inputs.weights import SampleWeight, Weights, read_weights
from .._tables.axes import counting_seconds
from .._tables.counting import table_of
from .._tables.tables import Tables, entropies

Value = TypeVar("Value")


def of_labels(
    statistic: Callable[[Tables], list[Value]],
    labels_true: Labels,
    labels_pred: Labels,
    sample_weight: SampleWeight,
    progress: bool | None,
    backend: BackendName,
) -> Value:
    true, pred = read_label_pair(labels_true, labels_pred)
    weights = read_weights(sample_weight, len(true), labels_true=labels_true, labels_pred=labels_pred)
    with backend_for(backend, progress, true, pred, weights) as chosen:
        return statistic(table_of(chosen, true, pred, weights=weights))[0]


def backend_for(
    name: BackendName, progress: bool | None, first: Labeling, *others: Labeling | Weights | None
) -> Backend:
    """Host labels stay on the host under "auto": counting them takes less time than copying them."""
    chosen = select_backend(
        name, first.values, *[each.values for each in others if each is not None], progress=progress
    )
    chosen.progress.expect(counting_seconds(1, len(first)))
    return chosen


def of_table(
    statistic: Callable[[Tables], list[Value]], table: Any, progress: bool | None, backend: BackendName
) -> Value:
    shape, counts, keys = read_counts(table, "contingency", may_be_fractional=statistic is entropies)
    with select_backend(backend, counts, progress=progress) as chosen:
        return statistic(Tables.single(chosen, shape, counts, keys))[0]
