"""The threads that help a call: order, errors, reuse, and what they leave behind."""

import os
import threading
import time
import weakref

import numpy as np
import pytest

from gpumetrics._backends import thread_pool


def helpers():
    return {thread for thread in threading.enumerate() if thread.name == "gpumetrics"}


def helpers_leave():
    for thread in helpers():
        thread.join(10)
    return not helpers()


def threads_of_one_map(count):
    """No task ends before all have started, so each has a thread of its own."""
    barrier = threading.Barrier(count, timeout=10)

    def meet(_):
        barrier.wait()
        return threading.current_thread()

    return set(thread_pool.map_with_helpers(meet, range(count), count - 1))


def test_results_keep_the_order_of_the_tasks():
    def square(task):
        time.sleep(task % 3 * 1e-3)
        return task * task

    assert thread_pool.map_with_helpers(square, range(40), 3) == [task * task for task in range(40)]


def test_helpers_serve_the_next_call_and_then_leave(monkeypatch):
    assert helpers_leave()
    monkeypatch.setattr(thread_pool, "_IDLE_SECONDS", 1.0)
    first = threads_of_one_map(3)
    assert len(first) == 3
    assert threads_of_one_map(3) == first
    assert helpers_leave()


def test_a_call_that_meets_a_leaving_helper_is_served(monkeypatch):
    monkeypatch.setattr(thread_pool, "_IDLE_SECONDS", 2e-4)
    for pause in np.random.default_rng(0).uniform(0, 4e-4, 300):
        assert len(threads_of_one_map(2)) == 2
        time.sleep(pause)


@pytest.mark.parametrize("fails_in_the_caller", [True, False])
def test_an_error_stops_the_tasks_and_reaches_the_caller(fails_in_the_caller):
    barrier, caller, started, ended = threading.Barrier(2, timeout=10), threading.current_thread(), [], []

    def task(index):
        started.append(index)
        if index < 2:
            barrier.wait()
        if (threading.current_thread() is caller) == fails_in_the_caller:
            raise KeyError(index)
        time.sleep(0.02)
        ended.append(index)

    with pytest.raises(KeyError):
        thread_pool.map_with_helpers(task, range(1000), 1)
    assert len(ended) == len(started) - 1 < 100


def test_an_idle_helper_keeps_no_array_alive():
    barrier, arrays = threading.Barrier(2, timeout=10), [np.zeros(3), np.zeros(3)]
    kept = weakref.ref(arrays[0])
    thread_pool.map_with_helpers(lambda _: barrier.wait(), arrays, 1)
    del arrays
    assert kept() is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_fork_ends_the_helpers_and_the_child_gets_its_own(monkeypatch):
    assert helpers_leave()
    monkeypatch.setattr(thread_pool, "_IDLE_SECONDS", 60)
    threads_of_one_map(2)
    if (child := os.fork()) == 0:
        try:
            os._exit(len(threads_of_one_map(3)))
        finally:
            os._exit(1)
    assert not helpers()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_a_helper_whose_handover_was_interrupted_leaves(monkeypatch):
    monkeypatch.setattr(thread_pool, "_HANDOVER_SECONDS", 0.01)
    threads_of_one_map(2)
    thread_pool._idle.clear()
    assert helpers_leave()


def test_each_task_runs_once():
    runs = []
    thread_pool.map_with_helpers(runs.append, range(50_000), 4)
    assert sorted(runs) == list(range(50_000))
