"""Times every declared board operation in every way that it can be called, on a small board and a large one.

    python -m benchmarks.board_operations [--cards 100 1000]

A test fails if an operation has no recipe here. Times are medians, and leave out the parsing of the reply.
"""

import argparse
import json
import os
import re
import shlex
import socket
import sys
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.board_client import BoardClient
from benchmarks.boards import chain, link
from benchmarks.harness import Server
from benchmarks.timing import milliseconds, print_table, report_targets, tool_call
from loreboard.model.api.base import Download
from loreboard.server.rest.boards import BOARD_OPERATIONS

RUNS = 7
TARGET_MS = 50
# The first of a chain of ten, and one that has a file, a chat and a history.
HEAD, CARD = "g0_0", "g1_0"
# One card in this many has a chat.
CHATTY = 10
TEXT = "A line of an attached file.\n" * 400
SOURCED = {"id": "sourced", "source_defs": [{"bindTo": "it", "outputFile": "it.json", "graph": {"queue": {}}}]}
WAITING = {"id": "waiting", "source_defs": [{"bindTo": "it", "outputFile": "it.json", "handed": {}}]}
# Operations that only the card editor performs.
PAGES = {
    "preview_draft": "preview",
    "fetch_draft_sources": "fetch",
    "convert_draft": "convert",
    "merge_draft": "merge",
    "save_draft": "save",
}

# A task executor that hands each fetch's token to us, and lives until we have reported on it.
EXECUTOR = """
import base64, json, socket, sys
port, command, *rest = sys.argv[1:]
if command != "run-source-fetch":
    sys.exit(print(json.dumps({"sourceKinds": {"handed": {}}, "subcommands": ["run-source-fetch"]})))
refs = dict(zip(rest[::2], rest[1::2]))
path = lambda name: json.loads(base64.urlsafe_b64decode(refs[name][4:] + "=="))["value"]
with open(path("--out-ref"), "w") as out:
    out.write("1")
token = json.load(open(path("--in-ref")))["callback"]["token"]
with socket.create_connection(("127.0.0.1", int(port))) as line:
    line.sendall(json.dumps({"token": token, "ref": refs["--out-ref"]}).encode())
    line.recv(1)
"""


