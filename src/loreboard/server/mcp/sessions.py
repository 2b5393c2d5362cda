"""Binds a stdio server's claims to a session of its own, so that two agents of one person never share a task."""

import os
from typing import Any

from loreboard.client.hooks.claims import PROCESS_SESSION
from loreboard.errors import Conflict
from loreboard.server.sockets import is_listening

TOOLS = ("claim", "claim_next", "release", "set_status", "done", "my_queue")


def new_session() -> str:
    return f"mcp-{os.urandom(6).hex()}"


def with_session(tool: str, arguments: dict[str, Any], own: str) -> dict[str, Any]:
    """Fill in this process's session, unless the agent has chosen a name.

    Another process's session is good only for a release, once that process has ended. Raises `Conflict` before then.
    """
    given = arguments.get("session") or own
    if given == own or not (isinstance(given, str) and PROCESS_SESSION.fullmatch(given)):
        return arguments | {"session": given}
    if tool != "release":
        return arguments | {"session": own}
    if is_listening(given):
        raise Conflict(f"the agent of session {given} is still running, so leave its task alone and take another")
    return arguments
