"""A first call survives Ctrl-C and a fork, whatever the process has or has not imported."""

import os
import signal
import threading
import time

import pytest

from gpumetrics._backends.loading import uninterrupted
from gpumetrics._caching import cached_property
from tests.processes import output_of

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork and no alarms")

INTERRUPT_AGAIN_AND_AGAIN = """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
call, interrupts = lambda: gm.contingency_matrix([0, 0, 1], [0, 1, 1], sparse=True).nnz, 0
for _ in range(400):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.03)
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
        break
    except KeyboardInterrupt:
        interrupts += 1
print(call(), interrupts > 2)
"""


def test_interrupts_all_through_the_first_call():
    assert output_of(INTERRUPT_AGAIN_AND_AGAIN) == "3 True"


def test_an_error_in_the_loader_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        uninterrupted(divmod, 1, 0)


def in_a_child(function):
    """The function's result in a forked child, or minus the number of the alarm that ends a hung one."""
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            os._exit(function())
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_fork_waits_for_the_compiler():
    compiler_lock, started = threading.Lock(), threading.Event()

    def compile_slowly():
        with compiler_lock:
            started.set()
            time.sleep(0.1)

    threading.Thread(target=uninterrupted, args=(compile_slowly,)).start()
    started.wait()
    assert in_a_child(lambda: uninterrupted(lambda: 7 + compiler_lock.locked())) == 7


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_child_computes_a_property_that_another_thread_was_computing():
    started, may_end = threading.Event(), threading.Event()

    class Slow:
        @cached_property
        def value(self):
            if not started.is_set():
                started.set()
                may_end.wait(60)
            return 7

    threading.Thread(target=lambda: Slow().value).start()
    started.wait()
    found = in_a_child(lambda: Slow().value)
    may_end.set()
    assert found == 7


def test_dask_points_before_distributed_is_imported():
    pytest.importorskip("dask")
    script = """
import dask, dask.array as da
seen = []
def watch(chunk):
    seen.append(dask.config.get("distributed.admin.large-graph-warning-threshold", "10MB"))
    return chunk
X = da.from_array(np.array([[0.0], [1], [5], [6]]), 2).map_blocks(watch, meta=np.empty((0, 1)))
print(round(gm.silhouette_score(X, [0, 0, 1, 1]) * 99, 9), set(seen))
"""
    assert output_of(script) == "79.0 {'10MB'}"


def test_arrow_labels_need_no_pandas():
    script = """
import sys
class WithoutPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, WithoutPandas())
import pyarrow as pa
print(gm.compare(pa.array([7, 7, None, 9]), pa.array(list("aabb")), missing="drop").mapping())
"""
    assert output_of(script) == "{'a': 7, 'b': 9}"
