"""The context that every handler of a hook event is given."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from loreboard.client.channel import Channel, Fields
from loreboard.client.project import checkout_of
from loreboard.client.state import State, StateFile, checksum
from loreboard.client.workspace import Workspace
from loreboard.errors import Unreachable

SESSION_CHARS = 200
# A request ends this long before the deadline, so that what is in hand can still be printed and saved.
_SPARE_SECONDS = 0.15
# How long tool calls leave a server alone after it gave no answer. One that hangs would hold up every read.
OUTAGE_SECONDS = 60


class HookCall:
    """One host event, with what its handlers share: the project, the channel, the saved state and the deadline."""

    def __init__(
        self, workspace: Workspace, host: str, event: dict[str, Any], deadline: float, log: Callable[[str], None]
    ) -> None:
        self.workspace, self.target, self.folder = workspace, workspace.target, workspace.folder
        self.host, self.event, self._deadline, self.log = host, event, deadline, log
        self.name = self.text("hook_event_name")
        session = self.text("session_id") or self.text("transcript_path")
        # Empty if the host names no conversation. Nothing is then held back as already told.
        self.session = session if session.isprintable() and len(session) <= SESSION_CHARS else checksum(session)
        self.checkout = checkout_of(self.folder)
        self.conversation = self.state_file("conversations", self.session)
        # What this agent has been told. A subagent shares its parent's session, but not its context.
        agent = self.text("agent_id")
        self.memory = self.state_file("conversations", f"{self.session} {agent}") if agent else self.conversation
        self._spooled, self._outage = False, self.state_file("servers", "outage")

    def text(self, key: str) -> str:
        value = self.event.get(key)
        return value if isinstance(value, str) else ""

    def state_file(self, kind: str, name: str) -> StateFile:
        return StateFile(self.target.home / "hooks" / kind, f"{self.target.server} {name}")

    def files_in(self, state: State) -> State:
        """Return the part of a conversation's state that is about this repository's files. It may visit several."""
        repository = checksum(str(self.checkout.common if self.checkout else self.workspace.code_root))
        files: State = state.setdefault("files", {}).setdefault(repository, {})
        return files

    @property
    def project(self) -> str:
        return self.workspace.project

    @cached_property
    def channel(self) -> Channel:
        """The channel, opened on first use: most tool calls need none, and a local one is slow to load."""
        return self.workspace.open_channel(self.target, fail_fast=True)

    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic() - _SPARE_SECONDS, 0.01)

    def send(self, route: str, fields: Fields) -> dict[str, Any]:
        try:
            reply = self.channel.send(route, fields, seconds=self.seconds_left())
        except Unreachable:
            if self.target.server:
                self._outage.update(seen=time.time())
            raise
        if self._outage.read().get("seen"):
            self._outage.update(seen=0)
        if time.monotonic() > self._deadline:
            # A relayed event's thread outlives its hook, and must not remember as told what nobody will read.
            raise Unreachable("its answer came too late")
        if not isinstance(reply, dict):
            raise Unreachable("its answer is no JSON object")
        return reply

    def is_paused(self) -> bool:
        """Return whether this is a tool call so soon after an outage that it should ask the server nothing."""
        return self.name == "PostToolUse" and 0 <= time.time() - self._outage.read().get("seen", 0) < OUTAGE_SECONDS

    def out_of_time(self) -> bool:
        """Return whether optional work should be left for the next event."""
        return self.seconds_left() < _SPARE_SECONDS

    def spool(self, route: str, fields: Fields) -> None:
        from loreboard.client import outbox

        outbox.spool(self.target, route, fields)
        self._spooled = True

    def finish(self) -> None:
        """Drain the outbox and close the channel. After a tool call, drain only if it spooled or opened the channel."""
        due = self._spooled or "channel" in vars(self) or self.name != "PostToolUse"
        if due and not self.out_of_time() and (self.target.home / "outbox").exists():
            from loreboard.client import outbox

            if outbox.counts(self.target)[0]:
                outbox.drain(self.target, self.channel, seconds=self.seconds_left())
        if "channel" in vars(self):
            self.channel.close()
