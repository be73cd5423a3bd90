"""Times the import and the first result in a new process."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from .case import Case
from .datasets import Inputs

_REPEATS = 3

# The clock starts before NumPy is imported, since a user waits for that too.
_PROGRAM = """
import json, sys, time
start = time.perf_counter()
import gpumetrics
imported = time.perf_counter()
import numpy
value = getattr(gpumetrics, sys.argv[1])(*numpy.load(sys.argv[2]).values())
print(json.dumps([value, imported - start, time.perf_counter() - start]))
"""


def time_new_process(case: Case, inputs: Inputs) -> tuple[list[float], list[float]]:
    """The value that each process gave, and the time that it took."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "inputs.npz")
        np.savez(file, *inputs)
        if case.new_process == "cold cache":
            runs = [_run(case, file, NUMBA_CACHE_DIR=folder, CUPY_CACHE_DIR=folder)]
        else:
            runs = [_run(case, file) for _ in range(1 + _REPEATS)][1:]  # the first one fills the caches
    values, imports, totals = map(list, zip(*runs, strict=True))
    return values, imports if case.new_process == "import" else totals


def _run(case: Case, file: Path, **variables: str) -> list[float]:
    command = [sys.executable, "-c", _PROGRAM, case.task.function, str(file)]
    output = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(output)
