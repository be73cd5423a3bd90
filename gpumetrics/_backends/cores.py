"""Decides how many threads a call may use."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path

_limit: ContextVar[int | None] = ContextVar("gpumetrics thread limit", default=None)


@contextlib.contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Apply `n_jobs` to every back end that is chosen inside, such as the one that hashes labels."""
    token = _limit.set(_limit.get() if n_jobs is None else _threads_for(n_jobs))
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    return _limit.get() or _usable_cores()


def _threads_for(n_jobs: int) -> int:
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a non-zero integer, or None for every core, not {n_jobs!r}.")
    cores = _usable_cores()
    return min(n_jobs, cores) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, cpu_quota() or cores, int(os.environ.get("NUMBA_NUM_THREADS") or cores)))


@functools.cache
def cpu_quota(root: str = "/") -> int | None:
    """Return how many cores' worth of CPU time Linux control groups allow, if they set a limit.

    A container sees all of the host's cores, but threads beyond its quota only get it throttled.
    """
    quotas = []
    for line in _words(Path(root, "proc/self/cgroup")):
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 2 names no controllers, and keeps the quota and the period in one file.
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = Path(root, "sys/fs/cgroup", controllers, group)
            numbers = [word for name in names for word in _words(folder / name)]
            if len(numbers) == 2 and numbers[0].isdecimal():
                quotas.append(math.ceil(int(numbers[0]) / int(numbers[1])))
    return min(quotas, default=None)


def _words(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).split()
    except OSError:
        return []
