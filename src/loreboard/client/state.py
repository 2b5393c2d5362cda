"""What the client remembers between runs: a small JSON file for each conversation and each repository."""

import fcntl
import json
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from loreboard.disk import make_folder

KEPT_DAYS = 30
KEPT_FILES = 500

State = dict[str, Any]


def checksum(text: str) -> str:
    """Return a short, non-cryptographic checksum. `hashlib` is too slow to import."""
    content = text.encode(errors="replace")
    return f"{zlib.crc32(content):08x}{zlib.crc32(content[::-1]):08x}"


class StateFile:
    """The JSON file of one conversation or repository. It is locked, since parallel tool calls run hooks at once."""

    def __init__(self, folder: Path, name: str) -> None:
        # The name comes from outside, so it is never part of a path.
        self.path = folder / f"{checksum(name)}.json"

    def read(self) -> State:
        return _read(self.path)

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Lock the file, yield its state, and save the changes. Raises `OSError`."""
        make_folder(self.path.parent)
        with self.path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            state = _decode(file.read())
            yield state
            content = json.dumps(state).encode()
            file.truncate(0)
            file.write(content)

    def update(self, **fields: Any) -> None:
        """Save fields if possible. In a read-only home they are lost, and the work is merely repeated."""
        with suppress(OSError), self.edit() as state:
            state.update(fields)

    def others(self) -> Iterator[State]:
        return (_read(path) for path in self.path.parent.glob("*.json") if path != self.path)

    def prune_others(self) -> None:
        with suppress(OSError):
            files = sorted(((path.stat().st_mtime, path) for path in self.path.parent.glob("*.json")), reverse=True)
            for rank, (changed, path) in enumerate(files):
                if path != self.path and (rank >= KEPT_FILES or changed < time.time() - KEPT_DAYS * 86400):
                    path.unlink()


def _read(path: Path) -> State:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return _decode(file.read())
    except OSError:
        return {}


def _decode(content: bytes) -> State:
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        return {}
