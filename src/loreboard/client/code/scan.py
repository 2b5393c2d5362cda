"""Scan a repository's default branch and history for citations of nodes, and send them to the graph.

Only paths, node ids, checksums of ids and the subjects of citing commits leave the machine, never a file's contents.
"""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from loreboard import limits
from loreboard.client.channel import Channel
from loreboard.client.code import drift_sync
from loreboard.client.code.citations import Citations
from loreboard.client.project import GitRefused, ask_git
from loreboard.model.code_paths import with_folders
from loreboard.model.header import clip

USUAL_BRANCHES = ("main", "master", "trunk", "develop")
# Past this many changed files, searching all files is no slower than naming each.
_NAMED_FILES = 500
_GIT_SECONDS = 600
_PUT_SCAN = "POST /v1/code/{project}/scan"
_PATH = re.compile(r"[\w@.\[\]-]++(?:/[\w@.$\[\]-]++)*+")
# A line of `git grep -z`. A file's name may hold a line break, and its text a NUL.
_MATCH = re.compile(r"([^\0]*+)\0(.*+)\n")

Citation = dict[str, Any]


class Scan(NamedTuple):
    """What a sync did. `base` is where it started, and is empty for a whole scan."""

    head: str
    base: str = ""
    # None if there was nothing new to scan.
    citations: list[Citation] | None = None
    # Why not, unless the graph has this very commit: "behind" or "shallow".
    skipped: str = ""
    # The nodes whose paths followed a rename.
    repointed: Sequence[str] = ()


def sync(channel: Channel, root: Path, project: str, *, whole: bool = False) -> Scan:
    """Scan from the last commit that the graph has seen. An older clone or a feature branch changes nothing."""
    head = default_branch_commit(root)
    if not head:
        return Scan("")
    # A commit that is dated in the future would make every other clone look older.
    committed = min(_seconds(_log(root, "-1", "--format=%ct", head, "--")), int(time.time()))
    done = _scan(channel, root, project, head, committed, whole=whole)
    if done.skipped == "behind":
        return done
    return done._replace(repointed=drift_sync.sync(channel, root, project, head, committed, whole=whole))


def _scan(channel: Channel, root: Path, project: str, head: str, committed: int, *, whole: bool) -> Scan:
    shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    asked = {"project": project, "head": "" if whole else head, "shallow": shallow}
    state = channel.send("GET /v1/code/{project}/scan", asked)
    base = "" if whole else state["head"]
    if base == head:
        return Scan(head, base)
    if base and not _is_ancestor(root, base, head):
        # History was rewritten, or the last scan came from a clone that is ahead of this one.
        if committed <= state["time"] or _is_ancestor(root, head, base):
            return Scan(head, base, skipped="behind")
        base = ""
    if shallow and state["has_history"] and (not base or _git(root, "rev-list", "--max-parents=0", head, f"^{base}")):
        return Scan(head, state["head"], skipped="shallow")
    fields = {"project": project, "base": base, "head": head, "time": committed, "basis": state["basis"]}
    fields |= {"shallow": shallow, "scan_id": os.urandom(8).hex()}
    if not base:
        # A read-only token is refused now, rather than after all the work.
        channel.send(_PUT_SCAN, fields | {"citations": [], "is_last": False})
    names = Citations(state["ids"], state["records"])
    found = [*_in_files(root, base, head, names), *_in_commits(root, base, head, names)] if state["ids"] else []
    *batches, last = _batches(found)
    fields["is_first"] = bool(base)
    for batch in batches:
        channel.send(_PUT_SCAN, fields | {"citations": batch, "is_last": False})
        fields["is_first"] = False
    channel.send(_PUT_SCAN, fields | {"citations": last, "awaited": names.awaited()[: limits.AWAITED_IDS]})
    return Scan(head, base, found)


def default_branch_commit(root: Path) -> str:
    """Return the newest commit of the default branch that HEAD contains, or "" if there is no commit yet."""
    tips = default_branch_tips(root)
    with suppress(GitRefused):
        return _git(root, *(("merge-base", "HEAD", *tips) if tips else ("rev-parse", "--verify", "HEAD"))).strip()
    return ""


