"""Checks and times gpumetrics beside other libraries. Exits with 1 if a case fails or gives a wrong value."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from .cases import all_cases
from .machines import Gpu, Host
from .measure import measure
from .report import Report, environment, rows


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--backend", choices=("cpu", "cuda"), default="cpu", help="cuda needs CuPy and PyTorch")
    add("--data", type=Path, metavar="DIR", help="add cases for the .npz files (X, labels, clusterings) here")
    add(
        "--only", metavar="PATTERN", default="", help="a regular expression that the case's name must contain"
    )
    add("--list", action="store_true", help="print the names of the cases and stop")
    add("--no-peers", action="store_true", help="time gpumetrics alone; its values are still checked")
    add("--peer-seconds", type=float, metavar="S", help="time for each peer and case (cpu: 60, cuda: 1)")
    add("--output", type=Path, metavar="DIR", default=Path("build/benchmarks"), help="default: %(default)s")
    add("--commit", help="what to record as the commit, instead of asking git")
    return parser


def _git_commit() -> str:
    command = ["git", "describe", "--always", "--dirty"]
    found = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False)
    return found.stdout.strip() or "unknown"


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.data and not any(options.data.glob("*.npz")):
        parser.error(f"--data: no .npz file in {options.data}")
    cases = [
        case for case in all_cases(options.backend, options.data) if re.search(options.only, case.name, re.I)
    ]
    if not cases:
        parser.error(f"--only: no case matches {options.only!r}; --list prints their names")
    if options.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    os.environ["GPUMETRICS_BACKEND"] = options.backend
    machine = Gpu() if options.backend == "cuda" else Host()
    peer_seconds = None if options.no_peers else options.peer_seconds or machine.peer_seconds
    commit = options.commit or _git_commit()
    report = Report(options.output, options.backend, environment(machine))
    failed = False
    for case in cases:
        result = measure(case, machine, peer_seconds)
        result.commit = commit
        report.add(result)
        print(rows(result), flush=True)
        failed |= result.verdict == "failed"
    print(f"Wrote {report.path} and {report.path.with_suffix('.md')}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
