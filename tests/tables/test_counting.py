"""Every way of counting a table gives the same one: in shared memory, in global memory, sorted, in blocks."""

import functools
import itertools
import math
import tracemalloc

import numba
import numpy as np
import pytest

import gpumetrics as gm
from gpumetrics._backends import select_backend
from gpumetrics._backends.cpu import table_sums
from gpumetrics._backends.gpu import require_cupy
from gpumetrics._inputs.labels import read_labels
from gpumetrics._plans import traced
from gpumetrics._tables import axes
from gpumetrics._tables.counting import contingency
from gpumetrics._tables.renumbering import partition
from tests import reference_labels as reference
from tests.label_cases import assert_scores, noisy

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def counted(true, pred):
    """The occupied cells, as (row, column, count)."""
    table = gm.contingency_matrix(true, pred, sparse=True).tocoo()
    return np.stack([table.row, table.col, table.data]).tolist()


def expected_cells(true, pred):
    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (true, pred))
    keys, counts = np.unique(rows * len(true) + columns, return_counts=True)
    return np.stack([*np.divmod(keys, len(true)), counts]).tolist()


@pytest.fixture
def small_workspace(backend, monkeypatch):
    monkeypatch.setenv("GPUMETRICS_MEMORY", "64KiB")


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_labels_at_both_ends_of_every_dtype(backend, to_device, dtype):
    limits, (true, pred) = np.iinfo(dtype), noisy(333, 5)
    lowest, highest = true.astype(dtype) + limits.min, limits.max - pred.astype(dtype)
    spread = np.array([limits.min, limits.min + 1, 2, limits.max - 1, limits.max], dtype)[true]
    for first in (lowest, spread):
        assert counted(to_device(first), to_device(highest)) == expected_cells(first, highest)


@pytest.mark.parametrize("dtypes", [("i1", "i8"), ("u8", "i2"), ("u2", "i4")], ids="-".join)
@pytest.mark.parametrize("k", [3, 127])
def test_the_two_dtypes_may_differ(backend, dtypes, k):
    true, pred = (labels.astype(dtype) for labels, dtype in zip(noisy(1500, k), dtypes, strict=True))
    assert counted(true, pred) == expected_cells(true, pred)


@pytest.mark.parametrize("dtype", ["u1", "i4"])
def test_any_length_and_alignment(backend, to_device, dtype):
    true, pred = (labels.astype(dtype) for labels in noisy(4200, 4))
    first, second = to_device(true), to_device(pred)
    for n, (i, j) in itertools.product([1, 3, 4, 5, 15, 16, 17, 4095, 4096, 4097], [(0, 0), (1, 0), (0, 3)]):
        assert counted(first[i : i + n], second[j : j + n]) == expected_cells(
            true[i : i + n], pred[j : j + n]
        )


@pytest.mark.parametrize("k", [2, 45, 46, 64, 65, 110, 111, 128, 129, 241, 242, 500, 600, 30_000])
@pytest.mark.parametrize("order", ["shuffled", "sorted", "skewed"])
def test_tables_of_every_size(backend, k, order):
    true, pred = noisy(40_001, k)
    if order == "sorted":
        true, pred = np.sort(true), pred[np.argsort(true)]
    if order == "skewed":
        true[::2], pred[::3] = 1, 0
    assert counted(true, pred) == expected_cells(true, pred)


@pytest.mark.parametrize(
    ("k", "kernel"), [(100, "count_in_shared"), (200, "count_in_global"), (900, "write_keys")]
)
def test_each_size_of_table_has_its_kernel(emulator, k, kernel):
    before = emulator.launches.copy()
    with traced(call="long"):
        gm.adjusted_rand_score(*noisy(10_000, k), backend="cuda")
    launched = {name.partition("<")[0] for name in emulator.launches - before}
    assert launched == {"find_bounds", kernel, "sum_margins", "total_margins"}


@pytest.mark.parametrize(
    ("few", "many"), [(3, 100), (150, 250), (700, 7000)], ids=["shared", "global", "sorted"]
)
def test_launches_and_waits_do_not_grow_with_the_clusters(emulator, monkeypatch, few, many):
    for module in ("tables", "expected_mi"):
        monkeypatch.setattr(f"gpumetrics._tables.{module}.FEW_SIZES", 0)

    def cost(k):
        true, pred = map(require_cupy().asarray, noisy(10_000, k))
        before = emulator.launches.total(), emulator.synchronisations
        gm.compare(true, pred).scores(), gm.adjusted_mutual_info_score(true, pred), gm.entropy(true)
        return np.array([emulator.launches.total(), emulator.synchronisations]) - before

    # Unused labels cost a renumbering: one step for each side, whatever k is.
    assert (cost(many) <= cost(few) + 2).all()