def default_branch_tips(root: Path) -> list[str]:
    """Return the local and the remote ref of the default branch, as far as this clone has them."""
    listed = _git(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    refs = dict(line.partition(" ")[::2] for line in listed.splitlines())
    named = refs.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    for name in (named, *USUAL_BRANCHES):
        tips = [ref for ref in (f"refs/heads/{name}", f"refs/remotes/origin/{name}") if ref in refs]
        if tips:
            return tips
    return []


def _in_files(root: Path, base: str, head: str, names: Citations) -> Iterator[Citation]:
    """Yield the files that cite nodes, the records that name paths, and changed files that no longer do either."""
    if base:
        statuses = {path: status for status, path in _changes(root, {head: base})[head]}
    else:
        statuses = dict.fromkeys(_tracked(root, head), "A")
    lines = matching_lines(root, head, names.keywords(), statuses)
    for path, status in statuses.items():
        cited = names.in_text(lines[path], path) if path in lines and not names.record_at(path) else []
        if status != "A" or 0 < len(cited) <= limits.CITED_NODES:
            yield {"kind": "file", "place": path, "nodes": cited if len(cited) <= limits.CITED_NODES else []}
    if names.has_files and any(status in "AD" or names.record_at(path) for path, status in statuses.items()):
        yield from _in_records(root, head, names, _tracked(root, head) if base else statuses, statuses)


def _in_records(
    root: Path, head: str, names: Citations, tracked: Collection[str], statuses: dict[str, str]
) -> Iterator[Citation]:
    """Yield the paths that each record names, if it has changed or may name a path that has come or gone."""
    everything = _with_their_folders(tracked)
    kept = _with_their_folders(path for path in tracked if statuses.get(path) != "A")
    come_or_gone = {_last_part(one) for one in _with_their_folders(statuses) if one not in kept}
    records = {path: node_id for path in (*tracked, *statuses) if (node_id := names.record_at(path))}
    texts = matching_lines(root, head, ["/", "."], records)
    few = come_or_gone if len(come_or_gone) <= _NAMED_FILES else {""}
    words = {
        path: dict.fromkeys(_PATH.findall(texts.get(path, "")))
        for path in records
        if path in statuses or any(name in texts.get(path, "") for name in few)
    }
    spellings = {word: (word.strip("./[]"), word.rstrip(".")) for found in words.values() for word in found}
    known = _by_ending(everything, {_last_part(one) for both in spellings.values() for one in both})
    for path, found in words.items():
        named = (known.get(spellings[word][0]) or known.get(spellings[word][1]) for word in found)
        paths = [one for one in dict.fromkeys(named) if one and not names.record_at(one)][: limits.CITED_PATHS]
        yield {"kind": "record", "place": path, "nodes": [records[path]] if paths else [], "paths": paths}


def _with_their_folders(paths: Iterable[str]) -> set[str]:
    files = set(paths)
    folders = {path.rpartition("/")[0] for path in files}
    return files.union(*map(with_folders, folders)) - {""}


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


def _by_ending(paths: Iterable[str], last_parts: set[str]) -> dict[str, str]:
    """Return the paths that end so by their whole, and by any ending with a slash or a dot that only one has."""
    wanted = [path for path in paths if _last_part(path) in last_parts]
    found: dict[str, str] = {}
    for path in wanted:
        parts = path.split("/")
        for ending in ("/".join(parts[start:]) for start in range(1, len(parts))):
            found[ending] = "" if ending in found else path
    return {name: path for name, path in (found | {one: one for one in wanted}).items() if "/" in name or "." in name}


def matching_lines(root: Path, commit: str, keywords: Sequence[str], paths: Collection[str]) -> dict[str, str]:
    """Return, by path, the lines of these text files that hold any keyword. With no commit, read those on disk."""
    if not paths:
        return {}
    patterns = [word for keyword in keywords for word in ("-e", keyword)]
    named = [f":(literal){path}" for path in paths] if len(paths) <= _NAMED_FILES else []
    options = ["-zIiF", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "--no-textconv"]
    # Status 1 means that nothing matched.
    listed = ask_git(
        root, "grep", *options, *patterns, commit or "--untracked", "--", *named, seconds=_GIT_SECONDS, allow=1
    )
    found = defaultdict(list)
    for match in _MATCH.finditer(listed):
        path = match[1].removeprefix(f"{commit}:") if commit else match[1]
        if path in paths:
            found[path].append(match[2])
    return {path: "\n".join(lines) for path, lines in found.items()}


def _in_commits(root: Path, base: str, head: str, names: Citations) -> Iterator[Citation]:
    """Yield the commits that cite a node or add its source file, with the other files that they changed."""
    span = [head, *([f"^{base}"] if base else [])]
    logs = [f":(literal){folder}" for folder in names.folders]
    # Git's simplified history would depend on where the scan starts.
    touches_records = set(
        _git(root, "rev-list", "--full-history", "--no-merges", *span, "--", *logs).split() if logs else ()
    )
    commits = {}
    for entry in filter(None, _log(root, "-z", "--format=%H %ct %P%n%B", *span, "--").split("\0")):
        first_line, _, message = entry.partition("\n")
        sha, committed, parent, *_ = first_line.split(" ")
        # A first commit holds everything, and so does the oldest of a shallow clone.
        if parent and (names.may_cite(message) or sha in touches_records):
            commits[sha] = _seconds(committed), parent, message
    for sha, changes in _changes(root, {sha: parent for sha, (_, parent, _) in commits.items()}).items():
        seconds, _, message = commits[sha]
        paths = [path for status, path in changes if status != "D" and not names.record_at(path)]
        added = [names.record_at(path) for status, path in changes if status == "A"]
        cited = [one for one in dict.fromkeys([*names.in_text(message, next(iter(paths), "")), *added]) if one]
        if 0 < len(cited) <= limits.CITED_NODES:
            citation = {"kind": "commit", "place": sha, "nodes": cited, "time": seconds}
            subject = clip(message.partition("\n")[0], limits.SUBJECT_CHARS)
            yield citation | {"subject": subject, "paths": paths if len(paths) <= limits.CITED_PATHS else []}


def _changes(root: Path, parents: dict[str, str]) -> dict[str, list[tuple[str, str]]]:
    """Return the status and path of each file that these commits changed, against the given parent of each."""
    if not parents:
        return {}
    pairs = "".join(f"{sha} {parent}\n" for sha, parent in parents.items())
    words = iter(
        _git(root, "diff-tree", "--stdin", "-r", "-z", "--name-status", "--no-renames", stdin=pairs).split("\0")
    )
    changes: dict[str, list[tuple[str, str]]] = {sha: [] for sha in parents}
    current: list[tuple[str, str]] = []
    for word in filter(None, words):
        if word in changes:
            current = changes[word]
        elif _is_usable(path := next(words)):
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


def _tracked(root: Path, commit: str) -> list[str]:
    return list(filter(_is_usable, _git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")))


def _is_usable(path: str) -> bool:
    """Return whether a digest can be asked about a path. One that is not UTF-8 arrives with replacement characters."""
    return 0 < len(path) <= limits.PATH_CHARS and path.isprintable() and "\ufffd" not in path


def _seconds(date: str) -> int:
    """Return a commit's time, or 0 if it is damaged."""
    return int(date) if re.fullmatch(r"\d{1,12}", date.strip()) else 0


def _log(root: Path, *arguments: str) -> str:
    return _git(root, "log", "--no-show-signature", "--encoding=UTF-8", *arguments)


def _is_ancestor(root: Path, older: str, newer: str) -> bool:
    with suppress(GitRefused):
        _git(root, "merge-base", "--is-ancestor", older, newer)
        return True
    return False


def _git(root: Path, *arguments: str, stdin: str = "") -> str:
    return ask_git(root, *arguments, seconds=_GIT_SECONDS, stdin=stdin)
