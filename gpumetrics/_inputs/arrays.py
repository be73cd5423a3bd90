"""Arrays and tensors of other libraries, as NumPy or CuPy arrays."""

import contextlib
import mmap
import sys
from typing import Any

import numpy as np

from .._backends import Array, device_of
from .._backends.gpu import require_cupy


def as_array(value: Any) -> Array:
    """`value` as a CuPy array if it is on a GPU, else as a NumPy array. Shares memory where it can."""
    if type(value) is np.ndarray:
        return value
    value = _plain_tensor(value)
    device = device_of(value)
    if device is None:
        return np.asarray(value)
    cupy = require_cupy(device)
    if isinstance(value, cupy.ndarray):
        return value
    # DLPack makes the current stream of this device wait for the stream that wrote the tensor.
    with cupy.cuda.Device(device):
        return cupy.from_dlpack(value)


def on_device_of(array: Array) -> contextlib.AbstractContextManager[Any]:
    """For work on a NumPy or CuPy array before a back end has made its device the current one."""
    return contextlib.nullcontext() if isinstance(array, np.ndarray) else array.device


def as_integers(numbers: Array, dtype: type) -> Array | None:
    """A NumPy or CuPy array in an integer type, or None if that would change a value."""
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(dtype)
    is_kept = whole == numbers  # exact for narrow floats too, which promote to float64 here
    if numbers.dtype == np.float32 and not isinstance(numbers, np.ndarray):
        # CuPy takes subnormals for 0, so only the bits tell.
        is_kept &= (whole != 0) | (numbers.view(np.uint32) & 0x7FFFFFFF == 0)
    return whole if is_kept.all() else None


def is_mapped(array: object) -> bool:
    """Whether this is a NumPy array over a memory map, or any view of one."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def require_same_index(**inputs: object) -> None:
    """Refuse pandas objects that pandas would align differently than by position."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    kinds = (pandas.Series, pandas.DataFrame)
    indexes = [(name, value.index) for name, value in inputs.items() if isinstance(value, kinds)]
    for name, index in indexes[1:]:
        first, expected = indexes[0]
        if not index.equals(expected):
            raise ValueError(
                f"{first} and {name} have different pandas indexes. Align them with "
                f"{name}.reindex({first}.index), or pass {name}.to_numpy() to match by position."
            )


def _plain_tensor(value: Any) -> Any:
    """Without a gradient, and with bfloat16, which NumPy lacks, widened to float32."""
    is_bfloat16 = str(getattr(value, "dtype", "")).endswith("bfloat16")
    if hasattr(value, "requires_grad") and hasattr(value, "detach"):
        value = value.detach()
        value = value.float() if is_bfloat16 else value
        return value if value.is_cuda else value.cpu()
    return value.astype("float32") if is_bfloat16 else value
