"""Handle a hook event. The process always exits with 0 before its deadline, having printed one answer or none."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from loreboard.client import journal
from loreboard.client.channel import Opener, open_channel
from loreboard.client.hooks import adapters, captures, claims, commits, digest, files, reminder, scanning, start
from loreboard.client.hooks.call import HookCall
from loreboard.client.hooks.tools import ToolUse
from loreboard.client.hosts import DEFAULT_HOST
from loreboard.client.project import checkout_of, other_worktree
from loreboard.client.target import find_target
from loreboard.client.workspace import Workspace
from loreboard.paths import default_home, has_database

# With the interpreter's start and the last line of the journal, this stays under two seconds.
SECONDS = 1.6
EVENT_BYTES = 32 * 1024 * 1024
_LOG_SECONDS = 0.1


def _after_tool(call: HookCall) -> str:
    use = ToolUse.of(call.text("tool_name"), call.event.get("tool_input"))
    reminder.note_tool(call, use)
    captures.note_work(call, use)
    return captures.link_files(call, use) or files.for_tool(call, use)


_HANDLERS: dict[str, Callable[[HookCall], str]] = {
    "SessionStart": start.brief,
    "SubagentStart": start.brief_subagent,
    "PreCompact": start.note_compaction,
    "UserPromptSubmit": partial(start.with_owed_briefing, digest.for_prompt),
    "PostToolUse": partial(start.with_owed_briefing, _after_tool),
    "Stop": reminder.ask_if_due,
}


def main(host: str, arguments: Sequence[str], received: bytearray, started: float) -> NoReturn:
    """Handle one event, of which `received` has been read, and exit. `started` is a `time.monotonic()`."""
    try:
        Hook(host, arguments, partial(_read_event, received), _print, open_channel, started).run_in_time()
    finally:
        os._exit(0)


def _finishes(work: Callable[[], None], seconds: float) -> bool:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()


class Hook:
    """The handling of one event, in the hook's own process or in the one that it is relayed to."""

    def __init__(
        self,
        host: str,
        arguments: Sequence[str],
        read_event: Callable[[], dict[str, Any]],
        write: Callable[[bytes], None],
        opener: Opener,
        started: float | None = None,
    ) -> None:
        self._arguments, self._read_event, self._write, self._opener = arguments, read_event, write, opener
        self._host = host or DEFAULT_HOST
        self.seconds, self.has_answered = _seconds(), False
        self._deadline = (started or time.monotonic()) + self.seconds
        self._home: Path | None = None
        self._name, self._token = "hook", ""
        self.doing = "starting"

    def run_in_time(self) -> None:
        """A thread does the work, since no timeout covers DNS, locks and a slow disk alike."""
        if not _finishes(self._run_and_log, self._deadline - time.monotonic()):
            _finishes(partial(self.log, f"gave up after {self.seconds:g} s, while {self.doing}"), _LOG_SECONDS)

    def adapter_of(self, sent: dict[str, Any]) -> adapters.Adapter:
        return adapters.adapter_for(self._host, sent)

    def workspace_of(self, event: dict[str, Any]) -> Workspace:
        folder, home = Path(event["cwd"] if isinstance(event.get("cwd"), str) else "."), _home_in(self._arguments)
        file = Path(*ToolUse.of(event.get("tool_name"), event.get("tool_input")).named_files()[:1])
        if file.is_absolute():
            # Drift is judged in the worktree where the file was opened.
            folder = other_worktree(checkout_of(folder), file) or folder
        return Workspace(folder, home, registers=True, unasked=True, seconds=self.seconds / 4, opener=self._opener)

    def _run_and_log(self) -> None:
        try:
            self._run()
        except Exception as error:  # noqa: BLE001 - the outermost handler
            self.log(f"failed while {self.doing}: {type(error).__name__}: {error}")

    def log(self, problem: str) -> None:
        with suppress(Exception):
            if self._home:
                # A proxy's error may quote the request's headers.
                shown = problem.replace(self._token, "[token]") if self._token else problem
                journal.note(self._home, f"{self._name} {shown}")

    def _run(self) -> None:
        named = _home_in(self._arguments)
        home = named or default_home()
        # With no home and no server, not even the journal is made.
        self._home = home if home.is_dir() else None
        target = find_target(named)
        if not target.server and not has_database(target.home):
            # A host may report a hook that leaves a large event unread.
            with suppress(ValueError):
                self._read_event()
            return
        self._home, self._token, self.doing = target.home, target.token, "reading its event"
        adapter = self.adapter_of(self._read_event())
        event = adapter.event()
        name = event.get("hook_event_name", "")
        if name not in _HANDLERS or adapters.is_duplicate(self._host, adapter):
            return
        self._name, self.doing = f"hook {name}", f"asking {target.server or 'the local home'}"
        workspace = self.workspace_of(event)
        call = HookCall(workspace, adapter.key, event, self._deadline, self.log)
        if workspace.unjoined_server and not has_database(target.home):
            self._answer(adapter, name, start.unjoined(call) if name == "SessionStart" else "")
            return
        self.doing = f"asking {call.target.server or 'the local home'}"
        try:
            self._answer(adapter, name, _HANDLERS[name](call))
            self.doing = "renewing claims"
            claims.renew(call)
        finally:
            # Also when the server is down, as the links wait in the outbox.
            try:
                commits.spool_links(call)
                scanning.start_if_due(call)
            except Exception as error:  # noqa: BLE001 - trouble with git must not hold up the outbox
                self.log(f"failed while looking for commits: {type(error).__name__}: {error}")
        self.doing = "sending the outbox"
        call.finish()

    def _answer(self, adapter: adapters.Adapter, name: str, text: str) -> None:
        if text:
            self.has_answered = True
            self._write(json.dumps(adapter.answer(name, text), ensure_ascii=False).encode(errors="replace") + b"\n")


def _print(answer: bytes) -> None:
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()


def _seconds() -> float:
    with suppress(ValueError):
        seconds = float(os.environ.get("LOREBOARD_HOOK_SECONDS", ""))
        if 0 < seconds <= 600:
            return seconds
    return SECONDS


def _home_in(arguments: Sequence[str]) -> Path | None:
    """Return the value of `--home`. Other arguments are ignored: a usage error would block the user's prompt."""
    words = [word for one in arguments for word in (one.split("=", 1) if one.startswith("--home=") else [one])]
    named = words[words.index("--home") + 1 :] if "--home" in words else []
    return Path(named[0]).expanduser() if named and named[0] else None


def _read_event(content: bytearray) -> dict[str, Any]:
    """Read the rest of one JSON object from stdin, without waiting for its end: a host may keep the pipe open."""
    event = parse_event(content)
    while event is None:
        chunk = os.read(0, 1 << 20)
        if not chunk:
            raise ValueError("stdin holds no JSON object")
        content += chunk
        if len(content) > EVENT_BYTES:
            raise ValueError(f"it has more than {EVENT_BYTES} bytes")
        event = parse_event(content) if chunk.rstrip().endswith(b"}") else None
    return event


def parse_event(content: bytes | bytearray) -> dict[str, Any] | None:
    with suppress(ValueError):
        return dict(json.loads(content.decode("utf-8-sig", "replace")))
    return None
