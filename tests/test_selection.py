"""The suite's own rules: which back ends a test runs on, and what may be skipped."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

EXAMPLES = """
import pytest

def test_small(backend): ...

@pytest.mark.large
def test_large(backend): ...

def test_optional():
    pytest.importorskip("an_absent_package")
"""


@pytest.fixture
def run_examples(tmp_path):
    (tmp_path / "test_examples.py").write_text(EXAMPLES)

    def run(*options, ci=""):
        configuration = ("-c", ROOT / "pyproject.toml", "--rootdir", tmp_path, "-p", "tests.conftest")
        command = [sys.executable, "-m", "pytest", *configuration, tmp_path, *options]
        environment = os.environ | {"CI": ci, "CUDA_VISIBLE_DEVICES": ""}
        result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    return run


def test_asking_for_cuda_fails_without_a_gpu(run_examples):
    status, output = run_examples("--backend", "cuda")
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "no working GPU" in output


def test_ci_may_skip_only_what_needs_a_gpu(run_examples):
    _, output = run_examples(ci="true")
    assert "1 failed, 3 passed, 2 skipped, 1 deselected" in output
    assert "CI may skip only what needs a GPU" in output


def test_one_back_end_can_be_chosen(run_examples):
    _, output = run_examples("--backend", "emulated")
    assert "1 passed, 1 skipped, 5 deselected" in output
