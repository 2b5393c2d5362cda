"""Find the decisions and rules that a diff touches, and those that it may have outdated."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code import diff
from loreboard.client.code.citations import Citations
from loreboard.client.code.diff import Change
from loreboard.client.code.sketches import hashes, sketch_of, survives
from loreboard.client.code.versions import Version, WorkingTree, new_name
from loreboard.model.code_paths import matches

# How a file may be linked to a node, the strongest first.
_LINKS = ("record", "stated", "cited", "named", "commits")

# For one file: by node, then by kind of link, the pattern or path that makes the link.
Links = dict[str, dict[str, str]]
# The same for a whole diff: by node, then by file.
Files = dict[str, dict[Change, dict[str, str]]]
Problem = dict[str, str]
# For each file: the nodes that it cites before the diff, and after.
Cited = Mapping[Change, tuple[list[str], list[str]]]


def review_since(channel: Channel, root: Path, project: str, base: str) -> dict[str, Any]:
    commit = diff.fork_point(root, base)
    changes = diff.changes_since(root, commit)
    state = channel.send("GET /v1/code/{project}/scan", {"project": project})
    names = Citations(state["ids"], state["records"])
    before = diff.cited(root, commit, names, [one.old for one in changes])
    after = diff.cited(root, "", names, [one.new for one in changes])
    # A file that cites many nodes is an index of them.
    indexes = {path for path, ids in (*before.items(), *after.items()) if len(ids) > limits.CITED_NODES}
    cited = {one: (before.get(one.old, []), after.get(one.new, [])) for one in changes if indexes.isdisjoint(one)}
    records = {one: names.record_at(one.new) or names.record_at(one.old) for one in changes}
    ids = {*filter(None, records.values()), *(node_id for old, new in cited.values() for node_id in (*old, *new))}
    rules = _find_rules(channel, project, sorted({path for one in changes for path in one if path}), sorted(ids))

    files: Files = defaultdict(dict)
    for change in changes:
        for node_id, kinds in _links(change, rules, cited.get(change, ([], [])), records[change]).items():
            files[node_id][change] = kinds
    found = _described(rules["nodes"], files, _problems(_Drift(root, commit, changes), files, cited, rules["nodes"]))
    return {
        "base": commit,
        "changed_files": len(changes),
        "is_scanned": rules["is_scanned"],
        "outdated": [one for one in found if one["problems"]],
        "touched": [one for one in found if not one["problems"]],
    }


def _find_rules(channel: Channel, project: str, files: list[str], ids: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"files": {}, "nodes": {}}
    for start in range(0, max(len(files), len(ids), 1), limits.REVIEW_BATCH):
        part = slice(start, start + limits.REVIEW_BATCH)
        fields = {"project": project, "files": files[part], "ids": ids[part]}
        reply = channel.send("POST /v1/code/{project}/rules", fields)
        found["files"].update(reply["files"])
        found["nodes"].update(reply["nodes"])
        found["is_scanned"] = reply["is_scanned"]
    # The scan may be from before the diff or after it, so it is trusted only for the other files.
    for linked in found["files"].values():
        for node_id, evidence in linked.items():
            found["nodes"][node_id]["citing_files"] -= any(one["kind"] == "cited" for one in evidence)
    return found


def _links(change: Change, rules: Mapping[str, Any], cited: Sequence[list[str]], record: str | None) -> Links:
    """Return a file's links. Citations are read from the diff itself, since the scan may be of another commit."""
    links: Links = defaultdict(dict)
    for path in (change.old, change.new):
        for node_id, evidence in rules["files"].get(path, {}).items():
            for one in evidence:
                if one["kind"] != "cited":
                    links[node_id].setdefault(one["kind"], one["place"])
    for path, ids in zip(change, cited, strict=True):
        for node_id in ids:
            links[node_id].setdefault("cited", path)
    if record:
        links[record]["record"] = change.path
    return {node_id: kinds for node_id, kinds in links.items() if node_id in rules["nodes"]}