class Recipes:
    """`fields[name]()` prepares one call of an operation, and returns its arguments."""

    def __init__(self, board, listener):
        self.board, self._listener, self._numbers = board, listener, count(1)
        self._fetch = None
        card, client = {"card_id": CARD}, {"client_id": "watcher"}
        file = {**card, "file_name": "notes.txt", "content_type": "text/plain", "text": TEXT}
        candidate = {"candidate_card_content": link("new", HEAD), "mock_requires": {HEAD: 1}}
        draft = {"text": json.dumps(link("new", HEAD))}
        fixed = {
            "board_status board_views init_board inspect_board_runtime_status list_boards discover_source_kinds": {},
            "get_card manage_read_card inspect_card_definition_and_runtime inspect_card_history retrigger_card": card,
            "get_chats is_chat_processing chat_processing_started chat_processing_done": card,
            "inspect_chat_messages_on_cards inspect_removed_cards list_board_templates": {},
            "add_chat_entry post_chat stage_ai_response_and_any_attachments": {**card, "text": "It rose by a tenth."},
            "stage_ai_failure": {**card, "failure": "The model did not answer."},
            "add_chat_attachment manage_upload_card_file": file,
            "post_card_file": {**card, "content": TEXT.encode()},
            "file_contents get_card_file inspect_file_contents": {**card, "file_idx": 0},
            "card_action": {"card_id": HEAD, "action_type": "action", "payload": {"buttonId": "go"}},
            "subscribe_chat unsubscribe_chat": card | client,
            "subscribe_board_channel unsubscribe_board_channel": client | {"channel_name": "news"},
            "subscribe_card_channel unsubscribe_card_channel": card | client | {"channel_name": "news"},
            "preflight_validate_candidate_card_definition": {"candidate_card_content": link("new", HEAD)},
            "preflight_run_one_cycle_with_candidate_card": candidate,
            "preflight_materialize_candidate_card": candidate | {"mock_fetched_sources": {}},
            "preflight_probe_single_source_in_candidate_card preflight_run_single_source_in_candidate_card": {
                "candidate_card_content": SOURCED,
                "source_idx": 0,
            },
            "preflight_run_single_source_in_live_card": {"card_id": "sourced", "source_idx": 0, "mock_requires": {}},
            "preview_draft": draft,
            "merge_draft": {"card_id": HEAD, "base": json.dumps(link(HEAD)), "text": json.dumps(link(HEAD))},
            "convert_draft": draft | {"form": "yaml"},
            "fetch_draft_sources": {"text": json.dumps(SOURCED | {"id": "new"})},
        }
        self.fields = {name: given.copy for names, given in fixed.items() for name in names.split()} | {
            "create_board": self._new_board,
            "create_board_from_template": self._templated,
            "update_board": lambda: {"label": f"Board {next(self._numbers)}"},
            "manage_place_card": lambda: {"card_id": HEAD, "after": f"g{4 + next(self._numbers) % 2}_0"},
            "manage_remove_card_file": self._attached,
            "manage_upsert_card": lambda: {"card_id": HEAD, "candidate_card_content": link(HEAD) | self._data()},
            "manage_patch_card": lambda: {"card_id": HEAD, "patch": self._data()},
            "manage_restore_card": self._edited,
            "manage_deprecate": self._spare,
            "manage_remove_card": self._spare,
            "assume_card": self._decided,
            "record_card": lambda: {"card_id": HEAD, "note": f"Reading number {next(self._numbers)}."},
            "save_draft": lambda: {"text": json.dumps(link(f"saved_{next(self._numbers)}", HEAD))},
            "source_fetch_done": self._waiting,
            "source_fetch_failed": lambda: {"token": self._waiting()["token"], "reason": "It is down."},
            "report_source_fetch": lambda: self._waiting() | {"status": "complete"},
        }

    def fill(self, cards):
        self.board.upsert(SOURCED, *(card for group in range(cards // 10) for card in chain(f"g{group}", 10)))
        self.board.tool("manage.upload-card-file", card_id=CARD, file_name="first.txt", text=TEXT)
        for group in range(cards // CHATTY):
            for role in ("user", "assistant"):
                self.board.request("POST", f"/cards/g{group}_0/chats", {"role": role, "text": "Why did it rise?"})
        self.board.settled()

    def _new_board(self):
        return {"id": f"{self.board.id}-{next(self._numbers)}"}

    def _templated(self):
        # With no repository, the template has nothing to fetch.
        return self._new_board() | {"template": "release", "settings": {"api": self.board.server.url}}

    def _attached(self):
        made = self.board.tool("manage.upload-card-file", card_id="g2_0", file_name="spare.txt", text=TEXT)
        return {"card_id": "g2_0", "stored_name": made["file"]["stored_name"]}

    def _data(self):
        return {"card_data": {"n": next(self._numbers)}}

    def _edited(self):
        self.board.patch("g2_0", n=next(self._numbers))
        return {"card_id": "g2_0", "version": 1}

    def _decided(self):
        self.board.patch("g3_0", ok=True)
        made = self.board.request("POST", "/cards/g3_0/record", {"note": "We go on.", "type": "decision"}).json()
        return {"card_id": "g3_0", "id": made["id"], "value": "card_data.ok"}

    def _spare(self):
        self.board.upsert(link("spare", HEAD))
        return {"card_id": "spare"}

    def _waiting(self):
        self.board.upsert(WAITING | self._data())
        self._fetch = self._listener.accept()[0]
        return json.loads(self._fetch.recv(10_000))

    def finish(self):
        if self._fetch:
            self._fetch = self._fetch.close()
            self.board.settled()


def by_route(operation, board, fields):
    if operation.name in PAGES:
        return "POST", f"/boards/{board}/draft/{PAGES[operation.name]}", fields, {}
    method, path = operation.route.split()
    rest = {"board": board, **fields}
    path = re.sub(r"{(\w+)}", lambda found: str(rest.pop(found[1])), path)
    rest.pop("board", None)
    if method == "GET":
        return method, f"{path}?{urlencode(rest)}", None, {}
    headers = {"X-File-Name": "notes.txt", "Content-Type": "text/plain"} if operation.raw_body else {}
    return method, path, rest[operation.body_field] if operation.body_field else rest, headers


def by_tool_form(operation, board, fields):
    endpoint = "mcp-raw" if operation.output is Download else "mcp"
    return "POST", f"/api/boards/{board}/{endpoint}", {"tool": operation.board_tool, "args": fields}, {}


def by_mcp(operation, board, fields):
    named = {"board": board} if "board" in operation.input.model_fields else {}
    return "POST", "/mcp", *tool_call(operation.name, named | fields)


def measure(server, recipes, operation):
    """Return its time by route, by `{tool, args}` and by MCP, with None where it has no such form."""

    def send(method, path, body, headers):
        reply = server.request(method, path, body, headers=headers)
        if reply.status not in (200, 201) or b'"isError":true' in reply.content:
            raise RuntimeError(f"{operation.name} by {path}: {reply.status} {reply.content[:500]}")

    def once(way):
        taken = milliseconds(send, *way(operation, recipes.board.id, recipes.fields[operation.name]()))
        recipes.finish()
        return taken

    offered = operation.route or operation.name in PAGES, operation.board_tool, operation.tool
    if not any(offered):
        sys.exit(f"There is no known way to call {operation.name}")
    ways = zip((by_route, by_tool_form, by_mcp), offered, strict=True)
    return [median(once(way) for _ in range(RUNS)) if is_offered else None for way, is_offered in ways]


@contextmanager
def served(cards):
    with tempfile.TemporaryDirectory() as scratch, socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        (program := Path(scratch) / "executor.py").write_text(EXECUTOR, encoding="utf-8")
        command = shlex.join([sys.executable, "-S", str(program), str(listener.getsockname()[1])])
        with Server(Path(scratch) / "home", env={**os.environ, "LOREBOARD_TASK_EXECUTOR": command}) as server:
            recipes = Recipes(BoardClient(server), listener)
            recipes.fill(cards)
            with recipes.board.events():
                yield server, recipes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cards", type=int, nargs="+", default=[100, 1000])
    sizes = parser.parse_args().cards
    rows = {operation.name: [] for operation in BOARD_OPERATIONS}
    for cards in sizes:
        print(f"Measuring {cards} cards…", flush=True)
        with served(cards) as (server, recipes):
            for operation in BOARD_OPERATIONS:
                rows[operation.name] += measure(server, recipes, operation)
    heads = [head for cards in sizes for head in (f"{cards:,} cards: route", "`{tool, args}`", "MCP")]
    print_table(["ms", *heads], {f"`{name}`": figures for name, figures in rows.items()})
    slowest = sorted(((max(filter(None, figures)), name) for name, figures in rows.items()), reverse=True)
    report_targets((f"{name}, ms", figure, TARGET_MS) for figure, name in slowest[:5])


if __name__ == "__main__":
    main()
