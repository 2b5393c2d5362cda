"""An event loop on a thread of its own, for fetches and external programs, which must be easy to cancel."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from loreboard.outbound.halting import unless_halted
from loreboard.runtime.core import Core

T = TypeVar("T")


class EventLoop:
    def __init__(self, core: Core) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="background", daemon=True).start()
        core.closing.callback(self._close)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start work on the loop. Cancelling the future cancels the work."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.submit(work).result()

    def run_for_request(self, work: Coroutine[Any, Any, T]) -> T:
        """Wait for work's result on behalf of a request. Raises `Stopping` if the server is stopping."""
        return self.run(unless_halted(work))

    def _close(self) -> None:
        async def cancel_all() -> None:
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            if tasks:
                await asyncio.wait(tasks, timeout=5)

        self.run(cancel_all())
