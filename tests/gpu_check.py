"""All that only a card can show, within ten minutes and in one report: `python -m tests.gpu_check`.

It uses the Python that runs it, and installs nothing.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from gpumetrics._backends.gpu import gpu_problem

PYTEST = [sys.executable, "-m", "pytest", "--backend", "cuda", "-q", "-rsf", "--tb=short"]
CHECK_SECONDS, BENCHMARK_SECONDS = 330, 240


class Step(NamedTuple):
    name: str
    command: list[str]
    seconds: int


class Outcome(NamedTuple):
    name: str
    verdict: str
    seconds: float
    output: str


def checks() -> list[Step]:
    """They run side by side. The two named tests have steps of their own, so that their absence fails."""
    workers = str(max(1, min(12, (os.cpu_count() or 1) - 4)))
    sanitizer = [shutil.which("compute-sanitizer") or "compute-sanitizer", "--error-exitcode", "1"]
    # CuPy asks for device attributes that the driver may not know, and handles the error.
    # Its own scans rely on warps moving in step, which racecheck warns of.
    watched = [
        "--report-api-errors",
        "no",
        "--kernel-name-exclude",
        "kns=cupy_nonzero",
        sys.executable,
        "-m",
        "tests.small_cases",
        "--gpu",
    ]
    commands = {
        "The test suite": [
            *PYTEST,
            "-n",
            workers,
            "--dist",
            "worksteal",
            "-k",
            "not busy_stream and not 2_to_the_31",
        ],
        "Repeated calls on a busy stream": [*PYTEST, "-k", "busy_stream"],
        "Inputs past 2^31 elements": [*PYTEST, "-k", "2_to_the_31"],
        **{
            f"Sanitizer: {tool}": [*sanitizer, "--tool", tool, *watched]
            for tool in ("memcheck", "racecheck", "synccheck")
        },
    }
    return [Step(name, command, CHECK_SECONDS) for name, command in commands.items()]


def run(step: Step) -> Outcome:
    started = time.monotonic()
    try:
        process = subprocess.Popen(
            step.command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        )
    except FileNotFoundError as error:
        return Outcome(step.name, "FAILED", 0, str(error))
    try:
        output, _ = process.communicate(timeout=step.seconds)
        verdict = "passed" if process.returncode == 0 else "FAILED"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)  # its workers too, which would disturb the benchmark
        output, verdict = process.communicate()[0], "TIMED OUT"
    print(f"{step.name}: {verdict}", flush=True)
    return Outcome(step.name, verdict, time.monotonic() - started, output.strip())


def report(outcomes: list[Outcome], benchmark: Path) -> str:
    lines = ["# GPU check", "", "| Step | Result | Seconds | Last line |", "|---|---|---|---|"]
    for name, verdict, seconds, output in outcomes:
        last_line = "" if name == "The benchmark" else output.rpartition("\n")[2].strip("= ")
        lines.append(f"| {name} | {verdict} | {seconds:.0f} | {last_line} |")
    for name, verdict, _, output in outcomes:
        if verdict != "passed":
            lines += ["", f"## {name}", "", "```text", *output.splitlines()[-150:], "```"]
    return "\n".join([*lines, "", benchmark.read_text(encoding="utf-8") if benchmark.exists() else ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/gpu-check"), help="default: %(default)s")
    parser.add_argument("--commit", help="what to record as the commit, instead of asking git")
    options = parser.parse_args()
    if problem := gpu_problem():
        parser.exit(1, f"No working GPU ({problem}).\n")
    options.output.mkdir(parents=True, exist_ok=True)
    for stale in options.output.glob("cuda.*"):
        stale.unlink()
    with ThreadPoolExecutor(len(checks())) as pool:
        outcomes = list(pool.map(run, checks()))
    benchmark = [sys.executable, "-m", "benchmarks", "--backend", "cuda", "--output", str(options.output)]
    commit = ["--commit", options.commit] if options.commit else []
    outcomes.append(run(Step("The benchmark", benchmark + commit, BENCHMARK_SECONDS)))
    path = options.output / "report.md"
    path.write_text(report(outcomes, options.output / "cuda.md"), encoding="utf-8")
    print(f"Wrote {path}")
    return int(any(outcome.verdict != "passed" for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
