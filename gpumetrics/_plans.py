"""Chooses among plans by their cost, and lets a check force a plan and see which one ran.

A *decision* is a point where several plans give the same result, such as "silhouette" or "diameter". Small
inputs would never choose the plans that are meant for large ones, so the tests and the doctor force them.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import NamedTuple


class _Trace(NamedTuple):
    forced: dict[str, str]
    ran: dict[str, list[str]]


_traces: ContextVar[tuple[_Trace, ...]] = ContextVar("gpumetrics traces", default=())


@contextlib.contextmanager
def traced(**forced: str) -> Iterator[dict[str, list[str]]]:
    """Force these plans in this thread wherever they apply, and yield the plans that run, by decision."""
    trace = _Trace(forced, defaultdict(list))
    token = _traces.set((trace, *_traces.get()))
    try:
        yield trace.ran
    finally:
        _traces.reset(token)


def forced_plan(decision: str) -> str | None:
    return next((trace.forced[decision] for trace in _traces.get() if decision in trace.forced), None)


def may_be_short() -> bool:
    """A short call has no plans to choose among, so forcing any other plan rules it out."""
    return forced_plan("call") == "short" or not any(trace.forced for trace in _traces.get())


def record(decision: str, plan: str) -> None:
    for trace in _traces.get():
        trace.ran[decision].append(plan)


def choose(decision: str, seconds: Mapping[str, float]) -> str:
    """Return the forced plan if it is a candidate, or else the first of the cheapest."""
    plan = forced_plan(decision)
    if plan is None or plan not in seconds:
        plan = min(seconds, key=seconds.__getitem__)
    record(decision, plan)
    return plan
