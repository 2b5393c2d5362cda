"""Scan a repository's default branch and history for citations of nodes, and send them to the graph.

Only paths, node ids and the subjects of citing commits leave the machine, never a file's contents.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code.citations import Citations
from loreboard.client.project import GitRefused, ask_git
from loreboard.model.code_paths import with_folders

# Past this many changed files, searching all files is no slower than naming each.
_NAMED_FILES = 500
_GIT_SECONDS = 600
_PATH = re.compile(r"[\w@.\[\]-]++(?:/[\w@.$\[\]-]++)*+")

Citation = dict[str, Any]


class Scan(NamedTuple):
    """What a sync did. `base` is where it started, and is empty for a whole scan."""

    head: str
    base: str = ""
    # None if there was nothing new to scan.
    citations: list[Citation] | None = None


def sync(channel: Channel, root: Path, project: str, *, whole: bool = False) -> Scan:
    """Scan from the last commit that the graph has seen. An older clone or a feature branch changes nothing."""
    head = default_branch_commit(root)
    if not head:
        return Scan("")
    state = channel.send("GET /v1/code/{project}/scan", {"project": project, "head": "" if whole else head})
    time, base = int(_git(root, "log", "-1", "--format=%ct", head)), "" if whole else state["head"]
    if base and not _is_ancestor(root, base, head):
        # History was rewritten, or the last scan came from a clone that is ahead of this one.
        if time <= state["time"] or _is_ancestor(root, head, base):
            return Scan(head, base)
        base = ""
    if base == head:
        return Scan(head, base)
    names = Citations(state["ids"], state["records"])
    found = [*_in_files(root, base, head, names), *_in_commits(root, base, head, names)] if state["ids"] else []
    batches = list(_batches(found))
    for number, batch in enumerate(batches, 1):
        fields = {"project": project, "base": base, "head": head, "time": time, "basis": state["basis"]}
        fields |= {"citations": batch, "is_first": number == 1, "is_last": number == len(batches)}
        channel.send("POST /v1/code/{project}/scan", fields)
    return Scan(head, base, found)


def default_branch_commit(root: Path) -> str:
    """Return the newest commit of the default branch that HEAD contains, or "" if there is no commit yet."""
    listed = _git(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
    named = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    for name in (named, "main", "master", "trunk", "develop"):
        tips = [ref for ref in (f"refs/heads/{name}", f"refs/remotes/origin/{name}") if ref in refs]
        if tips:
            with suppress(GitRefused):
                return _git(root, "merge-base", "HEAD", *tips).strip()
            return ""
    with suppress(GitRefused):
        return _git(root, "rev-parse", "--verify", "HEAD").strip()
    return ""


def _in_files(root: Path, base: str, head: str, names: Citations) -> Iterator[Citation]:
    """Yield the files that cite nodes, the records that name paths, and changed files that no longer do either."""
    tracked = _paths(_git(root, "ls-tree", "-r", "-z", "--name-only", head))
    changed = _paths(_git(root, "diff-tree", "-r", "-z", "--name-only", base, head)) if base else tracked
    lines = _lines(root, head, names.keywords(), changed)
    records = {path: node_id for path in changed if (node_id := names.record_at(path))}
    for path in changed:
        cited = [] if path in records else names.in_text(lines.get(path, ""), path)
        if base or 0 < len(cited) <= limits.CITED_NODES:
            yield {"kind": "file", "place": path, "nodes": cited if len(cited) <= limits.CITED_NODES else []}
    if not records:
        return
    texts, known = _lines(root, head, ["/", "."], list(records)), _by_ending(tracked)
    for path, node_id in records.items():
        named = (
            known.get(word.strip("./[]")) or known.get(word.rstrip(".")) for word in _PATH.findall(texts.get(path, ""))
        )
        paths = [one for one in dict.fromkeys(named) if one and not names.record_at(one)][: limits.CITED_PATHS]
        yield {"kind": "record", "place": path, "nodes": [node_id] if paths else [], "paths": paths}


def _by_ending(tracked: Sequence[str]) -> dict[str, str]:
    """Return files and folders by their path, and by any ending with a slash or a dot that only one of them has."""
    everything = {one for path in tracked for one in with_folders(path)} - {""}
    found: dict[str, str] = {}
    for path in everything:
        parts = path.split("/")
        for ending in ("/".join(parts[start:]) for start in range(1, len(parts))):
            found[ending] = "" if ending in found else path
    return {
        name: path for name, path in (found | {one: one for one in everything}).items() if "/" in name or "." in name
    }


def _lines(root: Path, commit: str, keywords: Sequence[str], paths: Sequence[str]) -> dict[str, str]:
    """Return, by path, the lines of text files that hold any keyword."""
    patterns = [word for keyword in keywords for word in ("-e", keyword)]
    named = [f":(literal){path}" for path in paths] if len(paths) <= _NAMED_FILES else []
    found = defaultdict(list)
    options = ["-zIiF", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules"]
    # Status 1 means that nothing matched.
    listed = (
        ask_git(root, "grep", *options, *patterns, commit, "--", *named, seconds=_GIT_SECONDS, allow=1) if paths else ""
    )
    for line in listed.split("\n"):
        place, _, text = line.partition("\0")
        found[place[len(commit) + 1 :]].append(text)
    return {path: "\n".join(lines) for path, lines in found.items()}


def _in_commits(root: Path, base: str, head: str, names: Citations) -> Iterator[Citation]:
    """Yield the commits that cite a node or add its source file, with the other files that they changed."""
    span = [head, *([f"^{base}"] if base else [])]
    adding = (
        _git(root, "rev-list", *span, "--", *(f":(literal){one}" for one in names.folders)) if names.folders else ""
    )
    touches_records = set(adding.split())
    commits = {}
    for entry in _git(root, "log", "-z", "--no-show-signature", "--format=%H %ct %P%n%B", *span, "--").split("\0"):
        (sha, time, *parents), message = (entry.partition("\n")[0] or "- -").split(), entry.partition("\n")[2]
        # A first commit holds everything, and so does the oldest of a shallow clone.
        if parents and (sha in touches_records or names.may_cite(message)):
            commits[sha] = int(time), parents[0], message
    for sha, changes in _changes(root, {sha: parent for sha, (_, parent, _) in commits.items()}).items():
        committed, _, message = commits[sha]
        paths = [path for status, path in changes if status != "D" and not names.record_at(path)]
        added = [names.record_at(path) for status, path in changes if status == "A"]
        cited = [one for one in dict.fromkeys([*names.in_text(message, next(iter(paths), "")), *added]) if one]
        if 0 < len(cited) <= limits.CITED_NODES:
            citation = {"kind": "commit", "place": sha, "nodes": cited, "time": committed}
            subject = message.partition("\n")[0][: limits.SUBJECT_CHARS]
            yield citation | {"subject": subject, "paths": paths if len(paths) <= limits.CITED_PATHS else []}


def _changes(root: Path, parents: dict[str, str]) -> dict[str, list[tuple[str, str]]]:
    """Return the status and path of each file that these commits changed, against the given parent of each."""
    pairs = "".join(f"{sha} {parent}\n" for sha, parent in parents.items())
    words = iter(
        _git(root, "diff-tree", "--stdin", "-r", "-z", "--name-status", "--no-renames", stdin=pairs).split("\0")
    )
    changes: dict[str, list[tuple[str, str]]] = {sha: [] for sha in parents}
    current: list[tuple[str, str]] = []
    for word in filter(None, words):
        if word in changes:
            current = changes[word]
        elif len(path := next(words)) <= limits.PATH_CHARS:
            current.append((word, path))
    return changes


def _batches(citations: Sequence[Citation]) -> Iterator[list[Citation]]:
    """Yield at least one list, each small enough for a request."""
    batch, size = [], 0
    for citation in citations:
        batch.append(citation)
        size += len(json.dumps(citation))
        if size > limits.REQUEST_BYTES // 2:
            yield batch
            batch, size = [], 0
    yield batch


def _paths(listed: str) -> list[str]:
    return [path for path in listed.split("\0") if 0 < len(path) <= limits.PATH_CHARS]


def _is_ancestor(root: Path, older: str, newer: str) -> bool:
    with suppress(GitRefused):
        _git(root, "merge-base", "--is-ancestor", older, newer)
        return True
    return False


def _git(root: Path, *arguments: str, stdin: str = "") -> str:
    return ask_git(root, *arguments, seconds=_GIT_SECONDS, stdin=stdin)
