"""Files that survive a crash, and locks between processes. `filelock` is too slow for a hook to import."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.01


def make_folder(folder: Path) -> None:
    """Every folder that this makes is private, since one of them may be the home."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, text: str) -> None:
    make_folder(path.parent)
    replace_file(path, text.encode(), 0o600)


def replace_file(path: Path, content: bytes, mode: int | None) -> None:
    """Write a file at one stroke. It is on the disk when this returns. With no `mode`, the umask decides."""
    partial = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o666), "wb") as file:
            if mode:
                os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def locked(path: Path, seconds: float) -> Iterator[int | None]:
    """Yield the lock's descriptor, or None if it stayed taken. It is held until every copy of that is closed."""
    make_folder(path.parent)
    deadline = time.monotonic() + seconds
    with path.open("ab") as file:
        while not (taken := _take(file.fileno())) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        yield file.fileno() if taken else None


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
