"""Warning filters that hold for one thread. `warnings.catch_warnings` changes those of all threads."""

import contextlib
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

_is_filtering = ContextVar("gpumetrics is filtering warnings", default=False)


class _MatchesWhileFiltering(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_filtering.get()


class _LocalCategory(Warning, metaclass=_MatchesWhileFiltering):
    """As the category of a filter, this matches every warning inside `local_filter`, and none outside."""


@contextlib.contextmanager
def local_filter(action: Literal["ignore", "error"], message: str) -> Iterator[None]:
    warnings.filterwarnings(action, message, _LocalCategory)
    token = _is_filtering.set(True)
    try:
        yield
    finally:
        _is_filtering.reset(token)
