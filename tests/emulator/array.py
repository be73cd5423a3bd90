"""A device array held in a NumPy array, which it never hands to host code by accident."""

import functools
import inspect
import operator
from types import SimpleNamespace

import cupy
import numpy as np

from . import rules
from .device import Device, addresses, allocate, current_device, machine, synchronize

_DLPACK_CUDA = 2


class ndarray:
    """Has the attributes that both `cupy.ndarray` and `numpy.ndarray` have."""

    __slots__ = ("__weakref__", "_device", "_memory")
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, memory: np.ndarray, device=None):
        if memory.dtype.char not in rules.DTYPE_CODES:
            raise ValueError(f"Unsupported dtype {memory.dtype}")
        allocate(memory)
        self._memory = memory
        self._device = current_device() if device is None else device

    def __getattr__(self, name):
        real = getattr(cupy.ndarray, name)
        if name.startswith("_"):
            raise AttributeError(name)
        if callable(real):
            return functools.partial(_method(name), self)
        value = getattr(self._memory, name)
        return ndarray(value, self._device) if isinstance(value, np.ndarray) else value

    @property
    def device(self):
        return Device(self._device)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._memory.ctypes.data)

    @property
    def flags(self):
        flags = self._memory.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def get(self):
        synchronize()
        with self.device:
            return self._memory.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __bool__(self):
        return bool(self.get())

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, ndarray | list) for part in parts):
            return _gather(self, key)
        _unwrapped(key)
        return ndarray(
            self._memory[(*parts, ...) if Ellipsis not in parts else parts], self._device
        )  # a view, on any device

    def __len__(self):
        return len(self._memory)

    def __repr__(self):
        return f"emulated {self._memory!r}"

    def __format__(self, specification):
        return format(self.get(), specification)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed: use .get()")

    def __iter__(self):
        if self._memory.ndim < 2:
            raise TypeError("A Python loop over a device array costs a launch or a wait for each element")
        return (self[row] for row in range(len(self)))

    @property
    def __cuda_array_interface__(self):
        addresses[self._memory.ctypes.data] = self
        return self._memory.__array_interface__

    def __dlpack_device__(self):
        return _DLPACK_CUDA, self._device

    def __dlpack__(self, **options):
        """In place of a capsule, the array itself: only the stand-in's `from_dlpack` can read it."""
        return self


def memory_of(array: ndarray) -> np.ndarray:
    """The NumPy array behind a device array, for an operation on the current device."""
    if array._device != current_device():
        raise ValueError(f"The array is on device {array._device}, but {current_device()} is current")
    return array._memory


def on_device(name, function, real=None):
    """NumPy's `function` as an operation on device arrays, taking only what CuPy's `real` takes."""
    signature = _signature(real)

    def operation(*args, **kwargs):
        if signature:
            signature.bind(*args, **kwargs)
        host_args = _unwrapped(args)
        host_kwargs = {keyword: _unwrapped(value) for keyword, value in kwargs.items()}
        rules.check(name, host_args, host_kwargs)
        if rules.synchronises(name, host_args):
            synchronize()
        with np.errstate(all="ignore"):  # a device reports no floating-point errors
            result = function(*rules.flushed(name, host_args), **host_kwargs)
        if rules.launches(name, host_args, result):
            machine.operations[name] += 1
        # In-place operations and conversions that change nothing return the very array that they got.
        given = (value for value in (*args, *kwargs.values()) if isinstance(value, ndarray))
        same = next((value for value in given if value._memory is result), None)
        return _wrapped(result) if same is None else same

    return operation


def _signature(real):
    if real is None:
        return None
    if inspect.isfunction(real):
        return inspect.signature(real)
    return rules.documented_signature(real)


def _unwrapped(value):
    if isinstance(value, ndarray):
        return memory_of(value)
    if isinstance(value, np.ndarray):
        raise TypeError("A host array in a device operation: move it with asarray")
    if isinstance(value, tuple | list):
        return type(value)(_unwrapped(item) for item in value)
    return value


def _wrapped(result):
    if isinstance(result, tuple | list):
        return tuple(_wrapped(item) for item in result)
    # Where NumPy returns a scalar, CuPy returns an array of no dimensions.
    return ndarray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result


@functools.cache
def _method(name):
    return on_device(name, getattr(np.ndarray, name), getattr(cupy.ndarray, name))


def _add_operators():
    arithmetic = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
    names = [prefix + name for name in arithmetic.split() for prefix in ("", "r", "i")]
    for name in [*names, "divmod", "lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"]:
        setattr(ndarray, f"__{name}__", on_device(name, getattr(np.ndarray, f"__{name}__")))
    ndarray.__setitem__ = on_device("setitem", operator.setitem)


_gather = on_device("getitem", operator.getitem)
_add_operators()