@pytest.mark.parametrize(
    ("score", "waits"),
    [(gm.adjusted_rand_score, 2), (gm.purity_score, 3), (gm.adjusted_mutual_info_score, 5)],
)
def test_a_small_call_seldom_waits_for_the_device(emulator, score, waits):
    true, pred = map(require_cupy().asarray, noisy(1000, 10))
    before = emulator.synchronisations
    score(true, pred)
    assert emulator.synchronisations - before <= waits


def test_cells_are_located_where_a_float_is_too_coarse():
    locate = numba.njit(lambda offset, width: table_sums.locate(offset, width))
    for width, row, column in itertools.product(
        [3, 2**31 - 1, 10**9 + 7], [0, 2**30 + 1, 2**31 - 2], [0, 1, -1]
    ):
        assert locate(row * width + column % width, width) == (row, column % width)


@pytest.mark.parametrize("rare", [0, 77, 199])
def test_a_matrix_keeps_a_late_label_and_drops_an_unused_one(backend, to_host, rare):
    true, pred = (np.where(labels == rare, 100, labels) for labels in noisy(12_000, 200))
    true[-1] = rare
    assert to_host(gm.contingency_matrix(true, pred)).tolist() == reference.dense(
        reference.table_of(true, pred)
    )


@pytest.mark.parametrize("k", [150, 600])
@pytest.mark.parametrize(
    "relabel", [lambda y: y, lambda y: 3 * y - 9, lambda y: y.astype(str), lambda y: y << 50]
)
def test_a_matrix_of_more_cells_than_samples(backend, to_device, to_host, k, relabel):
    true, pred = noisy(3000, k)
    pred, found = relabel(pred), gm.contingency_matrix(to_device(true), relabel(pred))
    rows, columns = to_host(found).nonzero()
    assert found.shape == (len(set(true)), len(set(pred)))
    assert [rows.tolist(), columns.tolist(), to_host(found)[rows, columns].tolist()] == expected_cells(
        true, pred
    )


@pytest.mark.parametrize("scale", [1, 2**45])
def test_the_entropy_of_very_many_clusters(backend, scale):
    labels = noisy(30_000, 20_000)[0]
    sizes = np.unique(labels, return_counts=True)[1]
    assert gm.entropy(labels * scale) == pytest.approx(
        math.fsum(sizes * np.log(30_000 / sizes)) / 30_000, abs=1e-13
    )


@pytest.mark.parametrize("k", [10, 300, 3000])
def test_scores_of_tables_that_many_blocks_share(backend, k):
    true, pred = noisy(20_000, k)
    table = reference.table_of(true, pred)
    expected = reference.information_scores(table, with_chance=False)
    expected |= reference.pair_scores(table) | reference.sample_scores(table)
    assert_scores(gm.compare(true, pred).scores(["mi", "vi", "nmi", "ari", "purity", "bcubed_f1"]), expected)
    assert_scores({"vi": gm.variation_of_information(true, pred)}, expected)


@pytest.mark.large
@pytest.mark.parametrize("k", [7, 700, 400_000])
def test_tables_that_many_threads_share(backend, k):
    true, pred = noisy(1_200_000, k)
    assert counted(true, pred) == expected_cells(true, pred)
    sizes = [np.bincount(true), np.bincount(pred), np.array(expected_cells(true, pred)[2])]
    true_sum, pred_sum, joint_sum = (math.fsum(part * np.log(part.clip(1))) for part in sizes)
    expected = (true_sum + pred_sum - 2 * joint_sum) / len(true)
    assert gm.variation_of_information(true, pred) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("rare", [None, -3, 10, 10**12])
def test_a_label_that_the_sample_misses_is_counted(backend, to_device, monkeypatch, rare):
    monkeypatch.setattr(axes, "_SHORTEST_GUESSED", 20_000)
    monkeypatch.setattr(type(select_backend(backend)), "samples_per_call", 1000)
    true, pred = noisy(20_000, 10)
    sampled = (axes._sample_fractions() * (len(true) - 1)).astype(int)
    if rare is not None:
        pred[np.setdiff1d(np.arange(len(true)), sampled)[7]] = rare
    assert counted(to_device(true), to_device(pred)) == expected_cells(true, pred)
    assert counted(pred, true) == expected_cells(pred, true)


