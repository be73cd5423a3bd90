"""The kernels stay inside their memory, and do not depend on the order of their threads."""

import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpumetrics._backends.cuda  # noqa: F401  (its launchers declare the kernels)
from gpumetrics._backends.cuda.kernel import Kernel
from tests.emulator import ORDERS
from tests.emulator.build import sanitizer_environment
from tests.small_cases import CASES, numbers_in

pytestmark = pytest.mark.emulated


def run_sanitized(*arguments):
    command, root = [sys.executable, *arguments], Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, env=sanitizer_environment(), capture_output=True, text=True)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_order_of_threads_gives_the_same_bits(emulator, monkeypatch, case):
    results = []
    for order in ORDERS:
        monkeypatch.setattr(emulator, "order", order)
        results.append(numbers_in(case(backend="cuda")))
        assert_array_equal(results[-1], results[0])
    assert_allclose(results[0], numbers_in(case(backend="cpu")), rtol=2e-5, atol=2e-5, equal_nan=False)


def test_the_small_cases_launch_every_kernel(emulator):
    before = emulator.launches.copy()
    for case in CASES.values():
        numbers_in(case(backend="cuda"))
    launched = {expression.partition("<")[0] for expression in emulator.launches - before}
    assert launched == {kernel.name for kernel in Kernel.declared}, "add a case to cli/doctor/cases.py"


def test_the_small_cases_pass_the_sanitizers():
    result = run_sanitized("-m", "tests.small_cases")
    finished = result.stdout.splitlines()
    assert result.returncode == 0, f"{finished[-1:]}\n{result.stderr}"
    assert finished == list(CASES)


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("past_global", "heap-buffer-overflow"),
        ("past_static<float>", "global-buffer-overflow"),
        ("past_dynamic", "heap-buffer-overflow"),
        ("narrow_offset", "signed integer overflow"),
        ("misaligned", "misaligned address"),
    ],
)
def test_the_sanitizers_find_a_planted_bug(name, report):
    result = run_sanitized("-c", f"from tests.emulator.specimens import run_specimen; run_specimen({name!r})")
    assert result.returncode != 0
    assert report in result.stderr
