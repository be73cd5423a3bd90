"""Labels that are not integers, as positions in a dictionary of the distinct ones."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np

from .._backends import Array, cpu_backend, imported
from .._backends.gpu import require_cupy
from .._backends.runtime import Runtime
from .arrays import as_integers
from .labeling import MISSING, Labeling, is_ascending

LONGEST_UNHASHED = 2048  # NumPy sorts fewer labels in well under a millisecond, without loading Arrow.
_SHORTEST_TASK = 2**16  # Fewer labels do not repay a thread.
_LONGEST_TASK = 2**22  # Ctrl-C gets through between tasks of this length.
_SAMPLE = 1024


def dictionary_encoded(column: Any) -> tuple[np.ndarray, Any]:
    """Return int32 codes for an Arrow column, with MISSING for nulls, and the Arrow array that they index.

    Each thread encodes a slice. Their dictionaries are then encoded as one, which gives the new codes.
    """
    pa, compute, cpu, n = imported("pyarrow"), imported("pyarrow.compute"), cpu_backend(), len(column)
    column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    length = -(-n // max(1, min(cpu.threads, n // _SHORTEST_TASK), n // _LONGEST_TASK))
    slices = cpu.map(
        lambda start: compute.dictionary_encode(column.slice(start, length)), range(0, n, length)
    )
    dictionaries = [encoded.chunk(0).dictionary for encoded in slices]
    united: Any = compute.dictionary_encode(pa.concat_arrays(dictionaries)) if slices[1:] else None
    firsts, codes = np.cumsum([0, *map(len, dictionaries)]), np.empty(n, np.int32)

    def write(task: int) -> None:
        start = task * length
        for chunk in slices[task].chunks:
            indices = united.indices.slice(firsts[task]).take(chunk.indices) if task else chunk.indices
            codes[start : start + len(chunk)] = (
                indices.fill_null(MISSING) if indices.null_count else indices
            ).to_numpy()
            start += len(chunk)

    cpu.map(write, range(len(slices)))
    return codes, dictionaries[0] if united is None else united.dictionary


def factorize(array: Array) -> tuple[Array, np.ndarray]:
    """Return codes, and on the host the values that they index. Equal floats may have two codes."""
    if not isinstance(array, np.ndarray):
        # CuPy takes float32 subnormals for 0, so it sorts their bits.
        distinct, codes = require_cupy().unique(array.view(f"u{array.itemsize}"), return_inverse=True)
        return codes, distinct.get().view(array.dtype)
    if len(array) <= LONGEST_UNHASHED or array.itemsize == 0:
        distinct, codes = np.unique(array, return_inverse=True)
        return codes, distinct
    pa, size = imported("pyarrow"), array.itemsize
    kind = getattr(pa, f"uint{8 * size}")() if size in (1, 2, 4, 8) else pa.binary(size)
    buffer = pa.py_buffer(np.require(array, requirements=["C", "A"]).view(np.uint8))
    codes, dictionary = dictionary_encoded(pa.Array.from_buffers(kind, len(array), [None, buffer]))
    return codes, np.frombuffer(dictionary.buffers()[1], array.dtype, len(dictionary))


def factorize_identities(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """If the same objects recur, as after `names[codes]`, number them by address, without reading any."""
    sample = [*objects[:_SAMPLE:2].tolist(), *objects[_SAMPLE :: len(objects) // _SAMPLE + 1].tolist()]
    if len(objects) <= LONGEST_UNHASHED or len(set(map(id, sample))) >= 0.99 * len(sample):
        return None
    codes, addresses = factorize(np.frombuffer(objects.tobytes(), np.uintp))
    examples = np.empty(len(addresses), np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, objects[examples]


def encode_floats(array: Array, name: str) -> Labeling:
    if (whole := _as_whole(array)) is not None:
        return Labeling(whole, dtype=array.dtype)
    if array.itemsize > 8:  # Long doubles hold padding, which hashing would read.
        return encode_objects(array, name)
    labeling = from_dictionary(*factorize(array), name)
    distinct = labeling.dictionary
    assert distinct is not None
    if len(zeros := np.flatnonzero(distinct == 0)) < 2:
        return Labeling(labeling.values, distinct + 0, labeling.has_missing)  # Adding 0 turns -0.0 into 0.0.
    positions = np.arange(len(distinct), dtype=np.int32)
    positions[zeros[1] + 1 :] -= 1
    positions[zeros[1]] = zeros[0]
    return Labeling(positions, np.delete(distinct, zeros[1]) + 0).take(labeling.values, labeling.has_missing)


def encode_objects(labels: Collection[Any], name: str) -> Labeling:
    """Python's own equality decides, so 1 and 1.0 are one label and huge integers stay apart."""
    positions: dict[Any, int] = defaultdict(count().__next__)
    codes, found = np.empty(len(labels), np.int32), map(positions.__getitem__, labels)
    try:
        for start in range(0, len(codes), _LONGEST_TASK):
            share = codes[start : start + _LONGEST_TASK]
            share[:] = np.fromiter(found, np.int32, len(share))
    except TypeError as error:
        raise ValueError(
            f"{name} must be 1-D, with one number or string per sample, but it holds an {error}."
        ) from None
    return from_dictionary(codes, np.fromiter(positions, object, len(positions)), name)


def from_dictionary(codes: Array, distinct: np.ndarray, name: str, has_nulls: bool = False) -> Labeling:
    """Take codes into `distinct`, or MISSING if `has_nulls`.

    Entries such as NaN and None become MISSING too.
    """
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
    """Return the floats as int32, if that holds every value."""
    if isinstance(array, np.ndarray) and len(array) > LONGEST_UNHASHED:
        return cpu_backend().whole_numbers(array) if array.itemsize in (4, 8) else None
    return as_integers(array, np.int32)


def _is_missing(distinct: np.ndarray) -> np.ndarray:
    if distinct.dtype != object:
        return distinct != distinct
    if pandas := sys.modules.get("pandas"):  # pandas.NA refuses to be compared.
        return pandas.isna(distinct)
    return (distinct != distinct) | np.equal(distinct, np.array(None))


def _problem_with(distinct: np.ndarray, name: str) -> Exception | None:
    """Return the error to raise if these distinct values cannot serve as labels."""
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
