"""Erases a text from the home's small files, which only the process that is given the text can search."""

import fcntl
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from loreboard.graph.history.eraser import Eraser

MAX_FILE_BYTES = 64 * 1024 * 1024

# What hooks remember of a conversation, and who works at this machine.
_REWRITTEN = ("hooks", "local-person")
# Cleared whole, by other means.
_CLEARED = ("loreboard.db", "cache", "graph.git")


def erase(home: Path, eraser: Eraser, passed: Collection[Path], *, dry_run: bool) -> Iterator[str]:
    """Yield the files that hold the text and are not ours to change, such as writes waiting in the outbox."""
    for top in sorted(home.iterdir()):
        if top.name.startswith(_CLEARED) or top in passed:
            continue
        for path in top.rglob("*") if top.is_dir() else [top]:
            with suppress(FileNotFoundError):
                if path in passed or not path.is_file() or not 0 < path.stat().st_size <= MAX_FILE_BYTES:
                    continue
                text = path.read_bytes().decode(errors="surrogateescape")
                if eraser.text(text) == text:
                    continue
                if top.name not in _REWRITTEN:
                    yield f"the file {eraser.text(str(path))}"
                elif not dry_run:
                    _rewrite(path, eraser)


def hooks_remember(home: Path, eraser: Eraser) -> bool:
    """Return whether a hook's state holds the text, as it may the path of a file that an agent has only opened."""
    for path in (home / "hooks").rglob("*.json"):
        with suppress(FileNotFoundError):
            text = path.read_bytes().decode(errors="surrogateescape")
            if eraser.text(text) != text:
                return True
    return False


def _rewrite(path: Path, eraser: Eraser) -> None:
    """Erase under the lock that hooks take, so that one which is running cannot put the text back."""
    with path.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        erased = eraser.text(file.read().decode(errors="surrogateescape"))
        file.seek(0)
        file.write(erased.encode(errors="surrogateescape"))
        file.truncate()
