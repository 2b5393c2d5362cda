"""The hooks that each host gets, and how to find and set ours in its settings."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from loreboard.client.connect import program
from loreboard.client.connect.jsonc import Keys
from loreboard.client.connect.program import Invocation
from loreboard.client.connect.settings import HostSettings
from loreboard.client.hosts import DEFAULT_HOST, HOSTS, SERVER_NAME

# Claude Code's settings that git ignores. No other host has such a file.
PRIVATE_FILE = ".claude/settings.local.json"
# The hook ends itself well before this.
SECONDS = 5
# For a teammate without Loreboard: take the event, say nothing, and succeed.
GUARD = " 2>/dev/null || cat >/dev/null 2>&1 || true"

_ASSIGNMENTS = re.compile(r"(?:\w+=\S* +)*")
_HOST_OPTION = re.compile(r" --host \w+$")

_Fields = Mapping[str, Any]


class HookFormat(NamedTuple):
    # The host that our command names.
    host: str
    # The events, by the host's names. Each has what its handler needs beside the common fields.
    events: Mapping[str, _Fields]
    common: _Fields
    # Whether handlers are listed in groups, which then hold the matcher.
    is_grouped: bool = True
    # What the file needs as its `version`, if anything.
    version: int | None = None

    def command(self, run: Invocation) -> str:
        return shlex.join([*run.argv("hook"), *(["--host", self.host] if self.host != DEFAULT_HOST else [])]) + GUARD

    def entry(self, event: str, command: str) -> dict[str, Any]:
        handler = {"type": "command", "command": command, **self.common, **self.events[event]}
        if not self.is_grouped:
            return handler
        return ({"matcher": handler.pop("matcher")} if "matcher" in handler else {}) | {"hooks": [handler]}


# Codex would move a long briefing to a file. The hook keeps to a limit of its own.
_WHOLE = {"additionalContextLimit": 0}
# VS Code reads this format too, and both hosts run every file in the folder, so they share one.
_GITHUB = HookFormat(
    "copilot",
    {
        "sessionStart": {},
        # VS Code takes a digest at the first of these, and Copilot CLI at the second.
        "userPromptSubmitted": {},
        "userPromptTransformed": {},
        "postToolUse": {"matcher": "view|create|edit|apply_patch|bash|task|.*loreboard.*"},
        "subagentStart": {},
        "preCompact": {},
        "agentStop": {},
    },
    # Loreboard does not run on Windows.
    {"powershell": "exit 0", "timeout": SECONDS},
    is_grouped=False,
    version=1,
)
# Matchers leave out the searching tools: they are many of the calls, and open no one file.
FORMATS = {
    "claude": HookFormat(
        "claude",
        {
            "SessionStart": {},
            "UserPromptSubmit": {},
            "PostToolUse": {
                "matcher": "Read|Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|Agent|Task|mcp__.*loreboard.*"
            },
            "SubagentStart": {},
            "Stop": {},
        },
        {"timeout": SECONDS},
    ),
    "cursor": HookFormat(
        "cursor",
        {
            "sessionStart": {},
            "beforeSubmitPrompt": {},
            "postToolUse": {"matcher": "Read|Write|Shell|Task|MCP:.*"},
            "preCompact": {},
            # The reminder spaces itself out, and would otherwise end at the fifth.
            "stop": {"loop_limit": None},
        },
        {"timeout": SECONDS},
        is_grouped=False,
        version=1,
    ),
    "vscode": _GITHUB,
    "copilot": _GITHUB,
    "codex": HookFormat(
        "codex",
        {
            "SessionStart": _WHOLE,
            "UserPromptSubmit": _WHOLE,
            "PostToolUse": {"matcher": "Bash|apply_patch|spawn_agent|mcp__.*loreboard.*", **_WHOLE},
            "SubagentStart": _WHOLE,
            "Stop": {},
        },
        {"commandWindows": "exit 0", "timeout": SECONDS},
    ),
    "gemini": HookFormat(
        "gemini",
        {
            "SessionStart": {},
            "BeforeAgent": {},
            "AfterTool": {
                "matcher": "read_file|read_many_files|write_file|replace|run_shell_command|invoke_agent|.*loreboard.*"
            },
            "PreCompress": {"matcher": "manual"},
            "AfterAgent": {},
        },
        {"name": SERVER_NAME, "timeout": SECONDS * 1000},
    ),
}


class Installed(NamedTuple):
    event: str
    keys: Keys
    command: str
    run: Invocation


def files_of(key: str) -> list[str]:
    """Return the files that may hold our hooks for a host."""
    return [HOSTS[key].hooks, *([PRIVATE_FILE] if key == DEFAULT_HOST else [])]


def hooks_in(settings: HostSettings) -> list[Installed]:
    found = []
    for event, entries in settings.at(["hooks"], dict).items():
        for keys, handler in _handlers(["hooks", event], entries):
            command = handler.get("command")
            run = _parse(command) if isinstance(command, str) else None
            if run:
                found.append(Installed(event, keys, str(command), run))
    return found


def set_hooks(settings: HostSettings, hooks: HookFormat, run: Invocation) -> None:
    """Leave one hook of ours for each of the host's events, and none for any other."""
    installed, command = hooks_in(settings), hooks.command(run)
    first = {one.event: one for one in reversed(installed) if one.event in hooks.events}
    for one in reversed(installed):
        # Variables that the user put before the command stay.
        wanted = _assignments(one.command) + command
        if first.get(one.event) != one:
            _remove(settings, one.keys)
            continue
        if one.command != wanted:
            settings.put([*one.keys, "command"], wanted)
        _widen_matcher(settings, one.keys, hooks.events[one.event].get("matcher", ""))
    if hooks.version and "version" not in settings.at([], dict):
        settings.put(["version"], hooks.version)
    for event in hooks.events:
        if event not in first:
            settings.put(["hooks", event, len(settings.at(["hooks", event], list))], hooks.entry(event, command))


