"""Answers this user's hooks and commands over a Unix socket, so that they need not open the home themselves.

It takes a request only if the result would be the caller's own. Whatever it refuses or drops, the caller does itself.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from loreboard import errors
from loreboard.client.local import Session
from loreboard.client.socket_channel import encode, prefix_for
from loreboard.client.sockets import INSTALLATION, REQUEST_BYTES, read_frame, write_frame
from loreboard.errors import LoreError
from loreboard.model.api.base import Operation
from loreboard.model.api.boards import BoardOperation
from loreboard.model.api.capture import POST_CAPTURE
from loreboard.runtime.core import Core
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.server.sockets import listening
from loreboard.services.auth.local_user import LocalUser
from loreboard.services.dispatch import operation_at
from loreboard.settings import Settings

# No operation's result depends on these. The home is compared apart, as it may be reached through a link.
_IGNORED_SETTINGS = frozenset(
    "home allow_origins tls_cert tls_key trusted_proxies rate_limit log_format log_level slow_seconds drain_seconds "
    "gardener_seconds".split()
)


def sharing(core: Core) -> AbstractContextManager[None]:
    return listening(prefix_of(core), partial(_answer, core))


def prefix_of(core: Core) -> str:
    return prefix_for(core.settings.home, on_sqlite=not core.settings.database_url)


def _answer(core: Core, connection: socket.socket) -> None:
    request = json.loads(read_frame(connection, REQUEST_BYTES))
    refusal = _refusal(core, request)
    # This fails if the caller has given up on us, so its request is not performed late.
    write_frame(connection, refusal.encode())
    if not refusal and "route" in request:
        _perform(core, connection, request)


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
    if request.get("installation") != INSTALLATION:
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
