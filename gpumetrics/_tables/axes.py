"""Finds how labels index a table: by their offset from the least, so that compact integers need no sort."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import LOW, NOISE, SOURCE, SPAN, joined_bounds
from .._inputs.encoding import factorize
from .._inputs.labeling import Labeling

# A sample of 4,096 labels all but surely holds both ends of a range of 256. A wrong guess shows in the count.
_SAMPLE = 4096
_WIDEST_GUESS = 256
_SHORTEST_GUESSED = 2**18
_SECONDS_PER_SAMPLE = 1e-9  # to count one sample into one table, on one core


class NeedsCodes(Exception):
    """Labels that may not be copied are of no use as they are, so they have to be counted in pieces."""


class Stack(NamedTuple):
    """Labelings of the same samples, one per row."""

    values: Array
    noise: Sequence[int | None]  # each row's value for noise
    has_missing: Sequence[bool]

    @classmethod
    def of(cls, labeling: Labeling, noise: Any = None) -> "Stack":
        return cls(labeling.values[None], (labeling.value_of(noise),), (labeling.has_missing,))


class Axes(NamedTuple):
    """A stack with an axis for each row, as `label_loops` defines them."""

    values: Array
    fields: np.ndarray
    is_guess: bool = False  # the ranges come from a sample, so labels may lie outside them
    originals: np.ndarray | None = None  # if a single row was renumbered, its value at each position

    @classmethod
    def of_codes(
        cls, codes: Array, span: int, noise: int = -1, originals: np.ndarray | None = None
    ) -> "Axes":
        return cls(codes[None], np.array([[0, 0, span, noise]], np.int64), originals=originals)

    @property
    def span(self) -> int:
        """Of the first axis."""
        return self.fields.item(0, SPAN)

    def row(self, index: int) -> "Axes":
        fields = self.fields[index : index + 1].copy()
        fields[0, SOURCE] = 0
        return Axes(self.values[index : index + 1], fields, self.is_guess)

    def values_at(self, positions: np.ndarray) -> np.ndarray:
        """The labeling's values at these positions of the first axis."""
        if self.originals is not None:
            return self.originals[positions]
        return (positions + self.fields.item(0, LOW)).astype(self.values.dtype, copy=False)


def counting_seconds(n_tables: int, n_samples: int) -> float:
    """An estimate for `select_backend` and for progress."""
    return n_tables * n_samples * _SECONDS_PER_SAMPLE


def find_axes(backend: Backend, stack: Stack, may_guess: bool = False, may_recode: bool = True) -> Axes:
    return axes_of_each(backend, [stack], may_guess, may_recode)[0]


def axes_of_each(backend: Backend, stacks: Sequence[Stack], may_guess: bool, may_recode: bool) -> list[Axes]:
    """Stacks of one shape are scanned together, so that a GPU is waited for once.

    With `may_guess`, long rows of few labels are only sampled, which saves one of the two passes. Without
    `may_recode`, raises NeedsCodes where it would number the samples anew.
    """
    placed = [_placed(backend, stack.values) for stack in stacks]
    m, n = placed[0].shape
    if n == 0:
        return [
            Axes(values, _fields([[0, 0]] * m, stack)) for values, stack in zip(placed, stacks, strict=True)
        ]
    guesses: list[list[list[int]] | None] = [None] * len(stacks)
    if may_guess and n >= _SHORTEST_GUESSED and m * n >= 2 * backend.samples_per_call:
        sampled = _bounds(backend, [_sample(backend, values) for values in placed])
        guesses = [bounds if _widest(bounds) < _WIDEST_GUESS else None for bounds in sampled]
    unknown = [values for values, guess in zip(placed, guesses, strict=True) if guess is None]
    scanned = iter(_bounds(backend, unknown) if unknown else ())
    axes = []
    for stack, values, guess in zip(stacks, placed, guesses, strict=True):
        bounds = guess or next(scanned)
        if _widest(bounds) < min(2 * n + 1024, 2**31 - 1):
            axes.append(Axes(values, _fields(bounds, stack), is_guess=guess is not None))
        elif may_recode:
            axes.append(_renumbered(backend, stack._replace(values=values)))
        else:
            raise NeedsCodes
    return axes


