"""Find a file or a prompt for which the hooks have something to tell, and what they would tell."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from loreboard.client.channel import Channel
from loreboard.client.hooks import digest
from loreboard.client.hooks.call import HookCall
from loreboard.client.project import ask_git
from loreboard.client.workspace import Workspace

_RECENT_COMMITS = 200
_TRIED = 20
_SECONDS = 60
# These change often, and are seldom what a decision is about.
_NOT_CODE = (".md", ".mdx", ".rst", ".adoc", ".txt", ".json", ".jsonl", ".lock", ".sum", ".mod", ".yaml", ".yml")


class Sample(NamedTuple):
    # One of these two is empty.
    file: str
    prompt: str
    text: str


def find(workspace: Workspace, channel: Channel, paths: Iterable[str], prompts: Iterable[str]) -> Sample | None:
    """Try the most changed source files, then these paths, then these prompts."""
    # With no session, nothing is remembered as told.
    call = HookCall(workspace, {}, time.monotonic() + _SECONDS, lambda _: None)
    call.channel = channel
    for candidates in (_most_changed(workspace), paths):
        for path in islice((one for one in candidates if _is_file(workspace, one)), _TRIED):
            text = _text(digest.tell(call, {"files": [path]}))
            if text:
                return Sample(path, "", text)
    for prompt in islice(prompts, _TRIED):
        text = _text(digest.tell(call, {"query": prompt}))
        if text:
            return Sample("", prompt, text)
    return None


def _most_changed(workspace: Workspace) -> Iterator[str]:
    options = ("-z", "--format=", "--name-only", "--no-renames", "--no-merges", "--no-show-signature")
    listed = ask_git(workspace.code_root, "log", f"-{_RECENT_COMMITS}", *options, "--ignore-missing", "HEAD", "--")
    for path, _ in Counter(listed.split("\0")).most_common():
        if not path.lower().endswith(_NOT_CODE):
            yield path


def _is_file(workspace: Workspace, path: str) -> bool:
    return path.isprintable() and (workspace.code_root / path).is_file()


def _text(answer: dict[str, Any] | None) -> str:
    return str(answer["hookSpecificOutput"]["additionalContext"]) if answer else ""
