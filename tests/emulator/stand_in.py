"""Stands in for the `cupy` module: a name is here if both CuPy and NumPy have it."""

import functools
from types import ModuleType

import cupy
import numpy as np

from . import rules
from .array import memory_of, ndarray, on_device
from .device import addresses, cuda, current_device, machine, memory_pool, synchronize
from .raw_module import RawModule

__all__ = ["RawModule", "cuda", "ndarray"]

_POISON = 0x7B  # as an integer, an index out of range and an absurd count


def array(obj, dtype=None, copy=True, order="K"):
    if not isinstance(obj, ndarray) and hasattr(obj, "__cuda_array_interface__"):
        obj = addresses[obj.__cuda_array_interface__["data"][0]]
    if not isinstance(obj, ndarray):
        machine.operations["upload"] += 1
        memory = np.array(_on_host(obj), dtype, order=order)
        return ndarray(memory.astype(memory.dtype.newbyteorder("="), copy=False))
    must_copy = copy or obj.device.id != current_device()
    memory = np.array(obj._memory, dtype, copy=must_copy or None, order=order)
    machine.operations["copy"] += memory is not obj._memory
    return obj if memory is obj._memory else ndarray(memory)


def asarray(a, dtype=None, order=None, *, blocking=False):
    if blocking:
        synchronize()
    return array(a, dtype, copy=False, order=order or "K")


def asnumpy(a):
    return a.get() if isinstance(a, ndarray) else np.asarray(a)


def from_dlpack(tensor):
    return ndarray(memory_of(tensor.__dlpack__()))


def get_default_memory_pool():
    return memory_pool


def _on_host(value):
    if isinstance(value, list | tuple) and value and all(isinstance(item, ndarray) for item in value):
        return [memory_of(item) for item in value]
    return value


def _poisoned(allocate):
    def allocate_poisoned(*args, **kwargs):
        memory = allocate(*args, **kwargs)
        byte = np.frombuffer(bytes([_POISON]) * memory.itemsize, memory.dtype)
        memory.fill(np.nan if memory.dtype.kind == "f" else byte[0])
        return memory

    return allocate_poisoned


class _Ufunc:
    def __init__(self, name):
        self._name = name
        self._call = on_device(name, getattr(np, name))

    def __call__(self, *args, **kwargs):
        if unknown := kwargs.keys() - rules.UFUNC_KEYWORDS:
            raise TypeError(f"{self._name}: CuPy's ufuncs do not take {sorted(unknown)}")
        return self._call(*args, **kwargs)

    def __getattr__(self, method):
        if self._name not in rules.UFUNC_METHODS.get(method, ()):
            raise AttributeError(f"{self._name}.{method} is missing from CuPy, or inexact there")
        return on_device(f"{self._name}.{method}", getattr(getattr(np, self._name), method))


@functools.cache
def _counterpart(real_module, numpy_module, name):
    real, value = getattr(real_module, name), getattr(numpy_module, name)
    if isinstance(value, ModuleType):
        module = ModuleType(name)
        module.__getattr__ = functools.partial(_counterpart, real, value)
        return module
    if isinstance(value, np.ufunc):
        return _Ufunc(name)
    if isinstance(value, type) or not callable(value):
        return value
    return on_device(name, _poisoned(value) if name in ("empty", "empty_like") else value, real)


def __getattr__(name):
    if name == "__version__":
        return machine.cupy_version
    if name.startswith("_"):
        raise AttributeError(name)
    return _counterpart(cupy, np, name)
