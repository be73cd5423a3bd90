"""Times calls: ours as they are, and a peer's on as much of the input as its time allows."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .datasets import Inputs
from .machines import Host
from .peers import Peer
from .tasks import Task

_SHORTEST_TOTAL = 0.2  # seconds; quick calls repeat until they fill this
_USUAL_REPEATS = 5
LONG_SECONDS = 20  # a first call this long is not repeated, since warming up is a small part of it


class PeerRun(NamedTuple):
    inputs: Inputs
    value: Any
    work: float  # as a share of the whole task
    seconds: float


class PeerTiming(NamedTuple):
    largest: PeerRun
    seconds: float  # for the whole task
    note: str


def timed(machine: Host, call: Callable[[], Any]) -> tuple[Any, float]:
    machine.synchronize()
    start = time.perf_counter()
    value = call()
    machine.synchronize()
    return value, time.perf_counter() - start


def repeated(machine: Host, call: Callable[[], Any], first: float, budget: float) -> list[float]:
    """The time of a first warm call, and of as many more as are useful and fit in `budget` seconds."""
    times, total = [first], first
    while (len(times) < _USUAL_REPEATS or total < _SHORTEST_TOTAL) and total + times[-1] <= budget:
        times.append(timed(machine, call)[1])
        total += times[-1]
    return times


def time_peer(machine: Host, peer: Peer, task: Task, inputs: Inputs, budget: float) -> PeerTiming:
    """Climbs through larger and larger shares of the work, while the next one fits in `budget` seconds."""
    solve = peer.solver(task)
    runs: list[PeerRun] = []
    spent, note = 0.0, ""
    for work, make_part in _shares(task, inputs):
        if len(runs) >= 2 and spent + extrapolate(runs[-1], work) > budget:
            break
        part = make_part()
        call = partial(solve, *peer.prepare(part))
        if not runs:
            call()  # imports, compilation and first allocations are not held against it
        try:
            value, seconds = timed(machine, call)
        except (MemoryError, RuntimeError) as error:  # PyTorch's lack of memory is a RuntimeError
            if len(runs) < 2:
                raise
            note = f"{type(error).__name__} at a larger size"
            break
        runs.append(PeerRun(part, value, work, seconds))
        spent += seconds
    if runs[-1].work < 1:
        if not note:  # one slow run would be multiplied many times over
            runs[-1] = runs[-1]._replace(seconds=min(runs[-1].seconds, timed(machine, call)[1]))
        return PeerTiming(runs[-1], extrapolate(runs[-1], 1), note)
    left = min(budget - spent + runs[-1].seconds, machine.repeat_seconds)
    return PeerTiming(runs[-1], statistics.median(repeated(machine, call, runs[-1].seconds, left)), note)


def extrapolate(run: PeerRun, work: float) -> float:
    """Scale a run by the peer's known growth. A slope fitted to two noisy runs can be off by any factor."""
    return run.seconds * work / run.work


def _shares(task: Task, inputs: Inputs) -> list[tuple[float, Callable[[], Inputs]]]:
    thinning = task.thinning
    if thinning is None:
        return [(1.0, lambda: inputs)]
    size = thinning.size(inputs)
    return [
        ((len(range(0, size, step)) / size) ** thinning.order, partial(thinning.apply, inputs, step))
        for step in thinning.steps(inputs)
    ]
