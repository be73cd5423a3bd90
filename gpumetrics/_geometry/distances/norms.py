"""The working copy of X: sorted by cluster, and scaled so that no square overflows."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ..._backends import Array, Backend
from ..._backends.point_loops import Groups
from ..._backends.work import Norm, Pairs, Rates
from ..._caching import cached_property
from ..._inputs.metrics import Metric
from ..._inputs.points import is_narrow
from ..._streaming.rows import Deferred
from ..centroids import centroids
from ..matrices import derived, gathered, is_remote, scaling
from ..scales import has_values_below, power_of_two_scale
from ..tiling.work_lists import ROUND_SECONDS

Result = TypeVar("Result")

_WIDEST_SINGLE = 2**14  # longer float32 sums can drift past the promised accuracy

NORMS = {
    "euclidean": Norm.EUCLIDEAN,
    "manhattan": Norm.MANHATTAN,
    "chebyshev": Norm.CHEBYSHEV,
    "minkowski": Norm.MINKOWSKI,
}


class Precision(NamedTuple):
    dtype: np.dtype
    exponent: int  # the largest coordinate is scaled to just below 2**exponent
    floor: float  # shorter distances may have lost digits to underflow, in one dimension
    margin: float  # well above the relative rounding error of a squared distance


SINGLE = Precision(np.dtype(np.float32), 48, 2.0**-39, 1e-4)
DOUBLE = Precision(np.dtype(np.float64), 480, 2.0**-471, 1e-9)
WIDEST = Precision(np.dtype(np.float64), 940, 0.0, 1e-9)  # squares nothing, and so has no bounds
SPLIT = Precision(np.dtype(np.float64), 480, 2.0**434, 1e-9)  # for points that come with remainders


@dataclasses.dataclass(eq=False)
class Space:
    backend: Backend
    X: Array
    original_groups: Groups
    norm: Norm
    p: float
    precision: Precision
    scale: float
    remainders: Array = None  # what rounding took from X; only Euclidean distances between points use them

    def __post_init__(self) -> None:
        self.groups = self.original_groups.sorted()
        self.n, self.d, self.k = int(self.groups.starts[-1]), self.X.shape[1], len(self.groups.sizes)
        self.has_bounds = self.precision is not WIDEST and (self.norm != Norm.MINKOWSKI or self.p >= 1)

    @classmethod
    def of_sorted(
        cls, backend: Backend, groups: Groups, points: Array, centres: Array, precision: Precision
    ) -> "Space":
        """A Euclidean space of some of another's points, with the centres that they have there."""
        space = cls(backend, points, groups, Norm.EUCLIDEAN, 2.0, precision, 1.0)
        space.points, space._centres_and_drifts = points, (centres, None)
        return space

    @cached_property
    def points(self) -> Array:
        """`Deferred` if there is no room for them."""
        return self._sorted(self.X)

    @cached_property
    def _point_remainders(self) -> Array:
        return self._sorted(self.remainders)

    def _sorted(self, X: Array) -> Array:
        dtype = self.precision.dtype
        return derived(self.backend, X, scaling(self.scale, dtype, self.d), dtype, self.original_groups.order)

    def coordinates(self, rows: Array, low: int, high: int) -> Array:
        """`points[rows, low:high]`, for a local X and `rows` of any shape."""
        if not isinstance(self.points, Deferred):
            return self.points[:, low:high][rows]
        dtype, columns = (
            self.precision.dtype,
            Deferred.of(self.points.store.sample[:, low:high], self.X.dtype),
        )
        columns = columns.then(scaling(self.scale, dtype, high - low), dtype, high - low, self.points.order)
        return gathered(self.backend, columns, rows.reshape(-1)).reshape(*rows.shape, high - low)

    def release(self) -> None:
        """Free the working copy, to make room for another. It is made again if it is needed."""
        self.__dict__.pop("points", None)

    @cached_property
    def _centres_and_drifts(self) -> tuple[Array, Array]:
        anchors, offsets = centroids(self.backend, self.points, self.groups)
        centres = (anchors + offsets).astype(self.precision.dtype)
        return centres, abs((anchors - centres) + offsets)

    @property
    def centres(self) -> Array:
        """The centroids, rounded to the type of the points."""
        return self._centres_and_drifts[0]

    @property
    def drifts(self) -> Array:
        """How far rounding moved each coordinate of each centre."""
        return self._centres_and_drifts[1]

    def pairs(self) -> Pairs:
        if self.remainders is None:
            return Pairs(self.points, self.points, self.norm, self.p)
        return Pairs(
            self.points, self.points, Norm.MINKOWSKI, 2.0, self._point_remainders, self._point_remainders
        )

    def ranking_pairs(self) -> Pairs:
        """For finding the least or the greatest distance, which needs no roots on the way."""
        pairs = self.pairs()
        return pairs._replace(norm=Norm.SQUARED) if pairs.norm == Norm.EUCLIDEAN else pairs

    def distance_of(self, rank: float) -> float:
        """From a value of `ranking_pairs`."""
        return math.sqrt(rank) if self.norm == Norm.EUCLIDEAN and self.remainders is None else rank

    def cluster_pairs(self) -> Pairs:
        """For work lists in which each item's columns lie in one cluster."""
        pairs = self.pairs()
        if not self.backend.gains_from_centres(pairs):
            return pairs
        return pairs._replace(centres=self.centres, right_codes=self.groups.codes)

    def centre_pairs(self) -> Pairs:
        """Points against centres. Euclidean distances stay squared."""
        return Pairs(
            self.points, self.centres, Norm.SQUARED if self.norm == Norm.EUCLIDEAN else self.norm, self.p
        )

    @cached_property
    def rates(self) -> Rates:
        rates = self.backend.rates(self.pairs())
        return rates._replace(step_seconds=self.X.store.step_seconds) if is_remote(self.X) else rates

    @property
    def round_seconds(self) -> float:
        """Work to issue before looking at its results. Remote workers need enough to repay the trip."""
        return 4 * ROUND_SECONDS * self.X.store.slots if is_remote(self.X) else ROUND_SECONDS


