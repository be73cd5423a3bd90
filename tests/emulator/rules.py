"""Where CuPy refuses, or is slow or inexact at, what NumPy does. Arrays here were device arrays."""

import inspect
import re

import numpy as np

DTYPE_CODES = "?bhilqBHILQefdFD"

UFUNC_KEYWORDS = {"out", "dtype", "casting"}
# CuPy also has add.reduceat, but as a difference of cumulative sums, which loses digits.
UFUNC_METHODS = {
    "at": {"add", "maximum", "minimum"},
    "reduce": {"add", "multiply"},
    "accumulate": {"add", "multiply"},
}

_TAKE_A_SHAPE = {"empty", "zeros", "ones", "full", "eye", "arange"}
_TAKE_ARRAYS = {"concatenate", "stack", "hstack", "vstack", "column_stack"}
_TAKE_LISTS = _TAKE_ARRAYS | _TAKE_A_SHAPE | {"getitem", "setitem", "reshape", "transpose"}
_RESULT_SIZE_DEPENDS_ON_DATA = {"unique", "nonzero", "flatnonzero", "argwhere", "bincount", "compress"}


def check(name: str, args: tuple, kwargs: dict) -> None:
    """Raise if the library must not make this call."""
    if problem := _problem(name, args, kwargs):
        raise TypeError(f"{name}: {problem}")


def _problem(name, args, kwargs):
    first = args[0] if args else None
    if name in ("minimum.at", "maximum.at") and first.dtype == np.float64:
        return "CuPy rounds the result to float32"
    if (name in _TAKE_A_SHAPE and _holds_array(args[:1])) or (name == "reshape" and _holds_array(args[1:])):
        return "a size must be a host integer"
    if name in _TAKE_ARRAYS and not all(isinstance(part, np.ndarray) for part in first):
        return "every part must be a device array"
    if name not in _TAKE_LISTS and any(isinstance(value, list) for value in args):
        return "a list is not a device array"
    if name == "setitem" and isinstance(args[2], list | tuple):
        return "a list is not a device array"
    if name == "lexsort" and not isinstance(first, np.ndarray):
        return "the keys must be stacked into one array"
    if kwargs.get("kind") not in (None, "stable"):
        return "kind can only be None or 'stable'"
    if name == "unique" and kwargs.get("axis") is not None:
        return "with an axis, CuPy loops in Python"
    if name == "bincount":
        return "each thread block gets a whole table, and weights are summed in no fixed order"
    if name in ("cumsum", "add.accumulate") and first.dtype.kind == "f" and kwargs.get("axis") is None:
        return "CUB scans floats in no fixed order"
    if name == "add.at" and first.dtype.kind == "f":
        return "floats are summed by atomics, in no fixed order"
    if name.endswith(".at") and first.dtype.itemsize < 4:
        return f"CuPy has no atomics for {first.dtype}"
    return None


def flushed(name: str, args: tuple) -> tuple:
    """The operands as a comparison, a conversion or a sum sees them: CuPy takes float32 subnormals for 0."""
    if name not in ("eq", "ne", "lt", "gt", "equal", "not_equal", "unique", "astype", "sum"):
        return args
    return tuple(_flushed(value) if getattr(value, "dtype", None) == "float32" else value for value in args)


def _flushed(values):
    is_subnormal = (abs(values) < np.finfo(np.float32).smallest_normal) & (values != 0)
    return np.where(is_subnormal, np.float32(0), values) if is_subnormal.any() else values


def synchronises(name: str, args: tuple) -> bool:
    """Whether CuPy must read something back before it can finish this call."""
    if name in ("getitem", "setitem"):
        indexes = args[1] if isinstance(args[1], tuple) else args[1:2]
        return any(isinstance(index, np.ndarray) and index.dtype == bool for index in indexes)
    if name == "repeat":
        return _holds_array(args[1:2])
    return name in _RESULT_SIZE_DEPENDS_ON_DATA or (name == "where" and len(args) == 1)


def launches(name: str, args: tuple, result) -> bool:
    """Whether this call queues work. Views and allocations do not."""
    if name in ("empty", "empty_like"):
        return False
    if name == "getitem":
        return _holds_array(args[1:]) or isinstance(args[1], list)
    may_view = name in ("reshape", "view", "ravel", "transpose", "astype", "ascontiguousarray")
    return not (may_view and (np.may_share_memory(result, args[0]) or not result.size))


def documented_signature(compiled) -> inspect.Signature | None:
    """The parameters of a Cython function, which only the first line of its docstring tells."""
    match = re.match(r"[\w.]+\((.*)\)( -> .*)?$", (compiled.__doc__ or "").partition("\n")[0])
    if not match:
        return None
    # Drop the C types of parameters, as in `int axis=-1`, and the defaults, whose names are CuPy's own.
    parameters = re.sub(r"\w+ (?=\w)", "", re.sub(r"=[^,]+", "=None", match[1]))
    return inspect.signature(eval(f"lambda {parameters}: None"))


def _holds_array(values) -> bool:
    return any(
        _holds_array(value) if isinstance(value, tuple | list) else isinstance(value, np.ndarray)
        for value in values
    )
