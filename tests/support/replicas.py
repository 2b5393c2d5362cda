"""Servers on PostgreSQL, and ways to get between them and it."""

import os
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from tests.support.servers import ForkedServer


def replica(home, url, token=None):
    return ForkedServer(home, token, {**os.environ, "LOREBOARD_DATABASE_URL": url})


@contextmanager
def replicas(folder, url, count=2):
    """Start them at the same moment, each in a home of its own. All use the first admin's token."""
    with ExitStack() as stack, ThreadPoolExecutor(count) as pool:
        servers = list(pool.map(lambda number: stack.enter_context(replica(folder / str(number), url)), range(count)))
        for server in servers:
            server.token = next(one.token for one in servers if one.token)
        yield servers


def at_once(act, items):
    items = list(items)
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(act, items))


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def losing_a_commit(port, marker):
    """Yield the port of a relay that drops the answer to the first commit after `marker`, and its connection."""
    lost = threading.Event()

    def relay(client):
        with client, socket.create_connection(("127.0.0.1", port)) as server:
            marked = False
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                marked = marked or marker in data
                if source is server and marked and b"COMMIT" in data and not lost.is_set():
                    lost.set()
                    return
                (server if source is client else client).sendall(data)

    def quietly(work, *arguments):
        with suppress(OSError):
            work(*arguments)

    def accept():
        while True:
            threading.Thread(target=quietly, args=[relay, listener.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=quietly, args=[accept], daemon=True).start()
        yield listener.getsockname()[1]
