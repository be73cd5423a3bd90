"""What the ways of measuring clusters are asked for, and what they return."""

from fractions import Fraction
from typing import NamedTuple


class Wanted(NamedTuple):
    separation: bool
    diameter: bool


class Extent(NamedTuple):
    """Holds the least separation and the greatest diameter. One that nobody wants may have any value.

    So may the diameter where the separation is 0.
    """

    separation: float
    diameter: float
    scale: float = 1.0  # The lengths are this multiple of those in X.
    power: int = 1  # Distances under the metric are this power of the lengths.

    def shortest(self, wanted: Wanted) -> float:
        return min(length for length, is_wanted in zip(self[:2], wanted, strict=True) if is_wanted)

    def distance(self, length: float) -> Fraction:
        """Convert to the unit of X, which may be beyond the range of floats."""
        return (Fraction(length) / Fraction(self.scale)) ** self.power
