"""Writes to a card's chat, keeps its processing flag accurate, and notifies its subscribers."""

import asyncio
import logging
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import orjson
from sqlalchemy import Connection

from loreboard.errors import LoreError, TooLarge
from loreboard.model.api.boards import Data
from loreboard.model.dates import timestamp
from loreboard.model.node import Actor
from loreboard.model.values import Json
from loreboard.runtime import idempotency
from loreboard.runtime.core import Core
from loreboard.runtime.event_loop import EventLoop
from loreboard.runtime.heartbeat import Heartbeat
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.streams import Client
from loreboard.store import chats
from loreboard.store.chats import Claim, HandlerRun

logger = logging.getLogger(__name__)

MESSAGE_BYTES = 256 * 1024
# Of one chat, in a notification or a snapshot.
SHOWN_MESSAGES = 500
SHOWN_BYTES = 1024 * 1024

SERVER = Actor(None, "loreboard", "", "server")

# From a card's claim to the one that it should have.
ClaimUpdate = Callable[[Claim | None], Claim | None]

_CHECK_SECONDS = 1
_INTERRUPTED = "The server stopped before the chat handler finished. Send the message again."


def message(board: Board, actor: Actor, role: str, text: str, turn: str, files: Sequence[Json] = ()) -> Json:
    size = len(text.encode()) + (len(orjson.dumps(files)) if files else 0)
    if size > MESSAGE_BYTES:
        raise TooLarge(f"the message has {size} bytes; the limit is {MESSAGE_BYTES}, so attach it as a file")
    now = timestamp(board.core.clock(), "milliseconds")
    said = {"id": f"msg-{uuid.uuid4()}", "role": role, "text": text, "files": list(files), "turn": turn}
    return said | {"ts": now, "updated_at": now, "author": actor.author, "person": actor.person}


def record(
    board: Board,
    card_id: str,
    messages: Sequence[Json] = (),
    update_claim: ClaimUpdate | None = None,
    reply: Data | None = None,
) -> None:
    """Add messages and change the processing flag, in one step. An operation's `reply` is stored with them."""

    def write(connection: Connection, seq: int) -> None:
        board.check_active()
        chats.append(connection, board.id, card_id, seq, messages)
        if update_claim:
            claim = chats.claimed(connection, board.id).get(card_id)
            chats.set_claim(connection, board.id, card_id, update_claim(claim))
        if reply:
            idempotency.keep(connection, reply)

    board.commit(write)
    board.core.part(Watchers).announce(board, [card_id])


