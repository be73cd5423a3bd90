"""Values that are computed once."""

import functools
from collections.abc import Callable
from typing import Any, Self, TypeVar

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


class Memo:
    """Something that scores take statistics of. Each is computed once, however many scores need it."""

    known: dict[Callable[..., Any], Any]

    def get(self, statistic: Callable[[Self], Value]) -> Value:
        if statistic not in self.known:
            self.known[statistic] = statistic(self)
        return self.known[statistic]
