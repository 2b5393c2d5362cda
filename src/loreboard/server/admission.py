"""Admission control: requests start in the order they came, a few at a time, in worker threads.

Python runs one thread at once. With many ready, each SQL statement ends in a wait behind all the others, so a write
holds its lock many times as long as it needs, and the writes behind it wait for seconds.

Quick reads and writes share one gate. Each slow operation has a gate and a thread pool of its own, so a burst of
captures that wait for a hung model delays only other captures.
"""

import asyncio
import contextvars
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from loreboard.model.api.base import Operation

T = TypeVar("T")

# Slots in each gate. More than one, so that a request can run while others wait for the disk or the database.
SLOTS = 3
# Work that takes longer goes on, but frees its slot. It may be waiting for a model or a lock.
SLOT_SECONDS = 0.025

_gates: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, asyncio.Semaphore]] = WeakKeyDictionary()
# Separate pools, so that a read never waits for a thread behind writes, nor a write behind a slow model.
_READERS = ThreadPoolExecutor(8, thread_name_prefix="read")
_WRITERS = ThreadPoolExecutor(64, thread_name_prefix="write")
_SLOW: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(64, thread_name_prefix="slow"))


async def in_thread(work: Callable[[], T], operation: Operation[Any, Any] | None = None) -> T:
    """Wait at the operation's gate, then run `work` in its pool. With no operation, it counts as a quick read."""
    if operation and operation.slow:
        return await admit(lambda: in_pool(work, _SLOW[operation.name]), gate=operation.name)
    return await admit(lambda: in_pool(work, _WRITERS if operation and operation.writes else _READERS))


def in_pool(work: Callable[[], T], pool: ThreadPoolExecutor = _READERS) -> asyncio.Future[T]:
    """Run `work` without admission: for a quick check before the real work, so that a request queues only once."""
    return asyncio.get_running_loop().run_in_executor(pool, contextvars.copy_context().run, work)


async def admit(start: Callable[[], asyncio.Future[T]], gate: str = "") -> T:
    """Take a slot in the named gate, call `start`, and hold the slot until the work ends or `SLOT_SECONDS` pass."""
    loop = asyncio.get_running_loop()
    gates = _gates.setdefault(loop, {})
    slots = gates.get(gate) or gates.setdefault(gate, asyncio.Semaphore(SLOTS))
    await slots.acquire()
    is_held = True

    def release() -> None:
        nonlocal is_held
        if is_held:
            is_held = False
            slots.release()

    timer = loop.call_later(SLOT_SECONDS, release)
    try:
        return await start()
    finally:
        timer.cancel()
        release()
