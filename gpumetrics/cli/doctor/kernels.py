"""Runs a small case on both back ends, and credits the outcome to the kernels that it launched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._backends.dispatch import declared_kernels
from ..._plans import traced
from .cases import Case, numbers_in

_TOLERANCE = 2e-5  # Each back end is within 1e-5 of the true value on float32 points.


class Outcome(NamedTuple):
    case: str
    kernels: set[str]
    problem: str | None


class Findings(NamedTuple):
    right: int
    calls: int


def check_case(name: str, case: Case) -> Outcome:
    expected = numbers_in(case(backend="cpu"))
    with traced() as ran:
        try:
            found = numbers_in(case(backend="cuda"))
        # It may be the compiler's, the driver's, or one that wrong numbers led to.
        except Exception as error:
            return Outcome(name, set(ran["kernel"]), " ".join(f"{type(error).__name__}: {error}".split()))
    return Outcome(name, set(ran["kernel"]), _difference(found, expected))


def tally_by_kernel(outcomes: Sequence[Outcome]) -> dict[str, Findings]:
    """For every declared kernel, count the calls that launched it, and how many of them were right."""
    tallies = {}
    for kernel in declared_kernels():
        problems = [outcome.problem for outcome in outcomes if kernel in outcome.kernels]
        tallies[kernel] = Findings(problems.count(None), len(problems))
    return tallies


def _difference(found: np.ndarray, expected: np.ndarray) -> str | None:
    if found.shape != expected.shape:
        return f"{found.size} numbers on the GPU, {expected.size} on the CPU"
    wrong = np.flatnonzero(~np.isclose(found, expected, _TOLERANCE, _TOLERANCE))
    return f"{found[wrong[0]]:.8g} on the GPU, {expected[wrong[0]]:.8g} on the CPU" if len(wrong) else None
