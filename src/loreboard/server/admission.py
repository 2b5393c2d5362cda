"""Requests start in the order they came, a few at a time.

Python runs one thread at once. With many ready, each SQL statement ends in a wait behind all the others, so a write
holds its lock many times as long as it needs, and the writes behind it wait for seconds.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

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
