"""A text pasted everywhere that it can get to, and a search of every byte for what is left of it."""

import json
import os
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

from benchmarks.board_client import BoardClient
from loreboard.search import terms
from loreboard.store.attachments import PART_BYTES
from tests.support import edit, node, put, read
from tests.support.sources import source_card

ROUTE = "/v1/admin/redactions"
SECRET = 'Zqxwalrusing-Kv83"jumping'
# No spelling of the secret lacks it, and it is also the stem of its first word.
TRACE = "zqxwalrus"


def redact(server, text=SECRET, token=None, **fields):
    return server.request("POST", ROUTE, {"text": text, **fields}, token=token)


def spread(server):
    """Return a board that shows the secret, having put it in nodes, an id, receipts, cards, chat and a file."""
    put(server, node("dec-before"), node("dec-old", body=f"It was {SECRET}."))
    edit(server, "dec-old", SECRET, "removed")
    leak = node("task-leak", title=f"'Rotate {SECRET}'", body=f"Use {SECRET.upper()}\n", status="open")
    server.post("/v1/nodes", {"nodes": [leak, node("art-json", body=json.dumps([SECRET]))]})
    text = f"We decided to use {SECRET} for the staging login because it is short."
    [captured] = server.post("/v1/capture", {"text": text, "idempotency_key": "once"})["ids"]
    assert TRACE in captured
    server.post("/v1/nodes", {"nodes": [node("dec-next", f"relates-to {captured}")]}, headers={"Idempotency-Key": "k"})
    read(server, captured)
    board = BoardClient(server)
    board.upsert(source_card(graph={"node": "task-leak"}), {"id": "note", "card_data": {"key": SECRET}})
    server.post(f"{board.path}/cards/note/chats", {"role": "user", "text": f"Try {SECRET}", "turn": ""})
    across_parts = b"\xff" * (PART_BYTES - 4) + SECRET.encode() + b"\n"
    headers = {"x-file-name": "dump.bin", "Content-Type": "application/octet-stream"}
    assert board.request("POST", "/cards/note/files", across_parts, headers=headers).status == 200
    return board


def served(server, board):
    """Return all that the server says of those things, which also fills its caches."""
    ids = [one["id"] for one in server.get("/v1/status?titles=1")["titles"]]
    paths = ["/v1/queue", "/v1/changes", "/v1/analytics", "/v1/lens/lens-open-work/render?format=json", ROUTE]
    paths += ["/v1/search?q=zqx", "/v1/search?q=rotate", "/v1/status?titles=1"]
    paths += [f"{board.path}/{end}" for end in ("board-status", "cards/note", "cards/note/chats", "cards/note/files/0")]
    for node_id in ids:
        versions = server.get(f"/v1/nodes/{node_id}/history")["history"]
        paths += [f"/v1/nodes/{node_id}", *(f"/v1/nodes/{node_id}/history/{one['sha']}" for one in versions)]
    replies = {path: server.request("GET", path) for path in paths}
    assert {path for path, reply in replies.items() if reply.status != 200} == set()
    return b"".join(reply.content for reply in replies.values()).lower()


def holders(folder, trace=TRACE, word="zqxwalrusing"):
    """Return the files that hold the trace, raw or inflated, or the search index's keys for the word or its stem."""
    keys = [key.tobytes() for key in terms.unpack(terms.packed_keys(word))]
    found = set()
    # Unlike `rglob`, this passes over a folder that a server deletes meanwhile.
    for path in (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files):
        with suppress(FileNotFoundError):
            for content in _contents(path):
                if trace.encode() in content.lower() or any(key in content for key in keys):
                    found.add(path.relative_to(folder).parts[0])
    return found


def _contents(path):
    if path.is_file():
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())
    elif path.suffix == ".git":
        every_object = ["git", "--git-dir", path, "cat-file", "--batch-all-objects", "--batch"]
        yield subprocess.run(every_object, capture_output=True).stdout