def hashed(labels: Array) -> tuple[Axes, np.ndarray]:
    """An axis in no order for integers of any range, and the label at each position."""
    positions, distinct = factorize(labels)
    return Axes.of_codes(positions, len(distinct)), distinct


def count_labels(backend: Backend, axes: Axes, shows_progress: bool = False) -> Array:
    """The number of samples at each position of the first axis."""
    total = None
    for _, (block,) in blocks(backend, axes.values, tables=int(shows_progress)):
        counts = backend.count_labels(block, axes.fields[0])
        total = counts if total is None else backend.xp.add(total, counts, out=total)
    return backend.xp.zeros(axes.span, np.int64) if total is None else total


def look_up(backend: Backend, axes: Axes, lookup: Array, codes: Array = None) -> Array:
    """`lookup[position]` for each sample of the first row, as int32, and -1 for missing ones."""
    codes = backend.xp.empty(axes.values.shape[1], np.int32) if codes is None else codes
    for part, (block,) in blocks(backend, axes.values):
        backend.look_up(block, axes.fields[0], lookup, codes[part])
    return codes


def ranked(labeling: Labeling, axes: Axes, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The values in use, in sorted order of label, and the rank of each position among them, or -1.

    The ranks are None if they are the positions themselves.
    """
    [positions] = is_used.nonzero()
    values = axes.values_at(positions)
    if (order := labeling.sort_order(values)) is not None:
        positions, values = positions[order], values[order]
    elif len(positions) == len(is_used):
        return values, None
    ranks = np.full(len(is_used), -1)
    ranks[positions] = np.arange(len(positions))
    return values, ranks


def used_by_head(backend: Backend, axes: Axes, length: int) -> int:
    """How many positions the first `length` samples take, which is a cheap lower bound for all."""
    return int(backend.xp.count_nonzero(count_labels(backend, axes._replace(values=axes.values[:, :length]))))


def without_gaps(backend: Backend, axes: Axes, may_recode: bool = True) -> Axes:
    """A single row renumbered, if most of its range is unused, as with labels 0, 1000, 2000."""
    xp, span = backend.xp, axes.span
    if span <= _WIDEST_GUESS:
        return axes
    if axes.values.shape[1] > 16 * span and 2 * used_by_head(backend, axes, 2 * span) > span:
        return axes
    is_used = count_labels(backend, axes) > 0
    if not 0 < 2 * int(xp.count_nonzero(is_used)) <= len(is_used):
        return axes
    if not may_recode:
        raise NeedsCodes
    used = backend.to_host(xp.flatnonzero(is_used))
    codes = look_up(backend, axes, (xp.cumsum(is_used) - 1).astype(np.int32))
    return Axes.of_codes(codes, len(used), _position(used, axes.fields.item(0, NOISE)), axes.values_at(used))


def narrowed(backend: Backend, parts: Sequence[Axes]) -> Axes:
    """One copy of all rows in the smallest dtype, for labels that will be read many times."""
    fields = np.concatenate([part.fields for part in parts])
    dtype = np.min_scalar_type(fields[:, SPAN].max())  # a missing label, -1, wraps to beyond every span
    values = backend.xp.empty((len(fields), parts[0].values.shape[1]), dtype)
    first = 0
    for part in parts:
        for samples, (block,) in blocks(backend, part.values):
            values[first : first + len(block), samples] = block
        first += len(part.values)
    if fields[:, LOW].any():
        values -= backend.asarray(fields[:, LOW, None].astype(dtype))
    fields[:, SOURCE], fields[:, LOW] = np.arange(len(fields)), 0
    return Axes(values, fields)


def blocks(
    backend: Backend, *stacks: Array, longest: int = 2**62, tables: int = 0
) -> Iterator[tuple[slice, Sequence[Array]]]:
    """Ranges of samples, with those columns of each stack as the loops need them.

    Stacks that are strided or live elsewhere, such as a memory map read by a GPU, pass through the workspace.
    Each range counts as progress on this many `tables`.
    """
    n = stacks[0].shape[1]
    if all(len(stack) == 1 for stack in stacks):  # a range of several rows would have to be copied
        longest = min(longest, backend.samples_per_step)
    if 0 < n <= longest and all(is_in_place(backend, stack) for stack in stacks):
        yield slice(0, n), stacks
        backend.progress.advance(counting_seconds(tables, n))
        return
    copied = sum(len(s) * s.itemsize for s in stacks if len(s) > 1 or not is_in_place(backend, s))
    length = min(longest, max(1, backend.workspace // (2 * copied))) if copied else longest
    for start in range(0, n, length):
        part = slice(start, min(n, start + length))
        yield part, [_copy(backend, stack[:, part]) for stack in stacks]
        backend.progress.advance(counting_seconds(tables, part.stop - start))


def is_in_place(backend: Backend, values: Array) -> bool:
    return isinstance(values, backend.xp.ndarray) and values.flags.c_contiguous


def _copy(backend: Backend, values: Array) -> Array:
    return backend.xp.ascontiguousarray(backend.asarray(values))


def _placed(backend: Backend, values: Array) -> Array:
    """Copied once, if it has to be copied and fits; otherwise `blocks` copies it on every pass."""
    if is_in_place(backend, values) or values.nbytes > backend.workspace // 2:
        return values
    return _copy(backend, values)


@functools.cache
def _sample_fractions() -> np.ndarray:
    """Both ends, for sorted labels, and irregular steps between them, for periodic ones."""
    return np.sort(np.append(np.arange(_SAMPLE - 1) * (5**0.5 - 1) / 2 % 1, 1.0))


def _sample(backend: Backend, values: Array) -> Array:
    positions = (_sample_fractions() * (values.shape[1] - 1)).astype(np.int64)
    on_device = backend.name == "cuda" and not isinstance(values, np.ndarray)
    return _copy(backend, values[:, backend.asarray(positions) if on_device else positions])


def _bounds(backend: Backend, stacks: Sequence[Array]) -> list[list[list[int]]]:
    if all(is_in_place(backend, values) for values in stacks):
        return [bounds.tolist() for bounds in backend.label_bounds(*stacks)]
    by_block = [backend.label_bounds(*parts) for _, parts in blocks(backend, *stacks)]
    return [joined_bounds(np.stack(found)).tolist() for found in zip(*by_block, strict=True)]


def _widest(bounds: list[list[int]]) -> int:
    return max([high - low for low, high in bounds])


def _fields(bounds: list[list[int]], stack: Stack) -> np.ndarray:
    fields: list[int] = []
    for source, (low, high) in enumerate(bounds):
        if stack.has_missing[source]:
            low, high = 0, max(high, 0)
        noise = stack.noise[source]
        noise = noise - low if noise is not None and low <= noise <= high else -1
        # The loops subtract modulo 2**64, so the upper half of uint64 may pass as negative.
        fields += source, low if low < 2**63 else low - 2**64, high - low + 1, noise
    return np.array(fields, np.int64).reshape(-1, 4)


def _renumbered(backend: Backend, stack: Stack) -> Axes:
    """For labels too far apart to index anything, such as hashes: each row's ranks instead."""
    codes = backend.xp.empty(stack.values.shape, np.int32)
    fields = np.empty((len(codes), 4), np.int64)
    for source in range(len(codes)):
        unsorted, distinct = hashed(stack.values[source])
        order = np.argsort(distinct)
        originals = distinct[order][1 if stack.has_missing[source] else 0 :]
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(originals) - len(order), len(originals))
        look_up(backend, unsorted, backend.asarray(ranks), codes[source])
        fields[source] = source, 0, max(1, len(originals)), _position(originals, stack.noise[source])
    return Axes(codes, fields, originals=originals)


def _position(values: np.ndarray, value: int | None) -> int:
    found = [] if value is None else np.flatnonzero(values == value).tolist()
    return found[0] if found else -1
