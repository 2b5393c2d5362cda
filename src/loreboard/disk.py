"""Atomic file writes, and locks between processes. Hooks import this, so it avoids `filelock` and `tempfile`."""

import errno
import fcntl
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

_POLL_SECONDS = 0.01
_Fsync = Literal["file and folder", "file"] | None


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents. All are private, since one of them may be the home."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def flush_to_disk(descriptor: int) -> None:
    """Make what was written survive a power cut. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            # Network shares have only `fsync`.
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def write_private(path: Path, text: str) -> None:
    """Durably replace a file with one that only its owner can read."""
    make_folder(path.parent)
    with atomic_write(path, fsync="file and folder", mode=0o600) as file:
        file.write(text.encode())


@contextmanager
def atomic_write(
    path: Path,
    *,
    fsync: Literal["file and folder", "file"] | None,
    mode: int | None = None,
    scratch: Path | None = None,
) -> Iterator[BinaryIO]:
    """Yield a scratch file, and rename it to `path` if the block succeeds. A link at `path` is replaced, not followed.

    With no `mode`, the umask decides. A `scratch` path that the caller names is overwritten.
    """
    scratch = scratch or path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with os.fdopen(os.open(scratch, os.O_RDWR | os.O_CREAT | os.O_TRUNC, mode or 0o666), "r+b") as file:
            if mode:
                os.fchmod(file.fileno(), mode)
            yield file
            if fsync:
                file.flush()
                flush_to_disk(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    if fsync == "file and folder":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            flush_to_disk(folder)
        finally:
            os.close(folder)


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[int | None]:
    """Lock a file and yield its descriptor, or None on timeout. The lock lasts until every copy of that is closed."""
    make_folder(path.parent)
    deadline = time.monotonic() + seconds
    with path.open("ab") as file:
        while not (taken := _try_lock(file.fileno())) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        yield file.fileno() if taken else None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
