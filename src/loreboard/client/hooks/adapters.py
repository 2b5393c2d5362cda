"""Translate each agent host's events into ours, and our answer into its shape.

Our events and tools have Claude Code's names. A tool's input lists its files as `file_paths`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from loreboard.client.hooks.tools import as_text, patched_files
from loreboard.client.hosts import HOSTS, SERVER_NAME
from loreboard.client.project import project_root

Event = dict[str, Any]

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
# Cursor does not name the server.
_OUR_TOOL = rf"(?:MCP:|(?:mcp_)?{SERVER_NAME}\d*[-_/])(\w+)"
_SETTINGS_BYTES = 1024 * 1024


class Adapter:
    """One event of a host, and the way to answer it. The defaults are what most hosts share."""

    key: ClassVar[str]
    # Our names for the host's events and tools, where they differ.
    event_names: ClassVar[Mapping[str, str]] = {}
    tool_names: ClassVar[Mapping[str, str]] = {}

    def __init__(self, sent: Event) -> None:
        self.sent = sent

    def event(self) -> Event:
        name = self.name()
        event = {key: self.sent.get(key) for key in ("prompt", "source", "agent_id", "stop_hook_active")}
        event |= {"hook_event_name": self.event_names.get(name, name), "cwd": self.folder()}
        event["session_id"] = self.text("conversation_id", "session_id", "sessionId", "transcript_path")
        return event | (self._tool_call() if event["hook_event_name"] == "PostToolUse" else {})

    def answer(self, name: str, text: str) -> Event:
        """Return the output that gives the model a text, at the event that we call `name`."""
        return self.continuation(text) if name == "Stop" else self.context(text)

    def context(self, text: str) -> Event:
        return {"hookSpecificOutput": {"hookEventName": self.name(), "additionalContext": text}}

    def continuation(self, text: str) -> Event:
        return {"decision": "block", "reason": text}

    def name(self) -> str:
        return self.text("hook_event_name", "hookEventName")

    def folder(self) -> str:
        return self.text("cwd")

    def tool_response(self) -> object:
        return self.sent.get("tool_response")

    def text(self, *keys: str) -> str:
        return next(_texts(map(self.sent.get, keys)), "")

    def _tool_call(self) -> Event:
        name = self.text("tool_name", "toolName")
        ours = re.fullmatch(_OUR_TOOL, name)
        name = f"mcp__{SERVER_NAME}__{ours[1]}" if ours else self.tool_names.get(name, name)
        given = _parsed(self.sent.get("tool_input", self.sent.get("toolArgs")))
        # A patch may be the whole input.
        arguments = given if isinstance(given, dict) else {"input": given}
        if name in ("Read", "Edit"):
            arguments = {"file_paths": list(_files_in(arguments))}
        return {"tool_name": name, "tool_input": arguments, "tool_response": self.tool_response()}


class ClaudeCode(Adapter):
    key = "claude"

    def event(self) -> Event:
        return self.sent | {"hook_event_name": self.name()}

    def continuation(self, text: str) -> Event:
        # It shows a `block` to the user as a hook error.
        return self.context(text)


class Codex(Adapter):
    key = "codex"
    tool_names: ClassVar = {"apply_patch": "Edit", "spawn_agent": "Agent"}


class GeminiCli(Adapter):
    key = "gemini"
    event_names: ClassVar = {
        "BeforeAgent": "UserPromptSubmit",
        "AfterTool": "PostToolUse",
        "PreCompress": "PreCompact",
        "AfterAgent": "Stop",
    }
    tool_names: ClassVar = {
        **dict.fromkeys(("read_file", "read_many_files"), "Read"),
        **dict.fromkeys(("write_file", "replace"), "Edit"),
        "run_shell_command": "Bash",
        "invoke_agent": "Agent",
    }

    def event(self) -> Event:
        # It also reports tools that failed, and each turn's check of whether to compress.
        is_idle = _member(self.sent.get("tool_response"), "error") or self.sent.get("trigger") == "auto"
        return {} if is_idle else super().event()

    def tool_response(self) -> object:
        content = as_text(_member(self.sent.get("tool_response"), "llmContent"))
        return re.sub(r"(?m)^Output: ", "", content, count=1)

    def continuation(self, text: str) -> Event:
        return {"decision": "deny", "reason": text}


class Cursor(Adapter):
    key = "cursor"
    event_names: ClassVar = {
        "sessionStart": "SessionStart",
        "beforeSubmitPrompt": "UserPromptSubmit",
        "postToolUse": "PostToolUse",
        "preCompact": "PreCompact",
        "stop": "Stop",
    }
    tool_names: ClassVar = {"Write": "Edit", "Shell": "Bash"}

    def event(self) -> Event:
        # A turn that the user cut short must stay stopped.
        return {} if self.sent.get("status") in ("aborted", "error") else super().event()

    def folder(self) -> str:
        return self.text("cwd") or next(_texts(_items(self.sent.get("workspace_roots"))), "")

    def tool_response(self) -> object:
        return as_text(_parsed(self.sent.get("tool_output")))

    def context(self, text: str) -> Event:
        return ({"continue": True} if self.name() == "beforeSubmitPrompt" else {}) | {"additional_context": text}

    def continuation(self, text: str) -> Event:
        return {"followup_message": text}


class VsCode(Adapter):
    key = "vscode"
    tool_names: ClassVar = {
        "read_file": "Read",
        **dict.fromkeys(("create_file", "replace_string_in_file", "multi_replace_string_in_file"), "Edit"),
        **dict.fromkeys(("insert_edit_into_file", "edit_notebook_file", "apply_patch"), "Edit"),
        "run_in_terminal": "Bash",
        "runSubagent": "Agent",
    }

    def continuation(self, text: str) -> Event:
        return {"hookSpecificOutput": {"hookEventName": "Stop", **super().continuation(text)}}


class CopilotCli(Adapter):
    key = "copilot"
    tool_names: ClassVar = {
        "view": "Read",
        **dict.fromkeys(("create", "edit", "apply_patch", "Write"), "Edit"),
        "bash": "Bash",
        "task": "Agent",
    }
    # In its own format an event has no name, so it is known by a field.
    _TELLING_FIELDS: ClassVar = {
        "toolResult": "PostToolUse",
        "agentName": "SubagentStart",
        "stopReason": "Stop",
        "trigger": "PreCompact",
        "source": "SessionStart",
        # It drops the answer to the earlier `userPromptSubmitted`.
        "transformedPrompt": "UserPromptSubmit",
    }

    def event(self) -> Event:
        # A subagent has no id, and must not share its parent's memory of what it was told.
        return super().event() | {"agent_id": self.text("agent_id", "agentName", "agent_name")}

    def name(self) -> str:
        return super().name() or next((name for key, name in self._TELLING_FIELDS.items() if key in self.sent), "")

    def tool_response(self) -> object:
        own, claudes = self.sent.get("toolResult"), self.sent.get("tool_result")
        return _member(own, "textResultForLlm") or _member(claudes, "text_result_for_llm")

    def context(self, text: str) -> Event:
        if "transformedPrompt" in self.sent:
            return {"modifiedTransformedPrompt": f"{self.text('transformedPrompt')}\n\n{text}"}
        return {"additionalContext": text}


_ADAPTERS = {kind.key: kind for kind in (ClaudeCode, Codex, GeminiCli, Cursor, VsCode, CopilotCli)}


def adapter_for(host: str, sent: Event) -> Adapter:
    """Return the adapter for an event that came to `host`'s hook, which another host may have run."""
    if host not in _ADAPTERS:
        raise ValueError(f"--host must be one of {', '.join(_ADAPTERS)}")
    return _sender(host, sent)(sent)


