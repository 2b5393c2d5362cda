"""Where processes that hold a home open listen for this user's other processes, and how messages are framed.

The sockets are not in the home, whose path may be too long for one, and whose disk may be shared or take none.
"""

import json
import os
import stat
from _socket import socket
from pathlib import Path
from typing import Any

from loreboard.paths import SQLITE_FILE, database_url

# Not $TMPDIR, which some hosts do not pass on to their MCP servers.
FOLDER = f"/tmp/loreboard-{os.geteuid()}"
# A larger request opens the home itself.
REQUEST_BYTES = 16 * 1024 * 1024
_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 18

_source = Path(__file__).stat()
# Changes with every upgrade, and is quicker to read than the version.
INSTALLATION = f"{_source.st_dev} {_source.st_ino} {_source.st_mtime_ns}"


def folder_is_private() -> bool:
    """Return whether the folder is ours alone, since anyone may have made it first. Raises `OSError`."""
    found = os.lstat(FOLDER)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


def prefix_for(home: Path, *, on_sqlite: bool) -> str:
    """Return how the names of a home's sockets start. A home that is deleted and made again gets another prefix."""
    found = (home / SQLITE_FILE if on_sqlite else home).stat()
    return f"{found.st_dev:x}-{found.st_ino:x}-"


def sockets_of(home: Path) -> list[str]:
    """Return the paths at which this home may be served. Some may be stale."""
    try:
        if not (folder_is_private() and os.access(home, os.W_OK)):
            return []
        prefix = prefix_for(home, on_sqlite=not database_url())
        return sorted(str(path) for path in Path(FOLDER).iterdir() if path.name.startswith(prefix))
    except OSError:
        return []


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode()


def write_frame(connection: socket, content: bytes) -> None:
    connection.sendall(len(content).to_bytes(_LENGTH_BYTES) + content)


def read_frame(connection: socket, most: int | None = None) -> bytes:
    """Return the next frame. Raises `OSError` if it is cut short, or has more than `most` bytes."""
    length = int.from_bytes(_read(connection, _LENGTH_BYTES))
    if most is not None and length > most:
        raise ConnectionError(f"a message has more than {most} bytes")
    return _read(connection, length)


def _read(connection: socket, length: int) -> bytes:
    chunks = []
    while length:
        chunk = connection.recv(min(length, _CHUNK_BYTES))
        if not chunk:
            raise ConnectionError("the connection was closed")
        chunks.append(chunk)
        length -= len(chunk)
    return b"".join(chunks)
