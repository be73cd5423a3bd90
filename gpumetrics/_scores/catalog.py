"""Every score by name: what it needs, its range, its direction, and for label scores its formula."""

import difflib
from collections.abc import Callable, Iterable
from math import inf
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from .._tables.expected_mi import chance
from .._tables.matching import Hits, majority_hits, matched_hits
from .._tables.tables import BCubed, Tables, bcubed, entropies, pair_counts
from . import information, pairs


class Score(NamedTuple):
    name: str
    low: float
    high: float
    statistic: Callable[[Tables], list[Any]] | None = None  # one value per table; None for scores of X
    formula: Callable[..., float] | None = None  # of one such value
    higher_is_better: bool = True
    rewards_discarding: bool = False  # improves as samples are declared noise
    is_symmetric: bool = False  # in the two labelings
    of_equals: float | None = None  # its value for equal partitions, if that is always the same
    is_averaged: bool = False  # the formula takes `average_method` too
    is_euclidean: bool = False  # exists for no other metric

    @property
    def needs(self) -> Literal["labels_true", "X"]:
        return "X" if self.statistic is None else "labels_true"

    def of(self, tables: Tables, average_method: str = "arithmetic") -> list[float]:
        """A label score of each table."""
        assert self.statistic is not None and self.formula is not None
        if self.is_averaged:
            return [self.formula(value, average_method) for value in tables.get(self.statistic)]
        return list(map(self.formula, tables.get(self.statistic)))


def _share_right(hits: Hits) -> float:
    return hits.right / hits.samples if hits.samples else 1.0


def _bcubed_f1(means: BCubed) -> float:
    return information.weighted_harmonic_mean(*means)


_nmi, _ami = information.normalized_mutual_information, information.adjusted_mutual_information

_SCORES = (
    Score(
        "mi", 0, inf, entropies, information.mutual_information, rewards_discarding=True, is_symmetric=True
    ),
    Score(
        "nmi",
        0,
        1,
        entropies,
        _nmi,
        is_symmetric=True,
        is_averaged=True,
        rewards_discarding=True,
        of_equals=1,
    ),
    Score("ami", -inf, 1, chance, _ami, is_symmetric=True, is_averaged=True, of_equals=1),
    Score(
        "vi", 0, inf, entropies, information.variation_of_information, False, is_symmetric=True, of_equals=0
    ),
    Score("homogeneity", 0, 1, entropies, information.homogeneity, rewards_discarding=True, of_equals=1),
    Score("completeness", 0, 1, entropies, information.completeness, of_equals=1),
    Score(
        "v_measure",
        0,
        1,
        entropies,
        information.v_measure,
        is_symmetric=True,
        rewards_discarding=True,
        of_equals=1,
    ),
    Score("rand", 0, 1, pair_counts, pairs.rand, is_symmetric=True, of_equals=1),
    Score("ari", -0.5, 1, pair_counts, pairs.adjusted_rand, is_symmetric=True, of_equals=1),
    Score("jaccard", 0, 1, pair_counts, pairs.jaccard, is_symmetric=True),
    Score("fowlkes_mallows", 0, 1, pair_counts, pairs.fowlkes_mallows, is_symmetric=True),
    Score("pair_precision", 0, 1, pair_counts, pairs.precision, rewards_discarding=True),
    Score("pair_recall", 0, 1, pair_counts, pairs.recall),
    Score("pair_f1", 0, 1, pair_counts, pairs.f1, is_symmetric=True),
    Score("purity", 0, 1, majority_hits, _share_right, rewards_discarding=True, of_equals=1),
    Score("accuracy", 0, 1, matched_hits, _share_right, is_symmetric=True, of_equals=1),
    Score("bcubed_precision", 0, 1, bcubed, attrgetter("precision"), rewards_discarding=True, of_equals=1),
    Score("bcubed_recall", 0, 1, bcubed, attrgetter("recall"), of_equals=1),
    Score("bcubed_f1", 0, 1, bcubed, _bcubed_f1, is_symmetric=True, of_equals=1),
    Score("silhouette", -1, 1),
    Score("davies_bouldin", 0, inf, higher_is_better=False, rewards_discarding=True, is_euclidean=True),
    Score("calinski_harabasz", 0, inf, rewards_discarding=True, is_euclidean=True),
    Score("dunn", 0, inf, rewards_discarding=True),
)

CATALOG = {score.name: score for score in _SCORES}
LABEL_SCORES = tuple(score.name for score in _SCORES if score.needs == "labels_true")
DEFAULT_LABEL_SCORES = ("ari", "nmi", "ami", "jaccard", "fowlkes_mallows")
DEFAULT_POINT_SCORES = ("silhouette", "davies_bouldin", "calinski_harabasz")


def find_score(name: object, argument: str, among: Iterable[str] = CATALOG) -> Score:
    """The score called `name`, which the caller passed as `argument`."""
    known = list(among)
    if isinstance(name, str) and name in known:
        return CATALOG[name]
    if isinstance(name, str) and name in CATALOG:
        raise ValueError(f"{argument}: {name!r} needs {CATALOG[name].needs}. Use evaluate for it.")
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{argument}: there is no score {name!r}.{hint} Choose from {', '.join(known)}.")
