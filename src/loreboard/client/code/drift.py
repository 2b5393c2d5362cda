"""Tell whether a node's files are gone or largely rewritten, in the asking checkout or on the default branch.

A node here is a `WatchedNode` as JSON. Its file counts as rewritten only if it is unlike every version that the node
may have been about: those that clients sketched, and the one that this branch had when the node was confirmed.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from loreboard.client.channel import Channel
from loreboard.client.code.cache import state_file
from loreboard.client.code.sketches import hashes, sketch_of, survives
from loreboard.client.code.versions import Removal, Version, WorkingTree
from loreboard.client.project import Checkout, checkout_of, stamp_of
from loreboard.client.state import checksum
from loreboard.client.workspace import Workspace
from loreboard.errors import LoreError
from loreboard.model.code_paths import anchor
from loreboard.model.drift import ABSENT, GONE, NO_FILE, REWRITTEN, Mark

ROUTE = "/v1/code/{project}/drift"
_CACHED_PATHS = 500
_RENAMED_FILES = 2000
_DETAILS = {
    GONE: "{path} is gone from {where}",
    ABSENT: "{path} is not in {where}",
    REWRITTEN: "{path} has been largely rewritten in {where}",
}

Watched = Mapping[str, Any]


class Verdict(NamedTuple):
    """What became of one path. `reason` is empty if it has not drifted."""

    reason: str = ""
    moved_to: str = ""
    # The file as this branch had it at the confirmation, if that was read.
    sketch: str | None = None

    def mark(self, path: str, where: str) -> Mark:
        return Mark(self.reason, _DETAILS[self.reason].format(path=self.moved_to or path, where=where), path)


def judge(version: Version, node: Watched, path: str) -> Verdict:
    """Return what became of one of a node's paths. Folders and globs can be gone, but are never rewritten."""
    if ".." in path.split("/") or not path.isprintable():
        return Verdict()
    removal = None
    if not version.has(path):
        removal = version.removal(path)
        if not (removal and removal.moved_to):
            return Verdict(_why_missing(version, node, path, removal))
    moved_to = removal.moved_to if removal else ""
    text, sketches = version.text(moved_to or path), sketches_of(node, path)
    now = hashes(text or "")
    if text is None or any(survives(one, now) for one in sketches):
        return Verdict(moved_to=moved_to)
    if removal and sketches and _was_missing(version, node, path, removal):
        return Verdict(ABSENT)
    time = node["confirmed"]
    # Dates are the fallback, since a commit may be made long before it reaches a branch. One in that same second
    # may be later than the confirmation.
    sketch = version.sketch(version.shared_with(node["commit"]) or version.commit_at(time - 1), path)
    if sketch is None:
        sketch = version.sketch_after(path, time, until=time if sketches else None)
    is_kept = not sketches if sketch is None else survives(sketch, now)
    return Verdict("" if is_kept else REWRITTEN, moved_to, sketch)


def sketches_of(node: Watched, path: str) -> list[str]:
    return [one for one in node["sketches"].get(path, ()) if one != NO_FILE]


def _was_missing(version: Version, node: Watched, path: str, removal: Removal) -> bool:
    """Return whether a path had been removed already when the node was confirmed."""
    if removal.commit and version.shared_with(node["commit"]):
        return version.shared_with(node["commit"], removal.commit) == removal.commit
    # Within one second, a sketch shows that the file was still there.
    return removal.time < int(node["confirmed"]) or (removal.time <= node["confirmed"] and not sketches_of(node, path))


def _why_missing(version: Version, node: Watched, path: str, removal: Removal | None) -> str:
    if node["is_accepted"] and NO_FILE in node["sketches"].get(path, ()):
        return ""
    if removal is None:
        return ABSENT
    if not _was_missing(version, node, path, removal):
        return GONE
    if sketches_of(node, path):
        # A client saw the file after this branch had removed it, so it is on another branch.
        return ABSENT
    return "" if node["is_accepted"] else GONE


