"""One row of the benchmark, what was measured for it, and whether that meets its targets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .datasets import Recipe
from .peers import Peer
from .tasks import Task

K, M = 1_000, 1_000_000
QUICK_ENOUGH = 1e-3  # seconds, under which a call need not be twice as fast as any peer


def short(count: int) -> str:
    for unit, suffix in ((K * M, "B"), (M, "M")):
        if count >= unit:
            return f"{count // unit}{suffix}"
    return f"{count:,}"


@dataclass(frozen=True)
class Case:
    name: str
    task: Task
    recipe: Recipe
    peers: Mapping[Peer, float] = field(default_factory=dict)  # the speed-up wanted over each
    seconds: float | None = None  # the time to stay under
    or_seconds: float | None = None  # a time so short that the speed-ups no longer matter
    memory: bool = False  # whether to measure the peak, and hold it to the bound
    cap: int | None = None  # the GPUMETRICS_MEMORY that the task sets, in bytes, which is then that bound
    new_process: Literal["import", "warm cache", "cold cache"] | None = None
    section: str = ""
    headline: int | None = None  # its place among the rows that the page opens with


@dataclass
class PeerResult:
    name: str
    target: float
    status: Literal["right", "wrong value", "absent", "failed", "not run"]
    seconds: float | None = None
    ratio: float | None = None
    scaled: str = ""  # how `seconds` was extrapolated, if it was
    note: str = ""


@dataclass
class Result:
    name: str
    section: str = ""
    headline: int | None = None
    commit: str = ""
    verdict: Literal["met", "missed", "not judged", "failed"] = "failed"
    error: str = ""
    checked: str = ""
    value: float | None = None  # the mean, for a batch
    seconds: float | None = None
    repeats: int = 0
    floor: str = ""
    floor_seconds: float | None = None
    target_seconds: float | None = None
    or_seconds: float | None = None
    peak_bytes: int | None = None
    allowed_bytes: int | None = None
    peers: list[PeerResult] = field(default_factory=list)

    def judge(self) -> None:
        """A peer that is absent or wrong decides nothing."""
        assert self.seconds is not None
        quick_enough = self.or_seconds is not None and self.seconds < self.or_seconds
        met = [
            quick_enough or peer.ratio >= peer.target
            for peer in self.peers
            if peer.status == "right" and peer.ratio is not None
        ]
        if self.target_seconds is not None:
            met.append(self.seconds <= self.target_seconds)
        if self.peak_bytes is not None and self.allowed_bytes is not None:
            met.append(self.peak_bytes <= self.allowed_bytes)
        complete = met and all(peer.status != "not run" for peer in self.peers)
        self.verdict = "missed" if not all(met) else "met" if complete else "not judged"