def test_labels_with_wide_gaps_still_get_a_dense_table(backend, monkeypatch):
    monkeypatch.setattr(type(select_backend(backend)), "shortest_closed", 20_000)
    true, pred = (labels * 1000 - 7 for labels in noisy(20_000, 30))
    assert counted(true, pred) == expected_cells(true, pred)
    with select_backend(backend) as chosen:
        tables = contingency(chosen, read_labels(true, "true"), read_labels(pred, "pred"), noise=993).tables
        assert tables.cells.keys is None
    assert gm.compare(true, pred, noise=993, noise_true=None).coverage == np.mean(pred != 993)


@pytest.mark.parametrize("k", [5, 4000])
@pytest.mark.parametrize("step", [1, -2])
def test_memory_maps_larger_than_the_workspace(small_workspace, tmp_path, k, step):
    np.save(tmp_path / "labels.npy", np.array(noisy(30_000, k), np.int16))
    true, pred = np.load(tmp_path / "labels.npy", mmap_mode="r")[:, ::step]
    assert counted(true, pred) == expected_cells(true, pred)
    assert gm.entropy(true) == pytest.approx(gm.mutual_info_score(true.copy(), true.copy()))


def test_integer_labels_are_not_copied():
    true, pred = (labels.astype(np.int16) for labels in noisy(2_000_000, 20))
    gm.adjusted_rand_score(true, pred)
    tracemalloc.start()
    try:
        gm.adjusted_rand_score(true, pred)
        assert tracemalloc.get_traced_memory()[1] < true.nbytes / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("doublings", [20, 29, 30, 45, 60])
def test_counts_far_beyond_2_to_the_32(backend, doublings):
    true, pred = [0, 0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1, 2]
    total = functools.reduce(lambda part, _: part + part, range(doublings), gm.compare(true, pred))
    table = reference.table_of(true, pred)
    table.update({cell: (count << doublings) - count for cell, count in table.items()})
    expected = reference.information_scores(table, with_chance=False) | reference.pair_scores(table)
    assert total.n_samples == 7 << doublings
    assert_scores(total.scores(["ari", "rand", "pair_f1", "nmi"]), expected)


@pytest.mark.parametrize("method", reference.AVERAGES)
def test_one_giant_cluster_loses_no_digits(backend, method):
    """An entropy of 1e-11 is compared with others near 1, and with another as small."""
    outliers = [0, 1, 1, 2], [0, 0, 1, 1]
    for bulk in ([0, 0], [0, 1]):
        giant = functools.reduce(
            lambda c, _: c + c, range(40), gm.compare([0, 0], bulk, average_method=method)
        )
        table = reference.table_of([0, 0], bulk)
        table.update({cell: (count << 40) - count for cell, count in table.items()})
        table += reference.table_of(*outliers)
        total = giant + gm.compare(*outliers, average_method=method)
        expected = reference.information_scores(table, method, with_chance=False)
        assert_scores(total.scores(["nmi", "homogeneity", "completeness"]), expected)


@pytest.mark.parametrize(
    ("labels", "noise", "codes", "names"),
    [
        (np.array([2, 0, 1, 0], np.int32), None, [2, 0, 1, 0], [0, 1, 2]),
        (np.array([2, 0, 1, 0], np.int32), 2, [-1, 0, 1, 0], [0, 1]),
        (np.array([9, -1, 4, 9], np.int8), -1, [1, -1, 0, 1], [4, 9]),
        (np.array([255, 3], np.uint8), -1, [1, 0], [3, 255]),
        ([2**62, -(2**62), 0, 0], 0, [1, 0, -1, -1], [-(2**62), 2**62]),
        (["b", "c", None, "a", "b"], "c", [1, -1, -1, 0, 1], ["a", "b"]),
        ([], None, [], []),
    ],
)
def test_partition_numbers_clusters_in_order_of_label(backend, to_host, labels, noise, codes, names):
    with select_backend(backend) as chosen:
        found = partition(chosen, read_labels(labels, "labels", "drop"), noise=noise)
    assert (found.groups.codes.dtype, to_host(found.groups.codes).tolist()) == (np.int32, codes)
    assert found.names.tolist() == names
    assert found.groups.sizes.tolist() == [codes.count(code) for code in range(len(names))]