def in_checkout(
    workspace: Workspace, nodes: Iterable[Watched], seconds: Callable[[], float] = lambda: 30
) -> dict[str, list[Mark]]:
    """Return the marks of the nodes that have drifted in this checkout, by id. Answers are cached by file stat.

    `nodes` come from `watched`, or from a digest. A path that git cannot judge within `seconds` gets no mark.
    """
    checkout = checkout_of(workspace.folder)
    if checkout is None:
        return {}
    tree, file = WorkingTree(checkout.root, seconds), state_file(workspace, "drift")
    cached, fresh = file.read().get("verdicts", {}), {}
    marks: dict[str, list[Mark]] = {}
    for node, path in ((one, path) for one in nodes for path in one["paths"]):
        with suppress(OSError, ValueError):
            if tree.is_untouched_since(path, node["confirmed"]):
                continue
            about = [path, node["confirmed"], node["commit"], node["is_accepted"], node["sketches"].get(path)]
            key = checksum(json.dumps(about))
            stamp, reason, moved_to = cached.get(key, ("", "", ""))
            if stamp != _stamp(checkout, path, moved_to):
                reason, moved_to, _ = judge(tree, node, path)
                fresh[key] = _stamp(checkout, path, moved_to), reason, moved_to
            # What git ignores, such as a folder of build output, is in no branch.
            if reason and not (reason == ABSENT and os.path.lexists(checkout.root / path)):
                marks.setdefault(node["id"], []).append(Verdict(reason, moved_to).mark(path, "this checkout"))
    if fresh:
        file.update(verdicts=dict(list((cached | fresh).items())[-_CACHED_PATHS:]))
    return marks


def remember_renames(workspace: Workspace, since: str) -> None:
    """Save the files that this branch has renamed since a commit of the default branch, for `cache.names_of`."""
    checkout = checkout_of(workspace.folder)
    if checkout and since:
        renamed = WorkingTree(checkout.root, lambda: 60).renamed_since(since)
        state_file(workspace, "renames").update(former=dict(list(renamed.items())[:_RENAMED_FILES]))


def _stamp(checkout: Checkout, path: str, moved_to: str) -> str:
    """Return a checksum that changes when the verdict on a path may have."""
    places = [checkout.root / anchor(one) for one in (path, moved_to) if one]
    if not places[0].is_file():
        places += [checkout.git / "index", places[0].parent]
    stats = [place.stat() for place in places if place.exists()]
    return checksum(f"{stamp_of(checkout)} {[(stat.st_ctime_ns, stat.st_size) for stat in stats]}")


def watched(channel: Channel, project: str, node_id: str = "") -> list[Watched]:
    """Fetch a repository's live nodes that state paths, or one of them."""
    return list(channel.send(f"GET {ROUTE}", {"project": project, "id": node_id})["nodes"])


def record_sketches(channel: Channel, workspace: Workspace, written: Mapping[str, Any]) -> None:
    """Sketch the files of the nodes in a write's reply, so that edits made before it never count as a rewrite.

    A failure loses nothing: the write stands, and drift is then measured from the history.
    """
    with suppress(LoreError, OSError):
        checkout = checkout_of(workspace.folder)
        if checkout is None or written.get("duplicate_of") or written.get("status") == "skipped":
            return
        tree = WorkingTree(checkout.root, lambda: 10)
        node_ids = [one["id"] for one in written.get("nodes", [written]) if one.get("id")]
        nodes = [node for node_id in node_ids for node in watched(channel, workspace.project, node_id)]
        found = [
            {
                "id": node["id"],
                "confirmed": node["confirmed"],
                "commit": tree.head(),
                "sketches": sketches_now(tree, node),
            }
            for node in nodes
            # A write that changed no text is no confirmation, and such a node has been sketched or checked already.
            if not (node["state"] or node["commit"])
        ]
        if found:
            channel.send(f"POST {ROUTE}", {"project": workspace.project, "nodes": found})


def sketches_now(tree: WorkingTree, node: Watched) -> dict[str, list[str]]:
    """Return the sketches of a node's files as they are on disk, except for those that git ignores."""
    paths = [path for path in node["paths"] if ".." not in path.split("/") and path.isprintable()]
    known = set(tree.listed(paths, "--cached")) if paths else set()
    texts = {path: tree.text(path) for path in paths if path in known}
    missing = {path: [NO_FILE] for path in paths if node["is_accepted"] and not tree.has(path)}
    return missing | {path: [sketch_of(text)] for path, text in texts.items() if text is not None}
