"""Sums weights by cell. Whole weights give int64 counts, and any others float64 sums, in a fixed order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends import Array, Backend, cpu_backend
from .._backends.label_loops import WeightFacts, end_key
from .._inputs.weights import TOO_HEAVY, check_weights

_LIMB_BITS = 21  # A block has at most 2**30 samples, so the float sum of such limbs is exact.


class Weighed(NamedTuple):
    """The occupied cells of one table, on the host."""

    keys: np.ndarray
    sums: np.ndarray
    total: float  # This includes the samples outside the axes. It is an int for whole weights.
    n_outside: int


def weigh_block(
    backend: Backend, stacks: Sequence[Array], layout: np.ndarray, weights: Array, is_dense: bool
) -> Weighed:
    keys, sums, facts = _float_sums(backend, stacks, layout, weights, is_dense)
    check_weights(facts)
    total = facts.total
    if facts.is_whole and total < 2**53:
        sums, total = sums.astype(np.int64), int(total)
    elif facts.is_whole:
        sums, total, whole = np.zeros(len(sums), np.int64), 0, weights.astype(np.uint64)
        for shift in range(0, 64, _LIMB_BITS):
            limbs = whole >> np.uint64(shift) & np.uint64(2**_LIMB_BITS - 1)
            _, limb_sums, limb_facts = _float_sums(backend, stacks, layout, limbs, is_dense)
            sums, total = (
                sums + (limb_sums.astype(np.int64) << shift),
                total + (int(limb_facts.total) << shift),
            )
    if not (is_occupied := sums > 0).all():
        keys, sums = keys[is_occupied], sums[is_occupied]
    return Weighed(keys, sums, checked_total(total), facts.n_outside)


def added(first: Weighed, second: Weighed) -> Weighed:
    total = checked_total(first.total + second.total)
    return Weighed(
        *add_cells(cpu_backend(), first[:2], second[:2]), total, first.n_outside + second.n_outside
    )


def add_cells(
    backend: Backend, first: tuple[Array, Array], second: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Add two sparse tables. If either is fractional, so is the sum, and it is on the host."""
    if first[1].dtype.kind == second[1].dtype.kind == "i":
        return backend.add_cells(first, second)
    keys, sums = (
        np.concatenate(list(map(backend.to_host, parts))) for parts in zip(first, second, strict=True)
    )
    order = np.argsort(keys, kind="stable")  # This merges sorted runs in linear time.
    keys = keys[order]
    [firsts] = np.diff(keys, prepend=-1).nonzero()
    return keys[firsts], np.add.reduceat(sums[order], firsts)


def checked_total(total: float) -> float:
    if total >= 2**63:
        raise ValueError(TOO_HEAVY)
    return total


def _float_sums(
    backend: Backend, stacks: Sequence[Array], layout: np.ndarray, weights: Array, is_dense: bool
) -> tuple[np.ndarray, np.ndarray, WeightFacts]:
    if is_dense and (found := backend.dense_weights(stacks[0], stacks[1], layout, weights)):
        return np.arange(end_key(layout)), *found
    xp, bits = backend.xp, len(weights).bit_length()
    keys = backend.sample_keys(stacks[0], stacks[1], layout).astype(np.int64, copy=False)
    # Each key then ends in its row, which spares a slower argsort.
    if end_key(layout).bit_length() + bits < 63:
        keys <<= bits
        keys |= xp.arange(len(keys))
        backend.sort(keys)
        order = keys & (2**bits - 1)
        keys >>= bits
    else:
        order = xp.argsort(keys, kind="stable")
        keys = keys[order]
    keys, lengths = backend.count_runs(keys)
    keys, sums = backend.to_host(keys), backend.to_host(backend.sum_runs(weights, order, lengths))
    first = int(keys[0] < 0)  # All samples that lie outside the axes have this one key.
    return keys[first:], sums[first:], WeightFacts.of(weights)._replace(n_outside=first and int(lengths[0]))
