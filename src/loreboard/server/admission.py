"""Requests start in the order they came, a few at a time.

Python runs one thread at once. With many ready, each SQL statement ends in a wait behind all the others, so a write
holds its lock many times as long as it needs, and the writes behind it wait for seconds.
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

# So that one can run while others wait for the disk or the database.
AT_ONCE = 3
# Work that takes longer goes on, but no longer keeps the next from starting. It may be waiting for a model or a lock.
TURN_SECONDS = 0.025

_places: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def in_turn(start: Callable[[], asyncio.Future[T]]) -> T:
    loop = asyncio.get_running_loop()
    places = _places.get(loop) or _places.setdefault(loop, asyncio.Semaphore(AT_ONCE))
    await places.acquire()
    is_held = True

    def give_way() -> None:
        nonlocal is_held
        if is_held:
            is_held = False
            places.release()

    timer = loop.call_later(TURN_SECONDS, give_way)
    try:
        return await start()
    finally:
        timer.cancel()
        give_way()


T = TypeVar("T")
# Separate pools, so that a read never waits for a thread behind writes, nor a write behind a slow model.
_READERS = ThreadPoolExecutor(8, thread_name_prefix="read")
_WRITERS = ThreadPoolExecutor(64, thread_name_prefix="write")
_SLOW: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(64, thread_name_prefix="slow"))


async def in_thread(work: Callable[[], T], operation: Operation[Any, Any] | None = None) -> T:
    return await in_turn(lambda: at_once(work, operation))


def at_once(work: Callable[[], T], operation: Operation[Any, Any] | None = None) -> asyncio.Future[T]:
    """Wait for no turn. For a quick check before the work, which would otherwise make a request queue twice."""
    pool = _READERS
    if operation and operation.slow:
        pool = _SLOW[operation.name]
    elif operation and operation.writes:
        pool = _WRITERS
    return asyncio.get_running_loop().run_in_executor(pool, contextvars.copy_context().run, work)
