"""The stdio server's tools when it works on the local home, in this process."""

from contextlib import ExitStack, closing, nullcontext, suppress
from pathlib import Path
from typing import Any

import mcp_types as types

from loreboard.client.local import Local, Session
from loreboard.client.project import project_of
from loreboard.model.api.base import Operation
from loreboard.model.api.boards import BoardOperation
from loreboard.model.node import Actor
from loreboard.model.tool_sets import ToolSet
from loreboard.runtime.leadership import Leadership, Rank
from loreboard.server.admission import in_thread
from loreboard.server.home_socket import prefix_of, sharing
from loreboard.server.mcp import http
from loreboard.services.auth.local_user import LocalUser
from loreboard.services.boards.live.registry import Boards
from loreboard.services.code.scans import load_ahead
from loreboard.services.jobs import warm_up
from loreboard.services.jobs.scheduler import serving


class LocalTools:
    def __init__(self, home: Path, stack: ExitStack) -> None:
        self._local = stack.enter_context(closing(Local(home)))
        self._core = self._local.core
        stack.enter_context(serving(self._core, Rank.AGENT))
        stack.enter_context(sharing(self._core))
        self._prefix = prefix_of(self._core)
        self._core.is_shared = True
        load_ahead(self._core, project_of(Path.cwd()))
        warm_up.start_for_agent(self._core)

    def hook_channel(self) -> Session | None:
        """Return a channel for one hook event, or None if the home has been deleted or replaced since it was opened."""
        with suppress(OSError):
            if prefix_of(self._core) == self._prefix:
                # A new user, since git's configuration may have changed.
                return Session(self._core, LocalUser(self._core), fail_fast=True)
        return None

    async def list(self, tool_set: ToolSet) -> types.ListToolsResult:
        return await in_thread(lambda: http.tool_list(http.registry_of(self._core), tool_set))

    async def call(self, params: types.CallToolRequestParams) -> types.CallToolResult:
        return await http.call_tool(self._core, self._prepare, params)

    def channel(self) -> nullcontext[Local]:
        return nullcontext(self._local)

    def _prepare(self, operation: Operation[Any, Any]) -> Actor:
        self._core.cache.catch_up()
        if isinstance(operation, BoardOperation) and self._core.part(Leadership).rank == Rank.AGENT:
            self._core.part(Boards).tick()
        return self._local.actor("mcp", writes=operation.writes)
