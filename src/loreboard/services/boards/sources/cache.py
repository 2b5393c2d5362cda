"""Replies that may be used again, kept as JSON bytes so that the limit on them is a limit on memory."""

from collections import OrderedDict
from typing import NamedTuple

CACHE_BYTES = 64 * 1024 * 1024
_ENTRY_OVERHEAD = 300


class Kept(NamedTuple):
    content: bytes
    at: float


class ReplyCache:
    """The least recently used go first. Each reader brings its own idea of how old is too old."""

    def __init__(self, most_bytes: int = CACHE_BYTES) -> None:
        self._entries: OrderedDict[str, Kept] = OrderedDict()
        self._room = most_bytes

    def get(self, key: str, newer_than: float) -> Kept | None:
        kept = self._entries.get(key)
        if kept is None or kept.at <= newer_than:
            return None
        self._entries.move_to_end(key)
        return kept

    def put(self, key: str, kept: Kept) -> None:
        """A slow old fetch does not replace a newer one."""
        if self.get(key, kept.at):
            return
        if key in self._entries:
            self._drop(key)
        self._entries[key] = kept
        self._room -= len(kept.content) + _ENTRY_OVERHEAD
        while self._room < 0:
            self._drop(next(iter(self._entries)))

    def _drop(self, key: str) -> None:
        self._room += len(self._entries.pop(key).content) + _ENTRY_OVERHEAD
