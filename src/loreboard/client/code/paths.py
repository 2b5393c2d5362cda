"""Choose paths for a capture that gives none. Only a client can, since the server has no checkout."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from loreboard.client.project import ask_git
from loreboard.client.workspace import Workspace
from loreboard.model.code_paths import is_absolute, is_glob, matches, normalized, path_fault

# A text that names more is a listing, and a piece of work that edits more is about no one file.
MAX_NAMED = 12
MAX_EDITED = 4
_MAX_WORDS = 40

# These say how code is or must be. Other types are often about something else that came up on the way.
_DESCRIBES_CODE = ("decision", "norm", "note")
_GENERAL = re.compile(
    r"\b(?:commit (?:message|subject)s?|pull requests?|PRs?|code reviews?|(?:feature|main|release) branch(?:es)?"
    r"|branch names?|force.push\w*|squash\w*|rebas\w+|stand-?ups?|meetings?|on-call|everywhere"
    r"|(?:repo|project|team)-wide|(?:whole|entire|across the) (?:repo\w*|project|code ?base)"
    r"|(?:all|every) (?:new )?(?:code|files?|modules?))\b",
    re.IGNORECASE,
)
# Edited along with any work.
_INCIDENTAL = re.compile(
    r"(?:^|/)(?:change(?:log|s)(?:\.(?:md|rst|txt))?|[^/]*[.-]lock(?:\.json|\.yaml)?|go\.sum)$", re.I
)
_COMMON_NAMES = frozenset("and app base common core for index init lib main mod spec src test the type util".split())

_WORD = re.compile(r"[^\s`\"'“”‘’<>,;|]+")
_POSITION = re.compile(r"[:#].*")
_LIKE_A_PATH = re.compile(r"/|\.[A-Za-z]|[A-Z][a-z]+file\b")


class Files:
    """The files of one checkout. Git is asked at most once, and only when the disk alone cannot tell."""

    def __init__(self, workspace: Workspace, seconds: float = 5) -> None:
        self._workspace, self._seconds = workspace, seconds

    def named_in(self, text: str) -> list[str]:
        """Return the existing files and folders that a text names, or none if they are too many."""
        words = dict.fromkeys(word for word in _WORD.findall(text) if "://" not in word and _LIKE_A_PATH.search(word))
        found = (self._find(word) for word in list(words)[:_MAX_WORDS])
        paths = list(dict.fromkeys(path for path in found if not path_fault(path)))
        return paths if len(paths) <= MAX_NAMED else []

    def edited_for(self, text: str, node_type: str, edited: Sequence[str], *, is_first: bool) -> list[str]:
        """Return the files, of those just edited, that a capture is about.

        The first statement after a small piece of work is about all of it. Any other capture needs a file's name.
        """
        edited = [path for path in edited if not (_INCIDENTAL.search(path) or path_fault(path) or is_glob(path))]
        edited = [path for path in edited if self.exists(path) and (self._listed is None or path in self._listed)]
        if is_first and len(edited) <= MAX_EDITED and node_type in _DESCRIBES_CODE and not _GENERAL.search(text):
            return edited
        said = _terms(text)
        named = [path for path in edited if (name := _terms(path.split("/")[-1].split(".")[0])) and name <= said]
        return named if len(named) <= MAX_EDITED else []

    def exists(self, path: str) -> bool:
        return os.path.exists(self._workspace.code_root / path)  # noqa: PTH110 - Path.exists raises for a long name

    def _find(self, word: str) -> str:
        """Return the path that a word of prose means, or "". Brackets around it may or may not be part of it."""
        word = _POSITION.sub("", word.rpartition("](")[2]).rstrip(".!?")
        bare = word.lstrip("@([").rstrip(".)]")
        spellings = dict.fromkeys([word, bare, bare.strip("*")])
        return next(filter(None, map(self._resolve, filter(_LIKE_A_PATH.search, spellings))), "")

    def _resolve(self, word: str) -> str:
        if is_absolute(word) or word.startswith(("./", "../")):
            path = self._workspace.relative(word) or ""
            return path if path and self.exists(path) else ""
        path = normalized(word)
        if is_glob(path):
            return path if "/" in path and any(matches(path, file) for file in self._listed or ()) else ""
        if self._listed is None:
            return path if self.exists(path) else ""
        if "/" in word and self.exists(path):
            # Not what git ignores, such as a build's output.
            return path if path in self._listed or any(matches(path, file) for file in self._listed) else ""
        endings = [file for file in self._listed if f"/{file}".endswith(f"/{path}") and self.exists(file)]
        return endings[0] if len(endings) == 1 else ""

    @cached_property
    def _listed(self) -> set[str] | None:
        """The files that git tracks or would offer to, or None outside git."""
        with suppress(OSError):
            options = ("-z", "--cached", "--others", "--exclude-standard")
            return set(ask_git(self._workspace.code_root, "ls-files", *options, seconds=self._seconds).split("\0"))
        return None


def _terms(text: str) -> set[str]:
    """Return the telling words of a text or a file's name, in the singular."""
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {word.removesuffix("s") for word in words} - _COMMON_NAMES
