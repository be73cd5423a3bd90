"""The `gpumetrics` command. See docs/command-line.md."""

import gc
import sys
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


class _WithoutPandas:
    """PyArrow loads pandas for features that the command never uses, which takes a third of a short run."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The gpumetrics command does not load pandas.", name=name)


def main() -> NoReturn:
    """Tune the process and run the command. Most of a short run is imports and garbage collection."""
    sys.meta_path.insert(0, _WithoutPandas())
    gc.set_threshold(1_000_000)  # The imports make fewer objects than this.
    sys.setswitchinterval(1e-4)  # Files are read in many short calls, beside a thread that imports.
    # A name that the terminal's encoding lacks must not cost the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # This spares the collections at exit.
    sys.exit(status)
