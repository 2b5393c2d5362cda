"""Read how a working tree differs from a commit: the files, and the nodes that they cite before and after."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loreboard import limits
from loreboard.client.code import scan
from loreboard.client.code.citations import Citations
from loreboard.client.project import GitRefused, ask_git, without_filters
from loreboard.errors import Invalid

GIT_SECONDS = 600


class Change(NamedTuple):
    """One file. `old` is empty if it is new, and `new` if it is deleted."""

    old: str
    new: str

    @property
    def path(self) -> str:
        return self.new or self.old


def fork_point(root: Path, base: str) -> str:
    """Return the newest commit that HEAD shares with `base`, or with the default branch if `base` is empty."""
    with suppress(GitRefused):
        if base:
            return ask_git(root, "merge-base", "--end-of-options", base, "HEAD").strip()
    commit = "" if base else scan.default_branch_commit(root)
    if not commit:
        raise Invalid(
            f"{base or 'the default branch'} is not a commit that shares history with HEAD; "
            "check the name, and in a shallow clone run `git fetch --unshallow`"
        )
    return commit


def changes_since(root: Path, commit: str) -> list[Change]:
    """Return the changed files in order of path, with uncommitted and untracked ones."""
    options = ["-z", "--name-status", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"]
    listed = ask_git(root, *without_filters(root), "diff", *options, commit, "--", seconds=GIT_SECONDS)
    words = iter(listed.split("\0")[:-1])
    changes = []
    for status in words:
        path = next(words)
        new = next(words) if status[0] == "R" else "" if status == "D" else path
        changes.append(Change("" if status == "A" else path, new))
    untracked = ask_git(root, "ls-files", "-z", "--others", "--exclude-standard", seconds=GIT_SECONDS)
    # After `git rm --cached`, a file is listed both as deleted and as untracked.
    on_disk = set(untracked.split("\0")[:-1])
    kept = on_disk & {one.old for one in changes if not one.new}
    changes = [one for one in changes if one.path not in kept]
    changes += [Change(path if path in kept else "", path) for path in on_disk]
    return sorted((one for one in changes if max(map(len, one)) <= limits.PATH_CHARS), key=lambda one: one.path)


def cited(root: Path, commit: str, names: Citations, paths: list[str]) -> dict[str, list[str]]:
    """Return the nodes that each file cites at a commit, or in the working tree if `commit` is empty."""
    keywords = names.keywords()
    # Records cite the ones that they replace, and rightly.
    files = {path for path in paths if path and not names.record_at(path)}
    lines = scan.matching_lines(root, commit, keywords, files) if keywords else {}
    return {path: names.in_text(text, path) for path, text in lines.items()}
