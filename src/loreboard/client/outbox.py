"""The outbox, which keeps writes while a server is down. Each is saved before sending, with an idempotency key."""

import json
import os
import re
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loreboard.client import journal
from loreboard.client.channel import Channel, Fields
from loreboard.client.target import Target
from loreboard.disk import locked, make_folder, write_private
from loreboard.errors import Invalid, LoreError, NotReady, TooLarge, Unreachable

MAX_WAITING = 10_000
MAX_BACKOFF_SECONDS = 300
MAX_RETRY_AFTER_SECONDS = 3600
# A write that Loreboard itself fails on this often would otherwise hold up the rest for ever.
MAX_FAILURES = 20
_TRIES = 3
_WHY_CHARS = 1000


class Write(NamedTuple):
    server: str
    route: str
    fields: dict[str, Any]
    key: str
    # Why it became a dead letter.
    error: str = ""


class Backoff(NamedTuple):
    """A server's recent failures and when to try it again, shared between processes through a file."""

    failures: int = 0
    until: float = 0
    # The server sent Retry-After, which even an eager drain obeys.
    asked: bool = False


def load_write(path: Path) -> Write:
    with suppress(ValueError, TypeError):
        write = Write(**json.loads(path.read_bytes()))
        if list(map(type, write)) == [str, str, dict, str, str] and re.fullmatch(r"[A-Z]+ /[!-~]+", write.route):
            return write
    raise Invalid("the file is damaged")


class Spool:
    """One server's outbox files: one for each write, named to sort oldest first. Refused writes move to `dead`.

    Only the holder of `lock` sends, so that writes arrive in order and no two processes send the same one.
    """

    def __init__(self, target: Target) -> None:
        self._home, self._server = target.home, target.server
        self._tag = f"{zlib.crc32(target.server.encode()):08x}"
        self.folder, self.dead = target.home / "outbox", target.home / "outbox" / "dead"
        self.lock, self._backoff = self.folder / f".{self._tag}.lock", self.folder / f".{self._tag}.pause"

    def files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"[0-9]*-{self._tag}.json"))

    def add(self, write: Write) -> Path:
        waiting = self.files(self.folder)
        if len(waiting) >= MAX_WAITING:
            raise TooLarge(f"the outbox is full, with {MAX_WAITING} writes; run `loreboard outbox drain`")
        # The clock may have been set back.
        order = max(time.time_ns(), int(waiting[-1].name.partition("-")[0]) + 1 if waiting else 0)
        path = self.folder / f"{order:020}-{os.urandom(4).hex()}-{self._tag}.json"
        write_private(path, json.dumps(write._asdict()))
        return path

    def read(self, path: Path) -> Write:
        write = load_write(path)
        if write.server != self._server:
            raise Invalid("the file is for another server")
        return write

    def dead_letter(self, path: Path, write: Write | None, why: str) -> None:
        if write:
            write_private(path, json.dumps(write._replace(error=why)._asdict()))
        make_folder(self.dead)
        path.replace(self.dead / path.name)
        journal.note(self._home, f"NOT DELIVERED to {self._server or 'the local home'}: outbox/dead/{path.name}: {why}")

    def backoff(self) -> Backoff:
        try:
            failures, until, asked = json.loads(self._backoff.read_bytes())
            return Backoff(int(failures), float(until), bool(asked))
        except (FileNotFoundError, ValueError, TypeError):
            return Backoff()

    def set_backoff(self, backoff: Backoff | None) -> None:
        if backoff:
            write_private(self._backoff, json.dumps(backoff))
        else:
            self._backoff.unlink(missing_ok=True)


class Drained(NamedTuple):
    sent: int
    waiting: int
    # Refused during this drain.
    dead: int


class _RetryLater(Exception):
    """The write cannot be sent now, and stays in the outbox."""


def deliver(target: Target, channel: Channel, route: str, fields: Fields, *, seconds: float = 100) -> Any | None:
    """Send a write and return the reply, or None if it waits in the outbox. A refused one raises, and is not kept."""
    if not target.server:
        return channel.send(route, fields)
    sender, write = _Sender(target, channel, seconds, eager=True), _new(target, route, fields)
    # The lock comes first, or another process could send this write and take its reply.
    with locked(sender.spool.lock, seconds) as lock:
        path = sender.spool.add(write)
        if lock is None or not sender.send_waiting(before=path):
            return None
        try:
            reply = sender.send(write)
        except _RetryLater:
            return None
        except LoreError:
            path.unlink()
            raise
        path.unlink()
        return reply


