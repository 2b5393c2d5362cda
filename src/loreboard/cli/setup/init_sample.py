"""Find a file or a prompt of this repository that brings a digest, and show it as an agent gets it."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code import warnings
from loreboard.client.hooks import digest
from loreboard.client.hooks.call import HookCall
from loreboard.client.project import ask_git
from loreboard.client.workspace import Workspace
from loreboard.model.code_paths import path_fault

_RECENT_COMMITS = 200
# Of each kind of candidate.
_TRIED = 20
_SECONDS = 60
# These change often, and are seldom what a decision is about.
_NOT_CODE = (".md", ".mdx", ".rst", ".adoc", ".txt", ".json", ".jsonl", ".lock", ".sum", ".mod", ".yaml", ".yml")


def find(workspace: Workspace, channel: Channel, paths: Iterable[str], prompts: Iterable[str], host: str) -> str:
    """Return the first digest, under a line that says what brought it, or "". With no `host`, an agent must ask."""
    opens, is_given = ("opens", "is given the prompt") if host else ("calls query_graph for",) * 2
    answer = partial(_pushed, host) if host else _asked
    for candidates in (_linked(workspace, channel), paths):
        present = (one for one in candidates if one.isprintable() and (workspace.code_root / one).is_file())
        for path in islice(present, _TRIED):
            text = answer(workspace, channel, {"files": [path]})
            if text:
                return f"An agent that {opens} {path} is told:\n\n{text}"
    for prompt in islice(prompts, _TRIED):
        text = answer(workspace, channel, {"query": prompt})
        if text:
            return f'An agent that {is_given} "{prompt}" is told:\n\n{text}'
    return ""


def _linked(workspace: Workspace, channel: Channel) -> list[str]:
    """Return the busy files that are firmly linked to a node. Those that only commits link come last."""
    busy = list(islice(_most_changed(workspace), limits.REVIEW_BATCH))
    found = channel.send("POST /v1/code/{project}/rules", {"project": workspace.project, "files": busy})["files"]
    return sorted(found, key=lambda path: all(evidence[0]["kind"] == "commits" for evidence in found[path].values()))


def _most_changed(workspace: Workspace) -> Iterator[str]:
    options = ("-z", "--format=", "--name-only", "--no-renames", "--no-merges", "--no-show-signature")
    listed = ask_git(workspace.code_root, "log", f"-{_RECENT_COMMITS}", *options, "--ignore-missing", "HEAD", "--")
    for path, _ in Counter(listed.split("\0")).most_common():
        if not (path.lower().endswith(_NOT_CODE) or path_fault(path)):
            yield path


def _pushed(host: str, workspace: Workspace, channel: Channel, subject: dict[str, Any]) -> str:
    # With no session, nothing is remembered as told.
    call = HookCall(workspace, host, {}, time.monotonic() + _SECONDS, lambda _: None)
    call.channel = channel
    return digest.tell(call, subject)


def _asked(workspace: Workspace, channel: Channel, subject: dict[str, Any]) -> str:
    fields = {"query": "", **subject, "project": workspace.project, "scope": "project"}
    reply = channel.send("POST /v1/digest", fields | warnings.checkout_field(workspace))
    warnings.add_to(reply, "text", workspace)
    return str(reply["text"]) if reply["found"] else ""
