"""Find damage in the mirror, in time that is linear in its size on disk.

`git fsck` would unpack the whole tree of every commit, which is nodes times commits. The packs' own checksums show
that no object has changed, and the log says which objects there must be.
"""

import hashlib
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from loreboard.store.git import command as git
from loreboard.store.git.commits import Commits

_SHA_BYTES = 20


def damage(repository: Path, blobs_upto: Callable[[int], Iterable[str]]) -> str:
    """Say what is wrong, or return "". While someone writes to the repository, a fault may be only apparent."""
    for file in (repository / "objects").glob("*/*"):
        # A repack may have replaced it.
        with suppress(FileNotFoundError):
            if not _intact(file):
                return f"{file.name} does not match its checksum"
    try:
        return _missing(repository, blobs_upto)
    except git.GitError as error:
        return str(error)


def _intact(file: Path) -> bool:
    if len(file.parent.name) == 2 and len(file.name) == 2 * _SHA_BYTES - 2:
        try:
            return hashlib.sha1(zlib.decompress(file.read_bytes())).hexdigest() == file.parent.name + file.name
        except zlib.error:
            return False
    if not file.name.startswith("pack-") or file.suffix not in (".pack", ".idx"):
        return True
    with file.open("rb") as stream:
        digest, left = hashlib.sha1(), file.stat().st_size - _SHA_BYTES
        while left > 0 and (block := stream.read(min(left, 1 << 20))):
            digest.update(block)
            left -= len(block)
        return digest.digest() == stream.read()


def _missing(repository: Path, blobs_upto: Callable[[int], Iterable[str]]) -> str:
    branch = git.run("--git-dir", repository, "symbolic-ref", "HEAD").strip()
    if branch != git.BRANCH:
        return f"HEAD names {branch}"
    if not (repository / branch).exists() and not git.run("--git-dir", repository, "for-each-ref", branch):
        return ""
    text = git.run("--git-dir", repository, "log", "-z", "--format=%H %T %B", branch, "--")
    commits = [commit.split(" ", 2) for commit in text.split("\0") if commit]
    shas = {git.position_of(message).seq: sha for sha, _, message in commits}
    if not Commits(repository).shas(shas).items() <= shas.items():
        return "its list of commits is wrong"
    trees = (f"{tree}:nodes" for _, tree, _ in commits)
    return _first_absent(repository, chain(trees, blobs_upto(max(shas))))


def _first_absent(repository: Path, names: Iterable[str]) -> str:
    with tempfile.TemporaryFile("w+") as asked:
        asked.writelines(f"{name}\n" for name in names)
        asked.seek(0)
        command = ["git", "--git-dir", str(repository), "cat-file", "--buffer", "--batch-check=%(objecttype)"]
        done = subprocess.run(command, stdin=asked, capture_output=True, text=True, env=git.environment())
    if done.returncode:
        return done.stderr.strip()
    return next((f"object {line}" for line in done.stdout.splitlines() if line.endswith(" missing")), "")