def spool(target: Target, route: str, fields: Fields) -> None:
    Spool(target).add(_new(target, route, fields))


def drain(target: Target, channel: Channel, *, seconds: float, eager: bool = False) -> Drained:
    """Send the waiting writes, oldest first. `eager` skips our own backoff and waits for the lock."""
    sender = _Sender(target, channel, seconds, eager=eager)
    if sender.spool.files(sender.spool.folder):
        with locked(sender.spool.lock, seconds if eager else 0) as lock:
            if lock is not None:
                sender.send_waiting()
    return Drained(sender.sent, counts(target)[0], sender.dead)


def counts(target: Target) -> tuple[int, int]:
    """Return how many writes for this server are waiting, and how many are dead."""
    held = Spool(target)
    return len(held.files(held.folder)), len(held.files(held.dead))


def _new(target: Target, route: str, fields: Fields) -> Write:
    return Write(target.server, route, dict(fields), fields.get("idempotency_key") or os.urandom(16).hex())


class _Sender:
    def __init__(self, target: Target, channel: Channel, seconds: float, *, eager: bool) -> None:
        self.spool, self.sent, self.dead = Spool(target), 0, 0
        self._local = not target.server
        self._channel, self._eager, self._deadline = channel, eager, time.monotonic() + seconds

    def send_waiting(self, before: Path | None = None) -> bool:
        """Send the waiting writes up to `before`, and return whether all went. The caller holds the lock."""
        try:
            for path in self.spool.files(self.spool.folder):
                if path == before:
                    break
                self._send_file(path)
        except _RetryLater:
            return False
        return True

    def send(self, write: Write) -> Any:
        backoff = self.spool.backoff()
        for tried in range(_TRIES):
            self._wait(0 if self._eager and not (tried or backoff.asked) else backoff.until - time.time())
            try:
                left = self._deadline - time.monotonic()
                reply = self._channel.send(write.route, write.fields, seconds=left, key=write.key)
            except LoreError as error:
                backoff = self._next_backoff(error, backoff)
            else:
                self.spool.set_backoff(None)
                return reply
        raise _RetryLater

    def _next_backoff(self, error: LoreError, backoff: Backoff) -> Backoff:
        """Record and return the next backoff, or raise if the write is not to be retried now."""
        no_reply = isinstance(error, Unreachable) and "http_status" not in error.beside
        if no_reply or (isinstance(error, NotReady) and self._local):
            raise _RetryLater
        gives_up = error.status in (500, 501) and backoff.failures + 1 >= MAX_FAILURES
        if gives_up or (error.status < 500 and error.status != 429):
            self.spool.set_backoff(None)
            raise error
        asked = error.beside.get("retry_after")
        doubled = min(2**backoff.failures, MAX_BACKOFF_SECONDS)
        seconds = doubled if asked is None else min(asked, MAX_RETRY_AFTER_SECONDS)
        # An outage is not the write's fault, so it counts only as far as the backoff grows.
        failures = backoff.failures + 1 if error.status in (500, 501) else min(backoff.failures + 1, MAX_FAILURES // 2)
        backoff = Backoff(failures, time.time() + seconds, asked is not None)
        self.spool.set_backoff(backoff)
        return backoff

    def _wait(self, seconds: float) -> None:
        # Longer than any backoff: the clock has been set back.
        seconds = 0 if seconds > MAX_RETRY_AFTER_SECONDS else max(seconds, 0)
        if time.monotonic() + 2 * seconds >= self._deadline:
            raise _RetryLater
        time.sleep(seconds)

    def _send_file(self, path: Path) -> None:
        write = None
        try:
            write = self.spool.read(path)
            reply = self.send(write)
            if write.route == "POST /v1/nodes" and (refused := _refused(write, reply)):
                # The rest were stored, and the old key would only bring back this reply.
                nodes = [node for node, _ in refused]
                write = write._replace(fields=write.fields | {"nodes": nodes}, key=os.urandom(16).hex())
                raise Invalid(*(why for _, why in refused))
        except LoreError as error:
            self.spool.dead_letter(path, write, f"{error.status} {error.code}: {error.message}"[:_WHY_CHARS])
            self.dead += 1
        else:
            path.unlink()
            self.sent += 1


def _refused(write: Write, reply: Any) -> list[tuple[Any, str]]:
    results = zip(write.fields.get("nodes", ()), reply.get("results", ()), strict=False)
    return [(node, result["message"]) for node, result in results if not result["ok"]]
