"""A board's server-sent events: a snapshot, then batches of what has changed."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import orjson
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from loreboard.errors import Invalid, LoreError
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.server.admission import in_thread
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.registry import open_board
from loreboard.services.boards.live.streams import Client
from loreboard.services.boards.live.subscriptions import Subscriptions
from loreboard.services.boards.overview import snapshot

EVENT_STREAM = "text/event-stream"
_HEARTBEAT_SECONDS = 15
# How soon a quiet stream notices what nobody wakes it for: a revoked token, or that the server is stopping.
_CHECK_SECONDS = 1
_HEADERS = {"Cache-Control": "no-cache, no-transform", "X-Accel-Buffering": "no"}

# From the clock, so that ids keep rising across reconnects and restarts.
_frame_ids = itertools.count(time.time_ns() // 1000)


class Pace:
    """Paces one event stream: when it looks for changes, and when a keepalive is due. Create it on the event loop."""

    def __init__(self) -> None:
        self._loop, self._woken = asyncio.get_running_loop(), asyncio.Event()
        self._sent = self._loop.time()

    def wake(self) -> None:
        """End the current wait. Any thread may call this."""
        self._loop.call_soon_threadsafe(self._woken.set)

    async def rest(self, *, is_behind: bool = False) -> None:
        """Wait to be woken, for a second at most. Look for changes after this, so that none is missed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if is_behind else _CHECK_SECONDS):
                await self._woken.wait()
        self._woken.clear()

    def should_send(self, *, has_news: bool) -> bool:
        """Return whether a frame is due, if only as a keepalive. If so, it counts as sent."""
        is_due = has_news or self._loop.time() - self._sent >= _HEARTBEAT_SECONDS
        if is_due:
            self._sent = self._loop.time()
        return is_due


async def event_stream(core: Core, request: Request, check_access: Callable[..., Actor]) -> Response:
    actor, board = await in_thread(lambda: (check_access(), open_board(core, request.path_params["board"])))
    client = Client(actor.person, request.query_params.get("clientId", "").strip())
    # A HEAD that streamed would hold its connection for ever, and end the client's real stream.
    if "one-shot" in request.query_params or request.method == "HEAD":
        return Response(await _first_frame(board), headers=_HEADERS, media_type=EVENT_STREAM)
    if not client.id:
        raise Invalid("clientId query param is required for SSE")
    board.streams.check_room(client)
    return StreamingResponse(_frames(board, client, check_access), headers=_HEADERS, media_type=EVENT_STREAM)


async def _frames(board: Board, client: Client, check_access: Callable[..., object]) -> AsyncIterator[bytes]:
    pace = Pace()
    subscriptions = await in_thread(lambda: board.core.part(Subscriptions))
    # Opened before the snapshot is taken, so that no change falls between the two.
    opening = subscriptions.open(board, client, pace.wake)
    try:
        stream = (await asyncio.wrap_future(opening)).stream
        yield await _first_frame(board)
        while not (stream.closed or board.core.stopping.is_set()):
            await pace.rest()
            batch = board.streams.take(stream)
            # After taking the batch, so that nothing which happened after a revocation is ever sent.
            await in_thread(lambda: check_access(counted=False))
            if pace.should_send(has_news=bool(batch)):
                yield _frame(batch) if batch else b": keepalive\n\n"
    except LoreError:
        return
    finally:
        subscriptions.close(board, opening)


async def _first_frame(board: Board) -> bytes:
    return _frame(await in_thread(lambda: orjson.dumps(snapshot(board))))


def _frame(data: bytes) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (next(_frame_ids), data)
