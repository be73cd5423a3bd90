"""Finds how labels index a table: by their offset from the least, so that compact integers need no sort."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._backends import Array, Backend
from .._backends.label_loops import LOW, SOURCE, SPAN, joined_bounds
from .._inputs.encoding import factorize
from .._inputs.labeling import MISSING, Labeling
from .._streaming.labels import in_place, is_in_place, stack_blocks

# A sample of 4,096 labels all but surely holds both ends of a range of 256. A wrong guess shows in the count.
_SAMPLE = 4096
WIDEST_GUESS = 256
_SHORTEST_GUESSED = 2**18
_SECONDS_PER_SAMPLE = 1e-9  # One core counts one sample into one table in about this time.


class Stack(NamedTuple):
    """Labelings of the same samples, one in each row."""

    values: Array
    noise: Sequence[int | None]  # This is each row's value for noise.
    has_missing: Sequence[bool]

    @classmethod
    def of(cls, labeling: Labeling, noise: Any = None) -> "Stack":
        return cls(labeling.values[None], (labeling.value_of(noise),), (labeling.has_missing,))


class Axes(NamedTuple):
    """A stack with an axis for each row, as `label_loops` defines them."""

    values: Array
    fields: np.ndarray
    is_guess: bool = False  # The ranges come from a sample, so labels may lie outside them.
    originals: np.ndarray | None = None  # A single row that was given new codes has this value at each.

    @property
    def span(self) -> int:
        """The number of positions on the first axis."""
        return self.fields.item(0, SPAN)

    def row(self, index: int) -> "Axes":
        fields = self.fields[index : index + 1].copy()
        fields[0, SOURCE] = 0
        return Axes(self.values[index : index + 1], fields, self.is_guess)

    def values_at(self, positions: np.ndarray) -> np.ndarray:
        """Return the labeling's values at these positions of the first axis."""
        if self.originals is not None:
            return self.originals[positions]
        return (positions + self.fields.item(0, LOW)).astype(self.values.dtype, copy=False)


def counting_seconds(n_tables: int, n_samples: int = 1) -> float:
    return n_tables * n_samples * _SECONDS_PER_SAMPLE


def find_axes(backend: Backend, *stacks: Stack, may_guess: bool = False) -> list[Axes]:
    """Scan stacks of one shape together, so that a GPU is waited for once.

    With `may_guess`, long rows of few labels are only sampled, which saves one of the two passes. A wrong
    guess shows as uncounted samples, which missing labels would hide.
    """
    placed, (m, n) = [_placed(backend, stack.values) for stack in stacks], stacks[0].values.shape
    known: list[Any] = [None if n else [[0, 0]] * m] * len(stacks)
    is_long = n >= _SHORTEST_GUESSED and m * n >= 2 * backend.samples_per_call
    if may_guess and is_long and not any(any(stack.has_missing) for stack in stacks):
        sampled = _bounds(backend, [_sample(backend, values) for values in placed])
        known = [bounds if _widest(bounds) < WIDEST_GUESS else None for bounds in sampled]
    unknown = [values for values, bounds in zip(placed, known, strict=True) if bounds is None]
    scanned, axes = iter(_bounds(backend, unknown) if unknown else ()), []
    for stack, values, guess in zip(stacks, placed, known, strict=True):
        bounds = guess or next(scanned)
        if _widest(bounds) < min(2 * n + 1024, 2**31 - 1):
            axes.append(Axes(values, _fields(bounds, stack), is_guess=guess is not None))
        else:
            axes.append(_hashed(backend, stack._replace(values=values)))
    return axes


def count_labels(backend: Backend, axes: Axes, seconds: float = 0.0) -> Array:
    """Count the samples at each position of the first axis. Each advances the progress bar by `seconds`."""
    total = None
    for _, (block,) in stack_blocks(backend, axes.values, seconds=seconds):
        counts = backend.count_labels(block, axes.fields[0])
        total = counts if total is None else backend.xp.add(total, counts, out=total)
    return backend.xp.zeros(axes.span, np.int64) if total is None else total


def stacked(backend: Backend, members: Sequence[Axes]) -> Axes:
    """Copy all rows into one stack of the smallest dtype, for labels that will be read many times."""
    fields = np.concatenate([axes.fields for axes in members])
    dtype = np.min_scalar_type(fields[:, SPAN].max())  # A missing label, -1, wraps to beyond every span.
    values, first = backend.xp.empty((len(fields), members[0].values.shape[1]), dtype), 0
    for axes in members:
        for samples, (block,) in stack_blocks(backend, axes.values):
            values[first : first + len(block), samples] = block
        first += len(axes.values)
    if fields[:, LOW].any():
        values -= backend.asarray(fields[:, LOW, None].astype(dtype))
    fields[:, SOURCE], fields[:, LOW] = np.arange(len(fields)), 0
    return Axes(values, fields)


def _placed(backend: Backend, values: Array) -> Array:
    """Copy a stack once if it has to be copied and fits. Otherwise every pass copies it in blocks."""
    return values if values.nbytes > backend.workspace // 2 else in_place(backend, values)


@functools.cache
def _sample_fractions() -> np.ndarray:
    """A golden-ratio sequence misses no period in the labels, and holds both ends, for sorted ones."""
    return np.sort(np.append(np.arange(_SAMPLE - 1) * (5**0.5 - 1) / 2 % 1, 1.0))


def _sample(backend: Backend, values: Array) -> Array:
    positions = (_sample_fractions() * (values.shape[1] - 1)).astype(np.int64)
    on_device = backend.name == "cuda" and not isinstance(values, np.ndarray)
    return in_place(backend, values[:, backend.asarray(positions) if on_device else positions])


def _bounds(backend: Backend, stacks: Sequence[Array]) -> list[list[list[int]]]:
    if all(is_in_place(backend, values) for values in stacks):
        return [bounds.tolist() for bounds in backend.label_bounds(*stacks)]
    by_block = [backend.label_bounds(*blocks) for _, blocks in stack_blocks(backend, *stacks)]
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


def _hashed(backend: Backend, stack: Stack) -> Axes:
    """Labels too far apart to index anything, such as hashes, get codes in no particular order."""
    rows, fields = [], []
    for source, (noise, has_missing) in enumerate(zip(stack.noise, stack.has_missing, strict=True)):
        codes, originals = factorize(stack.values[source])
        if has_missing:
            codes[stack.values[source] == MISSING] = MISSING
        rows.append(backend.asarray(codes.astype(np.int32, copy=False)))
        fields.append((source, 0, len(originals), position_of(originals, noise)))
    values = backend.xp.stack(rows) if rows[1:] else rows[0][None]
    return Axes(values, np.array(fields, np.int64), originals=originals)


def position_of(values: np.ndarray, value: object) -> int:
    """Return the position of a label among distinct ones, or -1 if it is absent or None."""
    found = [] if value is None else np.flatnonzero(values == value).tolist()
    return found[0] if found else -1
