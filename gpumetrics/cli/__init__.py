"""The `gpumetrics` command. See docs/command-line.md."""

import gc
import sys
from typing import NoReturn

import typer

from .commands import app
from .terminal import tell

# Click's class, which Typer does not export, and which its newer releases hold a copy of.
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
    """PyArrow imports pandas if it can, only to recognise its types, which the command never meets."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The gpumetrics command does not load pandas.", name=name)


def main() -> NoReturn:
    """Owns the process. Most of a short run is imports, and the garbage collector's passes over them."""
    sys.meta_path.insert(0, _WithoutPandas())
    if sys.argv[1:2] == ["compare"]:  # the others run for long enough to need it
        gc.disable()
    # A name that the terminal's encoding lacks must not cost the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()  # spares the passes at exit
    sys.exit(status)
