"""Opens, closes and subscribes clients' event streams, whichever process holds them.

The database records each stream's process and topics, and that process follows it like any change to the board.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import orjson
from sqlalchemy import Connection

from loreboard import limits
from loreboard.errors import Conflict, LoreError, NotFound
from loreboard.model.values import digest
from loreboard.runtime.core import Core
from loreboard.runtime.heartbeat import Heartbeat
from loreboard.services.boards.chat.log import Watchers
from loreboard.services.boards.live.board import Board
from loreboard.services.boards.live.streams import Client, Stream
from loreboard.store import streams
from loreboard.store.streams import StreamOwner

logger = logging.getLogger(__name__)

STREAM_TOPICS = 2 * limits.BOARD_CARDS


class LocalStream(NamedTuple):
    client: Client
    stream: Stream
    opened: int


class Subscriptions:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._heartbeat = core.part(Heartbeat)
        # By board, then by `_key`.
        self._held: dict[str, dict[str, LocalStream]] = {}
        # One thread, so that a client who leaves at once is closed after being opened.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="streams")
        core.closing.callback(self._thread.shutdown, cancel_futures=True)

    def open(self, board: Board, client: Client, wake: Callable[[], object]) -> Future[LocalStream]:
        """Start a stream, and end the client's last one wherever that is. Give the future to `close`."""
        return self._thread.submit(self._open, board, client, wake)

    def close(self, board: Board, opening: Future[LocalStream]) -> None:
        if not self._core.stopping.is_set():
            self._thread.submit(self._close, board, opening)

    def change(self, board: Board, client: Client, topic: tuple[str, ...], wanted: bool) -> None:
        """Subscribe a stream to a topic, or unsubscribe it. This applies to every event after it returns."""
        key = _key(client)

        def write(connection: Connection, seq: int) -> None:
            owner = streams.find(connection, board.id, key)
            if owner is None or not self._heartbeat.is_alive(owner.process):
                raise NotFound(f"SSE client not connected: {client.id[:200]}")
            streams.set_topic(connection, board.id, key, seq, orjson.dumps(topic).decode(), wanted)
            if streams.count_topics(connection, board.id, key) > STREAM_TOPICS:
                raise Conflict(f"this stream already has {STREAM_TOPICS} subscriptions")

        def apply(_: None) -> None:
            held = self._held.get(board.id, {}).get(key)
            if held:
                board.streams.subscribe(held.stream, topic, wanted)

        board.commit(write, apply)
        if wanted:
            self._greet(board, client, topic)

    def _open(self, board: Board, client: Client, wake: Callable[[], object]) -> LocalStream:
        if board.id not in self._held:
            self._held[board.id] = {}
            # First, so that a subscription counts before the messages that came after it are relayed.
            board.followers.insert(0, lambda after: self._follow(board, after))
        key, held = _key(client), self._held[board.id]

        def write(connection: Connection, seq: int) -> int:
            for process in streams.holders(connection, board.id):
                if not self._heartbeat.is_alive(process):
                    streams.drop(connection, board.id, list(streams.held_by(connection, board.id, process)))
            streams.add(connection, board.id, key, StreamOwner(self._heartbeat.name, seq, seq))
            return seq

        def apply(seq: int) -> None:
            held[key] = LocalStream(client, board.streams.open(client, wake), seq)

        try:
            board.commit(write, apply)
        except LoreError as error:
            # With a full disk a board can still be watched.
            logger.warning("A stream of board %s will take no subscriptions: %s", board.id, error)
            return LocalStream(client, board.streams.open(client, wake), 0)
        return held[key]

    def _close(self, board: Board, opening: Future[LocalStream]) -> None:
        if opening.cancelled():
            return
        one = opening.result()
        key, held = _key(one.client), self._held[board.id]
        board.streams.close(one.client, one.stream)
        if held.get(key) is one:
            del held[key]
        try:
            with self._core.database.writing() as connection:
                if (owner := streams.find(connection, board.id, key)) and owner.opened == one.opened:
                    streams.drop(connection, board.id, [key])
        except LoreError as error:
            logger.warning("A closed stream of board %s stays listed until this process ends: %s", board.id, error)

    def _follow(self, board: Board, after: int) -> None:
        held = self._held[board.id].copy()
        if not held:
            return
        with self._core.database.reading() as connection:
            stored = streams.held_by(connection, board.id, self._heartbeat.name)
        for key, one in held.items():
            if key not in stored or stored[key].opened != one.opened:
                one.stream.end()
            elif stored[key].seq > after:
                with self._core.database.reading() as connection:
                    found = streams.topics_of(connection, board.id, key)
                topics = {tuple(orjson.loads(topic)): seq for topic, seq in found.items()}
                one.stream.topics = set(topics)
                for topic, seq in topics.items():
                    if seq > after:
                        self._greet(board, one.client, topic)

    def _greet(self, board: Board, client: Client, topic: tuple[str, ...]) -> None:
        if topic[0] == "chat":
            self._core.part(Watchers).greet(board, topic[1], client)


def _key(client: Client) -> str:
    """An id may be of any length."""
    return digest(list(client))
