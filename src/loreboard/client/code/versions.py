"""Read a repository's files as they are in the checkout or in a commit, and what its history did to them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from loreboard.client.code.sketches import SKETCHED_CHARS, hashes, sketch_of, survives
from loreboard.client.project import GitRefused, ask_git
from loreboard.model.code_paths import anchor, matches

# How many renames of one path are followed, and how many new files are compared with a missing one.
_HOPS = 20
_NEW_FILES = 10


class Removal(NamedTuple):
    """When a path was deleted or renamed, and its new name if it has one."""

    time: float
    # Empty if it is not committed.
    commit: str = ""
    moved_to: str = ""


class Version:
    """The files of one commit, with its first-parent history. Methods raise `OSError` if git fails or is too slow."""

    def __init__(self, root: Path, commit: str, seconds: Callable[[], float]) -> None:
        self.root, self.commit, self._seconds = root, commit, seconds
        self._renamed: dict[str, dict[str, str]] = {}
        self._commits: dict[int, str] = {}
        self._shared: dict[tuple[str, str], str] = {}

    def git(self, *arguments: str) -> str:
        return ask_git(self.root, "--literal-pathspecs", *arguments, seconds=self._seconds())

    @cached_property
    def objects(self) -> dict[str, str]:
        """The type and id of every file and folder, by path."""
        entries = (entry.partition("\t") for entry in self.git("ls-tree", "-rtz", self.commit).split("\0")[:-1])
        return {path: about.partition(" ")[2] for about, _, path in entries}

    def has(self, pattern: str) -> bool:
        if pattern == anchor(pattern):
            return pattern in self.objects
        return any(matches(pattern, path) for path in self.objects if path.startswith(anchor(pattern)))

    def text(self, path: str) -> str | None:
        """Return a file's text, or None for anything else."""
        return self.blob(self.commit, path) if self.objects.get(path, "").startswith("blob") else None

    def commit_at(self, time: float) -> str:
        """Return the commit that this branch was at by a time, to the second, or ""."""
        second = max(int(time), 1)
        if second not in self._commits:
            self._commits[second] = "".join(self._history("-1", f"--min-age={second}"))
        return self._commits[second]

    def shared_with(self, commit: str, tip: str = "") -> str:
        """Return the newest commit that this branch, or `tip`, shares with another. "" if this clone lacks that one."""
        if commit and (commit, tip) not in self._shared:
            self._shared[commit, tip] = ""
            with suppress(GitRefused):
                self._shared[commit, tip] = self.git(
                    "merge-base", "--end-of-options", tip or self.commit, commit
                ).strip()
        return self._shared.get((commit, tip), "")

    def sketch_after(self, path: str, time: float, until: float | None = None) -> str | None:
        """Return the sketch of a file's first version since a time."""
        span = [f"--max-age={int(time)}", *([f"--min-age={int(until)}"] if until else [])]
        return self.sketch("".join(self._history(*span, path=path)[-1:]), path)

    def removal(self, pattern: str) -> Removal | None:
        """Return what became of a missing path, through any later renames. None if this branch never had it."""
        first = step = self._last_removal(pattern)
        for _ in range(_HOPS):
            if first is None or step is None or not step.moved_to:
                break
            if self.has(step.moved_to):
                return first._replace(moved_to=step.moved_to)
            step = self._last_removal(step.moved_to)
        return first and first._replace(moved_to="")

    def _last_removal(self, pattern: str) -> Removal | None:
        # The last commit to change a missing path is the one that removed it.
        options = ["rev-list", "-1", "--first-parent", "--timestamp", self.commit, "--", *_pathspecs(pattern)]
        found = ask_git(self.root, *options, seconds=self._seconds()).split()
        if not found:
            return None
        time, commit = found
        return Removal(int(time), commit, new_name(pattern, self._renames(f"{commit}^", commit)))

    def _renames(self, *commits: str) -> dict[str, str]:
        """Return the new path of each file that left its place between commits, or "" if it was deleted."""
        if commits[-1] not in self._renamed:
            # Comparing with the files on disk would run the filters that a repository's config names.
            command = ["diff-tree", "-r"] if len(commits) > 1 else ["diff-index", "--cached"]
            words = iter(
                self.git(*command, "-M", "-z", "--name-status", "--diff-filter=DR", *commits, "--").split("\0")
            )
            pairs = ((next(words), next(words) if status.startswith("R") else "") for status in words if status)
            self._renamed[commits[-1]] = dict(pairs)
        return self._renamed[commits[-1]]

    def _history(self, *options: str, path: str = "") -> list[str]:
        listed = ["rev-list", "--first-parent", "--ignore-missing", *options, self.commit, "--"]
        return self.git(*listed, *filter(None, [path])).split()

    def sketch(self, commit: str, path: str) -> str | None:
        text = self.blob(commit, path) if commit else None
        return None if text is None else sketch_of(text)

    def blob(self, commit: str, path: str) -> str | None:
        with suppress(GitRefused):
            return self.git("cat-file", "blob", f"{commit}:{path}")
        return None


