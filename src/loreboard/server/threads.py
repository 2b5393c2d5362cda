"""The threads that services run in."""

import asyncio
import contextvars
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from loreboard.model.api.base import Operation
from loreboard.server.admission import in_turn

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
