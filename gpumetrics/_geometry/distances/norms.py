"""Distances under a norm, which tiles compute from a working copy of X."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ..._backends import Array
from ..._backends.groups import Groups
from ..._backends.work import Norm, Pairs
from ..._caching import cached_property
from ..._inputs.points import has_few_bits
from ..._streaming.rows import Rows
from ..centroids import centroids
from ..costs import FAR_PAIRS, GAMBLE, REMOTE_GAMBLE, ROUND_SECONDS, Problem
from ..scales import has_values_below, power_of_two_scale, scaled
from .sphere import Sphere

Result = TypeVar("Result")

_WIDEST_SINGLE = 2**14  # Longer float32 sums can drift past the promised accuracy.


class Precision(NamedTuple):
    dtype: np.dtype
    exponent: int  # The largest coordinate is scaled to just below 2**exponent.
    floor: float  # In one dimension, shorter distances may have lost digits to underflow.
    margin: float  # This is well above the relative rounding error of a squared distance.


SINGLE = Precision(np.dtype(np.float32), 48, 2.0**-39, 1e-4)
DOUBLE = Precision(np.dtype(np.float64), 480, 2.0**-471, 1e-9)
UNSQUARED = Precision(np.dtype(np.float64), 940, 0.0, 1e-9)  # It squares nothing, and so has no bounds.
DOUBLE_DOUBLE = Precision(np.dtype(np.float64), 480, 2.0**434, 1e-9)
# Unit rows move by up to 2**-24 as they are rounded to float32, so two chords this close may swap.
ROUNDED = Precision(np.dtype(np.float32), 48, 2.0**47 * 2.0**-22, 1e-4)


def suits_float32(X: Rows) -> bool:
    return has_few_bits(X.dtype) and X.shape[1] <= _WIDEST_SINGLE


@dataclasses.dataclass(eq=False)
class NormDistances:
    """The first kind of distances: a norm of the difference of two rows.

    No magnitude in X is above `largest`.
    """

    X: Rows
    largest: float
    norm: Norm
    p: float = 2.0
    sphere: Sphere | None = None  # Under ARC, X holds points on the unit sphere, and these are their angles.

    def __post_init__(self) -> None:
        if math.log2(d := self.X.shape[1]) > 480 * self.p:
            raise ValueError(f"p={self.p} makes distances overflow in {d} dimensions. Use a larger p.")
        # The first is the fastest that is accurate enough. Below p = 1, the root magnifies rounding errors.
        fastest = [SINGLE, DOUBLE] if suits_float32(self.X) else [DOUBLE, UNSQUARED]
        self.precisions = [DOUBLE] if self.p < 1 or self.sphere else fastest

    def space(self, groups: Groups, precision: Precision) -> "Space":
        norm = Norm.MINKOWSKI if precision is UNSQUARED and self.norm == Norm.EUCLIDEAN else self.norm
        scale = power_of_two_scale(self.largest, precision.exponent)
        return Space(
            self.X, groups, norm, scale if self.sphere else self.p, precision, scale, sphere=self.sphere
        )

    def problem(self, sizes: np.ndarray) -> Problem:
        return self._problem._replace(sizes=sizes, n=int(sizes.sum()))

    @cached_property
    def _problem(self) -> Problem:
        return _problem(self.X, self.precisions[0], self.norm, self.p, self.sphere, np.empty(0, int))


class Spaces:
    """Computes in the fastest precision, and again in a wider one if the data's range was too wide for it."""

    def __init__(self, distances: NormDistances, groups: Groups) -> None:
        self._distances, self._wider = distances, distances.precisions[1:]
        self.current = distances.space(groups, distances.precisions[0])

    def compute(self, attempt: Callable[["Space"], tuple[Result, float]]) -> Result:
        """`attempt` returns its result, and the shortest distance whose digits matter to that."""
        result, shortest = attempt(self.current)
        return attempt(self.current)[0] if self.widen_for(shortest) else result

    def widen_for(self, shortest: float) -> bool:
        """Move to the wider precision if a distance this short needs it, and say whether it did."""
        if not self._wider or self.current.resolves(shortest):
            return False
        self.current.release()
        self.current = self._distances.space(self.current.original_groups, self._wider.pop())
        return True


