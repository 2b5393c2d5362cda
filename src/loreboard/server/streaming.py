"""What the event streams share: how often they speak and look, and how another thread wakes one."""

import asyncio
from contextlib import suppress

MEDIA_TYPE = "text/event-stream"
_HEARTBEAT_SECONDS = 15
# How soon a quiet stream notices what nobody wakes it for: a revoked token, or that the server is stopping.
_CHECK_SECONDS = 1


class Pace:
    """Make it on the event loop."""

    def __init__(self) -> None:
        self._loop, self._woken = asyncio.get_running_loop(), asyncio.Event()
        self._sent = self._loop.time()

    def wake(self) -> None:
        """Any thread may call this."""
        self._loop.call_soon_threadsafe(self._woken.set)

    async def rest(self, *, is_behind: bool = False) -> None:
        """Wait to be woken. Look for news after this, so that none falls between the look and the next rest."""
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if is_behind else _CHECK_SECONDS):
                await self._woken.wait()
        self._woken.clear()

    def should_send(self, *, has_news: bool) -> bool:
        """Whether a frame is due, if only as a heartbeat. If so, it counts as sent."""
        if is_due := has_news or self._loop.time() - self._sent >= _HEARTBEAT_SECONDS:
            self._sent = self._loop.time()
        return is_due
