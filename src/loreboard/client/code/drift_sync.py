"""Check every node's paths on the default branch, and report renames and drift to the graph."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code import drift
from loreboard.client.code.drift import Watched
from loreboard.client.code.versions import Version, WorkingTree
from loreboard.client.state import checksum
from loreboard.model.drift import ABSENT, GONE

_GIT_SECONDS = 600


def sync(channel: Channel, root: Path, project: str, head: str, time: int, *, whole: bool = False) -> list[str]:
    """Report on the nodes whose files have changed since they were last checked. Return those that were repointed."""
    branch, tree = Version(root, head, lambda: _GIT_SECONDS), WorkingTree(root, lambda: _GIT_SECONDS)
    found = (_checked(branch, tree, node, whole=whole) for node in drift.watched(channel, project))
    repointed = []
    for batch in _batches(one for one in found if one):
        repointed += channel.send(f"POST {drift.ROUTE}", {"project": project, "time": time, "nodes": batch})[
            "repointed"
        ]
    return repointed


def _checked(branch: Version, tree: WorkingTree, node: Watched, *, whole: bool) -> dict[str, Any] | None:
    is_due = whole or node["state"] != _state(branch, node["paths"])
    # A writer with no checkout left no sketch, but a file here that is untouched since then may be the one it meant.
    untouched = [path for path in node["paths"] if tree.is_untouched_since(path, node["confirmed"])]
    unsketched = [path for path in untouched if path not in node["sketches"]]
    disputed = [mark["path"] for mark in node["marks"] if mark["path"] in untouched]
    due = list(dict.fromkeys([*(unsketched if is_due else ()), *disputed]))
    on_disk = drift.sketches_now(tree, {"paths": due, "is_accepted": False})
    sketches = {path: _distinct(node["sketches"].get(path, []) + on_disk.get(path, [])) for path in node["paths"]}
    if not is_due and all(sketches[path] == node["sketches"].get(path, []) for path in on_disk):
        return None
    moved, marks, kept = {}, [], {}
    for path in node["paths"]:
        verdict = drift.judge(branch, {**node, "sketches": sketches}, path)
        if verdict.reason == ABSENT:
            # It may be waiting to be merged. If a sync has seen it, this is a shallow clone that lacks the removal.
            verdict = verdict._replace(reason=GONE if path in node["seen"] else "")
        moved[path] = verdict.moved_to or path
        kept[moved[path]] = _distinct(sketches[path] + ([] if verdict.sketch is None else [verdict.sketch]))
        if verdict.reason:
            marks.append(verdict.mark(moved[path], "the default branch")._asdict())
    is_as_it_was = not (node["commit"] or marks) and list(kept) == node["paths"]
    return {
        "commit": branch.commit_at(node["confirmed"]) if is_as_it_was else "",
        "id": node["id"],
        "confirmed": node["confirmed"],
        "state": _state(branch, list(kept)),
        "marks": marks[: limits.NODE_PATHS],
        "moved": {old: new for old, new in moved.items() if old != new},
        "sketches": {path: found for path, found in kept.items() if found},
        "seen": list(filter(branch.has, kept)),
    }


def _distinct(sketches: list[str]) -> list[str]:
    return list(dict.fromkeys(sketches))[: limits.FILE_SKETCHES]


def _state(branch: Version, paths: list[str]) -> str:
    """Return a checksum that changes with the contents of a file, and when a folder or glob comes or goes."""
    objects = (branch.objects.get(path, "") for path in paths)
    found = [one if one.startswith("blob") else branch.has(path) for path, one in zip(paths, objects, strict=True)]
    return checksum(json.dumps([paths, found]))


def _batches(nodes: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for node in nodes:
        batch.append(node)
        size += len(json.dumps(node))
        if size > limits.REQUEST_BYTES // 2:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
