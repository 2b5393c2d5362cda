"""The `chat-send` action, and running the operator's chat handler for it."""

import asyncio
import logging
import shlex
import threading
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from weakref import WeakValueDictionary

import orjson

from loreboard.cards.chat import probe_text
from loreboard.errors import Conflict, Invalid, LoreError
from loreboard.model.api.chats import Send, StageReply
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.outbound.programs import ProgramFailed, run_program
from loreboard.services.boards import chat_log, chats
from loreboard.services.boards.background import Background
from loreboard.services.boards.board import Board
from loreboard.services.boards.chat_log import SERVER
from loreboard.services.boards.grants import Grants
from loreboard.services.core import Core
from loreboard.store.chats import Claim

logger = logging.getLogger(__name__)

# In one server process: handlers at once, and messages that are being answered or wait for that.
RUNNING_HANDLERS = 4
UNANSWERED_MESSAGES = 64

_ATTACH = "echoattach__"
# Long enough for a watcher to see the flag go on.
_PROBE_SECONDS = 0.25


@dataclass(frozen=True)
class _Run:
    board: Board
    card_id: str
    asked: Json
    is_probe: bool

    @property
    def claim(self) -> Claim:
        return Claim(self.asked["id"], self.asked["turn"])

    def record(self, note: str, reclaim: chat_log.Reclaim | None = None) -> None:
        notes = [chat_log.message(self.board, SERVER, "system", note, self.asked["turn"])] if note else []
        chat_log.record(self.board, self.card_id, notes, reclaim)

    def resume(self) -> None:
        """The handler of an earlier message may have cleared the flag."""
        if self.card_id not in chat_log.processing(self.board):
            self.record("", lambda claim: claim or self.claim)

    def finish(self, note: str) -> None:
        """Leave the flag on only if a later message holds it."""
        self.record(note, lambda claim: claim if claim and claim.run not in ("", self.claim.run) else None)


def send(board: Board, actor: Actor, card_id: str, payload: Json) -> None:
    """Store a user's message and start on the reply, without waiting for it."""
    board.card(card_id)
    said = Send.decode(payload)
    probe = probe_text(text := said.text.strip())
    if probe is None and not board.core.settings.chat_handler:
        raise Conflict(f"chat handler is not configured for card: {card_id}")
    if not (text or said.files):
        raise Invalid("chat-send requires text or files")
    turn, files = said.turn_id or uuid.uuid4().hex[:12], [chats.reference(one) for one in said.files]
    asked = chat_log.message(board, actor, "user", text if probe is None else probe, turn, files)
    board.core.part(_Runner).start(_Run(board, card_id, asked, probe is not None))


class _Runner:
    """A card's messages are answered one at a time, in order, so that each handler sees the replies before its own."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._room = threading.Semaphore(UNANSWERED_MESSAGES)
        self._handlers = asyncio.Semaphore(RUNNING_HANDLERS)
        self._cards: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        chat_log.forget_dead_runs(core)

    def start(self, run: _Run) -> None:
        if not self._room.acquire(blocking=False):
            raise Conflict(f"{UNANSWERED_MESSAGES} chat messages are waiting for a reply; try again later")
        with ExitStack() as held:
            held.callback(self._room.release)
            held.enter_context(chat_log.running(self._core, run.claim.run))
            chat_log.record(run.board, run.card_id, [run.asked], lambda _: run.claim)
            self._core.part(Background).submit(self._in_turn(run, held.pop_all()))

    async def _in_turn(self, run: _Run, held: ExitStack) -> None:
        """If this is cancelled, or cannot write, the flag lapses with the run's lock as it would in a crash."""
        card = self._cards.setdefault((run.board.id, run.card_id), asyncio.Lock())
        try:
            with held:
                async with card:
                    await asyncio.to_thread(run.resume)
                    await asyncio.to_thread(run.finish, await self._failure_of(run))
        except Exception:
            logger.exception("A chat message on card %r of board %s went unanswered", run.card_id, run.board.id)

    async def _failure_of(self, run: _Run) -> str:
        try:
            await (_echo(run) if run.is_probe else self._call_handler(run))
        except (ProgramFailed, LoreError, OSError) as error:
            return f"The chat handler failed: {error}"
        return ""

    async def _call_handler(self, run: _Run) -> None:
        settings = self._core.settings
        given = {"boardId": run.board.id, "cardId": run.card_id, "lastChatEntryId": run.asked["id"]}
        async with self._handlers:
            with self._core.part(Grants).server_url(run.board.id, "chat handler") as url:
                stdin = orjson.dumps(given | {"turnId": run.asked["turn"], "serverUrl": url})
                done = await run_program(shlex.split(settings.chat_handler), stdin=stdin, seconds=settings.chat_seconds)
        if done.code:
            # What it printed may hold the operator's secrets, so it is not for the chat.
            printed = done.stderr.decode(errors="replace").replace(url.rpartition("/")[2], "…")
            logger.warning("The chat handler exited with status %d, having printed:\n%s", done.code, printed)
            raise ProgramFailed(f"exited with status {done.code}; the server's log has what it printed")


async def _echo(run: _Run) -> None:
    """Stand in for a handler, so that a client can be tested with none."""
    text = run.asked["text"].removeprefix(_ATTACH)
    reply = StageReply(card_id=run.card_id, text=f"Echo: {text}", turn_id=run.asked["turn"])
    if text != run.asked["text"]:
        reply.files = [{"file_name": "echo.txt", "content_type": "text/plain", "text": reply.text}]
    await asyncio.to_thread(run.record, "in-progress")
    await asyncio.sleep(_PROBE_SECONDS)
    await asyncio.to_thread(chats.say, run.board, SERVER, "assistant", reply)
