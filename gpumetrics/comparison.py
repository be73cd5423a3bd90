"""Two labelings, counted once and scored on demand."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ._backends import Backend, BackendName, imported, select_backend
from ._backends.label_loops import COLUMN_NOISE, COLUMNS, NOISE_COLUMN, NOISE_ROW, ROWS, SAMPLES
from ._caching import cached_property
from ._inputs.labeling import as_objects
from ._inputs.labels import Labels, read_labels, require_same_samples
from ._inputs.truth import UNSAID, MissingTruth, Rules, read_rules
from ._inputs.weights import SampleWeight, read_weights
from ._pickles import public, unversioned, versioned
from ._scores.catalog import CATALOG, LABEL_SCORES, Score, find_score
from ._scores.information import AverageMethod, check_average_method
from ._streaming.merging import merged, with_partial
from ._tables.best_matches import best_matches
from ._tables.matching import best_matching
from ._tables.named_table import NamedTable, require_addable
from ._tables.scatter import Scattered, most_scattered
from ._tables.tables import NEEDS_COUNTS, HostCells, Tables, split_keys
from ._tables.tallies import Tally, add_tallies, tallies
from .breakdown import Breakdown
from .label_scores._call import backend_for

Result = TypeVar("Result")


def compare(
    labels_true: Labels,
    labels_pred: Labels,
    missing: MissingTruth = "raise",
    noise: Hashable = None,
    *,
    noise_true: Hashable = UNSAID,
    ignore: Hashable = None,
    sample_weight: SampleWeight = None,
    average_method: AverageMethod = "arithmetic",
    progress: bool | None = None,
    backend: BackendName = None,
) -> "Comparison":
    """Count one contingency table, from which every label score follows.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    missing : {"raise", "drop", "outside"}, default="raise"
        With "drop", samples are left out if either label is None, NaN or null. With "outside", one
        without a true label is in none of the labelled classes, but stays in its cluster.
    noise : label, optional
        The predicted label that means no cluster, such as -1. Each such sample is a cluster of its own.
    noise_true : label or None, optional
        The true label whose samples are each a class of their own. If the truth holds the `noise` label,
        pass that label here, or None to keep it as one class.
    ignore : label, optional
        The true label of a background, whose samples are removed before anything else.
    sample_weight : array-like of shape (n_samples,), optional
        A finite weight of 0 or more for each sample. A whole one repeats the sample.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies in NMI and AMI.
    progress : bool, optional
        Whether to show a bar. By default one appears after two seconds, on a terminal or in a notebook.
    backend : {"auto", "cpu", "cuda"}, optional
        Where to compute. By default, where the labels are.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import gpumetrics as gm
    >>> c = gm.compare(["cat", "cat", "dog", "dog", "dog"], [7, 7, 7, 3, 3])
    >>> c["accuracy"], c.mapping()
    (0.8, {3: 'dog', 7: 'cat'})
    >>> c.merges(1)
    [Scattered(label=7, size=3, strays=1, parts={'cat': 2, 'dog': 1})]
    >>> (c + gm.compare(["owl"] * 5, [1] * 5))["accuracy"]
    0.9
    """
    check_average_method(average_method)
    rules, reading = read_rules(missing, noise, noise_true, ignore)
    true = read_labels(labels_true, "labels_true", reading)
    pred = read_labels(labels_pred, "labels_pred", reading if ignore is None else "drop", noise)
    require_same_samples(labels_true, labels_pred, true, pred)
    weights = read_weights(sample_weight, len(true), labels_true=labels_true, labels_pred=labels_pred)
    with backend_for(backend, progress, true, pred, weights) as chosen:
        [tally], total = tallies(chosen, true, [pred], rules, weights, refuses_missing=missing == "raise")
        if isinstance(total, float) and not (rules.noise is rules.noise_true is None):
            raise ValueError(f"sample_weight has fractions, but {NEEDS_COUNTS}.")
        tally = tally.kept(chosen)
        result = Comparison(
            tally.table, total, noise, average_method, tally.outside, rules.noise_true, ignore
        )
        with chosen.lasting():
            result._tables = tally.tables(chosen, result._rules)
        return result


@public
class Comparison:
    """The result of `compare`. It holds the occupied cells of one table, and none of the samples.

    `first + second` is the comparison of both sets of samples, and `sum` works too. The table stays on the
    device that counted it until it is pickled.
    """

    def __init__(
        self,
        table: NamedTable,
        n_given: float,
        noise: Hashable,
        average_method: str,
        outside: NamedTable | None = None,
        noise_true: Hashable = None,
        ignore: Hashable = None,
    ) -> None:
        # A sum leaves tallies of unlike sizes apart until it is read.
        self._addends = [Tally(table, outside)]
        self._n_given = n_given  # This includes the dropped samples.
        self._rules = Rules(noise, noise_true, ignore, outside is not None)
        self._average_method = average_method

    @property
    def _tally(self) -> Tally:
        if len(addends := self._addends) > 1:
            with select_backend("auto", *(each.table.counts for each in addends)) as chosen:
                addends = self._addends = [merged(partial(_added, chosen), addends)]
        return addends[0]

    @property
    def _labels(self) -> tuple[np.ndarray, np.ndarray]:
        return self._tally.table[:2]

    @cached_property
    def _tables(self) -> Tables:
        with select_backend("auto", self._tally.table.counts) as chosen, chosen.lasting():
            return self._tally.tables(chosen, self._rules)

    @property
    def n_samples(self) -> float:
        """The number or the weight of the samples compared: noise included, dropped and ignored ones not."""
        if self._tables.is_fractional:
            return float(self._tally.table.on_host().counts.sum())
        return self._tables.totals.item(0, SAMPLES)

    @property
    def n_classes(self) -> int:
        """Noise is no class."""
        return self._tables.totals.item(0, ROWS)

    @property
    def n_clusters(self) -> int:
        """Noise is no cluster."""
        return self._tables.totals.item(0, COLUMNS)

    @property
    def coverage(self) -> float:
        """The share of the samples given, but for ignored ones, that are neither dropped nor noise."""
        return min(1.0, (self.n_samples - self._tables.totals.item(0, COLUMN_NOISE)) / (self._n_given or 1))

    def __iter__(self) -> Iterator[str]:
        return (name for name in LABEL_SCORES if not CATALOG[name].why_undefined(self._tables))

    def __getitem__(self, name: str) -> float:
        return self._score(find_score(name, "name", LABEL_SCORES))

    def scores(self, names: Iterable[str] | None = None) -> dict[str, float]:
        """Return the named scores, or all that are defined."""
        names = self if names is None else [names] if isinstance(names, str) else names
        scores = [find_score(name, "names", LABEL_SCORES) for name in names]
        return {score.name: self._score(score) for score in scores}

    def table(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Return the counts as a SciPy CSR matrix, and the labels of its rows and of its columns.

        Labels are sorted, except that noise comes last.
        """
        cells, labels, positions = self._cells(), [], []
        for own, places, noise in zip(self._labels, cells[:2], cells[3:], strict=True):
            order = np.argsort(np.arange(len(own)) == noise, kind="stable")
            labels.append(own[order])
            positions.append(np.argsort(order, kind="stable")[places])
        matrix = imported("scipy.sparse").csr_matrix(
            (cells.counts, tuple(positions)), tuple(map(len, labels))
        )
        return matrix, labels[0], labels[1]

    def by_class(self) -> Breakdown:
        """Return each class with the cluster that has the highest Jaccard index with it, and its pairs."""
        return self._breakdown(0)

    def by_cluster(self) -> Breakdown:
        """Return each cluster with the class that has the highest Jaccard index with it."""
        return self._breakdown(1)

    def mapping(self) -> dict[Hashable, Hashable]:
        """{predicted label: true label} of the one-to-one matching that gets the most samples right.

        Noise is left out, and so is a cluster that shares no sample with any class left for it.
        """
        (classes, clusters), layout = self._labels, self._tables.cells.layout[0]
        rows, columns = split_keys(self._compute(best_matching).keys, len(clusters))
        by_cluster = np.full(len(clusters), -1)
        by_cluster[columns] = np.where(
            (rows == layout[NOISE_ROW]) | (columns == layout[NOISE_COLUMN]), -1, rows
        )
        is_matched = by_cluster >= 0
        return dict(
            zip(as_objects(clusters[is_matched]), as_objects(classes[by_cluster[is_matched]]), strict=True)
        )

    def splits(self, n: int = 10) -> list[Scattered]:
        """Up to `n` classes, with the most samples outside their main cluster first. Noise is no class."""
        return most_scattered(self._cells(), self._labels, 0, _checked_limit(n))

    def merges(self, n: int = 10) -> list[Scattered]:
        """Up to `n` clusters, with the most samples outside their main class first. Noise is no cluster."""
        return most_scattered(self._cells(), self._labels, 1, _checked_limit(n))

    def __add__(self, other: "Comparison") -> "Comparison":
        if not isinstance(other, Comparison):
            return NotImplemented
        ours, theirs = self._settings(), other._settings()
        if differing := [
            f"{name}: {ours[name]!r} and {theirs[name]!r}" for name in ours if ours[name] != theirs[name]
        ]:
            raise ValueError(
                f"The comparisons differ in {'; '.join(differing)}. Pass the same to every compare."
            )
        total = Comparison.__new__(Comparison)
        total._rules, total._average_method = self._rules, self._average_method
        total._n_given, addends, others = self._n_given + other._n_given, self._addends, other._addends
        if total._n_given >= 2**63:
            raise ValueError("The comparisons hold 2**63 samples or more between them, which is too many.")
        require_addable(addends[0].table, others[0].table)
        with select_backend("auto", *(each.table.counts for each in addends + others)) as chosen:
            for tally in others:
                addends = with_partial(partial(_added, chosen), addends, tally, _size)
        total._addends = addends
        return total

    def __radd__(self, other: int) -> "Comparison":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        table, outside = (each and each.on_host()._asdict() for each in self._tally)
        settings = {name: value for name, value in self._settings().items() if name != "missing"}
        return versioned(table=table, outside=outside, n_given=self._n_given, **settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 calls the constructor instead, with its first four arguments."""
        fields = unversioned(state)
        table, outside = NamedTable(**fields.pop("table")), fields.pop("outside")
        Comparison.__init__(self, table, outside=outside and NamedTable(**outside), **fields)

    def __repr__(self) -> str:
        classes, clusters = map(len, self._labels)
        return (
            f"<Comparison of {self.n_samples:,} samples: {classes:,} true and {clusters:,} predicted labels>"
        )

    def _settings(self) -> dict[str, Any]:
        labels = {
            "noise": self._rules.noise,
            "noise_true": self._rules.noise_true,
            "ignore": self._rules.ignore,
        }
        missing = "outside" if self._rules.is_outside else "raise or drop"
        return labels | {"missing": missing, "average_method": self._average_method}

    def _score(self, score: Score) -> float:
        if reason := score.why_undefined(self._tables):
            raise ValueError(f"There is no {score.name} here: {reason}.")
        self._compute(score.statistic)
        return score.of(self._tables, self._average_method)[0]

    def _compute(self, statistic: Callable[[Tables], Result]) -> Result:
        """Most scores share their statistic with another, and then need no back end."""
        if statistic in self._tables.known:
            return self._tables.get(statistic)
        with select_backend("auto", self._tables.cells.counts) as chosen:
            return self._tables.on(chosen).get(statistic)

    def _cells(self) -> HostCells:
        return self._tally.cells(self._rules)

    def _breakdown(self, side: int) -> Breakdown:
        names, values = best_matches(self._cells(), self._labels, self._tally.outside_sizes(), side)
        return Breakdown(("class", "cluster")[side], as_objects(names), values)


def _added(backend: Backend, first: Tally, second: Tally) -> Tally:
    return add_tallies(backend, first, second).kept(backend)


def _size(tally: Tally) -> int:
    return sum(len(table.keys) for table in tally if table)


def _checked_limit(n: int) -> int:
    if not isinstance(n, Integral) or n < 0:
        raise ValueError(f"n must be a whole number, 0 or more, not {n!r}.")
    return n
