"""Label scores of many clusterings: each against a truth, or all against each other."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._backends import Backend
from .._backends.label_loops import COLUMN_NOISE, COLUMNS, ROW_NOISE, SAMPLES
from .._inputs.clusterings import Clusterings
from .._inputs.labeling import Labeling
from .._inputs.truth import Rules
from .._inputs.weights import Weights
from .._tables.axes import counting_seconds
from .._tables.sweep import sweep_tables, tables_per_pass
from .._tables.tables import NEEDS_COUNTS, Tables
from .._tables.tallies import tallies
from .catalog import Score

# Each batch has the indexes of some clusterings, their tables and their coverage.
Batches: TypeAlias = Iterator[tuple[np.ndarray, Tables, Any]]


class Sweep(NamedTuple):
    """Every array has one entry per clustering."""

    scores: dict[str, np.ndarray]
    n_clusters: np.ndarray  # These are the clusters among the scored samples, without noise.
    coverage: np.ndarray  # This share of all samples were scored as members of a cluster.
    reasons: dict[int, dict[str, str]]  # These say, by index and by score, why a value is NaN.


def score_against_truth(
    backend: Backend,
    truth: Labeling,
    clusterings: Clusterings,
    scores: Sequence[Score],
    *,
    average_method: str,
    rules: Rules,
    weights: Weights | None,
    refuses_missing: bool,
) -> Sweep:
    m, has_noise = len(clusterings.names), rules.noise is not None or rules.noise_true is not None
    is_empty = np.zeros(m, bool)
    sweep = Sweep(
        {score.name: np.full(m, np.nan) for score in scores}, np.zeros(m, np.int64), np.zeros(m), {}
    )
    # The labels of an unread truth are known only once it is tallied, and only then can they be checked.
    needs_tallies = weights is not None or rules.is_outside or (truth.is_unread and has_noise)
    if rules.ignore is None and not needs_tallies:
        batches = _plain_tables(backend, truth, clusterings, rules)
    else:
        batches = _tallied_tables(backend, truth, clusterings, rules, weights, refuses_missing)
    for indexes, tables, coverage in batches:
        for score in scores:
            if reason := NEEDS_COUNTS if has_noise and tables.is_fractional else score.why_undefined(tables):
                sweep.reasons.setdefault(indexes.item(), {})[score.name] = reason
            else:
                sweep.scores[score.name][indexes] = score.of(tables, average_method)
        sweep.n_clusters[indexes], sweep.coverage[indexes] = tables.total(COLUMNS), coverage
        is_empty[indexes] = tables.total(SAMPLES) == 0
        del tables  # The next batch then reuses its memory, which is mapped and in the cache.
    for index in is_empty.nonzero()[0].tolist():
        sweep.reasons[index] = dict.fromkeys(sweep.scores, "no sample has both a true and a predicted label")
    for column in sweep.scores.values():
        column[is_empty] = np.nan
    return sweep


def _plain_tables(backend: Backend, truth: Labeling, clusterings: Clusterings, rules: Rules) -> Batches:
    m, n = len(clusterings.names), clusterings.n_samples
    pairs = np.stack([np.zeros(m, int), np.arange(m)], axis=1)
    # The doubted label is counted as noise, which shows for nothing whether the truth holds it.
    true_noise = rules.noise_true if rules.doubted is None else rules.doubted
    rules.check_types(truth)
    for indexes, tables in sweep_tables(
        backend, Clusterings([0], n, [truth]), clusterings, pairs, rules.noise, true_noise
    ):
        if rules.doubted is not None and tables.total(ROW_NOISE).any():
            raise rules.doubt()
        yield indexes, tables, (tables.total(SAMPLES) - tables.total(COLUMN_NOISE)) / max(n, 1)
        del tables


def _tallied_tables(
    backend: Backend,
    truth: Labeling,
    clusterings: Clusterings,
    rules: Rules,
    weights: Weights | None,
    refuses_missing: bool,
) -> Batches:
    preds = [clusterings.labeling(index) for index in range(len(clusterings.names))]
    step = tables_per_pass([truth, *preds], weights)
    for start in range(0, len(preds), step):
        found, total = tallies(backend, truth, preds[start : start + step], rules, weights, refuses_missing)
        for index, tally in enumerate(found, start):
            cells = tally.cells(rules)
            clustered = cells.counts[cells.columns != cells.noise_column].sum()
            yield np.array([index]), tally.tables(backend, rules), min(1, clustered / (total or 1))


def score_all_pairs(
    backend: Backend,
    clusterings: Clusterings,
    score: Score,
    *,
    average_method: str,
    noise: Any,
    weights: Weights | None,
) -> np.ndarray:
    """[i, j] takes clustering i as the truth. It is NaN if the two label no sample in common."""
    m, n = len(clusterings.names), clusterings.n_samples
    matrix, each = np.empty((m, m)), np.arange(m)
    is_counted = each[:, None] <= each if score.is_symmetric else np.ones((m, m), bool)
    if score.of_equals is not None and m > 1 and n > 0 and not clusterings.may_have_missing:
        matrix[each, each], is_counted[each, each] = score.of_equals, False
    first, second = is_counted.nonzero()
    backend.progress.expect(counting_seconds(len(first), n))
    values, pairs = np.empty(len(first)), np.stack([first, second], axis=1)
    for indexes, tables in sweep_tables(backend, clusterings, clusterings, pairs, noise, noise, weights):
        if noise is not None:
            tables.require_counts()
        values[indexes] = np.where(tables.total(SAMPLES) > 0, score.of(tables, average_method), np.nan)
        del tables
    matrix[second, first] = values  # This fills the lower triangle of a symmetric score.
    matrix[first, second] = values
    return matrix
