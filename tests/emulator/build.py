"""Compiles the scheduler and the kernels with g++, once for each content."""

import fcntl
import functools
import hashlib
import os
import re
import subprocess
from pathlib import Path

_HERE = Path(__file__).parent
_CACHE = _HERE.parents[1] / "build" / "emulator"
_HEADERS = ("scheduler.h", "language.h", "collectives.h", "ptx.h", "entry.h")

_COMMON = ("g++", "-std=c++17", "-shared", "-fPIC", "-pipe", f"-I{_HERE}")
# Shadow stacks and fortified jumps both refuse to move between stacks.
_SCHEDULER = ("-O2", "-fcf-protection=none", "-U_FORTIFY_SOURCE", "-Wl,-Bsymbolic")
_KERNEL = ("-march=native", "-ffp-contract=fast", "-fno-math-errno", "-fno-strict-aliasing", "-nostdinc")
# Unoptimised, g++ would keep the shared memory of the file's other kernels too.
_SANITIZED = ("-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")

SANITIZE = "GPUMETRICS_EMULATOR_SANITIZE"


@functools.cache
def scheduler_library() -> Path:
    return _compiled((_HERE / "scheduler.cpp").read_text(), _SCHEDULER)


def kernel_library(code: str, expression: str) -> Path:
    """A library that exports one instance of one kernel in `code`."""
    includes = "".join(f'#include "{header}"\n' for header in _HEADERS)
    # ASan guards a template's statics, which stand for shared memory, only if they have internal linkage.
    body = f'namespace {{\n#line 1 "kernel.cu"\n{_with_checked_launch_bounds(code)}\n}}\n'
    level = _SANITIZED if os.environ.get(SANITIZE) else ("-O2",)
    return _compiled(f"{includes}{body}EXPORT_KERNEL({expression})\n", (*_KERNEL, *level))


def shared_variables(library: Path) -> list[tuple[int, int]]:
    """The offset from `run_thread` and the size of each `__shared__` variable."""
    listing = _run("nm", "--format=posix", "--defined-only", str(library))
    symbols = [line.split() for line in listing.splitlines()]
    [anchor] = (int(symbol[2], 16) for symbol in symbols if symbol[0] == "run_thread")
    # Zeroed statics (b) inside functions (_ZZ): kernels have no other kind.
    found = (symbol for symbol in symbols if symbol[1] == "b" and symbol[0].startswith("_ZZ"))
    return [(int(address, 16) - anchor, int(size, 16)) for _, _, address, size in found]


def sanitizer_environment() -> dict[str, str]:
    """The environment of a Python process whose kernels run under ASan and UBSan."""
    runtime = _run("g++", "-print-file-name=libasan.so").strip()
    # ASan must find the C++ library at start-up, or the first exception in an extension module aborts.
    standard_library = _run("g++", "-print-file-name=libstdc++.so").strip()
    preload = f"{runtime} {standard_library}"
    options = "detect_leaks=0:detect_stack_use_after_return=0"
    return os.environ | {SANITIZE: "1", "LD_PRELOAD": preload, "ASAN_OPTIONS": options}


def _with_checked_launch_bounds(code: str) -> str:
    declaration = r"__launch_bounds__(\([^{]*?\))(\s+\w+\([^)]*\)\s*\{)"
    return re.sub(declaration, r"\2 emulator::require_launch_bounds\1;", code)


def _compiled(text: str, options: tuple[str, ...]) -> Path:
    headers = [(_HERE / header).read_text() for header in _HEADERS]
    digest = hashlib.sha256(repr((text, _COMMON, options, headers)).encode()).hexdigest()
    library = _CACHE / f"{digest[:24]}.so"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with library.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # other test processes wait, and do not compile it again
        if not library.exists():
            unfinished = library.with_suffix(".part")
            _run(*_COMMON, *options, "-xc++", "-", "-o", str(unfinished), text=text)
            unfinished.replace(library)
    return library


def _run(*command: str, text: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    result = subprocess.run(command, input=text, capture_output=True, text=True, env=environment)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stderr}")
    return result.stdout
