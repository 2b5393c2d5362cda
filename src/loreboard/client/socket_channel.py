"""Operations on the local home through a process that has it open, or else by opening it here.

Each request has its own connection. The other process first says whether it takes the request, and then replies.
"""

import json
import os
import select
import time
from _socket import AF_UNIX, socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loreboard import errors
from loreboard.account import current_account
from loreboard.client import sockets
from loreboard.errors import LoreError, Unavailable
from loreboard.paths import SQLITE_FILE, database_url

if TYPE_CHECKING:
    from loreboard.client.local import Local

# How long a process may take to accept a request. A hook must still have time to open the home.
ACCEPT_SECONDS, FAIL_FAST_ACCEPT_SECONDS = 1.0, 0.3
_SECONDS = 120


class SocketChannel:
    """A channel that tries each socket in turn. Once none takes a request, it opens the home and keeps it."""

    def __init__(self, home: Path, paths: list[str], open_home: Callable[[], "Local"], *, fail_fast: bool) -> None:
        self._home, self._paths, self._open_home, self._fail_fast = home, paths, open_home, fail_fast
        self._accept_seconds = FAIL_FAST_ACCEPT_SECONDS if fail_fast else ACCEPT_SECONDS

    def send(self, route: str, fields: Mapping[str, Any], *, seconds: float = _SECONDS, key: str = "") -> Any:
        # A process may die between a write and its reply, so whoever is asked next must recognise the write.
        keys = {"key": key, "retry_key": os.urandom(16).hex()}
        answered = self._ask({"route": route, "fields": dict(fields), **keys}, seconds)
        if answered is None:
            return self._local.send(route, fields, key=key, retry_key=keys["retry_key"])
        connection, reply = answered
        connection.close()
        return reply

    def download(self, route: str, fields: Mapping[str, Any]) -> Iterator[bytes]:
        answered = self._ask({"route": route, "fields": dict(fields), "download": True}, _SECONDS)
        return _chunks(answered[0]) if answered else self._local.download(route, fields)

    def close(self) -> None:
        if "_local" in vars(self):
            self._local.close()

    @cached_property
    def _local(self) -> "Local":
        self._paths = []
        return self._open_home()

    @cached_property
    def _caller(self) -> dict[str, Any]:
        return describe_caller(self._home, fail_fast=self._fail_fast)

    def _ask(self, request: dict[str, Any], seconds: float) -> tuple[socket, Any] | None:
        """Return the open connection and the reply of the first process that gives one, or raise its error."""
        try:
            content = encode(self._caller | request) if self._paths else b""
        except (TypeError, ValueError):
            return None
        for path in self._paths if len(content) <= sockets.REQUEST_BYTES else ():
            connection, answer = socket(AF_UNIX), {}
            with suppress(OSError):
                if not _offer(connection, path, content, self._accept_seconds):
                    answer = self._await_answer(connection, path, seconds)
            if "reply" in answer:
                return connection, answer["reply"]
            connection.close()
            if "error" in answer:
                raise _error(answer)
            self._paths = [other for other in self._paths if other != path]
        return None

    def _await_answer(self, connection: socket, path: str, seconds: float) -> dict[str, Any]:
        """Wait for as long as the process is alive, which a second connection shows."""
        deadline, poll = time.monotonic() + seconds, select.poll()
        poll.register(connection, select.POLLIN)
        while not poll.poll(self._accept_seconds * 1000):
            if time.monotonic() > deadline or refusal(path, self._caller, self._accept_seconds) != "":
                raise TimeoutError
        return dict(json.loads(sockets.read_frame(connection)))


def prefix_for(home: Path, *, on_sqlite: bool) -> str:
    """Return how the names of a home's sockets start. A home that is deleted and made again gets another prefix."""
    found = (home / SQLITE_FILE if on_sqlite else home).stat()
    return f"{found.st_dev:x}-{found.st_ino:x}-"


def sockets_of(home: Path) -> list[str]:
    """Return the sockets of the processes that have a home open. A read-only home has none, as it would not open."""
    try:
        return sockets.named(prefix_for(home, on_sqlite=not database_url())) if os.access(home, os.W_OK) else []
    except OSError:
        return []


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode()


def describe_caller(home: Path, *, fail_fast: bool = False) -> dict[str, Any]:
    """Return everything about this process that would decide a result, if it opened the home."""
    return {
        "installation": sockets.INSTALLATION,
        "home": str(home),
        "variables": {name: value for name, value in os.environ.items() if name.upper().startswith("LOREBOARD_")},
        "account": current_account(),
        "fail_fast": fail_fast,
    }


def refusal(path: str, caller: dict[str, Any], seconds: float = ACCEPT_SECONDS) -> str | None:
    """Return why the process at a socket takes none of a caller's requests, "" if it does, or None if it is gone."""
    with closing(socket(AF_UNIX)) as connection:
        try:
            return _offer(connection, path, encode(caller), seconds)
        except TimeoutError:
            return "it does not answer"
        except OSError:
            return None


def _offer(connection: socket, path: str, content: bytes, seconds: float) -> str:
    connection.settimeout(seconds)
    connection.connect(path)
    sockets.write_frame(connection, content)
    return sockets.read_frame(connection).decode()


def _chunks(connection: socket) -> Iterator[bytes]:
    """Yield a download's frames. An empty one ends them, and the next says whether they were all."""
    with closing(connection):
        connection.settimeout(_SECONDS)
        try:
            yield from iter(lambda: sockets.read_frame(connection), b"")
            ending = json.loads(sockets.read_frame(connection))
        except OSError:
            raise Unavailable("the process that had the home open stopped partway; try again") from None
    if "error" in ending:
        raise _error(ending)


def _error(answer: dict[str, Any]) -> LoreError:
    kind: type[LoreError] = getattr(errors, answer["kind"])
    # Some constructors word their own message.
    error = kind.__new__(kind, answer["error"]["message"])
    vars(error).update(answer["error"])
    return error
