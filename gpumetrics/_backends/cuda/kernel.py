"""Loads the kernels and checks their arguments, which CuPy passes on unseen."""

import functools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..._plans import record

OPTIONS = ("--std=c++17",)
_DEFAULT_SHARED_BYTES = 48 * 2**10  # A kernel has to opt in to more.

# The names that kernels/common.cuh gives to NumPy's types.
C_TYPES = {np.dtype(f"{kind}{size}"): f"{kind}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)}
C_TYPES |= {np.dtype("?"): "bool", np.dtype("f2"): "Half", np.dtype("f4"): "float", np.dtype("f8"): "double"}
_DTYPES = {name: dtype for dtype, name in C_TYPES.items()} | {"int": np.dtype("i4")}


class _Parameter(NamedTuple):
    name: str
    dtype: np.dtype
    is_pointer: bool


class Kernel:
    """One `__global__` function, with every list of template arguments that it may be launched with."""

    declared: ClassVar[list["Kernel"]] = []

    def __init__(self, file: str, name: str, variants: Iterable[Sequence[str]] = ((),)) -> None:
        self.file = file
        self.name = name
        self.variants = [tuple(variant) for variant in variants]
        self.declared.append(self)

    def expression(self, variant: Sequence[str]) -> str:
        return f"{self.name}<{', '.join(variant)}>" if variant else self.name

    def launch(
        self,
        xp: Any,
        blocks: int,
        threads: int,
        *arguments: Any,
        variant: tuple[str, ...] = (),
        shared_bytes: int = 0,
    ) -> None:
        """Launch on the current stream. Scalars become the declared types, and None a null pointer."""
        if blocks == 0:
            return
        record("kernel", self.name)
        parameters = _parameters(self, variant)
        checked = tuple(self._checked(xp, *pair) for pair in zip(parameters, arguments, strict=True))
        function = _function(xp, xp.cuda.runtime.getDevice(), self, variant)
        if shared_bytes > _DEFAULT_SHARED_BYTES:
            # Asking for all there is keeps another thread's launch from lowering the limit again.
            most = xp.cuda.Device().attributes["MaxSharedMemoryPerBlockOptin"]
            function.max_dynamic_shared_size_bytes = most - function.shared_size_bytes
        function((int(blocks),), (threads,), checked, shared_mem=shared_bytes)

    def _checked(self, xp: Any, parameter: _Parameter, value: Any) -> Any:
        if not parameter.is_pointer:
            # A Python number raises where a NumPy integer would wrap.
            return parameter.dtype.type(value.item() if isinstance(value, np.generic) else value)
        if value is None:
            return np.uint64(0)
        if not (isinstance(value, xp.ndarray) and value.dtype == parameter.dtype):
            raise TypeError(f"{self.name}: {parameter.name} must be a device array of {parameter.dtype}")
        # By convention, a pointer named `strided...` comes with its strides.
        if not (value.flags.c_contiguous or parameter.name.startswith("strided")):
            raise TypeError(f"{self.name}: {parameter.name} must be contiguous")
        return value


@functools.cache
def source(file: str) -> str:
    """Return a kernel file with its headers pasted in, so that CuPy's disk cache sees changes to them."""
    package = Path(__file__).parents[2]
    folder = package / "kernels" if (package / "kernels").is_dir() else package.parent / "kernels"
    seen = set()

    def paste(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (folder / name).read_text(encoding="utf-8").replace("#pragma once", "")
        return re.sub(r'#include "(.+)"', lambda match: paste(match[1]), text)

    return paste(file)


@functools.cache
def _function(xp: Any, device: int, kernel: Kernel, variant: tuple[str, ...]) -> Any:
    expression = kernel.expression(variant)
    module = xp.RawModule(code=source(kernel.file), options=OPTIONS, name_expressions=[expression])
    return module.get_function(expression)


@functools.cache
def _parameters(kernel: Kernel, variant: tuple[str, ...]) -> list[_Parameter]:
    if variant not in kernel.variants:
        raise TypeError(f"{kernel.expression(variant)} is not a declared variant")
    declaration = rf"(?:template <([^>]*)>\s*)?__global__ void\s+(?:\w+\([^)]*\)\s+)?{kernel.name}\(([^)]*)\)"
    [(template, parameters)] = re.findall(declaration, source(kernel.file))
    for macro, body in re.findall(r"#define (\w+_PARAMETERS)((?:.*\\\n)*.*)", source(kernel.file)):
        parameters = parameters.replace(macro, body)
    types = dict(zip(re.findall(r"(\w+)\s*(?:,|$)", template), variant, strict=True))
    found = []
    for parameter in parameters.split(","):
        c_type, name = (
            word for word in re.findall(r"\w+", parameter) if word not in ("const", "__restrict__")
        )
        found.append(_Parameter(name, _DTYPES[types.get(c_type, c_type)], "*" in parameter))
    return found
