"""Runs a script in a new interpreter, for whatever depends on what a process has loaded."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def output_of(script, **variables):
    done = subprocess.run(
        [sys.executable, "-c", "import numpy as np, gpumetrics as gm\n" + script],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.strip()