class WorkingTree(Version):
    """The files on disk, committed or not, with the history of HEAD."""

    def __init__(self, root: Path, seconds: Callable[[], float]) -> None:
        super().__init__(root, "HEAD", seconds)

    def has(self, pattern: str) -> bool:
        if self._is_file(pattern):
            return True
        # Git is asked, since a deleted folder often lives on in ignored files. S is outside a sparse checkout.
        found = ((entry[0], entry[2:]) for entry in self.listed([anchor(pattern) or "."], "-t", "--cached"))
        return any(matches(pattern, path) and (tag == "S" or os.path.lexists(self.root / path)) for tag, path in found)

    def listed(self, paths: Iterable[str], *options: str) -> list[str]:
        """Return the untracked files at or below some paths that git does not ignore, and those that options add."""
        return self.git("ls-files", "-z", "--others", "--exclude-standard", *options, "--", *paths).split("\0")[:-1]

    def text(self, path: str) -> str | None:
        if not self._is_file(path) or os.path.realpath(self.root / path) != str(self.root / path):
            return None
        with (self.root / path).open(encoding="utf-8", errors="replace") as file:
            return file.read(SKETCHED_CHARS)

    def head(self) -> str:
        return "".join(self._history("-1"))

    def is_untouched_since(self, path: str, time: float) -> bool:
        return self._is_file(path) and (self.root / path).stat().st_ctime < time

    def renamed_since(self, commit: str) -> dict[str, str]:
        """Return the former path of each file that was renamed since a commit."""
        return {new: old for old, new in self._renames(commit).items() if new}

    def _is_file(self, path: str) -> bool:
        # Unlike `Path.is_file`, this does not raise for a name that is too long.
        return os.path.isfile(self.root / path)  # noqa: PTH113

    def _last_removal(self, pattern: str) -> Removal | None:
        if not self.head():
            return None
        unstaged = dict.fromkeys(self.git("ls-files", "-z", "--deleted").split("\0")[:-1], "")
        staged = {old: "" if new in unstaged else new for old, new in self._renames("HEAD").items()}
        committed = {old: "" for old in unstaged if old in self.objects}
        removed = {old: new for old, new in (committed | staged).items() if matches(pattern, old)}
        if not removed:
            return super()._last_removal(pattern)
        return Removal(
            float("inf"), "", new_name(pattern, {old: new or self._copy_of(old) for old, new in removed.items()})
        )

    @cached_property
    def _new_files(self) -> list[str]:
        return self.listed(["."])

    def _copy_of(self, path: str) -> str:
        """Return the untracked file that a missing one has become. Git sees no such rename until it is staged."""
        namesakes = [one for one in self._new_files if Path(one).name == Path(path).name]
        if len(namesakes) == 1:
            return namesakes[0]
        alike = (namesakes or [one for one in self._new_files if one.endswith(Path(path).suffix)])[:_NEW_FILES]
        sketch = self.sketch("HEAD", path) if alike else None
        # A sketch too small to judge by survives in any file, even an empty one.
        if not sketch or survives(sketch, set()):
            return ""
        return next((one for one in alike if survives(sketch, hashes(self.text(one) or ""))), "")


def _pathspecs(pattern: str) -> list[str]:
    if pattern == anchor(pattern):
        return [f":(literal){pattern}"]
    glob = (pattern if "/" in pattern else f"**/{pattern}").replace("[", r"\[")
    return [f":(glob){glob}", f":(glob){glob}/**"]


def new_name(pattern: str, renames: Mapping[str, str]) -> str:
    """Return a path's new name. That of a folder, or a glob in it, is the one to which most of its files went."""
    if pattern in renames:
        return renames[pattern]
    folder = anchor(pattern)
    moves = [(old.removeprefix(folder), new) for old, new in renames.items() if folder and matches(pattern, old)]
    for place, count in Counter(new.removesuffix(rest) for rest, new in moves if new.endswith(rest)).most_common(1):
        if 2 * count > len(moves):
            return place + pattern.removeprefix(folder)
    return ""
