"""Listens on a Unix socket that only this user can reach, and answers each connection in a thread."""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from loreboard.client import sockets

logger = logging.getLogger(__name__)

MAX_CONNECTIONS = 64
# A download's reader may be a pager.
_STALL_SECONDS = 600
_STOP_SECONDS = 2

Answer = Callable[[socket.socket], None]


@contextmanager
def listening(prefix: str, answer: Answer) -> Iterator[None]:
    """Listen until the block ends. If that is impossible, callers do their work as they would without us."""
    with ExitStack() as stack:
        try:
            listener = stack.enter_context(_bound(prefix))
        except OSError as error:
            logger.warning("Hooks and commands cannot use this process, and will be slower: %s", error)
        else:
            stack.enter_context(_accepting(listener, answer))
        yield


def is_listening(part: str) -> bool:
    """Return whether a running process of this user has a socket with this in its name."""
    for path in sockets.named(""):
        if part in path:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                with suppress(ConnectionRefusedError, FileNotFoundError):
                    # One whose backlog is full is running too.
                    with suppress(BlockingIOError):
                        probe.connect(path)
                    return True
    return False


@contextmanager
def _bound(prefix: str) -> Iterator[socket.socket]:
    folder = Path(sockets.FOLDER)
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    if not sockets.folder_is_private():
        raise PermissionError(f"{folder} is not a folder that only this user can open")
    _remove_stale(folder)
    path = folder / f"{prefix}{os.urandom(4).hex()}.{os.getpid()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        try:
            listener.listen(MAX_CONNECTIONS)
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _remove_stale(folder: Path) -> None:
    """Remove the sockets of processes that were killed, which is how many hosts end their MCP servers."""
    for path in folder.iterdir():
        with suppress(ValueError, OverflowError, OSError):
            try:
                os.kill(int(path.suffix[1:]), 0)
            except (ProcessLookupError, PermissionError):
                path.unlink()


@contextmanager
def _accepting(listener: socket.socket, answer: Answer) -> Iterator[None]:
    """Answer each connection in a thread. At the end, give those that are running a moment to finish."""
    answering: list[threading.Thread] = []
    # Closing a socket does not wake a thread that waits to accept on it.
    stop, stopped = socket.socketpair()
    listener.setblocking(False)

    def accept() -> None:
        poll = select.poll()
        poll.register(listener, select.POLLIN)
        poll.register(stopped, select.POLLIN)
        while stopped.fileno() not in dict(poll.poll()):
            try:
                connection, _ = listener.accept()
            except OSError:
                # Perhaps out of descriptors.
                time.sleep(0.05)
                continue
            answering[:] = [thread for thread in answering if thread.is_alive()]
            if len(answering) >= MAX_CONNECTIONS:
                connection.close()
                continue
            answering.append(threading.Thread(target=_answer, args=[answer, connection], daemon=True))
            answering[-1].start()

    acceptor = threading.Thread(target=accept, name="unix-socket", daemon=True)
    acceptor.start()
    try:
        yield
    finally:
        stop.close()
        acceptor.join()
        stopped.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in answering:
            thread.join(max(deadline - time.monotonic(), 0))


def _answer(answer: Answer, connection: socket.socket) -> None:
    with connection:
        connection.settimeout(_STALL_SECONDS)
        try:
            answer(connection)
        except (ConnectionError, TimeoutError):
            pass
        except Exception:
            logger.exception("A request from a hook or command failed, and is left to its sender")
