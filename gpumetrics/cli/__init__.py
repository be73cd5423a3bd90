"""The `gpumetrics` command. See docs/command-line.md."""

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


def main() -> NoReturn:
    # A name that the terminal's encoding lacks must not cost the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))
