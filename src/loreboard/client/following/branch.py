"""Read imported sources from the default branch's commit, whatever the working tree holds."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from loreboard.client.code.scan import USUAL_BRANCHES, default_branch_commit, default_branch_tips
from loreboard.client.code.versions import Removal, Version
from loreboard.client.project import Checkout, GitRefused, git_output

_GIT_SECONDS = 600


def is_within(file: str, path: str) -> bool:
    return path in (".", file) or file.startswith(f"{path}/")


class Branch(Version):
    """The newest commit of the default branch that a checkout contains. `commit` is "" if there is none."""

    def __init__(self, checkout: Checkout, commit: str = "") -> None:
        super().__init__(checkout.root, commit or default_branch_commit(checkout.root), lambda: _GIT_SECONDS)
        self._checkout = checkout
        self._changed: dict[str, list[str] | None] = {}

    @cached_property
    def name(self) -> str:
        """The branch that this clone takes for the default. If it is empty, HEAD stands in."""
        tip = next(iter(default_branch_tips(self.root)), "")
        return tip.removeprefix("refs/heads/").removeprefix("refs/remotes/origin/")

    def stands_for(self, followed: str) -> bool:
        """Return whether this is the branch that the team follows. A clone of one feature branch has no other."""
        return followed in ("", self.name) or self.name in USUAL_BRANCHES

    @cached_property
    def time(self) -> int:
        dated = self.git("rev-list", "-1", "--timestamp", self.commit, "--").split()[0] if self.commit else "0"
        # A commit that is dated in the future would make every other clone look older.
        return min(int(dated), int(time.time()))

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        listed = self.git("ls-tree", "-rz", self.commit) if self.commit else ""
        entries = (entry.partition("\t") for entry in listed.split("\0")[:-1])
        return {path: about.split() for about, _, path in entries if _is_plain(path)}

    @cached_property
    def blobs(self) -> dict[str, str]:
        """The object of each file and symbolic link, by path."""
        return {path: blob for path, (_, kind, blob) in self._entries.items() if kind == "blob"}

    def _is_link(self, file: str) -> bool:
        return self._entries[file][0] == "120000"

    @property
    def is_shallow(self) -> bool:
        return (self._checkout.common / "shallow").exists()

    def is_behind(self, commit: str, committed: int) -> bool:
        """Return whether a commit is newer than this one. Time decides only where history cannot."""
        if commit in ("", self.commit):
            return False
        shared = self.shared_with(commit) if self.commit else ""
        return shared != commit and (shared == self.commit or self.time <= committed)

    def changed_since(self, commit: str) -> list[str] | None:
        """Return the files that differ from another commit's, or None if this clone lacks that one."""
        if commit not in self._changed:
            self._changed[commit] = None
            with suppress(GitRefused):
                listed = self.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", commit, self.commit, "--")
                self._changed[commit] = listed.split("\0")[:-1]
        return self._changed[commit]

    def removal(self, pattern: str) -> Removal | None:
        try:
            return super().removal(pattern)
        except GitRefused:
            # A partial clone lacks the old files that would show a rename.
            return Removal(0) if self.git("rev-list", "-1", self.commit, "--", pattern) else None

    def deleted_in(self, path: str) -> list[str]:
        """Return the files at or below a path that the branch once had, the latest to go first."""
        commits = self.git("rev-list", "--first-parent", "--parents", self.commit, "--", path).splitlines()
        pairs = "".join(" ".join(line.split()[:2]) + "\n" for line in commits)
        options = ("--stdin", "-r", "-z", "--no-commit-id", "--name-only", "--no-renames", "--diff-filter=D")
        listed = git_output(self.root, "--literal-pathspecs", "diff-tree", *options, "--", path, stdin=pairs)
        return [name for name in listed.decode(errors="replace").split("\0")[:-1] if name not in self.blobs]

    def differing_on_disk(self, is_wanted: Callable[[str], bool]) -> list[str]:
        """Return those of the wanted files that the working tree lacks, or has in another version."""
        files = [file for file in self.blobs if is_wanted(file) and not self._is_link(file)]
        # Git's own comparison would run the filters that a repository's config names.
        return [file for file, content in self._contents(files) if _lf(content) != _lf(_on_disk(self.root / file))]

    @contextmanager
    def copy_of(self, is_wanted: Callable[[str], bool], *, with_links: bool) -> Iterator[Path]:
        """Yield a scratch checkout that holds only the wanted files, so that importers read it as they do any."""
        with TemporaryDirectory() as name:
            root = Path(name).resolve()
            (root / ".git").write_text(f"gitdir: {self._checkout.git}\n", encoding="utf-8")
            files = [file for file in self.blobs if is_wanted(file) and (with_links or not self._is_link(file))]
            # Folders come first and links last, so that nothing is written through a link.
            for file in files:
                (root / file).parent.mkdir(parents=True, exist_ok=True)
            for file, content in self._contents(sorted(files, key=self._is_link)):
                if self._is_link(file):
                    (root / file).symlink_to(content.replace(b"\0", b"").decode(errors="replace"))
                else:
                    (root / file).write_bytes(content)
            yield root

    def _contents(self, files: list[str]) -> Iterator[tuple[str, bytes]]:
        asked = "".join(f"{self.blobs[file]}\n" for file in files)
        stream = io.BytesIO(git_output(self.root, "cat-file", "--batch", stdin=asked, seconds=_GIT_SECONDS))
        for file in files:
            size = stream.readline().split()[-1]
            if not size.isdigit():
                raise GitRefused(f"this clone lacks the contents of {file}")
            yield file, stream.read(int(size) + 1)[:-1]


def _is_plain(path: str) -> bool:
    """Return whether a tree's entry stays inside a checkout. Git's objects can hold any name."""
    return {"", "..", ".git"}.isdisjoint(path.lower().split("/"))


def _on_disk(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
