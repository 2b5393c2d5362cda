"""Tell which agent hosts are in use, from files alone: no host is ever run."""

import shutil
from pathlib import Path
from typing import NamedTuple

from loreboard.client.connect.edits import is_connected
from loreboard.client.hosts import GENERIC, GENERIC_RULES, HOSTS


class _Signs(NamedTuple):
    in_repository: tuple[str, ...]
    # Globs from the user's home folder.
    in_home: tuple[str, ...]
    programs: tuple[str, ...]


_SIGNS = {
    "claude": _Signs(("CLAUDE.md", ".claude", "CLAUDE.local.md", ".mcp.json"), (".claude",), ("claude",)),
    "cursor": _Signs((".cursor", ".cursorrules"), (".cursor",), ("cursor", "cursor-agent")),
    # The editor alone is no sign of an agent.
    "vscode": _Signs(
        (".github/copilot-instructions.md", ".github/instructions", ".vscode/mcp.json"),
        (".vscode*/extensions/github.copilot*",),
        (),
    ),
    "copilot": _Signs((".github/copilot", ".github/mcp.json"), (".copilot",), ("copilot",)),
    "codex": _Signs((".codex",), (".codex",), ("codex",)),
    "gemini": _Signs(("GEMINI.md", ".gemini/settings.json"), (".gemini",), ("gemini",)),
}


def hosts_in_use(root: Path) -> dict[str, str]:
    """Return the key of each host, and the sign of it: its files in the repository or, if none has any, its install."""
    files = {
        key: name
        for key, signs in _SIGNS.items()
        for name in signs.in_repository[::-1]
        if (root / name).exists() and not _is_only_copilots(root, key, name)
    }
    installed = {key: "installed" for key, signs in _SIGNS.items() if _is_installed(signs)}
    # Copilot CLI has no need of a file of its own.
    if is_connected(root, "copilot") or ("copilot" in installed and (root / HOSTS["copilot"].rules).exists()):
        files.setdefault("copilot", HOSTS["copilot"].rules)
    if not (root / GENERIC_RULES).exists():
        return files or installed
    # Many hosts read that file, so it names none. It is the only one that Codex needs.
    if files and "codex" in installed:
        return files | {"codex": GENERIC_RULES}
    return files or installed or {GENERIC: GENERIC_RULES}


def _is_only_copilots(root: Path, key: str, name: str) -> bool:
    """Return whether a file is no sign of this host, because connecting Copilot CLI writes it too."""
    is_shared = name in (HOSTS["copilot"].file, HOSTS["copilot"].rules)
    return is_shared and is_connected(root, "copilot") and not is_connected(root, key)


def _is_installed(signs: _Signs) -> bool:
    return any(map(shutil.which, signs.programs)) or any(any(Path.home().glob(one)) for one in signs.in_home)
