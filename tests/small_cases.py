"""Runs the small cases of gpumetrics/cli/doctor/cases.py, for a sanitizer to watch.

`python -m tests.small_cases` runs them on the emulator, or with `--gpu` on a card.
"""

import contextlib
import sys

from gpumetrics._backends.gpu import require_cupy
from gpumetrics.cli.doctor.cases import CASES, numbers_in

from .emulator import emulated_gpu

if __name__ == "__main__":
    if "--gpu" in sys.argv:
        require_cupy().cuda.set_allocator(None)  # within a pool, an access past an array's end is not seen
    with contextlib.nullcontext() if "--gpu" in sys.argv else emulated_gpu():
        for name, case in CASES.items():
            print(name, flush=True)
            numbers_in(case(backend="cuda"))
