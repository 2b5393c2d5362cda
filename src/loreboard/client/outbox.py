"""Writes that outlast a server's absence. Each is on disk before it is sent, and has a key so that it applies once."""

import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from loreboard.client.channel import Channel, Fields
from loreboard.client.spool import Pause, Spool, Write
from loreboard.client.target import Target
from loreboard.disk import locked
from loreboard.errors import Invalid, LoreError, NotReady, Unreachable

MAX_BACKOFF_SECONDS = 300
MAX_RETRY_AFTER_SECONDS = 3600
# A write that Loreboard itself fails on this often would otherwise hold up the rest for ever.
MAX_FAILURES = 20
_TRIES = 3
_WHY_CHARS = 1000


class Drained(NamedTuple):
    sent: int
    waiting: int
    # Of those tried this time.
    dead: int


class _NotNowError(Exception):
    """The write stays in the outbox."""


def deliver(target: Target, channel: Channel, route: str, fields: Fields, *, seconds: float = 100) -> Any | None:
    """Return the reply, or None if the write now waits in the outbox. One that is refused raises, and is not kept."""
    if not target.server:
        return channel.send(route, fields)
    run, write = _Run(target, channel, seconds, eager=True), _new(target, route, fields)
    # The lock comes first, or another process could send this write and take its reply.
    with locked(run.spool.lock, seconds) as lock:
        path = run.spool.add(write)
        if lock is None or not run.send_waiting(before=path):
            return None
        try:
            reply = run.send(write)
        except _NotNowError:
            return None
        except LoreError:
            path.unlink()
            raise
        path.unlink()
        return reply


def spool(target: Target, route: str, fields: Fields) -> None:
    Spool(target).add(_new(target, route, fields))


def drain(target: Target, channel: Channel, *, seconds: float, eager: bool = False) -> Drained:
    """Send what waits, oldest first. `eager` is for a person who asks: it skips our backoff and waits for its turn."""
    run = _Run(target, channel, seconds, eager=eager)
    if run.spool.files(run.spool.folder):
        with locked(run.spool.lock, seconds if eager else 0) as lock:
            if lock is not None:
                run.send_waiting()
    return Drained(run.sent, counts(target)[0], run.dead)


def counts(target: Target) -> tuple[int, int]:
    """Return how many writes for this server are waiting, and how many are dead."""
    held = Spool(target)
    return len(held.files(held.folder)), len(held.files(held.dead))


def _new(target: Target, route: str, fields: Fields) -> Write:
    return Write(target.server, route, dict(fields), fields.get("idempotency_key") or os.urandom(16).hex())


class _Run:
    def __init__(self, target: Target, channel: Channel, seconds: float, *, eager: bool) -> None:
        self.spool, self.sent, self.dead = Spool(target), 0, 0
        self._local = not target.server
        self._channel, self._eager, self._deadline = channel, eager, time.monotonic() + seconds

    def send_waiting(self, before: Path | None = None) -> bool:
        """Return whether nothing is left in the way. The caller holds the lock."""
        try:
            for path in self.spool.files(self.spool.folder):
                if path == before:
                    break
                self._settle(path)
        except _NotNowError:
            return False
        return True

    def send(self, write: Write) -> Any:
        pause = self.spool.pause()
        for tried in range(_TRIES):
            self._wait(0 if self._eager and not (tried or pause.asked) else pause.until - time.time())
            try:
                left = self._deadline - time.monotonic()
                reply = self._channel.send(write.route, write.fields, seconds=left, key=write.key)
            except LoreError as error:
                pause = self._after(error, pause)
            else:
                self.spool.set_pause(None)
                return reply
        raise _NotNowError

    def _after(self, error: LoreError, pause: Pause) -> Pause:
        """Return when to try again, or raise if this run should not."""
        if (isinstance(error, NotReady) and self._local) or (
            isinstance(error, Unreachable) and "http_status" not in error.beside
        ):
            raise _NotNowError
        hopeless = error.status in (500, 501) and pause.failures + 1 >= MAX_FAILURES
        if hopeless or (error.status < 500 and error.status != 429):
            self.spool.set_pause(None)
            raise error
        asked = error.beside.get("retry_after")
        seconds = min(2**pause.failures, MAX_BACKOFF_SECONDS) if asked is None else min(asked, MAX_RETRY_AFTER_SECONDS)
        # An outage is not the write's fault, so it counts only as far as the backoff grows.
        failures = pause.failures + 1 if error.status in (500, 501) else min(pause.failures + 1, MAX_FAILURES // 2)
        pause = Pause(failures, time.time() + seconds, asked is not None)
        self.spool.set_pause(pause)
        return pause

    def _wait(self, seconds: float) -> None:
        # Longer than any pause: the clock has been set back.
        seconds = 0 if seconds > MAX_RETRY_AFTER_SECONDS else max(seconds, 0)
        if time.monotonic() + 2 * seconds >= self._deadline:
            raise _NotNowError
        time.sleep(seconds)

    def _settle(self, path: Path) -> None:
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
            self.spool.bury(path, write, f"{error.status} {error.code}: {error.message}"[:_WHY_CHARS])
            self.dead += 1
        else:
            path.unlink()
            self.sent += 1


def _refused(write: Write, reply: Any) -> list[tuple[Any, str]]:
    results = zip(write.fields.get("nodes", ()), reply.get("results", ()), strict=False)
    return [(node, result["message"]) for node, result in results if not result["ok"]]
