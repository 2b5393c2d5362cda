"""journal/remote.log, which records failures of hooks and the outbox. `loreboard doctor` shows the latest."""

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
    """Append a line. A full log is rotated, and only one old log is kept."""
    log = path_in(home)
    make_folder(log.parent)
    if log.exists() and log.stat().st_size > LOG_BYTES:
        log.replace(log.with_suffix(".log.1"))
    plain = "".join(char if char.isprintable() else " " for char in line[:LINE_CHARS])
    with log.open("a", encoding="utf-8") as file:
        file.write(f"{_stamp(time.time())} {plain}\n")


def recent(home: Path, seconds: float) -> list[str]:
    """Return the lines near the end of the log that are at most `seconds` old."""
    log, since = path_in(home), _stamp(time.time() - seconds)
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
        return [line for line in lines if line[:4].isdigit() and line >= since]
    return []


def _stamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
