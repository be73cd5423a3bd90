"""Runs one case: checks our value, then times it, then times and checks each peer."""

import statistics
import traceback
from functools import partial

import numpy as np

from .case import Case, PeerResult, Result
from .datasets import Inputs
from .floors import floor
from .machines import Array, Host, to_host
from .peers import Peer
from .startup import time_new_process
from .tasks import is_close
from .timing import LONG_SECONDS, repeated, time_peer, timed

_BYTES_PER_SAMPLE = 6 * 8  # "a few arrays of length n"
_BYTES_PER_STREAMED_SAMPLE = 128  # all that a cap leaves out, as docs/large-data.md states


def measure(case: Case, machine: Host, peer_seconds: float | None) -> Result:
    """With `peer_seconds=None` no peer runs. A failure is part of the result, so that a run goes on."""
    result = Result(
        case.name, case.section, case.headline, target_seconds=case.seconds, or_seconds=case.or_seconds
    )
    machine.reset()
    machine.release()
    try:
        inputs = case.recipe(machine)
        value, times = _check_and_time(case, machine, inputs, result)
        if case.memory:
            result.peak_bytes = machine.peak_bytes(partial(case.task.run, *inputs))
            result.allowed_bytes = _allowed_bytes(machine, inputs, case.cap)
    except Exception as error:
        traceback.print_exc()
        result.error = _describe(error)
        return result
    result.value, result.repeats = _mean(value), len(times)
    result.seconds = statistics.median(times)
    if not case.new_process:
        result.floor, result.floor_seconds = floor(machine, case.task, inputs)
    for peer in case.peers:
        found = _measure_peer(case, machine, peer, inputs, value, peer_seconds)
        found.ratio = found.seconds and found.seconds / result.seconds
        result.peers.append(found)
    result.judge()
    return result


def _check_and_time(case: Case, machine: Host, inputs: Inputs, result: Result) -> tuple[Array, list[float]]:
    if case.new_process:
        values, times = time_new_process(case, inputs)
        for value in set(values):
            result.checked = case.task.check(inputs, value)
        return values[0], times
    call = partial(case.task.run, *inputs)
    value, first = timed(machine, call)
    result.checked = case.task.check(inputs, value)
    warm = first if first > LONG_SECONDS else timed(machine, call)[1]
    return value, repeated(machine, call, warm, machine.repeat_seconds)


def _measure_peer(
    case: Case, machine: Host, peer: Peer, inputs: Inputs, ours: Array, budget: float | None
) -> PeerResult:
    found = partial(PeerResult, peer.name, case.peers[peer])
    if not peer.is_installed():
        return found("absent")
    if budget is None:
        return found("not run")
    machine.release()
    try:
        run, seconds, note = time_peer(machine, peer, case.task, inputs, budget)
        scaled = ""
        if run.work < 1 and (thinning := case.task.thinning):
            machine.release()
            ours = case.task.run(*run.inputs)
            growth = "linearly" if thinning.order == 1 else "by the square"
            scaled = f"scaled {growth} from {thinning.size(run.inputs):,} {thinning.unit}"
    except Exception as error:
        return found("failed", note=_describe(error))
    if is_close(run.value, ours, peer.tolerance, peer.tolerance):
        return found("right", seconds, scaled=scaled, note=note)
    return found("wrong value", seconds, scaled=scaled, note=f"{_mean(run.value):.6g} for {_mean(ours):.6g}")


def _allowed_bytes(machine: Host, inputs: Inputs, cap: int | None) -> int:
    """One working copy of X, a few arrays of length n, and the workspace; or a cap and those arrays."""
    first = inputs[0]
    if cap is not None:
        return cap + _BYTES_PER_STREAMED_SAMPLE * len(first)
    copy = first.nbytes if first.ndim == 2 else 0
    return copy + _BYTES_PER_SAMPLE * len(first) + machine.workspace_bytes


def _mean(value: Array) -> float:
    return float(np.mean(to_host(value)))


def _describe(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
