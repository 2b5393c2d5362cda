"""The supported agent hosts: each one's config file, our MCP entry in it, and our hooks. No entry holds a token."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from loreboard.client.target import PREFIXES

SERVER_NAME = "loreboard"
TOKEN_VARIABLE = "LOREBOARD_TOKEN"
# The variables that select local or remote mode. Some hosts pass on only those that our entry names.
MODE_VARIABLES = (
    *(f"{prefix}_{name}" for prefix in PREFIXES for name in ("SERVER", "TOKEN")),
    "LOREBOARD_HOME",
    "LOREBOARD_DATABASE_URL",
    "LOREBOARD_ALLOW_HTTP",
    "XDG_DATA_HOME",
)
# For any other host: it gets the rules alone, in the file that most of them read.
GENERIC, GENERIC_RULES = "agents", "AGENTS.md"
# The host whose events the hooks answer.
HOOK_HOST = "claude"


class Host(NamedTuple):
    name: str
    # From the project's root. Its suffix gives the format.
    file: str
    # The key in that file under which servers are listed by name.
    section: str
    # Our entry, given the URL of the MCP endpoint.
    entry: Callable[[str], dict[str, Any]]
    # What is left for the user to do, with that entry and with a stdio one.
    note: str
    approval: str
    # The file of standing instructions. A host with none gets hooks instead.
    rules: str
    # The folder in which it looks for skills.
    skills: str
    # What a stdio entry has beside its command.
    stdio: Mapping[str, Any]
    # What the entry needs at the top of the file, under `inputs`.
    inputs: tuple[dict[str, Any], ...] = ()

    def stdio_entry(self, argv: Sequence[str]) -> dict[str, Any]:
        return {"command": argv[0], "args": list(argv[1:]), **self.stdio}

    def config(self, url: str) -> dict[str, Any]:
        """Return the whole config file for a connection over HTTP."""
        return {self.section: {SERVER_NAME: self.entry(url)}} | ({"inputs": list(self.inputs)} if self.inputs else {})


def _bearer(variable: str) -> dict[str, str]:
    return {"Authorization": f"Bearer ${{{variable}}}"}


HOSTS = {
    "claude": Host(
        "Claude Code",
        ".mcp.json",
        "mcpServers",
        lambda url: {"type": "http", "url": url, "headers": _bearer(TOKEN_VARIABLE)},
        "Approve the server when Claude Code asks. /mcp then lists its tools.",
        "Approve the server when it asks.",
        "",
        ".claude/skills",
        {"type": "stdio"},
    ),
    "cursor": Host(
        "Cursor",
        ".cursor/mcp.json",
        "mcpServers",
        lambda url: {"url": url, "headers": _bearer(f"env:{TOKEN_VARIABLE}")},
        "Start Cursor from a shell that has the variable.",
        "Enable the server in its MCP settings.",
        ".cursor/rules/loreboard.mdc",
        ".agents/skills",
        {"type": "stdio"},
    ),
    # It has been reported to leave ${env:...} in a header unexpanded, so it prompts.
    "vscode": Host(
        "VS Code",
        ".vscode/mcp.json",
        "servers",
        lambda url: {"type": "http", "url": url, "headers": _bearer("input:loreboard-token")},
        "VS Code does not use the variable. It asks for the token once, and stores it outside the project.",
        "Trust the server when it asks, and chat in agent mode.",
        ".github/copilot-instructions.md",
        ".github/skills",
        {"type": "stdio"},
        ({"type": "promptString", "id": "loreboard-token", "description": "Loreboard token", "password": True},),
    ),
    "codex": Host(
        "Codex",
        ".codex/config.toml",
        "mcp_servers",
        lambda url: {"url": url, "bearer_token_env_var": TOKEN_VARIABLE},
        "Codex reads this file only in a project that you have marked as trusted.",
        "Mark the project as trusted when it asks.",
        GENERIC_RULES,
        ".agents/skills",
        {"env_vars": list(MODE_VARIABLES)},
    ),
    "gemini": Host(
        "Gemini CLI",
        ".gemini/settings.json",
        "mcpServers",
        lambda url: {"type": "http", "url": url, "headers": _bearer(TOKEN_VARIABLE)},
        "Trust the folder if Gemini CLI asks. /mcp then lists the tools.",
        "Trust the folder if it asks.",
        "GEMINI.md",
        ".agents/skills",
        {"env": {name: f"${name}" for name in MODE_VARIABLES}},
    ),
}

_SPELLINGS = {key: key for key in (*HOSTS, GENERIC)} | {
    "claudecode": "claude",
    "code": "vscode",
    "visualstudiocode": "vscode",
    "copilot": "vscode",
    "githubcopilot": "vscode",
    "openaicodex": "codex",
    "googlegemini": "gemini",
    "agent": GENERIC,
    "agentsmd": GENERIC,
    "other": GENERIC,
}


def host_key(spelling: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", spelling.casefold()).removesuffix("cli"))


# How the name that each host gives in MCP's handshake starts.
_CLIENT_NAMES = {
    "claude-code": "claude",
    "codex": "codex",
    "cursor": "cursor",
    "gemini-cli": "gemini",
    "visual-studio-code": "vscode",
}


def host_of_client(name: str) -> str:
    """Return the key of the host that an MCP client says it is, or ""."""
    spelt = name.casefold().replace(" ", "-")
    return next((key for start, key in _CLIENT_NAMES.items() if spelt.startswith(start)), "")


class HookEvent(NamedTuple):
    # A regular expression over tool names. Empty for every occurrence of the event.
    matcher: str
    # In seconds. The hook ends itself well before this.
    timeout: int


HOOK_EVENTS = {
    "SessionStart": HookEvent("", 5),
    "UserPromptSubmit": HookEvent("", 5),
    # Searching tools are left out: they are many of the calls, and open no one file.
    "PostToolUse": HookEvent("Read|Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|Agent|Task|mcp__.*loreboard.*", 5),
    "Stop": HookEvent("", 5),
}
