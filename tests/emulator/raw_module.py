"""`cupy.RawModule` on the emulator. It refuses the launches that a card would refuse, or get wrong."""

import ctypes
import functools
import os

import numpy as np

from . import build
from .array import memory_of, ndarray
from .device import ORDERS, SHARED_BYTES, SHARED_BYTES_ON_REQUEST, THREADS_PER_BLOCK, machine

_MOST_PARAMETERS = 64


class _Parameter(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_char),
        ("bytes", ctypes.c_ubyte),
        ("is_pointer", ctypes.c_bool),
        ("is_written", ctypes.c_bool),
    )

    def accepts(self, dtype: np.dtype) -> bool:
        return dtype.itemsize == self.bytes and self.kind.decode() in (dtype.kind, "V")

    def __str__(self) -> str:
        return f"{'device array' if self.is_pointer else 'NumPy scalar'} of {self.kind.decode()}{self.bytes}"


class _Launch(ctypes.Structure):
    _fields_ = (
        ("kernel", ctypes.c_void_p),
        ("arguments", ctypes.c_void_p),
        ("static_shared", ctypes.c_void_p),
        ("static_count", ctypes.c_size_t),
        ("dynamic_bytes", ctypes.c_size_t),
        ("blocks", ctypes.c_uint),
        ("threads", ctypes.c_uint),
        ("order", ctypes.c_int),
    )


@functools.cache
def _scheduler():
    # PyDLL keeps the GIL, so grids launched from several threads run one after another.
    run_grid = ctypes.PyDLL(build.scheduler_library(), mode=os.RTLD_GLOBAL).run_grid
    run_grid.restype = ctypes.c_char_p
    return run_grid


class RawModule:
    def __init__(self, *, code, options=(), name_expressions=()):
        self._code = code
        self._expressions = tuple(name_expressions)

    def get_function(self, name):
        if name not in self._expressions:
            raise ValueError(f"{name} is not among the module's name_expressions")
        return RawKernel(self._code, name)


class RawKernel:
    def __init__(self, code, name):
        self.name = name
        self._run_grid = _scheduler()  # first, for the kernel's library links to it
        path = build.kernel_library(code, name)
        library = ctypes.PyDLL(path)
        self._entry = ctypes.cast(library.run_thread, ctypes.c_void_p).value
        parameters = (_Parameter * _MOST_PARAMETERS)()
        self._parameters = parameters[: library.describe_parameters(parameters)]
        spans = [(self._entry + offset, size) for offset, size in build.shared_variables(path)]
        self._static_shared = np.array(spans, np.uintp)
        self.shared_size_bytes = sum(size for _, size in spans)
        self.max_dynamic_shared_size_bytes = SHARED_BYTES - self.shared_size_bytes

    def __call__(self, grid, block, args, *, shared_mem=0):
        [blocks], [threads] = grid, block
        self._check_limits(blocks, threads, shared_mem)
        if len(args) != len(self._parameters):
            raise TypeError(f"{self.name} takes {len(self._parameters)} arguments, not {len(args)}")
        values = [self._argument(index, value) for index, value in enumerate(args)]
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        launch = _Launch(
            kernel=self._entry,
            arguments=addresses.ctypes.data,
            static_shared=self._static_shared.ctypes.data,
            static_count=len(self._static_shared),
            dynamic_bytes=shared_mem,
            blocks=blocks,
            threads=threads,
            order=ORDERS.index(machine.order),
        )
        machine.launches[self.name] += 1
        if error := self._run_grid(ctypes.byref(launch)):
            raise RuntimeError(f"{self.name}: {error.decode()}")

    def _check_limits(self, blocks, threads, shared_mem):
        if not (0 < blocks < 2**31 and 0 < threads <= THREADS_PER_BLOCK):
            raise ValueError(f"{self.name}: cannot launch {blocks} blocks of {threads} threads")
        allowed = min(self.max_dynamic_shared_size_bytes, SHARED_BYTES_ON_REQUEST - self.shared_size_bytes)
        if not 0 <= shared_mem <= allowed:
            total = self.shared_size_bytes + shared_mem
            raise ValueError(f"{self.name}: {total} bytes are too much shared memory")

    def _argument(self, index, value) -> np.ndarray:
        """The bytes that the kernel receives."""
        parameter = self._parameters[index]
        if not parameter.is_pointer:
            if isinstance(value, np.generic) and parameter.accepts(value.dtype):
                return np.array(value)
        elif isinstance(value, np.uint64) and value == 0:
            return np.array(0, np.uintp)
        elif isinstance(value, ndarray) and parameter.accepts(value.dtype):
            if parameter.is_written and not memory_of(value).flags.writeable:
                raise TypeError(f"{self.name}: argument {index} may be written, but is a read-only input")
            return np.array(memory_of(value).ctypes.data, np.uintp)
        found = f"{type(value).__module__}.{type(value).__name__} {getattr(value, 'dtype', '')}"
        raise TypeError(f"{self.name}: argument {index} must be a {parameter}, not {found}")
