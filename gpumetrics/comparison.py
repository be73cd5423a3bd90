"""Two labelings, counted once and scored on demand."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ._backends import Backend, BackendName, select_backend
from ._backends.label_loops import COLUMN_NOISE, NOISE_COLUMN, SAMPLES
from ._caching import cached_property
from ._inputs.labeling import as_objects
from ._inputs.labels import Labels, Missing, read_label_pair
from ._inputs.noise import check_noise
from ._pickles import public, unversioned, versioned
from ._scores.catalog import LABEL_SCORES, Score, find_score
from ._scores.information import AverageMethod, check_average_method
from ._streaming.merging import merged, with_partial
from ._tables.counting import named_tables
from ._tables.matching import best_matching
from ._tables.named_table import NamedTable, add_tables, require_addable, split_keys
from ._tables.scatter import Scattered, most_scattered
from ._tables.tables import Tables
from .label_scores._call import backend_for

Result = TypeVar("Result")


def compare(
    labels_true: Labels,
    labels_pred: Labels,
    missing: Missing = "raise",
    noise: Hashable = None,
    *,
    average_method: AverageMethod = "arithmetic",
    progress: bool | None = None,
    backend: BackendName = None,
) -> "Comparison":
    """Count one contingency table, from which every label score follows.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The known class and the predicted cluster of each sample.
    missing : {"raise", "drop"}, default="raise"
        With "drop", samples are left out if either label is None, NaN or null.
    noise : label, optional
        The predicted label that means no cluster, such as -1. Each such sample is a cluster of its own.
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
    check_noise(noise)
    true, pred = read_label_pair(labels_true, labels_pred, missing, noise)
    with backend_for(backend, progress, true, pred) as chosen:
        return Comparison(named_tables(chosen, [true, pred])[0], len(true), noise, average_method, chosen)


@public
class Comparison:
    """The result of `compare`. It holds the occupied cells of one table, and none of the samples.

    `first + second` is the comparison of both sets of samples, and `sum` works too. The table stays on the
    device that counted it until it is pickled.
    """

    def __init__(
        self,
        table: NamedTable,
        n_given: int,
        noise: Hashable,
        average_method: str,
        backend: Backend | None = None,
    ) -> None:
        self._addends = [table]  # A sum leaves tables of unlike sizes apart until it is read.
        self._n_given = n_given  # This includes the dropped samples.
        self._noise = noise
        self._average_method = average_method
        if backend:
            self._tables = table.tables(backend, noise)

    @property
    def _table(self) -> NamedTable:
        if len(addends := self._addends) > 1:
            with select_backend("auto", *(table.counts for table in addends)) as chosen:
                addends = self._addends = [merged(partial(add_tables, chosen), addends)]
        return addends[0]

    @cached_property
    def _tables(self) -> Tables:
        with select_backend("auto", self._table.counts) as chosen:
            return self._table.tables(chosen, self._noise)

    @property
    def n_samples(self) -> int:
        """The number of samples compared: noise included, dropped ones not."""
        return self._tables.totals.item(0, SAMPLES)

    @property
    def coverage(self) -> float:
        """The share of the samples given that are neither dropped nor noise."""
        return (self.n_samples - self._tables.totals.item(0, COLUMN_NOISE)) / max(1, self._n_given)

    def __iter__(self) -> Iterator[str]:
        return iter(LABEL_SCORES)

    def __getitem__(self, name: str) -> float:
        return self._score(find_score(name, "name", LABEL_SCORES))

    def scores(self, names: Iterable[str] | None = None) -> dict[str, float]:
        """Return the named scores, or all of them."""
        names = LABEL_SCORES if names is None else [names] if isinstance(names, str) else names
        scores = [find_score(name, "names", LABEL_SCORES) for name in names]
        return {score.name: self._score(score) for score in scores}

    def mapping(self) -> dict[Hashable, Hashable]:
        """{predicted label: true label} of the one-to-one matching that gets the most samples right.

        Noise is left out, and so is a cluster that shares no sample with any class left for it.
        """
        classes, clusters = self._table.classes, self._table.clusters
        rows, columns, is_noise = self._located(self._compute(best_matching).keys)
        by_cluster = np.full(len(clusters), -1)
        by_cluster[columns] = np.where(is_noise, -1, rows)
        is_matched = by_cluster >= 0
        return dict(
            zip(as_objects(clusters[is_matched]), as_objects(classes[by_cluster[is_matched]]), strict=True)
        )

    def splits(self, n: int = 10) -> list[Scattered]:
        """Up to `n` classes, with the most samples outside their main cluster first."""
        classes, clusters, counts, is_noise = self._cells(n)
        return most_scattered(classes, clusters, counts, is_noise, self._table[:2], n)

    def merges(self, n: int = 10) -> list[Scattered]:
        """Up to `n` clusters, with the most samples outside their main class first. Noise is no cluster."""
        *cells, is_noise = self._cells(n)
        classes, clusters, counts, is_noise = (each[~is_noise] for each in (*cells, is_noise))
        labels = self._table.clusters, self._table.classes
        return most_scattered(clusters, classes, counts, is_noise, labels, n)

    def __add__(self, other: "Comparison") -> "Comparison":
        if not isinstance(other, Comparison):
            return NotImplemented
        settings = self._noise, self._average_method
        if settings != (other._noise, other._average_method):
            raise ValueError(
                f"The comparisons differ in noise or average_method: {settings} and "
                f"{(other._noise, other._average_method)}. Pass the same to every compare."
            )
        n_given = self._n_given + other._n_given
        if n_given >= 2**63:
            raise ValueError("The comparisons hold 2**63 samples or more between them, which is too many.")
        addends, others = self._addends, other._addends
        require_addable(addends[0], others[0])
        with select_backend("auto", *(table.counts for table in addends + others)) as chosen:
            for table in others:
                addends = with_partial(
                    partial(add_tables, chosen), addends, table, lambda each: len(each.keys)
                )
        total = Comparison(addends[0], n_given, *settings)
        total._addends = addends
        return total

    def __radd__(self, other: int) -> "Comparison":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        settings = {"n_given": self._n_given, "noise": self._noise, "average_method": self._average_method}
        return versioned(table=self._table.on_host()._asdict(), **settings)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Format 1 calls the constructor instead, with its first four arguments."""
        fields = unversioned(state)
        Comparison.__init__(self, NamedTable(**fields.pop("table")), **fields)

    def __repr__(self) -> str:
        classes, clusters = self._table.shape
        return (
            f"<Comparison of {self.n_samples:,} samples: {classes:,} true and {clusters:,} predicted labels>"
        )

    def _score(self, score: Score) -> float:
        self._compute(score.statistic)
        return score.of(self._tables, self._average_method)[0]

    def _compute(self, statistic: Callable[[Tables], Result]) -> Result:
        """Most scores share their statistic with another, and then need no back end."""
        if statistic in self._tables.known:
            return self._tables.get(statistic)
        with select_backend("auto", self._table.counts) as chosen:
            return self._tables.on(chosen).get(statistic)

    def _cells(self, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number, 0 or more, not {n!r}.")
        table = self._table.on_host()
        rows, columns, is_noise = self._located(table.keys)
        return rows, columns, table.counts, is_noise

    def _located(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the row and the column of these cells, and whether that column is noise."""
        rows, columns = split_keys(keys, len(self._table.clusters))
        return rows, columns, columns == self._tables.cells.layout.item(0, NOISE_COLUMN)
