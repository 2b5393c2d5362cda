"""Classify an agent's tool calls, from an event or the transcript, as captures, claims or work."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

TRANSCRIPT_BYTES = 2 * 1024 * 1024

_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")
_CAPTURE_TOOL = re.compile(
    r"mcp__.*(?:loreboard|spor|substrate).*__(?:capture|put_node|ask_question|done)", re.IGNORECASE
)
_CLAIM_TOOL = re.compile(r"mcp__.*__(?:claim|claim_next|set_status)")
_CAPTURE_COMMAND = re.compile(r"\b(?:loreboard|spor)[\"']? +(?:add|done|ask)\b(?! +(?:--help|-h)\b)")
_CLAIM_COMMAND = re.compile(r"\bloreboard[\"']? +(?:claim\b|next\b[^\n;|&]{0,200}--claim)")
_COMMIT_COMMAND = re.compile(r"\bgit +(?:-[Cc] +\S{1,500} +){0,5}commit\b")
_TEXT_CAPTURE = re.compile(r"mcp__.*(?:loreboard|spor|substrate).*__capture", re.IGNORECASE)
# With --all, a capture is about no one repository.
_ADD_COMMAND = re.compile(r"\bloreboard[\"']? +add\b(?![^\n;|&]{0,5000} --all\b)")
# The main node in a reply to a capture: as the tool or the command prints it, or as JSON.
_CAPTURED_ID = re.compile(r'(?:^(captured|pending|already have):? |"node_ids":\s*\[\s*")([a-z0-9]+-[a-z0-9-]+)', re.M)
_REPLY_CHARS = 50_000
_MAX_CAPTURES = 8
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_PRINTERS = ("cat", "head", "tail", "nl", "sed", "bat")
_COMMAND_CHARS = 2000


class CaptureResult(NamedTuple):
    id: str
    # The node already said this.
    is_repeat: bool
    # What the tool was given. Empty for a command, which looks for paths in its text itself.
    text: str


class ToolUse(NamedTuple):
    name: str
    input: dict[str, Any]

    @classmethod
    def of(cls, name: object, arguments: object) -> "ToolUse":
        return cls(str(name), arguments if isinstance(arguments, dict) else {})

    def command(self) -> str:
        return str(self.input.get("command")) if self.name in _SHELLS else ""

    def named_files(self) -> list[str]:
        """Return the files that a reading or editing tool was given."""
        if self.name not in ("Read", *_EDITORS):
            return []
        one, many = self.input.get("file_path") or self.input.get("notebook_path"), self.input.get("file_paths")
        return [path for path in (many if isinstance(many, list) else [one]) if path and isinstance(path, str)]

    def printed_files(self, folder: Path) -> list[str]:
        """Return the files that a command such as `cat` or `sed` names. Codex reads files in no other way."""
        found: list[str] = []
        for part in re.split(r"[;&|\n]+", self.command()[:_COMMAND_CHARS]):
            program, *words = [word.strip("'\"") for word in re.findall(r"""'[^']*'|"[^"]*"|\S+""", part)] or [""]
            if program == "cd" and words:
                folder /= words[0]
            elif program in _PRINTERS:
                # Unlike `Path.is_file`, this allows a word that is too long for a name.
                found += filter(os.path.isfile, (str(folder / word) for word in words))
        return found

    def edits(self) -> bool:
        return self.name in _EDITORS

    def commits(self) -> bool:
        return bool(_COMMIT_COMMAND.search(self.command()))

    def captured(self, response: object) -> list[CaptureResult]:
        """Return the nodes that hold the texts which this call captured. One shell call may capture several."""
        if not (_TEXT_CAPTURE.fullmatch(self.name) or _ADD_COMMAND.search(self.command())):
            return []
        reply, results = as_text(response)[:_REPLY_CHARS], dict[str, CaptureResult]()
        for verb, node_id in _CAPTURED_ID.findall(reply)[:_MAX_CAPTURES]:
            is_repeat = verb == "already have" or f"duplicate: {node_id} " in reply
            results.setdefault(node_id, CaptureResult(node_id, is_repeat, str(self.input.get("text", ""))))
        return list(results.values())

    def captures(self) -> bool:
        return bool(_CAPTURE_TOOL.fullmatch(self.name) or _CAPTURE_COMMAND.search(self.command()))

    def raises_event(self) -> bool:
        return not self.name.startswith("mcp__") or "loreboard" in self.name

    def claims(self) -> bool:
        by_tool = _CLAIM_TOOL.fullmatch(self.name) and self.input.get("status", "active") == "active"
        return bool(by_tool or _CLAIM_COMMAND.search(self.command()))

    def effort(self) -> int:
        """Return how much this call counts towards the capture reminder."""
        if self.edits():
            return 4
        return 8 if self.commits() else int(self.name in (*_SHELLS, "Agent", "Task"))


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in Codex's format names."""
    return re.findall(_PATCHED, patch)


def as_text(response: object) -> str:
    """Return a tool's reply, which a host gives as text, as content blocks, as a command's streams or as data."""
    if isinstance(response, list):
        return "\n".join(map(as_text, response))
    if isinstance(response, dict):
        inner = next((response[key] for key in ("stdout", "output", "content", "text") if key in response), None)
        return json.dumps(response) if inner is None else as_text(inner)
    return str(response)


def in_transcript(path: Path) -> list[ToolUse]:
    """Return the successful tool calls near a transcript's end. The format is the host's, so odd lines are skipped."""
    uses = {}
    for number, block in enumerate(_blocks(path)):
        if block.get("type") == "tool_use":
            uses[str(block.get("id", number))] = ToolUse.of(block.get("name"), block.get("input"))
        elif block.get("is_error"):
            uses.pop(str(block.get("tool_use_id")), None)
    return list(uses.values())


def _blocks(path: Path) -> Iterator[dict[str, Any]]:
    lines = []
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - TRANSCRIPT_BYTES, 0))
                lines = file.read(TRANSCRIPT_BYTES).split(b"\n")
    for line in lines:
        if b'"tool_use"' in line or b'"is_error"' in line:
            with suppress(ValueError, LookupError, TypeError):
                yield from (block for block in json.loads(line)["message"]["content"] if isinstance(block, dict))
