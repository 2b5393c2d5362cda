"""Where this user's long-lived processes listen for their short-lived ones, and how messages are framed.

The sockets are not in the home, whose path may be too long for one, and whose disk may be shared or take none.
A relayed hook imports little but this, so it does without `pathlib`, `json` and `typing`.
"""

import os
import stat
from _socket import socket

# Not $TMPDIR, which some hosts do not pass on to their MCP servers.
FOLDER = f"/tmp/loreboard-{os.geteuid()}"
# A process does a larger request itself.
REQUEST_BYTES = 16 * 1024 * 1024
_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 18

_source = os.stat(__file__)  # noqa: PTH116
# Changes with every upgrade, and is quicker to read than the version.
INSTALLATION = f"{_source.st_dev} {_source.st_ino} {_source.st_mtime_ns}"


def folder_is_private() -> bool:
    """Return whether the folder is ours alone, since anyone may have made it first. Raises `OSError`."""
    found = os.lstat(FOLDER)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077


def named(prefix: str) -> list[str]:
    """Return the paths of the sockets whose names start so. Some may be stale."""
    try:
        names = os.listdir(FOLDER) if folder_is_private() else []  # noqa: PTH208
    except OSError:
        return []
    return sorted(f"{FOLDER}/{name}" for name in names if name.startswith(prefix))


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