def precisions(X: Array, metric: Metric) -> list[Precision]:
    """The fastest that is accurate enough, and the one to fall back on."""
    if metric.p < 1:
        return [DOUBLE]  # the rounding error of the sum is raised to the power 1 / p
    return [SINGLE, DOUBLE] if is_narrow(X) and X.shape[1] <= _WIDEST_SINGLE else [DOUBLE, WIDEST]


class Spaces:
    """Computes in the fastest precision, and again in a wider one if the data's range was too wide."""

    def __init__(self, backend: Backend, X: Array, groups: Groups, metric: Metric, largest: float) -> None:
        self._backend, self._X, self._groups, self._metric = backend, X, groups, metric
        self._largest = largest
        if math.log2(X.shape[1]) > 480 * metric.p:
            raise ValueError(
                f"p={metric.p} makes distances overflow in {X.shape[1]} dimensions. Use a larger p."
            )
        self._wider = precisions(X, metric)
        self.current = self._next()

    def compute(self, attempt: Callable[[Space], tuple[Result, float]]) -> Result:
        """`attempt` gives its result and the shortest distance whose digits matter to it."""
        result, shortest = attempt(self.current)
        if self._wider and not self._resolves(shortest):
            self.current.release()
            self.current = self._next()
            result, _ = attempt(self.current)
        return result

    def _next(self) -> Space:
        precision, norm = self._wider.pop(0), NORMS[self._metric.name]
        if precision is WIDEST and norm == Norm.EUCLIDEAN:
            norm = Norm.MINKOWSKI
        scale = power_of_two_scale(self._largest, precision.exponent)
        return Space(self._backend, self._X, self._groups, norm, self._metric.p, precision, scale)

    def _resolves(self, length: float) -> bool:
        precision = self.current.precision
        floor = precision.floor * math.sqrt(self.current.d)
        # Distinct floats differ by at least their precision, so without tiny values the length was truly 0.
        tiny = floor * 2 / float(np.finfo(precision.dtype).eps) / self.current.scale
        return length >= floor or not has_values_below(self._backend, self._X, tiny)