def remove_hooks(settings: HostSettings) -> None:
    installed = hooks_in(settings)
    for one in reversed(installed):
        _remove(settings, one.keys)
    if installed and list(settings.at([], dict)) == ["version"]:
        settings.prune(["version"])


def _widen_matcher(settings: HostSettings, keys: Keys, wanted: str) -> None:
    """Add the tools that a hook's matcher lacks. One that it shares with the user's hooks is theirs."""
    owner = _own_entry(settings, keys)
    matcher = settings.at(owner, dict).get("matcher")
    if wanted and isinstance(matcher, str) and matcher not in ("", "*", ".*"):
        missing = [name for name in wanted.split("|") if name not in matcher.split("|")]
        if missing:
            settings.put([*owner, "matcher"], "|".join([*missing, matcher]))


def _remove(settings: HostSettings, keys: Keys) -> None:
    settings.prune(_own_entry(settings, keys))


def _own_entry(settings: HostSettings, keys: Keys) -> Keys:
    """Return the keys of a handler's group if it is alone there, or else its own."""
    is_whole_group = keys[-2] == "hooks" and len(settings.at(keys[:-1], list)) == 1
    return keys[:-2] if is_whole_group else keys


def _handlers(keys: Keys, entries: object) -> Iterator[tuple[Keys, dict[str, Any]]]:
    """Yield the handlers in a list, and in its groups. Some hosts keep other settings among the events."""
    for at, entry in enumerate(entries if isinstance(entries, list) else ()):
        if isinstance(entry, dict):
            yield [*keys, at], entry
            yield from _handlers([*keys, at, "hooks"], entry.get("hooks"))


def _parse(command: str) -> Invocation | None:
    bare = _HOST_OPTION.sub("", command.removeprefix(_assignments(command)).removesuffix(GUARD))
    try:
        return program.parse(shlex.split(bare), "hook")
    except ValueError:
        return None


def _assignments(command: str) -> str:
    found = _ASSIGNMENTS.match(command)
    return found[0] if found else ""
