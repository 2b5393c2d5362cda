"""Boards, streams, chat and periodic jobs on two servers: replicas with their own homes, or two on one SQLite home."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from benchmarks.board_client import BoardClient, Events
from benchmarks.harness import COMMAND, Server
from benchmarks.postgres import Cluster
from loreboard.store import leader
from loreboard.store.db.database import Database
from tests.services.boards.chat.test_handler import PUPPET, answered, chat, handler, new_board, send
from tests.services.boards.live.test_live import ALLOWED, Rates, step
from tests.support import node, put

pytestmark = pytest.mark.slow


class Pair:
    """`a` starts first, and so leads."""

    def __init__(self, folder, url, stack, **settings):
        self._folder, self._url, self._stack = folder, url, stack
        self.listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(20)
        puppet = [sys.executable, "-I", "-S", "-c", PUPPET, str(self.listener.getsockname()[1])]
        self.env = {**os.environ, "LOREBOARD_CHAT_HANDLER": shlex.join(puppet), **settings}
        self.env |= {"LOREBOARD_DATABASE_URL": url} if url else {}
        self.a = self.start("a")
        self.b = self.start("b", self.a.token)
        self._database = Database(url or self.a.home / "loreboard.db")
        stack.callback(self._database.close)

    def start(self, name, token=None):
        server = Server(self._folder / (name if self._url else "home"), token, self.env, ALLOWED)
        self._stack.callback(server.stop, signal.SIGKILL)
        return server

    def boards(self):
        """Return one new board, with a card `plan`, as each server has it."""
        board = new_board(self.a)
        return board, BoardClient(self.b, board.id)

    def read(self, query, *arguments):
        with self._database.reading() as connection:
            return query(connection, *arguments)

    @contextmanager
    def frozen(self, server):
        """Not halfway through a write, which would keep SQLite's write lock."""
        with self._database.writing():
            server.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
        yield
        server.process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, postgres):
    with ExitStack() as stack:
        yield Pair(tmp_path_factory.mktemp("replicas"), postgres.new_database(), stack)


