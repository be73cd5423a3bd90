"""Imports point one way, each concern stays in its folder, and heavy libraries load only when needed."""

import ast
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = sorted(path.relative_to(ROOT) for path in (ROOT / "gpumetrics").rglob("*.py"))

# The lowest layer comes first, and the public modules are on top of the last.
HELPERS = ("_caching", "_pickles", "_plans", "_text", "_warnings")
LAYERS = (*HELPERS, "_backends", "_streaming", "_inputs", "_tables", "_geometry", "_scores")
ONLY_IMPORTED_IN = {
    "numba": "gpumetrics/_backends/cpu/simd/",
    "llvmlite": "gpumetrics/_backends/cpu/simd/",
    "cupy": "gpumetrics/_backends/gpu.py",
    "dask": "gpumetrics/_streaming/",
    "gpumetrics._backends.cpu": "gpumetrics/_backends/",
    "gpumetrics._backends.cuda": "gpumetrics/_backends/",
}
NEVER_IMPORTED = ("tests", "benchmarks", "sklearn", "torch", "jax", "unittest")

# Each pattern marks one concern, and may occur only in these places.
ONLY_WRITTEN_IN = {
    r"\bmetric\.name\b|\b_metric\.name\b": ("_geometry/distances/router.py",),
    r"\.array is (not )?None": ("_streaming/", "_geometry/tiling/"),
    r"\bDaskStore\b": ("_streaming/",),
    r"\.reduce_tiles\(": ("_geometry/tiling/running.py",),
    r"\bbackend\.(count_cells|sample_keys)\(": ("_tables/contingency.py", "_tables/weighing.py"),
    r"\bbackend\.look_up\(": ("_tables/renumbering.py",),
}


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


def test_no_private_modules_import_each_other_in_a_circle():
    """Only the dispatcher loads our modules by name, so the import statements tell the whole story."""
    paths = {
        ".".join(path.with_suffix("").parts): path for path in MODULES if height(path.parts) < len(LAYERS)
    }
    graph = {
        module: {
            each for name in imports_of(path) for each in (name, name.rpartition(".")[0]) if each in paths
        }
        for module, path in paths.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(paths)
    assert [path.name for path in MODULES if "{__package__}" in (ROOT / path).read_text("utf-8")] == [
        "dispatch.py"
    ]


@pytest.mark.parametrize(("pattern", "homes"), ONLY_WRITTEN_IN.items())
def test_each_concern_stays_in_its_place(pattern, homes):
    found = [path.as_posix() for path in MODULES if re.search(pattern, (ROOT / path).read_text("utf-8"))]
    assert found
    assert [path for path in found if not path.removeprefix("gpumetrics/").startswith(homes)] == []


def test_no_two_classes_share_a_name():
    names = [
        name
        for path in MODULES
        for name in re.findall(r"^class (\w+)", (ROOT / path).read_text("utf-8"), re.M)
    ]
    assert sorted(name for name in set(names) if names.count(name) > 1) == []


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("gpumetrics/_backends/cpu/labels.py", "gpumetrics._inputs.arrays.as_array"),
        ("gpumetrics/_backends/cpu/tiles.py", "numba.extending"),
        ("gpumetrics/_scores/information.py", "gpumetrics.label_scores"),
        ("gpumetrics/_geometry/centroids.py", "gpumetrics._backends.cuda.points"),
        ("gpumetrics/_geometry/centroids.py", "cupy"),
        ("gpumetrics/sweeps.py", "sklearn.metrics"),
    ],
)
def test_a_wrong_import_is_noticed(path, name):
    assert not is_allowed(Path(path), name)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, gpumetrics; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split())
    assert "gpumetrics" in loaded
    assert loaded & {"numba", "cupy", "scipy", "pyarrow", "pandas", "tqdm", "dask"} == set()