class _Drift:
    """What a diff does to linked paths: it may delete, rename or rewrite them."""

    def __init__(self, root: Path, commit: str, changes: Iterable[Change]) -> None:
        self._before = Version(root, commit, lambda: diff.GIT_SECONDS)
        self._tree = WorkingTree(root, lambda: diff.GIT_SECONDS)
        self._removed = {old: new for old, new in changes if old and old != new}
        # Many nodes share a file or a pattern, and each answer may run git.
        self._departure, self._rewrite = cache(self._find_departure), cache(self._find_rewrite)

    def of(self, place: str, change: Change) -> list[Problem]:
        """Return what became of a place that covers a changed file. A folder or glob counts only as a whole."""
        left = self._departure(place) if change.old in self._removed and matches(place, change.old) else []
        return left + (self._rewrite(change) if change.new and place == change.old else [])

    def _find_departure(self, place: str) -> list[Problem]:
        if not place or self._tree.has(place):
            return []
        to = new_name(place, self._removed)
        return [{"kind": "renamed", "path": place, "to": to} if to else {"kind": "deleted", "path": place}]

    def _find_rewrite(self, change: Change) -> list[Problem]:
        old, new = self._before.text(change.old), self._tree.text(change.new)
        is_kept = old is None or new is None or survives(sketch_of(old), hashes(new))
        return [] if is_kept else [{"kind": "rewritten", "path": change.new}]


def _drifted(
    drift: _Drift, files: Mapping[Change, dict[str, str]], citing_elsewhere: int, *, has_moved: bool
) -> list[Problem]:
    """Return what became of one node's files. Those that only cite it count once half of them are lost."""
    found, lost, citing = [], [], citing_elsewhere
    for change, kinds in files.items():
        found += [one for kind in ("stated", "named") if kind in kinds for one in drift.of(kinds[kind], change)]
        if kinds.get("cited") == change.old and not has_moved:
            citing += 1
            # A citation goes along with a renamed file.
            lost += [one for one in drift.of(change.old, change) if one["kind"] != "renamed"]
    return found + (lost if 2 * len(lost) >= citing else [])


def _differences(cited: Cited) -> tuple[list[tuple[str, Change]], list[tuple[str, Change]]]:
    """Return the citations that the diff removes, and those that it adds."""
    removed = [(one, change) for change, (old, new) in cited.items() for one in old if one not in new]
    return removed, [(one, change) for change, (old, new) in cited.items() for one in new if one not in old]


def _problems(drift: _Drift, files: Files, cited: Cited, nodes: Mapping[str, Any]) -> dict[str, list[Problem]]:
    removed, added = _differences(cited)
    # A citation that moves to another file is neither lost nor new.
    moved = {node_id for node_id, _ in removed} & {node_id for node_id, _ in added}
    live = {node_id for node_id, node in nodes.items() if not _is_superseded(node)}
    found = [
        (node_id, problem)
        for node_id in live & files.keys()
        for problem in _drifted(drift, files[node_id], nodes[node_id]["citing_files"], has_moved=node_id in moved)
    ]
    for node_id, change in removed:
        if change.new and node_id in live and node_id not in moved:
            found.append((node_id, {"kind": "citation_removed", "path": change.new}))
    for node_id, change in added:
        if node_id in nodes and node_id not in live and node_id not in moved:
            found.append((node_id, {"kind": "superseded_cited", "path": change.new}))
    distinct: dict[str, dict[tuple[str, str], Problem]] = defaultdict(dict)
    for node_id, problem in found:
        distinct[node_id][problem["kind"], problem["path"]] = problem
    return {node_id: list(problems.values()) for node_id, problems in distinct.items()}


def _is_superseded(node: Mapping[str, Any]) -> bool:
    return bool(node["superseded_by"]) or node["status"] == "superseded"


def _described(nodes: Mapping[str, Any], linked: Files, problems: Mapping[str, list[Problem]]) -> list[dict[str, Any]]:
    """Return each linked node with its files and problems: live ones first, then by strongest link and most files."""
    files = {
        node_id: [(min(map(_LINKS.index, kinds)), change.path) for change, kinds in found.items()]
        for node_id, found in linked.items()
    }
    order = sorted(files, key=lambda one: (_is_superseded(nodes[one]), min(files[one])[0], -len(files[one]), one))
    return [
        {key: value for key, value in nodes[node_id].items() if key != "citing_files"}
        | {
            "files": [{"path": path, "link": _LINKS[link]} for link, path in sorted(files[node_id])],
            "problems": problems.get(node_id, []),
        }
        for node_id in order
    ]
