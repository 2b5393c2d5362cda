"""Lets a server that is stopping give up on the models and sources that requests are waiting for."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from loreboard.errors import Stopping

T = TypeVar("T")

_POLL_SECONDS = 0.1

halted = threading.Event()


async def unless_halted(work: Coroutine[Any, Any, T]) -> T:
    """Return the work's result. Once `halted` is set, cancel it and raise `Stopping`."""
    task = asyncio.create_task(work)
    try:
        while not (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
            if halted.is_set():
                raise Stopping("the server is stopping, and could not wait for a model or source; send this again")
        return task.result()
    finally:
        task.cancel()
