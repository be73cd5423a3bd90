"""An installed copy is complete, and finds its kernels away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = ("gpumetrics", "kernels", "pyproject.toml", "README.md")

READ_EVERY_KERNEL = """
import gpumetrics
from gpumetrics._backends.cuda.kernel import Kernel, source

assert Kernel.declared and all(kernel.name in source(kernel.file) for kernel in Kernel.declared)
print(gpumetrics.__file__)
"""


def run(*command, cwd, **environment):
    result = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def project(tmp_path):
    """A copy to build in, since building leaves files behind."""
    copy = tmp_path / "project"
    shutil.copytree(ROOT, copy, ignore=_not_shipped)
    return copy


def _not_shipped(folder, names):
    return [name for name in names if name not in SHIPPED] if Path(folder) == ROOT else ["__pycache__"]


def as_wheel(project):
    # `build` makes the wheel from the source archive, so this checks both.
    run(sys.executable, "-m", "build", "--no-isolation", cwd=project)
    [wheel] = (project / "dist").glob("*.whl")
    return str(wheel)


def as_git_url(project):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    run("git", "init", cwd=project)
    run("git", "add", ".", cwd=project)
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *settings, "commit", "-m", "Add everything", cwd=project)
    return f"git+{project.as_uri()}"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("distribute", [as_wheel, as_git_url])
def test_an_installed_copy_is_complete_and_finds_its_kernels(distribute, project, tmp_path):
    expected = files_in(project / "gpumetrics") | {"kernels" / path for path in files_in(project / "kernels")}
    site = tmp_path / "site"
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--no-cache-dir")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, distribute(project), cwd=tmp_path)
    shutil.rmtree(project)

    assert files_in(site / "gpumetrics") == expected, "is a package missing from pyproject.toml?"
    assert Path("py.typed") in expected
    location = run(sys.executable, "-c", READ_EVERY_KERNEL, cwd=tmp_path, PYTHONPATH=str(site))
    assert Path(location.strip()).is_relative_to(site)


def test_the_demo_runs_and_names_its_back_end():
    output = run(sys.executable, "examples/demo.py", "--backend", "cpu", cwd=ROOT, PYTHONPATH=str(ROOT))
    assert "Back end: cpu" in output
    assert "silhouette_score" in output
