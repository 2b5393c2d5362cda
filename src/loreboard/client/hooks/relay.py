"""Hand a hook's event to the agent's `loreboard mcp`, which has the handlers loaded. Importing them takes 30 ms.

That process takes an event only if it has the hook's own folder, arguments and settings, so the result is the same.
"""

import os
import select
import time
import zlib
from _socket import AF_UNIX, socket

from loreboard.client import sockets

_ACCEPT_SECONDS = 0.3
# What the handlers, git, TLS or the database's driver would read.
_PREFIXES = ("LOREBOARD_", "SPOR_", "SUBSTRATE_", "GIT_", "SSL_", "PG")
_NAMES = ("HOME", "PATH", "USER", "LOGNAME", "HTTPS_PROXY", "NO_PROXY", "XDG_DATA_HOME", "XDG_CONFIG_HOME")
# Editors and shells set these for a person at a terminal, and some hosts keep them from an MCP server.
_IGNORED = ("GIT_ASKPASS", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_TERMINAL_PROMPT", "GIT_PS1_")


def split_host(arguments: list[str]) -> tuple[str, list[str]]:
    """Return the value of `--host`, or "", and the other arguments. One `loreboard mcp` answers for any host."""
    words = [word for one in arguments for word in (one.split("=", 1) if one.startswith("--host=") else [one])]
    at = words.index("--host") if "--host" in words else len(words)
    return "".join(words[at + 1 : at + 2]), words[:at] + words[at + 2 :]


def surroundings(arguments: list[str]) -> bytes:
    """Return what decides a hook's result in this process, apart from its event."""
    variables = ((name, value) for name, value in os.environ.items() if value and not name.startswith(_IGNORED))
    read = sorted(
        (name, value) for name, value in variables if name.upper().startswith(_PREFIXES) or name.upper() in _NAMES
    )
    return ascii([sockets.INSTALLATION, os.getcwd(), arguments, read]).encode()  # noqa: PTH109 - pathlib is slow to load


def prefix_for(surroundings: bytes) -> str:
    return f"hook-{zlib.crc32(surroundings):08x}-"


def hand_over(host: str, arguments: list[str], received: bytearray) -> bool:
    """Return whether another process has dealt with the event. What was read of it is left in `received`."""
    try:
        ours = surroundings(arguments)
    except OSError:
        return False
    for path in sockets.named(prefix_for(ours)):
        connection = socket(AF_UNIX)
        try:
            connection.settimeout(_ACCEPT_SECONDS)
            connection.connect(path)
            _receive_event(received)
            sockets.write_frame(connection, ours)
            sockets.write_frame(connection, os.fsencode(host))
            sockets.write_frame(connection, bytes(received))
            _print_answer(connection, float(sockets.read_frame(connection)))
        except TimeoutError:
            # No time is left for another that hangs.
            return False
        except OSError:
            continue
        finally:
            connection.close()
        return True
    return False


def _receive_event(received: bytearray) -> None:
    """Read stdin as far as a closing brace. If that was not the event's last, the other process refuses it."""
    while not received[-64:].rstrip().endswith(b"}"):
        chunk = os.read(0, 1 << 20) if select.select([0], [], [], _ACCEPT_SECONDS)[0] else b""
        received += chunk
        if not chunk or len(received) > sockets.REQUEST_BYTES:
            raise TimeoutError


def _print_answer(connection: socket, seconds: float) -> None:
    """Print the answer, and wait for the work that follows it. Raises `OSError` only if nothing has been printed."""
    deadline = time.monotonic() + seconds
    connection.settimeout(seconds)
    try:
        answer = sockets.read_frame(connection)
    except TimeoutError:
        return
    try:
        with os.fdopen(1, "wb", closefd=False) as stdout:
            stdout.write(answer)
        connection.settimeout(max(deadline - time.monotonic(), 0))
        connection.recv(1)
    except OSError:
        return