@pytest.fixture(params=["postgresql", pytest.param("sqlite", marks=pytest.mark.sqlite_only)])
def new_pair(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with ExitStack() as stack:
        yield lambda **settings: Pair(tmp_path, url, stack, **settings)


@pytest.fixture
def rates():
    with Rates() as source:
        threading.Thread(target=source.serve_forever, args=[0.02], daemon=True).start()
        yield source
        source.shutdown()


def eventually(find):
    deadline = time.monotonic() + 30
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def shows(board, **tokens):
    return board.until(lambda snapshot: tokens.items() <= snapshot["dataObjectsByToken"].items())


def subscribe(board, path="/cards/plan/chats/subscribe-sse", client="one"):
    return board.request("POST", path, {"clientId": client}).status


def test_an_edit_on_either_replica_is_read_streamed_and_fetched_for_once(shared, rates):
    a, b = shared.boards()
    with a.events("a") as at_a, b.events("b") as at_b:
        b.upsert(rates.card())
        for n in range(3, 9):
            writer, reader = (a, b) if n % 2 else (b, a)
            at_a.until(kind="data_object", payload=n - 1)
            at_b.until(kind="data_object", payload=n - 1)
            writer.patch("rates", n=n)
            assert reader.snapshot()["cardDefinitions"][1]["card_data"]["n"] == n
        shows(b, rates=8)
    assert list(rates.asked.queue) == [f"/{n}" for n in range(2, 9)]


def test_a_followers_page_and_graph_cards_move_with_the_other_replica(shared):
    a, b = shared.boards()
    with Events(shared.b, f"/boards/{b.id}/live") as page:
        a.upsert({"id": "news", "meta": {"title": "High water"}})
        eventually(lambda: "High water" in str(page.frame()))
    source = {"bindTo": "got", "outputFile": "got.json", "graph": {"node": "task-tide"}}
    a.upsert(step("tide", "$contains($string(fetched_sources.got), 'Low water')") | {"source_defs": [source]})
    put(shared.b, node("task-tide", title="Low water"))
    shows(b, tide=True)


def test_any_replica_subscribes_and_replaces_a_stream_that_another_holds(shared):
    a, b = shared.boards()
    assert subscribe(a) == 404
    with b.events("one") as events:
        assert subscribe(a) == subscribe(a, "/watch-channel/news/subscribe-sse") == 200
        messages = events.until(kind="card_chats")["messages"]
        assert messages == []
        for board, text in [(a, "from a"), (b, "from b")]:
            board.request("POST", "/cards/plan/chats", {"text": text})
            # Each event holds the whole chat, and a replica may send the same one twice.
            before = messages
            while messages == before:
                messages = events.until(kind="card_chats")["messages"]
            assert messages[-1]["text"] == text
        assert subscribe(a, "/cards/plan/chats/unsubscribe-sse") == 200
        b.request("POST", "/cards/plan/chats", {"text": "unheard"})
        a.upsert({"id": "marker"})
        heard = []
        while "card_refreshed" not in heard:
            heard += [one["kind"] for one in events.frame()["notifications"]]
        with a.events("one") as again:
            while frame := events.frame():
                heard += [one["kind"] for one in frame["notifications"]]
            assert subscribe(b) == 200
            assert len(again.until(kind="card_chats")["messages"]) == 3
    assert "card_chats" not in heard
    eventually(lambda: subscribe(b) == 404)


def test_a_cards_messages_are_answered_once_and_in_order_across_replicas(shared):
    a, b = shared.boards()
    for board, turn in zip([b, a, b], "xyz", strict=True):
        assert send(board, turn=turn).status == 200
    for server, turn in zip([shared.b, shared.a, shared.b], "xyz", strict=True):
        with handler(shared.listener) as (job, _):
            assert (job["turnId"], chat(a)["processing"], chat(b)["processing"]) == (turn, True, True)
            reply = f"{job['serverUrl'].removeprefix(server.url)}{a.path}/cards/plan/chats"
            server.post(reply, {"text": "Yes.", "turn": turn}, token="")
    assert [one["turn"] for one in answered(a)] == list("xyzxyz")
    assert not chat(b)["processing"]


def test_files_preflight_records_retriggers_and_secrets_work_through_a_follower(shared, rates):
    a, b = shared.boards()
    b.request("POST", "/cards/plan/files", b"1,2", headers={"x-file-name": "tides.csv", "Content-Type": "text/csv"})
    assert a.request("GET", "/cards/plan/files/0").content == b"1,2"
    host = f"127.0.0.1:{rates.server_port}"
    command = [*COMMAND, "secret", "set", "KEY", "--host", host, "--home", shared.b.home]
    subprocess.run(command, input=b"long-enough", env=shared.env, check=True)
    card = rates.card()
    card["source_defs"][0]["urls"]["headers"] = {"X-Key": "{{secret.KEY}}"}
    for board in (a, b):
        probed = board.tool("preflight.run-single-source-in-candidate-card", candidate_card_content=card, source_idx=0)
        assert probed["result"] == {"rate": 2}
    b.upsert(card)
    shows(b, rates=2)
    rates.factor = 21
    assert b.request("POST", "/cards/rates/retrigger").status == 200
    shows(b, rates=42)
    recorded = shared.b.post(f"{b.path}/cards/rates/record", {"note": "The rate today."})
    assert "42" in shared.a.get(f"/v1/nodes/{recorded.get('data', recorded)['id']}")["raw"]


def test_a_killed_leaders_timers_sweeps_and_chats_pass_to_the_other(new_pair, rates):
    pair = new_pair(LOREBOARD_GARDENER_SECONDS="1")
    a, b = pair.boards()
    a.upsert(rates.card(refreshEvery=5))
    shows(b, rates=2)
    with b.events("one") as events, a.events("two"):
        subscribe(a)
        send(a, turn="lost")
        with handler(pair.listener):
            events.until(kind="card_chats", processing=True)
            pair.a.stop(signal.SIGKILL)
            note = events.until(kind="card_chats", processing=False)["messages"][-1]
        assert (note["turn"], "server stopped" in note["text"]) == ("lost", True)
        assert subscribe(b, client="two") == 404
    rates.factor = 10
    put(pair.b, node("task-gate", "blocks task-next", status="done"), node("task-next"))
    eventually(lambda: pair.b.request("GET", "/v1/nodes/find-inert-gate-task-gate-task-next").status == 200)
    shows(b, rates=20)


def test_a_frozen_leader_is_deposed_and_then_follows(new_pair, rates):
    pair = new_pair()
    a, b = pair.boards()
    rates.held["/2"] = first_fetch = threading.Event()
    a.upsert(rates.card())
    rates.asked.get(timeout=20)
    with pair.frozen(pair.a):
        # The old leader will wake to a result that nobody else has.
        first_fetch.set()
        time.sleep(0.2)
        rates.factor = 10
        shows(b, rates=20)
        term = pair.read(leader.current)
    shows(a, rates=20)
    a.patch("rates", n=3)
    shows(a, rates=30)
    assert (list(rates.asked.queue), pair.read(leader.current)) == (["/2", "/3"], term)
    pair.b.stop()
    a.patch("rates", n=4)
    shows(a, rates=40)


def test_streams_chats_and_the_lead_outlast_a_restart_of_postgresql(postgres, tmp_path, rates):
    with Cluster("fsync=off") as cluster, ExitStack() as stack:
        pair = Pair(tmp_path, cluster.new_database(), stack)
        a, b = pair.boards()
        send(b)
        with handler(pair.listener):
            cluster.stop()
            assert a.request("GET", "/board-status").status == 503
        cluster.start()
        assert [one["role"] for one in answered(a)] == ["user"]
        with b.events("one") as events:
            eventually(lambda: subscribe(a) == 200)
            b.upsert(rates.card())
            events.until(kind="data_object", payload=2)
        assert rates.asked.qsize() == 1
