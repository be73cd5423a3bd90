"""Launches the kernels of specimens.cu."""

import functools
from pathlib import Path

import numpy as np

from gpumetrics._backends.cuda.kernel import source

from . import stand_in

BLOCKS, THREADS = 2, 64
INDEXES = np.arange(BLOCKS * THREADS, dtype=np.int32)


@functools.cache
def specimen(name):
    code = source("common.cuh") + Path(__file__).with_suffix(".cu").read_text()
    return stand_in.RawModule(code=code, name_expressions=[name]).get_function(name)


def run_specimen(name, values=INDEXES, start=0):
    """What the kernel writes over four rows that are filled with `start`."""
    out = stand_in.full((4, len(INDEXES)), start, np.int32)
    specimen(name)((BLOCKS,), (THREADS,), (stand_in.asarray(values, np.int32), out), shared_mem=4 * THREADS)
    return out.get()
