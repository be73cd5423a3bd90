"""The cap on a call's memory, `GPUMETRICS_MEMORY`."""

import os
import re

_SMALLEST_CAP = 2**16
_SIZE = re.compile(r"\s*(\d+\.?\d*(?:e\d\d?)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def memory_cap() -> int | None:
    """Return the bytes that a call may hold beyond its inputs and arrays of length n, if they are limited."""
    text = os.environ.get("GPUMETRICS_MEMORY")
    if not text:
        return None
    if match := _SIZE.fullmatch(text):
        number, prefix, binary = match.groups()
        unit = (1024 if binary else 1000) ** ("kmgt".index(prefix.lower()) + 1) if prefix else 1
        if (cap := int(float(number) * unit)) >= _SMALLEST_CAP:
            return cap
    raise ValueError(
        f"GPUMETRICS_MEMORY must be a size of at least 64KiB, such as 2GB or 512MiB, not {text!r}."
    )
