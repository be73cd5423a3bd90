"""Label scores of many clusterings: each against a truth, or all against each other."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends import Backend
from .._backends.label_loops import COLUMN_NOISE, COLUMNS, SAMPLES
from .._inputs.clusterings import Clusterings
from .._inputs.labeling import Labeling
from .._tables.axes import counting_seconds
from .._tables.sweep import sweep_tables
from .catalog import Score


class Sweep(NamedTuple):
    """Every array has one entry per clustering."""

    scores: dict[str, np.ndarray]
    n_clusters: np.ndarray  # These are the clusters among the scored samples, without noise.
    coverage: np.ndarray  # This share of all samples were scored as members of a cluster.
    reasons: dict[int, str]  # These say, by index, why a clustering's scores are NaN.


def score_against_truth(
    backend: Backend,
    truth: Labeling,
    clusterings: Clusterings,
    scores: Sequence[Score],
    *,
    average_method: str = "arithmetic",
    noise: Any = None,
) -> Sweep:
    m, n = len(clusterings.names), clusterings.n_samples
    values = {score.name: np.empty(m) for score in scores}
    n_clusters, scored, noisy = np.empty((3, m), np.int64)
    pairs = np.stack([np.zeros(m, int), np.arange(m)], axis=1)
    for indexes, tables in sweep_tables(backend, Clusterings([0], n, [truth]), clusterings, pairs, noise):
        for score in scores:
            values[score.name][indexes] = score.of(tables, average_method)
        n_clusters[indexes], scored[indexes], noisy[indexes] = map(
            tables.total, (COLUMNS, SAMPLES, COLUMN_NOISE)
        )
        del tables  # The next batch then reuses its memory, which is mapped and in the cache.
    [unscored] = (scored == 0).nonzero()
    for column in values.values():
        column[unscored] = np.nan
    reasons = dict.fromkeys(unscored.tolist(), "no sample has both a true and a predicted label")
    return Sweep(values, n_clusters, (scored - noisy) / max(n, 1), reasons)


def score_all_pairs(
    backend: Backend,
    clusterings: Clusterings,
    score: Score,
    *,
    average_method: str,
    noise: Any,
) -> np.ndarray:
    """[i, j] takes clustering i as the truth. It is NaN if the two label no sample in common."""
    m, n = len(clusterings.names), clusterings.n_samples
    matrix, each = np.empty((m, m)), np.arange(m)
    is_counted = each[:, None] <= each if score.is_symmetric else np.ones((m, m), bool)
    if score.of_equals is not None and m > 1 and n > 0 and not clusterings.may_have_missing:
        matrix[each, each], is_counted[each, each] = score.of_equals, False
    first, second = is_counted.nonzero()
    backend.progress.expect(counting_seconds(len(first), n))
    values = np.empty(len(first))
    for indexes, tables in sweep_tables(
        backend, clusterings, clusterings, np.stack([first, second], axis=1), noise
    ):
        values[indexes] = np.where(tables.total(SAMPLES) > 0, score.of(tables, average_method), np.nan)
        del tables
    matrix[second, first] = values  # This fills the lower triangle of a symmetric score.
    matrix[first, second] = values
    return matrix
