"""The disk cache never loads the wrong code, whatever other processes and the disk do to it."""

import multiprocessing
import os
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest

from gpumetrics._backends.cpu.simd import cache
from gpumetrics._backends.cpu.simd.jit import tight_loop

TYPES = ["i1", "u1", "i2", "u2"]
ALL_ONES = {"i1": -1, "u1": 255, "i2": -1, "u2": 65535}


def first(values):
    return np.int64(values[0])


def read_all_ones(kind):
    """The result differs by type, and a new dispatcher has to load or compile it, as a new process does."""
    compiled = tight_loop(first)
    return compiled(np.full(8, 255, np.uint8).view(kind)), bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_processes_that_all_write_at_once_keep_their_own_code(monkeypatch):
    context = multiprocessing.get_context("fork")
    barrier, replace = context.Barrier(len(TYPES), timeout=60), os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (barrier.wait(), replace(*paths)))
    with context.Pool(len(TYPES)) as pool:
        pool.map(read_all_ones, TYPES, 1)
    assert list(map(read_all_ones, TYPES)) == [(ALL_ONES[kind], True) for kind in TYPES]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:999] + bytes(99) + data[1098:],
    ],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_a_miss_and_is_replaced(folder, damage):
    read_all_ones("u1")
    [path] = files_in(folder)
    path.write_bytes(damage(path.read_bytes()))
    assert [read_all_ones("u1"), read_all_ones("u1")] == [(255, False), (255, True)]


def test_a_file_under_another_name_is_a_miss(folder):
    read_all_ones("i1")
    [signed] = files_in(folder)
    read_all_ones("u1")
    [unsigned] = set(files_in(folder)) - {signed}
    shutil.copy(signed, unsigned)
    assert read_all_ones("u1") == (255, False)


def test_a_failed_write_leaves_nothing(folder, monkeypatch):
    def disk_full(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    assert read_all_ones("u1") == (255, False)
    assert files_in(folder) == []


def test_code_from_other_sources_is_not_loaded(folder, monkeypatch):
    numba.njit(cache=True)(first)(np.zeros(1, np.uint8))
    assert {path.suffix for path in files_in(folder)} == {".nbi", ".nbc"}
    assert [read_all_ones("u1"), read_all_ones("u1")] == [(255, False), (255, True)]
    monkeypatch.setattr(cache, "_TOOLCHAIN", "another release")
    assert read_all_ones("u1") == (255, False)
