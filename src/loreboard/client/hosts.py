"""The supported agent hosts: each one's files, and our MCP entry. No entry holds a token."""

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
# Codex passes on none of these unasked. Without them its server may not reach ours, and takes no hook's event.
_CODEX_VARIABLES = (
    *MODE_VARIABLES,
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "XDG_CONFIG_HOME"),
    *("LOREBOARD_CAPTURE_REMINDER", "LOREBOARD_HOOK_SECONDS"),
)
# For any other host: it gets the rules alone, in the file that most of them read.
GENERIC, GENERIC_RULES = "agents", "AGENTS.md"
# The host of a hook that names none.
DEFAULT_HOST = "claude"
# Codex allows a tool 60 seconds, and a capture may wait longer for its model.
CODEX_TIMEOUT = {"tool_timeout_sec": 120}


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
    # The file of hooks.
    hooks: str
    # The file of standing instructions, for a host whose hooks may be off or not yet approved.
    rules: str
    # The folder in which it looks for skills.
    skills: str
    # What a stdio entry has beside its command.
    stdio: Mapping[str, Any]
    # What the entry needs at the top of the file, under `inputs`.
    inputs: tuple[dict[str, Any], ...] = ()

    def stdio_entry(self, argv: Sequence[str]) -> dict[str, Any]:
        return {"command": argv[0], "args": list(argv[1:]), **self.stdio}

    def files_with_command(self, *, over_http: bool = False) -> list[str]:
        """Return the files that name our command, and that a team would commit. Claude Code has a private one."""
        entry, hooks = [] if over_http else [self.file], [] if self == HOSTS[DEFAULT_HOST] else [self.hooks]
        return list(dict.fromkeys(entry + hooks))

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
        ".claude/settings.json",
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
        ".cursor/hooks.json",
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
        ".github/hooks/loreboard.json",
        ".github/copilot-instructions.md",
        ".github/skills",
        {"type": "stdio"},
        ({"type": "promptString", "id": "loreboard-token", "description": "Loreboard token", "password": True},),
    ),
    "copilot": Host(
        "Copilot CLI",
        ".mcp.json",
        "mcpServers",
        lambda url: {"type": "http", "url": url, "headers": _bearer(TOKEN_VARIABLE)},
        "Trust the folder when Copilot CLI asks. /mcp then lists the tools.",
        "Trust the folder when it asks.",
        ".github/hooks/loreboard.json",
        ".github/copilot-instructions.md",
        ".github/skills",
        {"type": "stdio"},
    ),
    "codex": Host(
        "Codex",
        ".codex/config.toml",
        "mcp_servers",
        lambda url: {"url": url, "bearer_token_env_var": TOKEN_VARIABLE, **CODEX_TIMEOUT},
        "Codex reads this file only in a project that you have marked as trusted. Approve any hooks with /hooks.",
        "Mark the project as trusted when it asks, and approve the hooks with /hooks.",
        ".codex/hooks.json",
        GENERIC_RULES,
        ".agents/skills",
        {"env_vars": list(_CODEX_VARIABLES), **CODEX_TIMEOUT},
    ),
    "gemini": Host(
        "Gemini CLI",
        ".gemini/settings.json",
        "mcpServers",
        lambda url: {"type": "http", "url": url, "headers": _bearer(TOKEN_VARIABLE)},
        "Trust the folder if Gemini CLI asks. /mcp then lists the tools.",
        "Trust the folder if it asks.",
        ".gemini/settings.json",
        "GEMINI.md",
        ".agents/skills",
        {"env": {name: f"${name}" for name in MODE_VARIABLES}},
    ),
}

_SPELLINGS = {key: key for key in (*HOSTS, GENERIC)} | {
    "claudecode": "claude",
    "code": "vscode",
    "visualstudiocode": "vscode",
    "githubcopilot": "copilot",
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
    "copilot": "copilot",
    "cursor": "cursor",
    "gemini-cli": "gemini",
    "github-copilot": "copilot",
    "visual-studio-code": "vscode",
}


def host_of_client(name: str) -> str:
    """Return the key of the host that an MCP client says it is, or ""."""
    spelt = name.casefold().replace(" ", "-")
    return next((key for start, key in _CLIENT_NAMES.items() if spelt.startswith(start)), "")
