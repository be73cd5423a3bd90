"""The emulator computes what a card does, and finds planted bugs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.emulator import ORDERS
from tests.emulator import stand_in as xp
from tests.emulator.specimens import INDEXES, run_specimen, specimen

pytestmark = pytest.mark.usefixtures("emulator")


@pytest.fixture(params=ORDERS)
def order(request, emulator, monkeypatch):
    monkeypatch.setattr(emulator, "order", request.param)
    return request.param


def test_shuffles(order):
    indexed, butterfly, down, up = run_specimen("shuffles")
    assert_array_equal(indexed, INDEXES // 8 * 8 + 3)
    assert_array_equal(butterfly, INDEXES ^ 5)
    assert_array_equal(down, np.where(INDEXES % 16 < 13, INDEXES + 3, INDEXES))
    assert_array_equal(up, np.where(INDEXES % 16 >= 3, INDEXES - 3, INDEXES))


def test_votes(order):
    ballots, in_block, *_ = run_specimen("votes")
    assert_array_equal(ballots, np.packbits(INDEXES % 3 == 0, bitorder="little").view(np.int32).repeat(32))
    assert_array_equal(in_block, INDEXES >= 64)


def test_every_thread_runs_once_in_the_order_asked_for(order):
    arrivals = run_specimen("arrival_order").ravel()[1:129]
    assert_array_equal(np.sort(arrivals), INDEXES)
    assert np.array_equal(arrivals, INDEXES) == (order == "forward")
    assert np.array_equal(arrivals, INDEXES[::-1]) == (order == "reverse")


def test_matrix_product(order):
    values = np.random.default_rng(0).integers(-99, 99, 384)
    expected = 5 + values[:256].reshape(16, 16) @ values[256:].reshape(16, 8)
    assert_array_equal(run_specimen("matrix_product", values, start=5)[0], expected.ravel())


def test_halves_round_to_nearest_even():
    values = 4096 + INDEXES
    low, high, *_ = run_specimen("round_to_half", values)
    assert_array_equal(low, values.astype(np.float16))
    assert_array_equal(high, -low)


def test_a_missing_barrier_shows_in_some_order(order):
    expected = INDEXES // 64 * 64
    assert_array_equal(run_specimen("broadcast_first<true>")[0], expected)
    assert np.array_equal(run_specimen("broadcast_first<false>")[0], expected) == (order == "forward")


def test_each_block_starts_with_poisoned_shared_memory(order):
    assert_array_equal(run_specimen("stale_shared")[0], np.where(INDEXES < 64, 7, -1))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("barrier_after_exit", r"line \d+: __syncthreads was not reached"),
        ("two_barriers", "__syncthreads was not reached"),
        ("shuffle_after_exit", "not reached by all 32 lanes"),
        ("partial_mask", "only warp operations on all 32 lanes"),
        ("narrow_bounds", "__launch_bounds__"),
    ],
)
def test_a_broken_kernel_raises_and_the_next_one_runs(order, name, message):
    with pytest.raises(RuntimeError, match=message):
        run_specimen(name)
    assert_array_equal(run_specimen("shuffles")[1], INDEXES ^ 5)


@pytest.mark.parametrize(("blocks", "threads"), [(0, 32), (2**31, 32), (1, 0), (1, 1025)])
def test_launch_limits(blocks, threads):
    with pytest.raises(ValueError, match="cannot launch"):
        specimen("votes")((blocks,), (threads,), ())


def test_static_and_dynamic_shared_memory_share_one_limit():
    with pytest.raises(ValueError, match="too much shared memory"):
        run_specimen("large_static")


@pytest.mark.parametrize(
    "wrong",
    [lambda: INDEXES, lambda: xp.zeros(128, np.uint32), lambda: xp.zeros(128, np.int64), lambda: 0],
    ids=["host", "sign", "size", "scalar"],
)
def test_argument_types_are_checked(wrong):
    with pytest.raises(TypeError, match="argument 0 must be a device array of i4"):
        specimen("votes")((1,), (32,), (wrong(), xp.zeros(256, np.int32)))


def test_argument_count_is_checked():
    with pytest.raises(TypeError, match="takes 2 arguments"):
        specimen("votes")((1,), (32,), (xp.zeros(256, np.int32),))


@pytest.mark.parametrize(
    "expression",
    [
        "x + host",
        "host + x",
        "x[host]",
        "x * [1, 2, 3]",
        "np.asarray(x)",
        "list(x)",
        "range(x[1])",
        "xp.sum(host)",
        "xp.zeros(x[1])",
        "xp.concatenate([[0], x])",
        "xp.asarray(['a'])",
        "xp.errstate",
        "xp.max(x, initial=0)",
        "x.max(initial=0)",
        "xp.sort(x, stable=True)",
        "xp.add(x, x, out=x, where=x > 0)",
        "xp.maximum.accumulate(x)",
        "xp.lexsort((x, x))",
        "xp.bincount(x, weights=x)",
        "xp.add.at(x * 1.0, x, 1.0)",
        "xp.add.reduceat(x, x)",
    ],
)
def test_the_stand_in_refuses_what_only_numpy_does_well(expression):
    host = np.arange(3)
    eval(expression, {"np": np, "xp": np, "x": host, "host": host})
    with pytest.raises((TypeError, AttributeError, ValueError)):
        eval(expression, {"np": np, "xp": xp, "x": xp.asarray(host), "host": host})


def test_reductions_stay_on_the_device():
    total = xp.arange(4).sum()
    assert isinstance(total, xp.ndarray)
    assert int(total) == 6


def test_transfers_copy():
    host = np.arange(3)
    array = xp.asarray(host)
    host[0] = array.get()[1] = 9
    assert array.tolist() == [0, 1, 2]
    assert xp.asarray(array) is array


def test_fresh_memory_is_poisoned():
    assert np.isnan(xp.empty(3).get()).all()
    assert (xp.empty_like(xp.arange(3)).get() > 2**60).all()


def test_an_array_belongs_to_its_device():
    with xp.cuda.Device(1):
        array = xp.arange(3)
    with pytest.raises(ValueError, match="on device 1"):
        array.sum()


def test_waits_and_launches_are_counted(emulator):
    waits, launches = emulator.synchronisations, emulator.launches["votes"]
    array = xp.arange(4) * 2
    assert emulator.synchronisations == waits
    float(array[array > 2].sum())
    assert emulator.synchronisations == waits + 2
    run_specimen("votes")
    assert emulator.launches["votes"] == launches + 1
