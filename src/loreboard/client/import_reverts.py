"""Read the reverts that still hold from the history of a repository's default branch."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path

from loreboard import limits
from loreboard.client.code.scan import default_branch_commit
from loreboard.client.project import GitRefused, ask_git
from loreboard.importers import formats, reverts
from loreboard.importers.record import ParsedSource, Problem, Record
from loreboard.importers.reverts import Commit

# Each costs three runs of git, so older ones are not looked at.
_EXAMINED = 4 * limits.REVERT_NOTES
_GIT_SECONDS = 600


def read(root: Path, head: str = "") -> ParsedSource:
    """Return a note for each of the newest reverts up to `head`, which defaults to the default branch's commit."""
    parsed = ParsedSource(reverts.KIND)
    head = head or default_branch_commit(root)
    if head:
        parsed.records = list(islice(_notes(root, head, parsed.problems), limits.REVERT_NOTES))
    return parsed


def lapsed(root: Path, head: str, shas: Collection[str]) -> Iterator[str]:
    """Yield those of the given reverts that no longer hold. One that this clone cannot judge is left out."""
    history = _History(root, head)
    for commit in history.reverts:
        if commit.sha in shas:
            with suppress(GitRefused):
                if not history.standing_paths(commit):
                    yield commit.sha


def _notes(root: Path, head: str, problems: list[Problem]) -> Iterator[Record]:
    history, seen = _History(root, head), set()
    for commit in islice(filter(reverts.reason, history.reverts), _EXAMINED):
        tried = history.tried_before(commit)
        # A backport repeats its original's message.
        gist = tried or reverts.bare_subject(commit.subject), reverts.reason(commit)
        if gist in seen:
            continue
        try:
            paths = history.standing_paths(commit)
        except GitRefused as error:
            # A partial or shallow clone lacks old versions of files.
            problems.append(Problem(f"commit {commit.sha[:12]}", f"skipped, as it cannot be read: {error}", False))
            continue
        if paths:
            seen.add(gist)
            yield reverts.record(commit, tried, paths)


class _History:
    """A branch's reverts, newest first, and what has happened since each."""

    def __init__(self, root: Path, head: str) -> None:
        self._root, self._head = root, head
        entries = _log(root, head, "%H%n%cs%n%s%n%b", "-i", "-E", f"--grep={formats.REVERT_WORDS}")
        commits = [Commit(*entry.split("\n", 3)) for entry in entries]
        self.reverts = list(filter(reverts.is_revert, commits))
        self._undone = tuple(sha for commit in commits for sha in reverts.reverted_commits(commit))

    def tried_before(self, revert: Commit) -> str:
        """Return the subject of the commit that a revert undid, or "" if it names none or several."""
        quoted, named = reverts.quoted_subject(revert), reverts.reverted_commits(revert)
        if quoted or len(named) != 1:
            return quoted
        return next((subject for sha, subject in self._subjects.items() if sha.startswith(named[0])), "")

    def standing_paths(self, revert: Commit) -> list[str]:
        """Return the files on which a revert still holds. There are none if its change has landed again."""
        if revert.sha.startswith(self._undone) or self._has_landed_since(revert):
            return []
        return _standing_paths(self._root, self._head, revert.sha, self._files)

    def _has_landed_since(self, revert: Commit) -> bool:
        tried = self.tried_before(revert)
        later = (subject for _, subject in takewhile(lambda entry: entry[0] != revert.sha, self._subjects.items()))
        return bool(tried) and any(reverts.lands(subject, tried) for subject in later)

    @cached_property
    def _subjects(self) -> dict[str, str]:
        entries = (entry.partition(" ") for entry in _log(self._root, self._head, "%H %s"))
        return {sha: reverts.bare_subject(subject) for sha, _, subject in entries}

    @cached_property
    def _files(self) -> set[str]:
        return set(_git(self._root, "ls-tree", "-r", "-z", "--name-only", self._head).split("\0"))


def _standing_paths(root: Path, head: str, sha: str, files: set[str]) -> list[str]:
    """Return a revert's files that still exist; or none if it was a sweep, or the code has since moved on."""
    diff = ("diff-tree", "-r", "--no-commit-id", "--no-renames")
    changed = list(filter(None, _git(root, *diff, "-z", "--name-only", f"{sha}^", sha).split("\0")))
    linked = list(filter(reverts.worth_linking, changed))
    paths = [path for path in linked if path in files]
    if not paths or len(linked) > limits.REVERT_FILES:
        return []
    named = [f":(literal){path}" for path in paths]
    patch = _git(root, *diff, "-p", "-U0", "--no-ext-diff", "--no-textconv", sha, "--", *named)
    now = _git(root, "show", "--no-textconv", *(f"{head}:{path}" for path in paths), "--")
    return paths if reverts.still_holds(patch, now) else []


def _log(root: Path, head: str, fields: str, *options: str) -> list[str]:
    """Return the commits that are no merges, each before its parents."""
    plain = ("--no-show-signature", "--no-notes", "--encoding=UTF-8", "-z", "--no-merges", "--date-order")
    return list(filter(None, _git(root, "log", *plain, f"--format={fields}", *options, head, "--").split("\0")))


def _git(root: Path, *arguments: str) -> str:
    return ask_git(root, *arguments, seconds=_GIT_SECONDS)
