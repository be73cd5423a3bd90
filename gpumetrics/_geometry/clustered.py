"""One clustering of X, which is what the point scores take their statistics of."""

import copy
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.groups import Groups
from .._backends.label_loops import WeightFacts
from .._caching import Memo, cached_property
from .._inputs.labeling import MISSING, Labeling
from .._inputs.weights import NO_WEIGHT, Weights, check_weights
from .._streaming.labels import in_place
from .._tables.renumbering import partition
from .distances.router import PointSet
from .scales import FLOAT64

_ORDINARY_WEIGHT = 2.0**20  # Mean weights within this factor of 1 keep float32 tiles in range.
_MOST_LOPSIDED = 1e15


class RowWeights(NamedTuple):
    values: Array  # These are checked, contiguous, float64, and on the back end.
    total: float
    has_zero: bool

    @classmethod
    def of(cls, backend: Backend, weights: Weights) -> "RowWeights":
        values = np.asarray(weights.values) if weights.is_unread else weights.values
        with np.errstate(over="ignore", invalid="ignore"):
            if values.dtype == np.float32 and not isinstance(values, np.ndarray):
                # CuPy's own conversion would flush subnormals to 0.
                values = backend.asarray(values)[:, None]
                values = backend.scaled_rows(values, backend.xp.arange(len(values)), 1.0, FLOAT64, 1)[:, 0]
            values = in_place(backend, values.astype(np.float64, copy=False))
            total, least = (float(values.sum()), float(values.min())) if len(values) else (1.0, 1.0)
        check_weights(WeightFacts(total, least < 0, is_whole=False))
        if not total:
            raise ValueError(NO_WEIGHT)
        return cls(values, total, least == 0)


class ClusteredPoints(Memo):
    """Holds the points and their clusters. A row of weight 0 is in none.

    `given` has the clusters whatever the weights. `n_labelled` counts or weighs noise too, but not the
    samples without a label.
    """

    def __init__(self, points: PointSet, labeling: Labeling, noise: Any, weights: RowWeights | None) -> None:
        self.backend, self.points, self.known = points.backend, points, {}
        self._noise = noise
        self.given = self.clusters = partition(self.backend, labeling, noise)
        if weights and weights.has_zero:
            codes = self.backend.xp.where(weights.values > 0, self.given.groups.codes, MISSING)
            self.clusters = partition(self.backend, Labeling(codes, self.given.names, has_missing=True))
        groups, labeling = self.clusters.groups, self.given.labeling
        self.groups = groups.with_weights(weights.values) if weights else groups
        self.n_given = weights.total if weights else len(labeling)
        self.n_labelled = self.n_given - labeling.count_missing()
        if weights and labeling.has_missing:
            self.n_labelled = float(
                (weights.values * (self.backend.asarray(labeling.values) != MISSING)).sum()
            )

    @cached_property
    def n_clustered(self) -> float:
        """The number or the weight of the samples in clusters."""
        is_weighted = self.groups.weights is not None and len(self.groups.sizes)
        return float(self.groups.masses.sum()) if is_weighted else int(self.groups.starts[-1])

    @cached_property
    def has_undeclared_noise(self) -> bool:
        """Whether a cluster has the label that density-based methods give to noise."""
        labeling, values = self.clusters.labeling, self.clusters.values
        candidates = (labeling.value_of(label) for label in (-1, "-1", "-1.0"))
        return self._noise is None and any(
            (values == value).any() for value in candidates if value is not None
        )

    def why_undefined(self) -> str | None:
        """Say why the clusters cannot be compared with each other. A weight above 1 counts as copies."""
        groups, k, n = self.groups, len(self.groups.sizes), int(self.groups.starts[-1])
        if k >= 2 and (k < n or (groups.weights is not None and float(groups.masses.max()) > 1)):
            return None
        reason = (
            f"Number of labels is {k}. Valid values are 2 to n_samples - 1 (inclusive), and n_samples is {n}"
        )
        left_out = (
            "noise and missing labels" if groups.weights is None else "noise, missing labels and zero weights"
        )
        return reason if n == len(groups.codes) else f"{reason} without {left_out}"

    @cached_property
    def units(self) -> Array:
        """A power of two near each cluster's mean weight, or None if all those are ordinary."""
        if self.groups.weights is None:
            return None
        means = self.backend.to_host(self.groups.masses) / self.groups.sizes
        if means.min() > 1 / _ORDINARY_WEIGHT and means.max() < _ORDINARY_WEIGHT:
            return None
        return self.backend.asarray(np.ldexp(0.5, np.frexp(np.maximum(means, 1e-323))[1]))

    def in_units(self, units: Array) -> Groups:
        """Return the groups with each weight in the unit of its cluster."""
        if units is None:
            return self.groups
        xp, codes = self.backend.xp, self.groups.codes
        return self.groups.with_weights(xp.where(codes < 0, 0, self.groups.weights) / units[codes])

    @cached_property
    def accompanied(self) -> Groups:
        """The groups as the silhouette reads them: in `units`, and with each row's `company`."""
        groups, xp, weights = self.groups, self.backend.xp, self.groups.weights
        if weights is None:
            return groups
        left_out, masses = xp.minimum(weights, 1), groups.masses[groups.codes]
        company = masses - left_out
        # The subtraction cancels for a row that is most of its cluster, so the rest is summed by itself.
        if (is_most := (2 * weights > masses) & (groups.codes >= 0)).any():
            rest = groups.sums((~is_most).astype(np.float64))[groups.codes]
            company = xp.where(is_most, rest + (weights - left_out), company)
            if (is_most & (company > 0) & (company * _MOST_LOPSIDED < weights) & (weights <= 1)).any():
                raise ValueError(
                    f"sample_weight: one sample outweighs the rest of its cluster by over {_MOST_LOPSIDED:g} "
                    "times, which is too much for a mean over the others. "
                    "Round the smallest weights to 0."
                )
        found = copy.copy(self.in_units(self.units))
        found.company = (
            company
            if self.units is None
            else xp.where(groups.codes < 0, 0, company) / self.units[groups.codes]
        )
        return found

    def mean(self, values: Array) -> float:
        """Average a number for each row in `groups.order` over the labelled samples. Noise counts as 0."""
        if self.groups.weights is not None:
            return float((values * (self.groups.weights[self.accompanied.order] / self.n_labelled)).sum())
        return float(values.sum()) / self.n_labelled
