"""Size-tiered merging, which adds up n partial results without merging any entry over log n times."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

Partial = TypeVar("Partial")
Merge: TypeAlias = Callable[[Partial, Partial], Partial]
Size: TypeAlias = Callable[[Partial], int]


def merge_in_turn(merge: Merge[Partial], partials: Iterable[Partial], size: Size[Partial]) -> Partial:
    """Return the sum of at least one partial result. Those of size 0 are merged as they arrive."""
    tiers: list[Partial] = []
    for partial in partials:
        tiers = with_partial(merge, tiers, partial, size)
    return merged(merge, tiers)


def with_partial(
    merge: Merge[Partial], tiers: Sequence[Partial], partial: Partial, size: Size[Partial]
) -> list[Partial]:
    """Append a partial result, and merge neighbours for as long as their sizes are alike."""
    tiers = [*tiers, partial]
    while len(tiers) > 1 and size(tiers[-2]) <= 2 * size(tiers[-1]):
        tiers.append(merge(tiers.pop(-2), tiers.pop()))
    return tiers


def merged(merge: Merge[Partial], tiers: Sequence[Partial]) -> Partial:
    """Return the sum of the tiers, from the smallest on."""
    return functools.reduce(lambda total, tier: merge(tier, total), reversed(tiers))
