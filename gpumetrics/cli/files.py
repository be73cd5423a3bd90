"""Reads a CSV, TSV, Parquet or .npy file as named columns."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from .options import Reading
from .sheet import Sheet, by_name
from .text import read_text


def read_sheet(
    path: Path, reading: Reading, holds_points: bool = False, others: Iterable[Sheet] = ()
) -> Sheet:
    """A column that the options or the `others` name in another letter case takes their spelling."""
    known = {name.casefold(): name for other in others for name in other.columns} | reading.named_columns
    suffix = path.suffix.lower()
    if suffix == ".npy":
        sheet = _read_npy(path, holds_points)
    elif suffix in (".parquet", ".pq"):
        sheet = _read_parquet(path)
    else:
        sheet = read_text(path, reading, holds_points, known)
    if sheet.n_rows == 0:
        raise ValueError(f"{sheet}, so there is nothing to score.")
    absent = {key: name for key, name in known.items() if name not in sheet.columns}
    columns = {absent.pop(name.casefold(), name): column for name, column in sheet.columns.items()}
    return sheet._replace(columns=columns)


def _read_npy(path: Path, holds_points: bool) -> Sheet:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(
            f"{path} is no .npy file of numbers or strings ({error}). Use astype, then numpy.save."
        ) from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUS":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}. Save numbers or strings in 1-D or 2-D."
        )
    if holds_points:
        return Sheet(path, len(array), {}, matrix=array[:, None] if array.ndim == 1 else array)
    dtype = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")  # as Arrow can hash it
    stack = np.atleast_2d(array).astype(dtype, copy=False)
    stack = stack.T if stack.shape[0] > stack.shape[1] else stack  # samples outnumber clusterings
    names = [path.stem] if len(stack) == 1 else map(str, range(len(stack)))
    columns = {name: pa.chunked_array(pa.array(labels)) for name, labels in zip(names, stack, strict=True)}
    return Sheet(path, stack.shape[1], columns)


def _read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet

    with path.open("rb") as file:
        try:
            reader = pyarrow.parquet.ParquetFile(file)
            # Arrow decodes lists several times sooner in batches. Categories would be repeated in each.
            if any(map(pa.types.is_nested, reader.schema_arrow.types)):
                table = pa.Table.from_batches(reader.iter_batches(), reader.schema_arrow)
            else:
                table = reader.read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{path} cannot be read as Parquet: {str(error).strip()}") from None
    columns = by_name(path, table.column_names, table.columns)
    return Sheet(
        path, len(table), columns, row_names=next((n for n in columns if n.startswith("__index_")), None)
    )