@dataclasses.dataclass(eq=False)
class Space:
    """Holds the working copy of X for one clustering and one precision.

    Its `points` are the rows that are in a cluster, sorted by cluster, so that each cluster is a range of
    columns. They are scaled by a power of two, so that no square overflows. `groups` describes the sorted
    points, and `original_groups` the rows of X. Every plan works in these positions and in this unit.
    """

    X: Rows
    original_groups: Groups
    norm: Norm
    p: float
    precision: Precision
    scale: float
    low: Rows | None = None  # If X holds the high words of double-doubles, these are the low words.
    sphere: Sphere | None = None

    def __post_init__(self) -> None:
        self.backend, self.groups = self.X.backend, self.original_groups.sorted()
        self.n, self.d, self.k = int(self.groups.starts[-1]), self.X.shape[1], len(self.groups.sizes)
        self.has_bounds = self.precision is not UNSQUARED and (self.norm != Norm.MINKOWSKI or self.p >= 1)
        self.is_remote = self.X.store.is_remote
        norm = self.norm if self.low is None else Norm.MINKOWSKI
        self.problem = _problem(self.X, self.precision, norm, self.p, self.sphere, self.groups.sizes)
        self.has_few_bits = self.sphere.has_few_bits if self.sphere else has_few_bits(self.X.dtype)
        self.has_chords = self.norm in (Norm.EUCLIDEAN, Norm.ARC)  # No distance is below the Euclidean one.
        self.ranks_are_squares = norm == Norm.EUCLIDEAN
        self.shortest = self.precision.floor * math.sqrt(self.d)  # Underflow spares any longer distance.
        self.rates = self.problem.rates
        self.gamble = REMOTE_GAMBLE if self.is_remote else GAMBLE
        # Remote workers need enough work in a round to repay the trip.
        self.round_seconds = ROUND_SECONDS * (4 * self.X.store.slots if self.is_remote else 1)

    @cached_property
    def points(self) -> Rows:
        return self._sorted(self.X)

    @cached_property
    def tile_weights(self) -> Array:
        return None if self.groups.weights is None else self.groups.weights.astype(self.precision.dtype)

    def release(self) -> None:
        """Free the working copy, to make room for another. It is made again if it is needed."""
        self.__dict__.pop("points", None)
        self.__dict__.pop("low_points", None)

    def resolves(self, length: float) -> bool:
        """Whether a distance this short has kept its digits, or is truly 0."""
        # Distinct floats differ by at least their precision, so only tiny values can be so close.
        tiny = self.shortest * 2 / float(np.finfo(self.precision.dtype).eps) / self.scale
        return length >= self.shortest or not has_values_below(self.X, tiny)

    @property
    def centres(self) -> Array:
        """The centroids, rounded to the type of the points."""
        return self._centres_and_drifts[0]

    @property
    def drifts(self) -> Array:
        """The distance by which rounding moved each coordinate of each centre."""
        return self._centres_and_drifts[1]

    def pairs(self) -> Pairs:
        if self.low is None:
            return Pairs(self.points, self.points, self.norm, self.p)
        return Pairs(self.points, self.points, Norm.MINKOWSKI, 2.0, self.low_points, self.low_points)

    def ranking_pairs(self) -> Pairs:
        """Return a source for finding the least or the greatest distance, which needs no square roots."""
        pairs = self.pairs()
        return pairs._replace(norm=Norm.SQUARED) if pairs.norm == Norm.EUCLIDEAN else pairs

    def distance_of(self, rank: float) -> float:
        """Turn a value of `ranking_pairs` into a distance."""
        return math.sqrt(rank) if self.ranks_are_squares else rank

    def cluster_pairs(self) -> Pairs:
        """Return a source for work lists in which each item's columns lie in one cluster."""
        pairs = self.pairs()
        if not self.backend.gains_from_centres(pairs):
            return pairs
        return pairs._replace(centres=self.centres, right_codes=self.groups.codes)

    def centre_pairs(self, points: Rows | None = None) -> Pairs:
        """Pair these points, or ours, with the centres. Euclidean distances and chords stay squared."""
        points = self.points if points is None else points
        norm = Norm.SQUARED if self.has_chords else self.norm
        return Pairs(points, self.centres.astype(points.dtype, copy=False), norm, self.p)

    @cached_property
    def low_points(self) -> Rows | None:
        return None if self.low is None else self._sorted(self.low)

    @cached_property
    def _centres_and_drifts(self) -> tuple[Array, Array]:
        anchors, offsets = centroids(self.points, self.groups)
        centres = (anchors + offsets).astype(self.precision.dtype)
        return centres, abs((anchors - centres) + offsets)

    def _sorted(self, X: Rows) -> Rows:
        return scaled(X, self.scale, self.precision.dtype, self.original_groups.order)


def _problem(
    X: Rows, precision: Precision, norm: Norm, p: float, sphere: Sphere | None, sizes: np.ndarray
) -> Problem:
    backend, d, no_rows = X.backend, X.shape[1], np.empty((0, X.shape[1]), precision.dtype)
    pairs = Pairs(no_rows, no_rows, norm, p)
    rates = backend.rates(pairs)
    by_cluster = (
        backend.rates(pairs._replace(centres=no_rows)) if backend.gains_from_centres(pairs) else rates
    )
    if X.store.is_remote:
        rates = rates._replace(step_seconds=X.store.step_seconds)
    smooth_axes = 2 if sphere else d if norm == Norm.EUCLIDEAN else 0
    far_pairs = FAR_PAIRS.get(
        (smooth_axes, sphere.has_few_bits if sphere else has_few_bits(X.dtype)), math.inf
    )
    return Problem(rates, by_cluster, sizes, int(sizes.sum()), d, backend.workspace, far_pairs)
