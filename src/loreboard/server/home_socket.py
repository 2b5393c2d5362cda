"""Answers this user's hooks and commands over a Unix socket, so that they need not open the home themselves.

It takes a request only if the result would be the caller's own. Whatever it refuses or drops, the caller does itself.
"""

import json
import logging
import os
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from loreboard import errors
from loreboard.client import home_socket
from loreboard.client.home_socket import encode, read_frame, write_frame
from loreboard.client.local import Session
from loreboard.errors import LoreError
from loreboard.model.api.base import Operation
from loreboard.model.api.boards import BoardOperation
from loreboard.model.api.capture import POST_CAPTURE
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.services.auth.local_user import LocalUser
from loreboard.services.dispatch import operation_at
from loreboard.settings import Settings

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 64
# A download's reader may be a pager.
_STALL_SECONDS = 600
_STOP_SECONDS = 2
# No operation's result depends on these. The home is compared apart, as it may be reached through a link.
_IGNORED_SETTINGS = frozenset(
    "home allow_origins tls_cert tls_key trusted_proxies rate_limit log_format log_level slow_seconds drain_seconds "
    "gardener_seconds".split()
)


@contextmanager
def sharing(core: Core) -> Iterator[None]:
    """Listen until the block ends. If that is impossible, callers open the home as they would without us."""
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(_bound(core.settings))
        except OSError as error:
            logger.warning("Hooks and commands will open the home themselves, which is slower: %s", error)
        else:
            stack.enter_context(_accepting(core, listener))
        yield


@contextmanager
def _bound(settings: Settings) -> Iterator[socket.socket]:
    folder = Path(home_socket.FOLDER)
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    if not home_socket.folder_is_private():
        raise PermissionError(f"{folder} is not a folder that only this user can open")
    _remove_stale(folder)
    prefix = home_socket.prefix_for(settings.home, on_sqlite=not settings.database_url)
    path = folder / f"{prefix}{os.urandom(4).hex()}.{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        try:
            listener.listen(MAX_CONNECTIONS)
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _remove_stale(folder: Path) -> None:
    """Remove the sockets of processes that were killed, which is how many hosts end their MCP servers."""
    for path in folder.iterdir():
        with suppress(ValueError, OverflowError, OSError):
            try:
                os.kill(int(path.suffix[1:]), 0)
            except (ProcessLookupError, PermissionError):
                path.unlink()


@contextmanager
def _accepting(core: Core, listener: socket.socket) -> Iterator[None]:
    """Answer each connection in a thread. At the end, give those that are running a moment to finish."""
    answering: list[threading.Thread] = []
    # Closing a socket does not wake a thread that waits to accept on it.
    stop, stopped = socket.socketpair()
    listener.setblocking(False)

    def accept() -> None:
        poll = select.poll()
        poll.register(listener, select.POLLIN)
        poll.register(stopped, select.POLLIN)
        while stopped.fileno() not in dict(poll.poll()):
            try:
                connection, _ = listener.accept()
            except OSError:
                # Perhaps out of descriptors.
                time.sleep(0.05)
                continue
            answering[:] = [thread for thread in answering if thread.is_alive()]
            if len(answering) >= MAX_CONNECTIONS:
                connection.close()
                continue
            answering.append(threading.Thread(target=_answer, args=[core, connection], daemon=True))
            answering[-1].start()

    acceptor = threading.Thread(target=accept, name="home-socket", daemon=True)
    acceptor.start()
    try:
        yield
    finally:
        stop.close()
        acceptor.join()
        stopped.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in answering:
            thread.join(max(deadline - time.monotonic(), 0))


def _answer(core: Core, connection: socket.socket) -> None:
    with connection:
        connection.settimeout(_STALL_SECONDS)
        try:
            request = json.loads(read_frame(connection, home_socket.REQUEST_BYTES))
            refusal = _refusal(core, request)
            # This fails if the caller has given up on us, so its request is not performed late.
            write_frame(connection, refusal.encode())
            if not refusal and "route" in request:
                _perform(core, connection, request)
        except (ConnectionError, TimeoutError):
            pass
        except Exception:
            logger.exception("A request from a hook or command failed, and is left to its sender")


def _perform(core: Core, connection: socket.socket, request: dict[str, Any]) -> None:
    route, fields = request["route"], request["fields"]
    session = Session(core, LocalUser(core, request["account"]), fail_fast=request["fail_fast"])
    ending: dict[str, Any] = {}
    try:
        if not _is_shareable(core, operation_at(route)):
            return
        if request.get("download"):
            _stream(connection, session.download(route, fields))
        else:
            ending = {"reply": session.send(route, fields, key=request["key"], retry_key=request["retry_key"])}
    except LoreError as error:
        # The caller would not have met a failure that comes of our stopping.
        if core.stopping.is_set():
            return
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        ending = {"kind": kind.__name__, "error": vars(error)}
    write_frame(connection, encode(ending))


def _stream(connection: socket.socket, chunks: Iterator[bytes]) -> None:
    write_frame(connection, encode({"reply": None}))
    try:
        for chunk in filter(None, chunks):
            write_frame(connection, chunk)
    finally:
        write_frame(connection, b"")


def _refusal(core: Core, request: dict[str, Any]) -> str:
    """Return why this caller would get other results here than by opening the home, or ""."""
    if request.get("installation") != home_socket.INSTALLATION:
        return "it runs another version or installation of Loreboard"
    ours = core.settings
    if os.path.realpath(request["home"]) != os.path.realpath(ours.home):
        return "it has another home open"
    try:
        theirs = _settings_from(frozenset(request["variables"].items()))
    except ValidationError:
        return "the settings here are not valid"
    compared = (name for name in Settings.model_fields if name not in _IGNORED_SETTINGS)
    differing = [f"LOREBOARD_{name.upper()}" for name in compared if getattr(ours, name) != getattr(theirs, name)]
    return f"it was started with another {', '.join(differing)}" if differing else ""


def _is_shareable(core: Core, operation: Operation[Any, Any]) -> bool:
    if operation is POST_CAPTURE:
        # A repeat is known by its text. A model's command or proxy depends on the caller's folder and environment.
        return not core.settings.model_api
    if isinstance(operation, BoardOperation) and core.part(Leadership).rank <= Rank.AGENT:
        # Opening a board would start its sources in an agent's process that has left the boards alone.
        return False
    if operation.route.startswith("POST /v1/import/"):
        # It would hold up an agent's tools, and leave its process much larger.
        return False
    # The caller repeats a request whose reply it missed, so a write must be one that is then recognised.
    return operation.stores_reply or not operation.writes


class _GivenSettings(Settings):
    """Settings that owe nothing to this process's environment."""

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


@lru_cache(maxsize=16)
def _settings_from(variables: frozenset[tuple[str, str]]) -> Settings:
    given: dict[str, Any] = {name.lower().removeprefix("loreboard_"): value for name, value in variables if value}
    return _GivenSettings(**{name: value for name, value in given.items() if name in Settings.model_fields})
