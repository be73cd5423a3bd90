"""Reads labels from whatever container holds them."""

import contextlib
import functools
import struct
import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any, Literal, TypeAlias

import numpy as np

from .._backends import Array, imported
from .._streaming.dask_graphs import is_dask, with_known_shape
from .._streaming.stores import is_mapped
from .arrays import as_array, is_cudf, on_device_of, refusing_complex, require_same_index
from .columns import (
    as_arrow,
    encode_arrow,
    encode_polars_categories,
    is_arrow_column,
    without_extension,
)
from .encoding import (
    LONGEST_UNHASHED,
    encode_floats,
    encode_objects,
    factorize,
    factorize_identities,
    from_dictionary,
)
from .labeling import MISSING, Labeling, UnreadLabeling
from .noise import require_noise_type

Missing: TypeAlias = Literal["raise", "drop"]

# One label per sample: an array, a tensor, a column of a data frame or a list.
Labels: TypeAlias = Any

_LONGEST_READ_AT_ONCE = 2**12  # The codes of so many labels of a memory map fit the smallest workspace.


def read_labels(value: Labels, name: str, missing: Missing = "raise", noise: Any = None) -> Labeling:
    """Return `value` as a checked labeling. Integer arrays are not copied, and not even read."""
    check_missing(missing)
    if not is_out_of_core(value):
        return _read_range(value, 0, name, missing, noise)
    _require_one_dimension(value.shape, name)
    value = with_known_shape(value) if is_dask(value) else value
    empty = _read_array(np.empty(0, value.dtype), name)  # This refuses an unusable dtype at once.
    return (
        UnreadLabeling(value, functools.partial(_read_range, name=name, missing=missing, noise=noise))
        if len(value)
        else empty
    )


def is_out_of_core(value: Any) -> bool:
    """Whether reading these labels has to wait until they are cut into ranges."""
    if not isinstance(value, np.ndarray):
        return is_dask(value)
    if value.size <= _LONGEST_READ_AT_ONCE or (value.dtype.kind in "iub" and value.dtype.isnative):
        return False
    return is_mapped(value)


def read_label_pair(labels_true: Labels, labels_pred: Labels) -> tuple[Labeling, Labeling]:
    true, pred = read_labels(labels_true, "labels_true"), read_labels(labels_pred, "labels_pred")
    require_same_samples(labels_true, labels_pred, true, pred)
    return true, pred


def require_same_samples(labels_true: Labels, labels_pred: Labels, true: Labeling, pred: Labeling) -> None:
    require_same_length("labels_true", len(true), "labels_pred", len(pred))
    require_same_index(labels_true=labels_true, labels_pred=labels_pred)


def require_same_length(first: str, first_length: int, second: str, second_length: int) -> None:
    if first_length != second_length:
        raise ValueError(
            f"{first} and {second} have different lengths ({first_length} and {second_length}). "
            "Pass one label per sample, for the same samples."
        )


def check_missing(missing: Missing) -> None:
    if missing not in ("raise", "drop"):
        raise ValueError(f"missing must be 'raise' or 'drop', not {missing!r}.")


def _read_range(value: Labels, start: int, name: str, missing: Missing, noise: Any) -> Labeling:
    labeling = _read(value, name)
    require_noise_type(labeling, noise, name)
    if labeling.has_missing and missing == "raise":
        with on_device_of(labeling.values):
            position = start + int((labeling.values == MISSING).argmax())
        raise ValueError(
            f"{name} has missing labels (None, NaN or null), such as at position {position}. Fill them in, "
            "or leave those samples out with missing='drop' in compare, evaluate or agreement."
        )
    return labeling


