"""Keeps pickles of the result classes loadable in every later release.

A pickle names only classes that `gpumetrics` exports, and its state carries a format version. Format 1 had
no version, and named the private modules in which the classes happened to be.
"""

import sys
from types import ModuleType
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

FORMAT = 2


def public(cls: Class) -> Class:
    """Make pickles name the class by its export, so that its module can move."""
    cls.__module__ = "gpumetrics"
    return cls


def versioned(**state: Any) -> dict[str, Any]:
    return {"format": FORMAT, **state}


def unversioned(state: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a pickled state, unless a later release wrote it."""
    fields = dict(state)
    if (version := fields.pop("format", 1)) > FORMAT:
        raise ValueError(
            f"This pickle has format {version}, which is newer than {FORMAT}. Upgrade gpumetrics."
        )
    return fields


def alias_format_1(classes: dict[str, type]) -> None:
    """Let pickle find these classes under the dotted names that format 1 stored."""
    for dotted, cls in classes.items():
        path, _, name = dotted.rpartition(".")
        setattr(sys.modules.setdefault(path, ModuleType(path)), name, cls)
        while "." in (path := path.rpartition(".")[0]):
            sys.modules.setdefault(path, ModuleType(path))