def shown(connection: Connection, board: Board, card_id: str, share: int = 1) -> Json:
    """Return the end of a chat. `share` divides the room, when many are shown together."""
    messages, omitted = chats.newest(
        connection, board.id, card_id, max(1, SHOWN_MESSAGES // share), SHOWN_BYTES // share
    )
    return {"messages": messages} | ({"omitted": omitted} if omitted else {})


def begin_run(board: Board, run: HandlerRun, asked: Json, reply: Callable[[], Data]) -> None:
    """Add a message that this process will answer, and set the flag."""

    def write(connection: Connection, seq: int) -> None:
        board.check_active()
        chats.append(connection, board.id, run.card_id, seq, [asked])
        chats.add_run(connection, board.id, seq, run)
        chats.set_claim(connection, board.id, run.card_id, Claim(run.run, run.turn))
        idempotency.keep(connection, reply())

    board.commit(write)
    board.core.part(Watchers).announce(board, [run.card_id])


def end_run(board: Board, run: HandlerRun, note: str) -> None:
    """End a run, leaving the flag on only if another message is unanswered. A second call changes nothing."""

    def write(connection: Connection, seq: int) -> None:
        if not chats.drop_run(connection, board.id, run.run):
            return
        notes = [message(board, SERVER, "system", note, run.turn)] if note else []
        chats.append(connection, board.id, run.card_id, seq, notes)
        left = [one for one in chats.unfinished(connection, board.id) if one.card_id == run.card_id]
        chats.set_claim(connection, board.id, run.card_id, Claim(left[-1].run, left[-1].turn) if left else None)

    board.commit(write)
    board.core.part(Watchers).announce(board, [run.card_id])


def live_runs(board: Board) -> list[HandlerRun]:
    """Return the unanswered messages, oldest first, having given up those whose process is dead."""
    with board.core.database.reading() as connection:
        runs = chats.unfinished(connection, board.id)
    dead = {one for one in {run.process for run in runs} if not board.core.part(Heartbeat).is_alive(one)}
    for run in runs:
        if run.process in dead:
            end_run(board, run, _INTERRUPTED)
    return [run for run in runs if run.process not in dead]


def processing(board: Board) -> set[str]:
    """Return the cards with a reply on its way, after clearing each flag that has no live run and has expired."""
    core = board.core
    live = {run.run for run in live_runs(board)}
    with core.database.reading() as connection:
        claims = chats.claimed(connection, board.id)
    suspect = {card_id: one for card_id, one in claims.items() if one.run not in live and one.until <= core.clock()}
    lapsed = {card_id for card_id, claim in suspect.items() if board.commit(partial(_clear, board, card_id, claim))}
    core.part(Watchers).announce(board, lapsed)
    return claims.keys() - lapsed


class Watchers:
    def __init__(self, core: Core) -> None:
        self._core = core
        # Held from reading a chat to publishing it, so that an older state never follows a newer one.
        self._lock = threading.Lock()
        self._followed: set[str] = set()

    def greet(self, board: Board, card_id: str, client: Client) -> None:
        """Send a chat to a new subscriber whose stream is in this process, and relay later changes."""
        self._follow(board)
        self.announce(board, [card_id], client)

    def announce(self, board: Board, card_ids: Iterable[str], client: Client | None = None) -> None:
        for card_id in card_ids:
            topic = ("chat", card_id)
            if board.streams.has_subscribers(topic):
                with self._lock:
                    board.streams.publish({topic: self._notification(board, card_id)}, topic, client)

    def _notification(self, board: Board, card_id: str) -> Json:
        with self._core.database.reading() as connection:
            # The flag first: once it is off, the reply is sure to be among the messages.
            state = {"receiving": True, "processing": card_id in chats.claimed(connection, board.id)}
            state |= shown(connection, board, card_id)
        now = self._core.clock()
        sent = {"sentAt": timestamp(now, "milliseconds"), "sentAtMs": int(now * 1000)}
        return {"kind": "card_chats", "cardId": card_id, **state, **sent}

    def _follow(self, board: Board) -> None:
        with self._lock:
            if board.id in self._followed:
                return
            self._followed.add(board.id)
        board.followers.append(partial(self._relay, board))
        self._core.part(EventLoop).submit(_watch_flags(board))

    def _relay(self, board: Board, after: int) -> None:
        with self._core.database.reading() as connection:
            changed = chats.changed_since(connection, board.id, after)
        self.announce(board, changed)


async def _watch_flags(board: Board) -> None:
    """Clear lapsed processing flags every second while the board has streams, since subscribers do not poll."""
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        try:
            if board.streams:
                await asyncio.to_thread(processing, board)
        except (LoreError, OSError) as error:
            logger.warning("The chats of board %s could not be checked: %s", board.id, error)


def _clear(board: Board, card_id: str, claim: Claim, connection: Connection, seq: int) -> bool:
    """Clear a lapsed claim, and return whether we did. Its run may have begun since it was read."""
    is_running = any(run.run == claim.run for run in chats.unfinished(connection, board.id))
    if is_running or chats.claimed(connection, board.id).get(card_id) != claim:
        return False
    notes = [message(board, SERVER, "system", _INTERRUPTED, claim.turn)] if claim.run else []
    chats.append(connection, board.id, card_id, seq, notes)
    chats.set_claim(connection, board.id, card_id, None)
    return True
