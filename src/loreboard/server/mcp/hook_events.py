"""Runs the handlers of the hook events that this agent's `loreboard hook` processes relay."""

import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from loreboard.client.channel import Channel, open_channel
from loreboard.client.hooks import relay, run
from loreboard.client.sockets import REQUEST_BYTES, read_frame, write_frame
from loreboard.client.target import Target
from loreboard.errors import LoreError
from loreboard.server.sockets import listening


class HookEvents:
    """`held` returns a hook's channel to the home that this process has open, or None if it has none open."""

    def __init__(self, home: Path | None, held: Callable[[], Channel | None]) -> None:
        self._arguments, self._held = ["--home", str(home)] if home else [], held
        self._surroundings = relay.surroundings(self._arguments)

    def listening(self, session: str) -> AbstractContextManager[None]:
        """Listen for hooks. The socket's name also tells other processes that this session is running."""
        return listening(f"{relay.prefix_for(self._surroundings)}{session}-", self._answer)

    def _answer(self, connection: socket.socket) -> None:
        """Closing the connection before the answer leaves the event to the hook's own process."""
        theirs, host, content = (read_frame(connection, REQUEST_BYTES) for _ in range(3))
        event, held = run.parse_event(content), self._held()
        if theirs != self._surroundings or event is None:
            return

        def open_hook_channel(target: Target, *, fail_fast: bool = False) -> Channel:
            return open_channel(target) if target.server or held is None else held

        hook = run.Hook(
            os.fsdecode(host), self._arguments, lambda: event, partial(write_frame, connection), open_hook_channel
        )
        if held is None and not _is_remote(hook, event):
            return
        write_frame(connection, str(hook.seconds).encode())
        hook.run_in_time()
        if not hook.has_answered:
            write_frame(connection, b"")


def _is_remote(hook: run.Hook, event: dict[str, Any]) -> bool:
    try:
        return bool(hook.workspace_of(hook.adapter_of(event).event()).target.server)
    except (LoreError, OSError, ValueError):
        return False
