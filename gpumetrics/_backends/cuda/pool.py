"""Where a call's device memory comes from, and where it goes afterwards."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

KEPT_BYTES = 64 * 2**20  # Up to this much stays cached, so that short calls never wait for the driver.


@functools.cache
def own_pool(xp: Any) -> Any:
    return xp.cuda.MemoryPool()


@contextlib.contextmanager
def borrowed_memory(xp: Any, device: Any) -> Iterator[int]:
    """Allocate from our own pool in this thread, within the limit of CuPy's. Yield the bytes that are free.

    An allocator that the user has set, such as RMM's, stays in charge. So does CuPy's pool where it caches
    more than the driver has left, since only it could hand that out.
    """
    users, ours, unused = xp.get_default_memory_pool(), own_pool(xp), device.mem_info[0]
    is_ours = xp.cuda.get_allocator() == users.malloc and users.free_bytes() <= unused
    free, limit = unused + (ours if is_ours else users).free_bytes(), users.get_limit()
    if limit:
        free = max(0, min(free, limit - users.used_bytes()))
    if not is_ours:
        yield free
        return
    ours.set_limit(size=max(1, limit - users.used_bytes()) if limit else 0)
    if limit:
        ours.free_all_blocks()  # A limit holds only for new blocks.
    try:
        with xp.cuda.using_allocator(ours.malloc):
            yield free
    finally:
        if ours.total_bytes() > KEPT_BYTES:
            ours.free_all_blocks()
