"""Reads a Parquet file, or a folder of Parquet parts, with the index that pandas declares in it."""

import re
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from .sheet import Sheet, by_name


def read_parquet(path: Path) -> Sheet:
    parts = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
    parts = [part for part in parts if not any(name[0] in "_." for name in part.parts)] or [Path()]
    # Dask does not pad its numbers, and part.2 comes before part.10.
    parts.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(part)))
    try:
        tables, indexes = zip(*[_read_part(path, part) for part in parts], strict=True)
        table = pa.concat_tables(tables, promote_options="permissive") if parts[1:] else tables[0]
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {str(error).strip()}") from None
    is_ordered = len({(part.parent, re.sub(r"\d+", "", part.name)) for part in parts}) == 1
    columns = by_name(path, table.column_names, table.columns)
    return Sheet(path, len(table), columns, index_names=max(indexes, key=len), is_ordered=is_ordered)


def _read_part(folder: Path, part: Path) -> tuple[pa.Table, tuple[str, ...]]:
    """The table gains the columns that only its metadata and its Hive partition hold."""
    import pyarrow.parquet

    with (folder / part).open("rb") as file:
        reader = pyarrow.parquet.ParquetFile(file)
        # Arrow decodes lists several times faster in batches. Categories would be repeated in each.
        if any(map(pa.types.is_nested, reader.schema_arrow.types)):
            table = pa.Table.from_batches(reader.iter_batches(), reader.schema_arrow)
        else:
            table = reader.read()
    for key, _, value in (name.partition("=") for name in part.parent.parts if "=" in name):
        if key not in table.column_names:
            label = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.append_column(key, pa.repeat(pa.scalar(label, pa.string()), len(table)))
    index = (reader.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    if index and isinstance(span := index[0], dict):
        values = np.arange(span["start"], span["stop"], span["step"])
        index = [span["name"] if span["name"] not in (None, *table.column_names) else "__index_level_0__"]
        if len(values) == len(table):  # Otherwise the metadata outlived a filter.
            table = table.append_column(str(index[0]), pa.array(values))
    return table, tuple(name for name in map(str, index) if name in table.column_names)