def _read(value: Labels, name: str) -> Labeling:
    if type(value) is np.ndarray:
        return _read_array(value, name)
    if is_cudf(value):
        return _read_cudf(value, name)
    if not hasattr(value, "__len__") and hasattr(value, "__cuda_array_interface__"):
        return _read_array(as_array(value, name), name)
    if value is None or isinstance(value, str | bytes | Mapping | Set) or not hasattr(value, "__len__"):
        raise TypeError(f"{name} must be an array, a column or a list of labels, not {type(value).__name__}.")
    _require_one_dimension(getattr(value, "shape", (0,)), name)
    if isinstance(value, Sequence):
        return _read_sequence(value, name)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return _read_pandas(value, name)
    polars = sys.modules.get("polars")
    if polars and isinstance(value, polars.Series) and value.dtype in (polars.Categorical, polars.Enum):
        return encode_polars_categories(value)
    if polars and isinstance(value, polars.Series) and value.dtype == polars.Object:
        return _read_sequence(value.to_list(), name)  # Arrow would be given the objects' addresses.
    if is_arrow_column(value):
        return _read_arrow(value, name)
    if hasattr(value, "mask") and isinstance(value, np.ma.MaskedArray) and value.mask.any():
        return _read_masked(value, name)
    return _read_array(as_array(value, name), name)


def _require_one_dimension(shape: Sequence[int], name: str) -> None:
    if len(shape) != 1:
        raise ValueError(
            f"{name} must be 1-D, with one label per sample, but has shape {tuple(shape)}. "
            "Select one column, flatten it with ravel(), or turn one-hot rows into labels with argmax."
        )


def _read_array(array: Array, name: str) -> Labeling:
    _require_one_dimension(array.shape, name)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    kind = array.dtype.kind
    if kind in "iu":
        return Labeling(array)
    if kind == "b":
        return Labeling(array.view(np.uint8), dtype=array.dtype)
    if kind == "f":
        with on_device_of(array):
            return encode_floats(array, name)
    if kind == "O" and (shared := factorize_identities(array)):
        return _read_objects(shared[1], name).take(shared[0])
    if kind == "O":
        return _read_objects(array, name)
    if kind == "T":
        return _read_variable_strings(array, name)
    if kind in "USmM":
        return from_dictionary(*factorize(array), name)
    raise TypeError(f"{name} has dtype {array.dtype}. Labels must be integers, floats, booleans or strings.")


def _read_sequence(labels: Sequence[Any], name: str) -> Labeling:
    """NumPy's own conversion would merge 1 with "1", and 2**63 with its neighbours."""
    if len(labels) == 0:
        return Labeling(np.empty(0, np.int64))
    if hasattr(labels[0], "__dlpack__"):  # Tensors of one element would hash by identity.
        return _read_array(np.array([label.tolist() for label in labels]), name)
    if isinstance(labels[0], int | np.integer) and not isinstance(labels[0], bool):
        with contextlib.suppress(struct.error, TypeError):  # They may not all be 64-bit integers.
            return Labeling(_packed(labels, "q"))
    if isinstance(labels[0], bool) and isinstance(labels, list | tuple):
        with contextlib.suppress(TypeError, ValueError):  # They may not all be bytes.
            if (flags := np.frombuffer(bytearray(labels), np.uint8)).max() <= 1:
                return Labeling(flags, dtype=np.dtype(bool))
    if isinstance(labels[0], float):
        with contextlib.suppress(struct.error, OverflowError), refusing_complex():
            floats = _packed(labels, "d")
            if not (abs(floats) >= 2**53).any():  # Larger integers among them may have been rounded.
                return encode_floats(floats, name)
    return _read_objects(labels, name)


def _read_objects(labels: Any, name: str) -> Labeling:
    if len(labels) > LONGEST_UNHASHED and isinstance(labels[0], str):
        pa = imported("pyarrow")
        # Arrow refuses most other types beside strings, but takes bytes beside them for a binary column.
        with contextlib.suppress(pa.ArrowException, UnicodeError):
            if pa.types.is_string((column := pa.array(labels)).type):
                return encode_arrow(column, name)
    return encode_objects(labels.tolist() if isinstance(labels, np.ndarray) else labels, name)


