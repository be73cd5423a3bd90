"""The table of scores that `evaluate` returns."""

from collections.abc import Hashable

import numpy as np

from ._frames import Frame
from ._pickles import public
from ._scores.catalog import CATALOG


def check_min_coverage(min_coverage: float | None) -> None:
    if min_coverage is not None and not 0 <= min_coverage <= 1:
        raise ValueError(f"min_coverage must be from 0 to 1, not {min_coverage!r}.")


@public
class Evaluation(Frame):
    """One row per clustering, and one column per score.

    Attributes
    ----------
    names : list
        The clusterings' names, in the order of the rows.
    columns : list of str
        The scores, with an estimate's interval after it, then "n_clusters" and "coverage".
        `evaluation[column]` is a NumPy array.
    reasons : dict
        For each clustering with undefined scores, a dict of those scores and why they are NaN.
    """

    _corner = "clustering"

    def __init__(
        self, names: list[Hashable], values: dict[str, np.ndarray], reasons: dict[Hashable, dict[str, str]]
    ) -> None:
        super().__init__(names, values)
        self.reasons = reasons

    def best(self, score: str, min_coverage: float | None = None) -> Hashable:
        """Name the clustering with the best `score`, of those that cover at least `min_coverage`.

        Of equals, the first. Some scores improve as samples are declared noise; where the clusterings differ
        in coverage, those need `min_coverage`, even if it is 0.
        """
        if score not in self._values or score not in CATALOG:
            scores = ", ".join(filter(CATALOG.__contains__, self.columns))
            raise ValueError(f"score must be one of {scores}, not {score!r}.")
        check_min_coverage(min_coverage)
        values, coverage = self._values[score], self._values["coverage"]
        [rows] = np.nonzero(~np.isnan(values) & (coverage >= (min_coverage or 0)))
        if len(rows) == 0:
            condition = f" and a coverage of at least {min_coverage}" if min_coverage else "; see .reasons"
            raise ValueError(f"No clustering has a {score} score{condition}.")
        if min_coverage is None and CATALOG[score].rewards_discarding and np.ptp(coverage[rows]) > 0:
            raise ValueError(
                f"{score} improves as samples are left out, and coverage is from {coverage[rows].min():.3f} "
                f"to {coverage[rows].max():.3f}. Pass min_coverage= to say how much must be kept."
            )
        choose = np.argmax if CATALOG[score].higher_is_better else np.argmin
        return self.names[rows[choose(values[rows])]]

    def _notes(self) -> list[str]:
        return [
            f"{name} has no {', '.join(score for score in scores if scores[score] == reason)}: {reason}."
            for name, scores in self.reasons.items()
            for reason in dict.fromkeys(scores.values())
        ]