def is_duplicate(host: str, adapter: Adapter) -> bool:
    """Return whether another hook of ours gets the same event.

    Cursor, VS Code and Copilot CLI also run Claude Code's hooks. Those answer only a host that has none of its own.
    """
    if host != ClaudeCode.key or adapter.key == host:
        return False
    for folder in {Path.cwd(), Path(adapter.folder()).absolute()}:
        with suppress(OSError), ((project_root(folder) or folder) / HOSTS[adapter.key].hooks).open("rb") as file:
            if re.search(rb"loreboard'? hook\b", file.read(_SETTINGS_BYTES)):
                return True
    return False


def _sender(host: str, sent: Event) -> type[Adapter]:
    if host in (VsCode.key, CopilotCli.key):
        # They share one file of hooks.
        return VsCode if Adapter(sent).name() else CopilotCli
    if host != ClaudeCode.key:
        return _ADAPTERS[host]
    if "cursor_version" in sent or "conversation_id" in sent:
        return Cursor
    if "timestamp" not in sent or "permission_mode" in sent:
        return ClaudeCode
    is_copilot = "transcript_path" not in sent or "stop_reason" in sent or "tool_result" in sent
    return CopilotCli if is_copilot and not sent.keys() & {"tool_response", "hookEventName"} else VsCode


def _files_in(arguments: Event) -> Iterator[str]:
    yield from _texts(map(arguments.get, _PATH_KEYS))
    yield from _texts(_member(one, "filePath") for one in _items(arguments.get("replacements")))
    yield from (name for name in _texts(_items(arguments.get("include"))) if "*" not in name)
    for patch in _texts(map(arguments.get, ("command", "input", "patch"))):
        yield from patched_files(patch)


def _texts(values: Iterable[object]) -> Iterator[str]:
    return (value for value in values if value and isinstance(value, str))


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _member(value: object, key: str) -> object:
    return value.get(key) if isinstance(value, dict) else None


def _parsed(value: object) -> object:
    """Return what a text holds as JSON, and any other value as it is."""
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value