def _read_variable_strings(array: np.ndarray, name: str) -> Labeling:
    """Read NumPy's StringDType, whose layout is private."""
    if len(array) > LONGEST_UNHASHED and not hasattr(array.dtype, "na_object"):
        pa = imported("pyarrow")
        with contextlib.suppress(pa.ArrowNotImplementedError):  # Older releases of Arrow lack the type.
            return encode_arrow(pa.array(array), name)
    return _read_objects(array, name)


def _packed(numbers: Sequence[Any], code: str) -> np.ndarray:
    return np.frombuffer(struct.Struct(f"{len(numbers)}{code}").pack(*numbers), code)


def _read_pandas(column: Any, name: str) -> Labeling:
    if isinstance(column.dtype, np.dtype):
        return _read_array(column.to_numpy(), name)
    array = getattr(column, "array", column)
    if hasattr(array, "categories"):
        has_nulls = len(array) > 0 and bool(array.codes.min() == MISSING)
        return from_dictionary(array.codes, array.categories.to_numpy(), name, has_nulls)
    is_nullable_number = array.dtype.kind in "iuf" and hasattr(array, "__arrow_array__")
    if array.dtype.kind in "iubf" and not array.isna().any():
        return _read_array(np.asarray(array), name)
    if getattr(array.dtype, "storage", None) == "pyarrow" or is_nullable_number:
        return _read_arrow(array.__arrow_array__(), name)
    if getattr(array.dtype, "storage", None) == "python":
        return _read_array(np.asarray(array), name)
    codes, distinct = array.factorize()
    return from_dictionary(codes, np.asarray(distinct), name, bool((codes == MISSING).any()))


def _read_cudf(column: Any, name: str) -> Labeling:
    """cuDF numbers anything but plain integers itself, on the device. Its code for a null is MISSING too."""
    _require_one_dimension(column.shape, name)
    has_nulls = bool(column.isna().any())
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub" and not has_nulls:
        return _read_array(as_array(column, name), name)
    codes, distinct = column.factorize()
    with on_device_of(codes):
        return from_dictionary(codes, np.asarray(distinct.to_pandas()), name, has_nulls)


def _read_arrow(column: Any, name: str) -> Labeling:
    """Read an Arrow array, or a column that exports one, as those of Polars do."""
    pa, column = imported("pyarrow"), as_arrow(column)
    if isinstance(column.type, pa.BaseExtensionType):
        return _read_extension(column, name)
    is_number = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if pa.types.is_floating(column.type) or (is_number and column.null_count == 0):
        return _read_array(column.to_numpy(zero_copy_only=False), name)
    return encode_arrow(column, name)


def _read_extension(column: Any, name: str) -> Labeling:
    """Arrow hashes no extension type, so its storage is numbered, and only the distinct labels converted."""
    stored = encode_arrow(without_extension(column), name)
    examples = np.zeros(int(stored.values.max(initial=MISSING)) + 2, np.int64)  # The last is a missing one.
    examples[stored.values] = np.arange(len(stored))
    distinct = _with_dictionary(_read_sequence(column.take(examples[:-1]).to_pylist(), name))
    return distinct.take(stored.values, stored.has_missing)


def _read_masked(array: np.ma.MaskedArray, name: str) -> Labeling:
    present = _with_dictionary(_read_array(np.asarray(array.compressed()), name))
    codes = np.full(len(array), MISSING, np.int32)
    codes[~array.mask] = present.values
    return Labeling(codes, present.dictionary, has_missing=True)


def _with_dictionary(labeling: Labeling) -> Labeling:
    """Only a labeling with a dictionary has a value to spare for missing labels."""
    if labeling.has_dictionary:
        return labeling
    positions, distinct = factorize(labeling.values)
    return Labeling(positions, labeling.labels_of(distinct))
