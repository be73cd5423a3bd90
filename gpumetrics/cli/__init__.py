"""The `gpumetrics` command. See docs/command-line.md."""

import gc
import sys
import traceback
from typing import NoReturn

import typer

from .commands import app
from .terminal import tell

# Typer does not export Click's UsageError, and its newer releases hold a copy of their own.
_UsageError = typer.BadParameter.__mro__[1]


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status. An error is one line on standard error."""
    try:
        return app(arguments or ["--help"], prog_name="gpumetrics", standalone_mode=False) or 0
    except _UsageError as error:  # type: ignore[misc]
        tell("error", f"{error.format_message().rstrip('.')}. See --help.")
        return 2
    except OSError as error:
        tell("error", f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ValueError, TypeError, MemoryError, RuntimeError, ImportError) as error:
        tell("error", str(error) or type(error).__name__)
    return 1


class _WithoutUnusedImports:
    """PyArrow and Numba load pandas and scipy.linalg for features that the command never uses."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas" or (name == "scipy.linalg" and _is_called_by("numba")):
            raise ModuleNotFoundError(f"The gpumetrics command does not load {name}.", name=name)


def _is_called_by(package: str) -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith(f"{package}.") for module in modules)


def main() -> NoReturn:
    """Tune the process and run the command. Most of a short run is imports and garbage collection."""
    sys.meta_path.insert(0, _WithoutUnusedImports())
    gc.set_threshold(1_000_000)  # The imports make fewer objects than this.
    sys.setswitchinterval(1e-4)  # Files are read in many short calls, beside a thread that imports.
    # A name that the terminal's encoding lacks must not cost the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # This spares the collections at exit.
    sys.exit(status)
