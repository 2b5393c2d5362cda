"""The git mirror: a bare repository that is a pure function of the change log."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from filelock import FileLock

from loreboard.store import log
from loreboard.store.db.database import Database
from loreboard.store.git import command as git
from loreboard.store.git import mirror_check, objects
from loreboard.store.git.commits import Commits

# A long backlog goes in steps, so that it survives an interruption and other processes can take the lock.
_ENTRIES_PER_STEP = 500
_MAX_PACKS = 16
MAX_SET_ASIDE = 3


class Mirrored(NamedTuple):
    """How far the mirror has come: `head` is the commit whose files are those of the log at entry `seq`."""

    seq: int
    head: str | None


class Mirror:
    """Owns the bare repository: commits log entries to it, and rebuilds it when it is damaged or foreign.

    Processes that share a home share the repository, so every change to it holds a file lock. Reads take none.
    """

    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        self._database = database
        self._lock = FileLock(path.with_suffix(".lock"))
        self._state = Mirrored(0, None)
        self.commits = Commits(path)

    @property
    def state(self) -> Mirrored:
        """Return how far the repository had come when last seen. A deleted one is back at the start."""
        if not (self.path / "HEAD").exists():
            self._state = Mirrored(0, None)
        return self._state

    def refresh(self) -> None:
        """Update `state` from the repository, without waiting for whoever is writing to it."""
        with contextlib.suppress(OSError):
            self._state = self._read() or self._state

    def step(self, upto: int, wait: float) -> Mirrored:
        """Commit the next entries, at most up to this one. Raises `TimeoutError` if the lock stays taken."""
        with self.held(wait):
            done = self._read() or self._create()
            last = min(upto, done.seq + _ENTRIES_PER_STEP)
            if done.seq < last:
                self.commits.forget_after(done.seq)
                self._fast_import(done, last)
                done = Mirrored(last, self._tip()[0])
                if done.head:
                    self.commits.extend(done.head)
            self._state = done
            if len(list((self.path / "objects" / "pack").glob("*.pack"))) > _MAX_PACKS:
                self._git("-c", "pack.threads=1", "repack", "-q", "-d", "-n", "--geometric=2", "--window=4")
            return done

    def repair(self, wait: float) -> str:
        """If the repository is damaged, start it afresh and say what was wrong. A sound one is never locked."""
        if not self._damage():
            return ""
        with self.held(wait):
            if damage := self._damage():
                found = self._read()
                if found and found.head:
                    # All that it holds is in the log, so it is not worth setting aside.
                    self.delete()
                self._create()
            return damage

    def held(self, wait: float) -> contextlib.AbstractContextManager[object]:
        """Keep every process from writing to the repository. Raises `TimeoutError` if the lock stays taken."""
        return self._lock.acquire(timeout=wait, poll_interval=0.01)

    def forget(self) -> None:
        """Reset `state` after the log is rewritten, so that nothing is read from the repository until it is checked."""
        self._state = Mirrored(0, None)

    def delete(self) -> None:
        """Delete the repository. The caller holds the lock."""
        self.forget()
        if self.path.exists():
            (self.path / "HEAD").unlink(missing_ok=True)
            shutil.rmtree(self.path)

    def bundle(self, file: IO[bytes]) -> str:
        """Write the whole history into an empty file, and return the commit that it ends at."""
        options = ["-c", "pack.threads=1", "-c", "pack.window=4"]
        git.run("--git-dir", self.path, *options, "bundle", "create", "-q", "-", "HEAD", git.BRANCH, into=file)
        # The branch may have moved since it was last seen. A bundle's second line names its first ref.
        file.seek(0)
        file.readline()
        head = file.readline().partition(b" ")[0].decode()
        file.seek(0)
        return head

    def _git(self, *arguments: str) -> str:
        return git.run("--git-dir", self.path, *arguments)

    def _damage(self) -> str:
        return mirror_check.damage(self.path, self._blobs) if (self.path / "HEAD").exists() else ""

    def _blobs(self, upto: int) -> Iterator[str]:
        with self._database.reading() as connection:
            yield from log.revisions(connection, upto)

    def _tip(self) -> tuple[str | None, str]:
        head, _, message = self._git("for-each-ref", "--format=%(objectname) %(contents)", git.BRANCH).partition(" ")
        return head or None, message

    def _read(self) -> Mirrored | None:
        """Return the repository's position, or None if it is unreadable or does not belong to this log."""
        if not (self.path / "HEAD").exists():
            return None
        try:
            head, message = self._tip()
        except git.GitError:
            return None
        position = git.position_of(message)
        with self._database.reading() as connection:
            if head and (position == log.START or not log.holds(connection, position)):
                return None
        # Entries that stored no node leave no commit, so the last step may be past the trailer.
        return self.state if head == self.state.head else Mirrored(position.seq, head)

    def _create(self) -> Mirrored:
        self._state = Mirrored(0, None)
        if (self.path / "HEAD").exists():
            # It may hold commits that the log does not: someone's push, or the past of a replaced database.
            self.path.rename(Path(tempfile.mkdtemp(prefix="set-aside-", dir=self.path.parent)) / self.path.name)
            kept = sorted(self.path.parent.glob("set-aside-*/"), key=lambda folder: folder.stat().st_mtime_ns)
            for oldest in kept[:-MAX_SET_ASIDE]:
                shutil.rmtree(oldest, ignore_errors=True)
        elif self.path.is_dir():
            shutil.rmtree(self.path)
        git.run("init", "-q", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1", self.path)
        return self._state

    def _fast_import(self, done: Mirrored, last: int) -> None:
        # Only the holder of our lock writes here, so these were left by a git that was killed.
        for pattern in (f"{git.BRANCH}.lock", "HEAD.lock", "objects/pack/tmp_*", "fast_import_crash_*"):
            for leftover in self.path.glob(pattern):
                leftover.unlink(missing_ok=True)
        # Unpacked, each commit would cost a whole copy of the nodes tree.
        options = ["-c", "fastimport.unpackLimit=0", "-c", "core.compression=1", "-c", "core.fsync=all"]
        # On macOS, git's default method leaves data in the drive's cache.
        options += ["-c", "core.fsyncMethod=fsync"]
        command = ["git", "--git-dir", str(self.path), *options, "fast-import", "--quiet", "--done"]
        with (
            self._database.reading() as connection,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=git.environment(), process_group=0
            ) as process,
        ):
            assert process.stdin is not None
            git.lower_priority(process.pid)
            # If git stops reading, its own message says why.
            with contextlib.suppress(BrokenPipeError):
                process.stdin.writelines(_stream(done.head, log.replay(connection, done.seq, last)))
            _, errors = process.communicate()
        if process.returncode:
            raise git.GitError(f"git fast-import failed: {errors.decode(errors='replace').strip()}")


def _stream(parent: str | None, entries: Iterable[tuple[log.Entry, Iterable[tuple[str, bytes]]]]) -> Iterator[bytes]:
    if parent:
        yield f"reset {git.BRANCH}\nfrom {parent}\n".encode()
    for entry, files in entries:
        yield f"commit {git.BRANCH}\n".encode() + objects.signatures(entry) + _data(objects.message(entry))
        for node_id, content in files:
            yield f"M 100644 inline {objects.path_of(node_id)}\n".encode() + _data(content)
    # Without this line git moves no branch, so a stream that is cut short commits nothing.
    yield b"done\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
