"""Time chats and attachments through HTTP: python -m benchmarks.chats"""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.board_client import BoardClient
from benchmarks.harness import Server


def seconds(board, method, path, body=None):
    started = time.perf_counter()
    if (reply := board.request(method, path, body)).status != 200:
        raise RuntimeError(reply.content)
    return time.perf_counter() - started


def report(label, times, *request):
    print(f"{label:44}{1000 * statistics.median(seconds(*request) for _ in range(times)):8.1f} ms")


def chats(board):
    message = {"role": "user", "text": "How many seats are left on the morning sailing? " * 4}
    report("read an empty chat", 200, board, "GET", "/cards/a/chats")
    report("add a message", 200, board, "POST", "/cards/a/chats", message)
    report("add a message, up to a full chat", 2000, board, "POST", "/cards/a/chats", message)
    report("add a message to a full chat", 200, board, "POST", "/cards/a/chats", message)
    report("read the last turn of 2,000 messages", 50, board, "GET", "/cards/a/chats")
    report("read all 2,000", 50, board, "GET", "/cards/a/chats?all-turns=true")
    report("snapshot with that chat", 50, board, "GET", "/board-status")


def files(board):
    for index, (label, size, times) in enumerate([("32 MiB", 32 << 20, 5), ("10 KiB", 10 << 10, 50)]):
        report(f"upload {label}", times, board, "POST", "/cards/b/files", os.urandom(size))
        report(f"download {label}", times, board, "GET", f"/cards/b/files/{5 * index}")
    with ThreadPoolExecutor(1) as pool:
        uploading, waits = pool.submit(seconds, board, "POST", "/cards/b/files", os.urandom(32 << 20)), []
        while not uploading.done():
            waits.append(seconds(board, "POST", "/cards/a/chats", {"text": "Meanwhile"}))
    print(f"{'slowest write during a 32 MiB upload':44}{1000 * max(waits):8.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        client = BoardClient(server)
        client.upsert({"id": "a"}, {"id": "b"})
        chats(client)
        files(client)
