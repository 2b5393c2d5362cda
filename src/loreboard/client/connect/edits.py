"""The edits that connect each host: its MCP entry, its hooks or rules, and the onboarding skill."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from loreboard.client import onboarding
from loreboard.client.connect import blocks, tool_choice
from loreboard.client.connect.files import Edit
from loreboard.client.connect.program import Invocation
from loreboard.client.connect.settings import HostSettings, entry_in, set_entry, set_hooks
from loreboard.client.hosts import GENERIC_RULES, HOOK_EVENTS, HOSTS, Host
from loreboard.client.project import ask_git, checkout_of

SHARED_HOOKS, OWN_HOOKS = ".claude/settings.json", ".claude/settings.local.json"

_CURSOR_HEADER = "---\ndescription: When to read and write the team's memory\nalwaysApply: true\n---\n"
_SKILL_HEADER = f"---\nname: {onboarding.SKILL_NAME}\ndescription: {onboarding.DESCRIPTION}\n---\n"


def edits_for(key: str, root: Path, project: str, run: Invocation, url: str = "", tools: str = "") -> Iterator[Edit]:
    """Yield the edits for a host. With a `url`, the host calls that MCP endpoint in place of `loreboard mcp`.

    Without `tools`, an entry keeps the sets that it names, or else gets the default.
    """
    host = HOSTS.get(key)
    if host:
        yield _entry(root, host, run, url, tools)
    if host and not host.rules:
        yield from _hooks(root, run)
    else:
        yield _rules(root / (host.rules if host else GENERIC_RULES), key, project)
    skill = root / host.skills / onboarding.SKILL_NAME / "SKILL.md" if host else None
    # Some people link the folder to their own collection. The MCP prompt serves them.
    if skill and Path(os.path.realpath(skill)).is_relative_to(root.resolve()):
        yield _block(skill, "the onboarding skill", key, _SKILL_HEADER, onboarding.TEXT)


def _entry(root: Path, host: Host, run: Invocation, url: str, tools: str) -> Edit:
    def put(settings: HostSettings) -> None:
        chosen = tools or tool_choice.chosen_in(entry_in(settings, host)) or tool_choice.DEFAULT
        entry = host.entry(f"{url}?tools={chosen}") if url else host.stdio_entry(tool_choice.command(run, chosen))
        set_entry(settings, host, entry)

    add = _in_settings(host.file, put)
    remove = _in_settings(host.file, lambda settings: set_entry(settings, host, None))
    return Edit(root / host.file, "the MCP server", add, remove)


def _hooks(root: Path, run: Invocation) -> Iterator[Edit]:
    """Yield edits that put the hooks in one settings file and out of the other, as Claude Code would run both."""
    hook = {"type": "command", "command": shlex.join(run.argv("hook"))}
    groups = {
        name: ({"matcher": event.matcher} if event.matcher else {}) | {"hooks": [hook | {"timeout": event.timeout}]}
        for name, event in HOOK_EVENTS.items()
    }
    add = _in_settings(SHARED_HOOKS, lambda settings: set_hooks(settings, groups))
    remove = _in_settings(SHARED_HOOKS, lambda settings: set_hooks(settings, {}))
    yield Edit(root / SHARED_HOOKS, "the hooks", add if run.is_portable else remove, remove)
    yield Edit(root / OWN_HOOKS, "the hooks", remove if run.is_portable else add, remove)
    if checkout := checkout_of(root):
        yield _exclusion(root, checkout.common / "info" / "exclude", wanted=not run.is_portable)


def _exclusion(root: Path, path: Path, *, wanted: bool) -> Edit:
    """Return the edit that has git ignore the local settings. Claude Code does so only if it made that file itself."""

    def add(text: str) -> str:
        if not wanted or _is_ignored(root / OWN_HOOKS, root):
            return text
        return blocks.set_block(text, "claude", f"**/{OWN_HOOKS}\n", blocks.GIT_EXCLUDE)

    remove = partial(blocks.set_block, owner="claude", content=None, markers=blocks.GIT_EXCLUDE)
    return Edit(path, "a rule that keeps local settings out of git", add, remove)


def _is_ignored(path: Path, root: Path) -> bool:
    with suppress(OSError):
        return bool(ask_git(root, "check-ignore", str(path)))
    return False


def _rules(path: Path, key: str, project: str) -> Edit:
    header = _CURSOR_HEADER if path.suffix == ".mdc" else ""
    return _block(path, f"the rules for the project {project}", key, header, blocks.RULES.format(project=project))


def _block(path: Path, what: str, key: str, header: str, content: str) -> Edit:
    """Return the edit that keeps our block in a Markdown file. A new file starts with `header`."""

    def add(text: str) -> str:
        return blocks.set_block(text or header, key, content)

    def remove(text: str) -> str:
        rest = blocks.set_block(text, key, None)
        return "" if rest == header != text else rest

    return Edit(path, what, add, remove)


def _in_settings(name: str, change: Callable[[HostSettings], None]) -> Callable[[str], str]:
    def changed(text: str) -> str:
        settings = HostSettings(name, text)
        change(settings)
        return settings.text

    return changed
