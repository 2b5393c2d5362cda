"""journal/remote.log: a line for each trouble that nobody was there to see. `doctor` shows the last of them."""

import time
from contextlib import suppress
from pathlib import Path

from loreboard.disk import make_folder

LOG_BYTES = 1 << 20
LINE_CHARS = 1500
_TAIL_BYTES = 64 * 1024


def path_in(home: Path) -> Path:
    return home / "journal" / "remote.log"


def note(home: Path, line: str) -> None:
    """A full log replaces the one before it, so there are never more than two."""
    log = path_in(home)
    make_folder(log.parent)
    if log.exists() and log.stat().st_size > LOG_BYTES:
        log.replace(log.with_suffix(".log.1"))
    plain = "".join(char if char.isprintable() else " " for char in line[:LINE_CHARS])
    with log.open("a", encoding="utf-8") as file:
        file.write(f"{_stamp(time.time())} {plain}\n")


def recent(home: Path, seconds: float) -> list[str]:
    """Return those of the last lines that are no older than this."""
    log, since = path_in(home), _stamp(time.time() - seconds)
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
        return [line for line in lines if line[:4].isdigit() and line >= since]
    return []


def _stamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
