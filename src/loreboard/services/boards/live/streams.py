"""A board's open event streams, and the notifications that each has yet to send."""

import threading
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import NamedTuple

import orjson

from loreboard import limits
from loreboard.errors import Conflict
from loreboard.model.values import Json

_ORDER = ["computed_values", "data_object", "card_refreshed", "card_removed", "status"]
# Well past one notification of each kind for every card, which only cards that come and go can reach.
_MAX_PENDING = 20 * limits.BOARD_CARDS


class Client(NamedTuple):
    """Names a stream. Callers choose their own ids, so an id is unique only for one person."""

    person: str | None
    id: str


class Stream:
    """Holds only the newest notification about each thing, so a slow reader costs at most one copy of the board."""

    def __init__(self, wake: Callable[[], object]) -> None:
        self.wake = wake
        self.topics: set[Hashable] = set()
        self.pending: dict[Hashable, tuple[int, bytes]] = {}
        self.closed = False

    def end(self) -> None:
        self.closed = True
        self.wake()


class Streams:
    """Owns a board's open streams in this process, with their topics and unsent notifications.

    Any thread may publish while the server's loop takes, hence the lock. No other lock is taken inside it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[Client, Stream] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def check_room(self, client: Client) -> None:
        if client not in self._open and len(self._open) >= limits.BOARD_STREAMS:
            raise Conflict(f"the board already has {limits.BOARD_STREAMS} open streams")

    def open(self, client: Client, wake: Callable[[], object]) -> Stream:
        """Open a stream, ending the client's last. Any thread may call `wake`, once there is news or it has ended."""
        with self._lock:
            old = self._open.pop(client, None)
            if old:
                old.end()
            stream = self._open[client] = Stream(wake)
            return stream

    def close(self, client: Client, stream: Stream) -> None:
        with self._lock:
            if self._open.get(client) is stream:
                del self._open[client]

    def subscribe(self, stream: Stream, topic: Hashable, wanted: bool = True) -> None:
        with self._lock:
            (stream.topics.add if wanted else stream.topics.discard)(topic)

    def has_subscribers(self, topic: Hashable) -> bool:
        with self._lock:
            return any(topic in stream.topics for stream in self._open.values())

    def publish(
        self, notifications: Mapping[Hashable, Json], topic: Hashable = None, client: Client | None = None
    ) -> None:
        """Notify everyone, a topic's subscribers, or one client. Each replaces an unsent one with the same key."""
        encoded = {
            key: (_ORDER.index(one["kind"]) if one["kind"] in _ORDER else len(_ORDER), orjson.dumps(one))
            for key, one in notifications.items()
        }
        with self._lock:
            for name, stream in self._open.items():
                if encoded and (topic is None or topic in stream.topics) and client in (None, name):
                    was_idle = not stream.pending
                    stream.pending |= encoded
                    stream.closed |= len(stream.pending) > _MAX_PENDING and not was_idle
                    if stream.closed:
                        stream.pending.clear()
                    if was_idle:
                        stream.wake()

    def forget(self, keys: Collection[Hashable]) -> None:
        """Drop unsent notifications about things that are gone."""
        with self._lock:
            for stream in self._open.values():
                for key in keys:
                    stream.pending.pop(key, None)

    def take(self, stream: Stream) -> bytes | None:
        """Return all that is pending as one batch."""
        with self._lock:
            pending, stream.pending = stream.pending, {}
        ordered = [encoded for _, encoded in sorted(pending.values(), key=lambda item: item[0])]
        return b'{"kind":"notification-batch","notifications":[%b]}' % b",".join(ordered) if ordered else None
