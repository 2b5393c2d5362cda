"""The edits that connect each host: its MCP entry, its hooks, its rules, and the onboarding skill."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from loreboard.client import onboarding
from loreboard.client.connect import blocks, hooks, tool_choice
from loreboard.client.connect.files import Edit, read_text
from loreboard.client.connect.program import Invocation
from loreboard.client.connect.settings import HostSettings, entry_in, set_entry
from loreboard.client.hosts import DEFAULT_HOST, GENERIC_RULES, HOSTS, Host
from loreboard.client.project import ask_git, checkout_of

_CURSOR_HEADER = "---\ndescription: When to read and write the team's memory\nalwaysApply: true\n---\n"
_SKILL_HEADER = f"---\nname: {onboarding.SKILL_NAME}\ndescription: {onboarding.DESCRIPTION}\n---\n"


def edits_for(key: str, root: Path, project: str, run: Invocation, url: str = "", tools: str = "") -> Iterator[Edit]:
    """Yield the edits for a host. With a `url`, the host calls that MCP endpoint in place of `loreboard mcp`.

    Without `tools`, an entry keeps the sets that it names, or else gets the default.
    """
    host = HOSTS.get(key)
    if host:
        edits = [_entry(root, host, run, url, tools), *_hooks(root, key, run)]
        if host.hooks == host.file:
            edits = [_joined(*edits)]
        # `str` leaves a text as it is.
        yield from (edit._replace(remove=str) if has_other_owner(root, key, edit.path) else edit for edit in edits)
    if host is None or host.rules:
        yield _rules(root / (host.rules if host else GENERIC_RULES), key, project)
    skill = root / host.skills / onboarding.SKILL_NAME / "SKILL.md" if host else None
    # Some people link the folder to their own collection. The MCP prompt serves them.
    if skill and Path(os.path.realpath(skill)).is_relative_to(root.resolve()):
        yield _block(skill, "the onboarding skill", key, _SKILL_HEADER, onboarding.TEXT)


def has_other_owner(root: Path, key: str, path: Path) -> bool:
    """Return whether another connected host uses the same entry or hooks in a file."""
    sharers = (other for other, host in HOSTS.items() if other != key and path in (root / host.file, root / host.hooks))
    return any(is_connected(root, other) for other in sharers)


def is_connected(root: Path, key: str) -> bool:
    """Return whether a host has the part that it shares with no other: its rules or, failing those, its hooks."""
    with suppress(OSError, ValueError):
        if HOSTS[key].rules:
            return key in blocks.owners(read_text(root / HOSTS[key].rules))
        return any(hooks.hooks_in(HostSettings(name, read_text(root / name))) for name in hooks.files_of(key))
    return False


def _joined(first: Edit, second: Edit) -> Edit:
    """Return one edit for two of the same file, since each is worked out from the file as it is."""
    return Edit(
        first.path,
        f"{first.what} and {second.what}",
        lambda text: second.add(first.add(text)),
        lambda text: first.remove(second.remove(text)),
    )


def _entry(root: Path, host: Host, run: Invocation, url: str, tools: str) -> Edit:
    def put(settings: HostSettings) -> None:
        chosen = tools or tool_choice.chosen_in(entry_in(settings, host)) or tool_choice.DEFAULT
        entry = host.entry(f"{url}?tools={chosen}") if url else host.stdio_entry(tool_choice.command(run, chosen))
        set_entry(settings, host, entry)

    add = _in_settings(host.file, put)
    remove = _in_settings(host.file, lambda settings: set_entry(settings, host, None))
    return Edit(root / host.file, "the MCP server", add, remove)


def _hooks(root: Path, key: str, run: Invocation) -> Iterator[Edit]:
    """Yield edits that put the hooks in one file. Claude Code has two, and would run those in both."""
    name = HOSTS[key].hooks
    add = _in_settings(name, partial(hooks.set_hooks, hooks=hooks.FORMATS[key], run=run))
    remove = _in_settings(name, hooks.remove_hooks)
    if key != DEFAULT_HOST:
        yield Edit(root / name, "the hooks", add, remove)
        return
    yield Edit(root / name, "the hooks", add if run.is_portable else remove, remove)
    yield Edit(root / hooks.PRIVATE_FILE, "the hooks", remove if run.is_portable else add, remove)
    if checkout := checkout_of(root):
        yield _exclusion(root, checkout.common / "info" / "exclude", wanted=not run.is_portable)


def _exclusion(root: Path, path: Path, *, wanted: bool) -> Edit:
    """Return the edit that has git ignore the local settings. Claude Code does so only if it made that file itself."""

    def add(text: str) -> str:
        if not wanted or _is_ignored(root / hooks.PRIVATE_FILE, root):
            return text
        return blocks.set_block(text, "claude", f"**/{hooks.PRIVATE_FILE}\n", blocks.GIT_EXCLUDE)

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
