"""Labels that are not integers, as positions in a dictionary of the distinct ones."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

import numpy as np

from .._backends import Array, select_backend
from .._backends.gpu import require_cupy
from .._backends.items import Items, Numbering
from .._backends.runtime import Runtime
from .arrays import as_integers
from .labeling import MISSING, Labeling, is_ascending

LONGEST_UNHASHED = 256  # labels; fewer do not repay the overhead of the hashing loop
_CONVERTED_AT_ONCE = 2**20  # objects, between which Ctrl-C gets through
_SAMPLE = 1024


def numbered(parts: Sequence[Items]) -> Numbering:
    with select_backend("cpu") as cpu:
        return cpu.number_items(parts)


def factorize(array: Array) -> tuple[Array, np.ndarray]:
    """Codes, and on the host the values that they index. Floats and objects may repeat there."""
    if not isinstance(array, np.ndarray):
        # By their bits, since CuPy takes float32 subnormals for 0.
        distinct, codes = require_cupy().unique(array.view(f"u{array.itemsize}"), return_inverse=True)
        return codes, distinct.get().view(array.dtype)
    if len(array) <= LONGEST_UNHASHED:
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct
    codes, firsts, _ = numbered([Items.of_array(array)])
    return codes, array[firsts]


def encode_floats(array: Array, name: str) -> Labeling:
    if (whole := _as_whole(array)) is not None:
        return Labeling(whole, dtype=array.dtype)
    if array.itemsize > 8:  # long doubles hold padding, which hashing would read
        return encode_objects(array, name)
    labeling = from_dictionary(*factorize(array), name)
    distinct = labeling.dictionary
    assert distinct is not None
    if len(zeros := np.flatnonzero(distinct == 0)) < 2:
        return Labeling(labeling.values, distinct + 0, labeling.has_missing)  # -0.0 becomes 0.0
    positions = np.arange(len(distinct), dtype=np.int32)
    positions[zeros[1] + 1 :] -= 1
    positions[zeros[1]] = zeros[0]
    return Labeling(positions, np.delete(distinct, zeros[1]) + 0).take(labeling.values, labeling.has_missing)


def shares_objects(array: np.ndarray) -> bool:
    """Whether the same objects recur, as after `names[codes]`, so that their identities are worth hashing."""
    sample = [*array[:_SAMPLE:2].tolist(), *array[_SAMPLE :: len(array) // _SAMPLE + 1].tolist()]
    return len(set(map(id, sample))) < 0.99 * len(sample)


def encode_objects(labels: Collection[Any], name: str) -> Labeling:
    """Python's own equality decides, so 1 and 1.0 are one label and huge integers stay apart."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes, found = np.empty(len(labels), np.int32), map(positions.__getitem__, labels)
    try:
        for start in range(0, len(codes), _CONVERTED_AT_ONCE):
            part = codes[start : start + _CONVERTED_AT_ONCE]
            part[:] = np.fromiter(found, np.int32, len(part))
    except TypeError as error:
        raise ValueError(
            f"{name} must be 1-D, with one number or string per sample, but it holds an {error}."
        ) from None
    return from_dictionary(codes, np.fromiter(positions, object, len(positions)), name)


def from_dictionary(codes: Array, distinct: np.ndarray, name: str, has_nulls: bool = False) -> Labeling:
    """Codes into `distinct`, or MISSING if `has_nulls`. Entries such as NaN and None become MISSING too."""
    keep = ~_is_missing(distinct)
    # Finding the unused categories takes a pass, so it is made only where they could matter.
    if len(distinct) > len(codes) or _problem_with(distinct[keep], name):
        used = np.zeros(len(distinct) + 1, bool)
        used[Runtime.to_host(codes)] = True
        keep &= used[:-1]
        if problem := _problem_with(distinct[keep], name):
            raise problem
    if keep.all():
        return Labeling(codes, distinct, has_nulls)
    positions = np.where(keep, np.cumsum(keep) - 1, MISSING).astype(np.int32)
    return Labeling(positions, distinct[keep], has_missing=True).take(codes, has_nulls)


def _as_whole(array: Array) -> Array | None:
    """As int32, if that holds every value."""
    if isinstance(array, np.ndarray) and len(array) > LONGEST_UNHASHED:
        if array.itemsize not in (4, 8):
            return None
        with select_backend("cpu") as cpu:
            return cpu.whole_numbers(array)
    return as_integers(array, np.int32)


def _is_missing(distinct: np.ndarray) -> np.ndarray:
    if distinct.dtype != object:
        return distinct != distinct
    if pandas := sys.modules.get("pandas"):  # pandas.NA refuses to be compared
        return pandas.isna(distinct)
    return (distinct != distinct) | np.equal(distinct, np.array(None))


def _problem_with(distinct: np.ndarray, name: str) -> Exception | None:
    """The error to raise if these distinct values cannot serve as labels."""
    kinds = set(map(type, distinct)) if distinct.dtype == object else {distinct.dtype.type}
    if any(issubclass(kind, tuple) for kind in kinds):
        return ValueError(f"{name} must be 1-D, with one number or string per sample, but it holds tuples.")
    has_floats = any(issubclass(kind, float | np.floating) for kind in kinds)
    if has_floats and ((distinct == np.inf) | (distinct == -np.inf)).any():
        return ValueError(f"{name} contains infinity. Give those samples a finite label.")
    if distinct.dtype != object or kinds in ({str}, {int}, {bytes}):
        return None
    if not any(issubclass(kind, complex | np.complexfloating) for kind in kinds):
        with contextlib.suppress(TypeError):
            if is_ascending(np.sort(distinct)):
                return None
    found = " and ".join(sorted(kind.__name__ for kind in kinds))
    return TypeError(
        f"{name} holds labels of type {found}, which cannot be ordered. "
        "Convert them all to strings, or all to numbers."
    )
