"""Arrays and tensors of other libraries, as NumPy or CuPy arrays."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._backends import Array, device_of, gpu
from .._warnings import local_filter

_ARRAY_PROTOCOLS = (
    "__array__",
    "__array_interface__",
    "__dlpack__",
    "__cuda_array_interface__",
    "__arrow_c_stream__",
    "__buffer__",
)


def as_array(value: Any, name: str) -> Array:
    """Return a CuPy array if CuPy can read `value` on its GPU, and otherwise a NumPy array.

    It may share memory.
    """
    if type(value) is np.ndarray:
        return value
    if is_cudf(value):
        return _from_cudf(value, name)
    require_array(value, name)
    value = _plain_tensor(value)
    if hasattr(type(value), "sharding") and len(value.devices()) > 1:
        return np.asarray(value)  # No one device holds all of this JAX array, and none need have room for it.
    if not hasattr(value, "__dlpack_device__") and hasattr(value, "__cuda_array_interface__"):
        return _from_interface(value)
    is_tensor = hasattr(value, "is_cuda")
    device = None if is_tensor and not value.is_cuda else device_of(value)
    if device is not None and hasattr(value, "get") and isinstance(value, gpu.load_cupy().ndarray):
        return value
    if device is not None and not gpu.gpu_problem(device):
        # DLPack makes the current stream of this device wait for the stream that wrote the tensor.
        with gpu.on_device(device), contextlib.suppress(BufferError):
            return gpu.load_cupy().from_dlpack(value)
    return np.asarray(value.cpu() if is_tensor else value)


def is_cudf(value: object) -> bool:
    return type(value).__module__.startswith("cudf.core.")


def _from_cudf(frame: Any, name: str) -> Array:
    try:
        with contextlib.suppress(TypeError):  # Its quick paths refuse nullable types, even without nulls.
            return frame.to_cupy()
        return frame.to_cupy(copy=True, na_value=np.nan)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise ValueError(f"{name} must hold numbers, and no nulls ({error}).") from None


def _from_interface(value: Any) -> Array:
    """CuPy waits for the stream that the interface names, but would copy from any device but the current."""
    cupy, (address, _) = gpu.load_cupy(), value.__cuda_array_interface__["data"]
    device = (
        cupy.cuda.runtime.pointerGetAttributes(address).device if address else cupy.cuda.runtime.getDevice()
    )
    with gpu.on_device(device):
        return gpu.require_cupy(device).asarray(value)


def require_array(value: Any, name: str) -> None:
    """NumPy walks through any other object that has a length, item by item, and may never end."""
    if not (isinstance(value, Sequence) or any(hasattr(value, protocol) for protocol in _ARRAY_PROTOCOLS)):
        raise TypeError(
            f"{name} must be an array, not {type(value).__name__}. Pass the array that it holds, such as "
            "adata.obsm['X_pca'] or adata.X for an AnnData."
        )


def refusing_complex() -> contextlib.AbstractContextManager[None]:
    """Inside, NumPy's complex scalars raise ComplexWarning instead of converting to their real parts."""
    return local_filter("error", "Casting complex values to real")


def on_device_of(array: Array) -> contextlib.AbstractContextManager[Any]:
    """Make an array's device the current one, for work that comes before a back end has done so."""
    return contextlib.nullcontext() if isinstance(array, np.ndarray) else gpu.on_device(array.device.id)


def as_integers(numbers: Array, dtype: type) -> Array | None:
    """Cast a NumPy or CuPy array to an integer type, or return None if that would change a value."""
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(dtype)
    is_kept = whole == numbers  # This is exact for floats of few bits too, which promote to float64 here.
    if numbers.dtype == np.float32 and not isinstance(numbers, np.ndarray):
        # CuPy takes subnormals for 0, so only the bits tell.
        is_kept &= (whole != 0) | (numbers.view(np.uint32) & 0x7FFFFFFF == 0)
    return whole if is_kept.all() else None


def require_same_index(**inputs: object) -> None:
    """Refuse pandas and cuDF objects that pandas would align differently than by position."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return
    kinds = (pandas.Series, pandas.DataFrame)
    indexes = [
        (name, value.index)
        for name, value in inputs.items()
        if isinstance(value, kinds) or (is_cudf(value) and hasattr(value, "index"))
    ]
    if len(indexes) > 1:
        indexes = [(name, index.to_pandas() if is_cudf(index) else index) for name, index in indexes]
    for name, index in indexes[1:]:
        first, expected = indexes[0]
        if index.equals(expected):
            continue
        remedies = [
            f"align them by index with {name}.reindex({first}.index)",
            f"match them by position with {name}.to_numpy()",
        ]
        # A default index only counts the rows, so aligning by it would scramble them.
        if index.equals(pandas.RangeIndex(len(index))):
            remedies.reverse()
        raise ValueError(
            f"{first} and {name} have different pandas indexes. Either {', or '.join(remedies)}."
        )


def _plain_tensor(value: Any) -> Any:
    """Detach the gradient, and widen bfloat16, which NumPy lacks, to float32."""
    is_bfloat16 = str(getattr(value, "dtype", "")).endswith("bfloat16")
    if hasattr(value, "requires_grad") and hasattr(value, "detach"):
        return value.detach().float() if is_bfloat16 else value.detach()
    return value.astype("float32") if is_bfloat16 else value
