"""Read the reverts that still hold from the history of a repository's default branch."""

from collections.abc import Iterator
from itertools import islice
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


def _notes(root: Path, head: str, problems: list[Problem]) -> Iterator[Record]:
    entries = _log(root, head, "%H%n%cs%n%s%n%b", "-i", "-E", f"--grep={formats.REVERT_WORDS}")
    commits = [Commit(*entry.split("\n", 3)) for entry in entries]
    explained = [one for one in commits if reverts.is_revert(one) and reverts.reason(one)][:_EXAMINED]
    if not explained:
        return
    undone = tuple(sha for commit in commits for sha in reverts.reverted_commits(commit))
    history = _History(root, head)
    seen = set()
    for commit in explained:
        tried = history.tried_before(commit)
        # A backport repeats its original's message.
        gist = tried or reverts.bare_subject(commit.subject), reverts.reason(commit)
        if commit.sha.startswith(undone) or gist in seen or history.has_after(commit, tried):
            continue
        seen.add(gist)
        try:
            paths = _standing_paths(root, head, commit.sha, history.files)
        except GitRefused as error:
            # A partial clone lacks old versions of files.
            problems.append(Problem(f"commit {commit.sha[:12]}", f"skipped, as it cannot be read: {error}", False))
            continue
        if paths:
            yield reverts.record(commit, tried, paths)


class _History:
    """A branch's files, and the subjects of its commits."""

    def __init__(self, root: Path, head: str) -> None:
        self.files = set(_git(root, "ls-tree", "-r", "-z", "--name-only", head).split("\0"))
        entries = (entry.partition(" ") for entry in _log(root, head, "%H %s"))
        self._subjects = {sha: reverts.bare_subject(subject) for sha, _, subject in entries}
        # Counted from the newest commit.
        self._places = {sha: place for place, sha in enumerate(self._subjects)}
        self._last_used = {subject: self._places[sha] for sha, subject in reversed(self._subjects.items())}

    def tried_before(self, revert: Commit) -> str:
        """Return the subject of the commit that a revert undid, or "" if it names none or several."""
        quoted, named = reverts.quoted_subject(revert), reverts.reverted_commits(revert)
        if quoted or len(named) != 1:
            return quoted
        return next((subject for sha, subject in self._subjects.items() if sha.startswith(named[0])), "")

    def has_after(self, commit: Commit, subject: str) -> bool:
        place = self._places[commit.sha]
        return bool(subject) and self._last_used.get(subject, place) < place


def _standing_paths(root: Path, head: str, sha: str, files: set[str]) -> list[str]:
    """Return a revert's files that still exist; or none if it was a sweep, or the code has since moved on."""
    diff = ("diff-tree", "-r", "--no-commit-id", "--no-renames")
    changed = list(filter(None, _git(root, *diff, "-z", "--name-only", sha).split("\0")))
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
