"""The `chat-send` action, and running the operator's chat handler for it."""

import asyncio
import logging
import shlex
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import orjson

from loreboard.cards.chat import probe_text
from loreboard.errors import Conflict, Invalid, LoreError, OutcomeUnknown
from loreboard.model.api.boards import Data
from loreboard.model.api.chats import Send, StageReply
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.outbound.programs import ProgramFailed, run_program
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.runtime.heartbeat import Heartbeat
from loreboard.services.boards.board_tokens import BoardTokens
from loreboard.services.boards.chat import log
from loreboard.services.boards.chat import operations as chats
from loreboard.services.boards.chat.log import SERVER
from loreboard.services.boards.live.board import Board
from loreboard.store.chats import Claim, HandlerRun

logger = logging.getLogger(__name__)

T = TypeVar("T")

# In one server process: handlers at once, and messages that are being answered or wait for that.
RUNNING_HANDLERS = 4
UNANSWERED_MESSAGES = 64

_ATTACH = "echoattach__"
# Long enough for a watcher to see the flag go on.
_PROBE_SECONDS = 0.25
# Between checks on another process's reply, or on a database that has failed.
_RETRY_SECONDS = 0.25


@dataclass(frozen=True)
class _PendingReply:
    board: Board
    card_id: str
    asked: Json
    is_probe: bool

    @property
    def stored(self) -> HandlerRun:
        return HandlerRun(self.asked["id"], self.card_id, self.asked["turn"], self.board.core.part(Heartbeat).name)

    def ahead(self) -> list[str] | None:
        """Return the card's earlier unanswered messages, or None if this one has been given up."""
        queue = [run.run for run in log.live_runs(self.board) if run.card_id == self.card_id]
        return queue[: queue.index(self.asked["id"])] if self.asked["id"] in queue else None

    def is_awaited(self) -> bool:
        """Return false once the message has been given up, as when a new card has taken its card's id."""
        return self.ahead() is not None

    def resume(self) -> None:
        """Set the processing flag again, in case the handler of an earlier message cleared it."""
        if self.card_id not in log.processing(self.board):
            ours = Claim(self.asked["id"], self.asked["turn"])
            log.record(self.board, self.card_id, update_claim=lambda claim: claim or ours)


def send(board: Board, actor: Actor, card_id: str, payload: Json, reply: Callable[[], Data]) -> None:
    """Store a user's message and start on the reply, without waiting for it."""
    board.card(card_id)
    said = Send.decode(payload)
    text = said.text.strip()
    probe = probe_text(text)
    if probe is None and not board.core.settings.chat_handler:
        raise Conflict(f"chat handler is not configured for card: {card_id}")
    if not (text or said.files):
        raise Invalid("chat-send requires text or files")
    turn, files = said.turn_id or uuid.uuid4().hex[:12], [chats.reference(one) for one in said.files]
    asked = log.message(board, actor, "user", text if probe is None else probe, turn, files)
    board.core.part(_Runner).start(_PendingReply(board, card_id, asked, probe is not None), reply)


class _Runner:
    """Answers each card's messages one at a time, in order, so that a handler sees the replies before its own."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._capacity = threading.Semaphore(UNANSWERED_MESSAGES)
        self._handlers = asyncio.Semaphore(RUNNING_HANDLERS)
        # By message id, for this process's runs.
        self._ended: dict[str, asyncio.Event] = {}

    def start(self, run: _PendingReply, reply: Callable[[], Data]) -> None:
        if not self._capacity.acquire(blocking=False):
            raise Conflict(f"{UNANSWERED_MESSAGES} chat messages are waiting for a reply; try again later")
        try:
            log.begin_run(run.board, run.stored, run.asked, reply)
        except OutcomeUnknown:
            # If it was stored after all, later messages wait for it.
            self._core.part(EventLoop).submit(self._answer(run))
            raise
        except BaseException:
            self._capacity.release()
            raise
        self._core.part(EventLoop).submit(self._answer(run))

    async def _answer(self, run: _PendingReply) -> None:
        """Answer a message and end its run. If we exit first, other processes end the run as after a crash."""
        self._ended[run.asked["id"]] = asyncio.Event()
        try:
            note = await self._failure_of(run) if await self._wait_for_turn(run) else ""
        except Exception:
            logger.exception("A chat message on card %r of board %s went unanswered", run.card_id, run.board.id)
            note = "The chat handler failed: the server's log has the cause"
        try:
            await _retrying(lambda: log.end_run(run.board, run.stored, note))
        finally:
            self._ended.pop(run.asked["id"]).set()
            self._capacity.release()

    async def _wait_for_turn(self, run: _PendingReply) -> bool:
        """Wait for the card's earlier messages, in any process. Return whether this one is still to be answered."""
        while ahead := await _retrying(run.ahead):
            ended = self._ended.get(ahead[-1])
            await (ended.wait() if ended else asyncio.sleep(_RETRY_SECONDS))
        if ahead is not None:
            await _retrying(run.resume)
        return ahead is not None

    async def _failure_of(self, run: _PendingReply) -> str:
        try:
            await (_echo(run) if run.is_probe else self._call_handler(run))
        except (ProgramFailed, LoreError, OSError) as error:
            return f"The chat handler failed: {error}"
        return ""

    async def _call_handler(self, run: _PendingReply) -> None:
        settings = self._core.settings
        given = {"boardId": run.board.id, "cardId": run.card_id, "lastChatEntryId": run.asked["id"]}
        async with self._handlers:
            with self._core.part(BoardTokens).server_url(run.board.id, "chat handler", run.is_awaited) as url:
                stdin = orjson.dumps(given | {"turnId": run.asked["turn"], "serverUrl": url})
                done = await run_program(shlex.split(settings.chat_handler), stdin=stdin, seconds=settings.chat_seconds)
        if done.code:
            # What it printed may hold the operator's secrets, so it is not for the chat.
            printed = done.stderr.decode(errors="replace").replace(url.rpartition("/")[2], "…")
            logger.warning("The chat handler exited with status %d, having printed:\n%s", done.code, printed)
            raise ProgramFailed(f"exited with status {done.code}; the server's log has what it printed")


async def _retrying(step: Callable[[], T]) -> T:
    """Run a step until the database lets it succeed. While this process lives, no other may end its runs."""
    while True:
        try:
            return await asyncio.to_thread(step)
        except LoreError:
            await asyncio.sleep(_RETRY_SECONDS)


async def _echo(run: _PendingReply) -> None:
    """Stand in for a handler, so that a client can be tested with none."""
    text = run.asked["text"].removeprefix(_ATTACH)
    reply = StageReply(card_id=run.card_id, text=f"Echo: {text}", turn_id=run.asked["turn"])
    if text != run.asked["text"]:
        reply.files = [{"file_name": "echo.txt", "content_type": "text/plain", "text": reply.text}]
    note = log.message(run.board, SERVER, "system", "in-progress", run.asked["turn"])
    await asyncio.to_thread(log.record, run.board, run.card_id, [note])
    await asyncio.sleep(_PROBE_SECONDS)
    if await asyncio.to_thread(run.is_awaited):
        await asyncio.to_thread(chats.say, run.board, SERVER, "assistant", reply)
