"""Reads a file in the format that its name gives."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..options import Reading
from .parquet import read_parquet
from .sheet import Sheet
from .text import read_text

_OTHER_FORMATS = {
    "JSON": ".json .jsonl .ndjson",
    "a spreadsheet": ".xlsx .xlsm .xlsb .xls .ods",
    "an archive": ".npz .zip .tar .tgz .7z .bz2 .xz .zst .lz4",
    "a pickle": ".pkl .pickle .joblib .pt .pth",
    "in a binary format": ".h5 .h5ad .hdf5 .loom .zarr .feather .arrow .orc .avro .mat .rds .rdata .sqlite",
}


def read_sheet(path: Path, reading: Reading, holds_points: bool, others: Iterable[Sheet]) -> Sheet:
    """A column that the options or the `others` name in another letter case takes their spelling."""
    known = {name.casefold(): name for other in others for name in other.columns} | reading.named_columns
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    for kind, suffixes in _OTHER_FORMATS.items():
        if suffix in suffixes.split():
            raise ValueError(f"{path} is {kind} ({suffix}). Save its table as .csv, .parquet or .npy.")
    if suffix == ".npy":
        sheet = _read_npy(path, holds_points)
    elif suffix in (".parquet", ".pq") or path.is_dir():
        sheet = read_parquet(path)
    else:
        sheet = read_text(path, reading, holds_points, known)
    if sheet.n_rows == 0:
        raise ValueError(f"{sheet}, so there is nothing to score.")
    absent = {key: name for key, name in known.items() if name not in sheet.columns}
    spelled = {name: absent.pop(name.casefold(), name) for name in sheet.columns}
    columns = {spelled[name]: column for name, column in sheet.columns.items()}
    return sheet._replace(columns=columns, index_names=tuple(spelled[name] for name in sheet.index_names))


def _read_npy(path: Path, holds_points: bool) -> Sheet:
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise ValueError(f"{path} is no .npy file of numbers or strings ({error}). Use astype.") from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUS":
        raise ValueError(f"{path} holds {array.dtype} in {array.ndim}-D. Save numbers or text in 1-D or 2-D.")
    if holds_points:
        return Sheet(path, len(array), {}, matrix=array[:, None] if array.ndim == 1 else array)
    dtype = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")  # Arrow hashes these.
    stack = np.atleast_2d(array).astype(dtype, copy=False)
    if stack.shape[0] == stack.shape[1] > 1:
        raise ValueError(f"{path} is square, so its samples may be rows or columns. Save it as .csv.")
    stack = stack.T if stack.shape[0] > stack.shape[1] else stack  # Samples outnumber clusterings.
    names = [path.stem] if len(stack) == 1 else map(str, range(len(stack)))
    columns = {name: pa.chunked_array(pa.array(labels)) for name, labels in zip(names, stack, strict=True)}
    return Sheet(path, stack.shape[1], columns)
