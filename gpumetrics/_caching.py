"""A cached property that takes no lock."""

import functools
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):  # noqa: TID251
    """On Python 3.11, the standard one holds a lock for the whole class while it computes.

    That makes concurrent calls wait for each other, and hangs a child that is forked meanwhile.
    """

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        value = instance.__dict__[self.attrname] = self.func(instance)
        return value
