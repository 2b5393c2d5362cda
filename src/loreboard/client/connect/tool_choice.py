"""The set of tools that our MCP entry asks for, in its command or its URL."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs

from loreboard.client.connect.program import Invocation

DEFAULT = "daily"
_OPTION = "--tools"


def command(run: Invocation, tools: str) -> list[str]:
    return [*run.argv("mcp"), *([_OPTION, tools] if tools else [])]


def split_command(entry: Mapping[str, Any]) -> tuple[list[str], str]:
    """Return an entry's command line without its choice of tools, and that choice or ""."""
    arguments = entry["args"] if isinstance(entry.get("args"), list) else []
    words = [str(word) for word in (entry.get("command"), *arguments)]
    for at, word in enumerate(words):
        if word == _OPTION and words[at + 1 :]:
            return words[:at] + words[at + 2 :], words[at + 1]
        if word.startswith(f"{_OPTION}="):
            return words[:at] + words[at + 1 :], word.partition("=")[2]
    return words, ""


def chosen_in(entry: Mapping[str, Any]) -> str:
    if "url" in entry:
        return ",".join(parse_qs(str(entry["url"]).partition("?")[2]).get("tools", []))
    return split_command(entry)[1]
