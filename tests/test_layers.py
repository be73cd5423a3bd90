"""Imports point one way, and heavy libraries load only when they are needed."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = sorted(path.relative_to(ROOT) for path in (ROOT / "gpumetrics").rglob("*.py"))

LAYERS = (
    "_caching",
    "_pickles",
    "_plans",
    "_warnings",
    "_text",
    "_backends",
    "_inputs",
    "_statistics",
    "_scores",
)  # lowest first; public modules come on top
ONLY_IMPORTED_IN = {
    "numba": "gpumetrics/_backends/cpu/",
    "cupy": "gpumetrics/_backends/gpu.py",
    "gpumetrics._backends.cpu": "gpumetrics/_backends/",
    "gpumetrics._backends.cuda": "gpumetrics/_backends/",
}
NEVER_IMPORTED = ("tests", "benchmarks", "sklearn", "torch", "jax")


def imports_of(path):
    """The full name of everything that a module imports, inside functions too."""
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), ".".join(path.parent.parts))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def height(parts):
    name = parts[1].removesuffix(".py") if len(parts) > 1 else None
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


def is_allowed(path, name):
    parts = name.split(".")
    homes = (home for prefix, home in ONLY_IMPORTED_IN.items() if f"{name}.".startswith(f"{prefix}."))
    if parts[0] in NEVER_IMPORTED or not all(path.as_posix().startswith(home) for home in homes):
        return False
    return parts[0] != "gpumetrics" or height(parts) <= height(path.parts)


def test_modules_import_only_from_below():
    imports = [(path, name) for path in MODULES for name in imports_of(path)]
    assert (Path("gpumetrics/_inputs/arrays.py"), "gpumetrics._backends.device_of") in imports
    assert [f"{path}: {name}" for path, name in imports if not is_allowed(path, name)] == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("gpumetrics/_backends/cpu/labels.py", "gpumetrics._inputs.arrays.as_array"),
        ("gpumetrics/_scores/information.py", "gpumetrics.label_scores"),
        ("gpumetrics/_statistics/moments.py", "gpumetrics._backends.cuda.points"),
        ("gpumetrics/_statistics/moments.py", "cupy"),
        ("gpumetrics/internal.py", "sklearn.metrics"),
    ],
)
def test_a_wrong_import_is_noticed(path, name):
    assert not is_allowed(Path(path), name)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, gpumetrics; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())
    assert "gpumetrics" in loaded
    assert loaded & {"numba", "cupy", "scipy", "pyarrow", "pandas", "tqdm", "dask"} == set()
