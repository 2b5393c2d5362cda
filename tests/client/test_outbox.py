"""A write is never lost, and never applied twice."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from loreboard.client import outbox
from loreboard.client.remote import Remote
from loreboard.client.target import Target
from loreboard.errors import NotFound
from tests.support import database_bytes, failure, node, put
from tests.support.fake_server import passed_on, reply, stand_in
from tests.support.servers import ForkedServer
from tests.support.terminal import Terminal

ASK = "POST /v1/questions"


def drained(target, **options):
    with closing(Remote(target)) as channel:
        return outbox.drain(target, channel, **{"seconds": 30, **options})


def asked(server, word):
    titles = server.get("/v1/status?titles=1")["titles"]
    return [one["title"] for one in reversed(titles) if word in one["title"]]


def keyed(server, path, body, key, method="POST", **options):
    return server.request(method, path, body, headers={"Idempotency-Key": key}, **options)


def test_every_graph_write_gives_its_first_reply_again_and_changes_nothing_more(server):
    put(server, node("task-k", status="open"), node("dec-k"), node("dec-gone"))
    writes = [
        ("/v1/nodes", {"nodes": [node("dec-new"), "bad"]}),
        ("/v1/questions", {"text": "Who owns the cache?"}),
        ("/v1/corrections", {"target": "global", "guidance": "Times are in UTC."}),
        ("/v1/nodes/task-k/edges", {"type": "mentions", "to": "dec-k"}),
        ("/v1/nodes/task-k/commits", {"repo": "shop", "sha": "9f1c2ab"}),
        ("/v1/nodes/task-k/priority", {"priority": "p1"}),
        ("/v1/nodes/task-k/claim", {}),
        ("/v1/nodes/task-k/extend", {"ms": 60_000}),
        ("/v1/nodes/task-k/release", {}),
        ("/v1/nodes/task-k/status", {"status": "active"}),
        ("/v1/nodes/task-k/resolve", {"reason": "Shipped."}),
        ("/v1/nodes/dec-gone/retract", {"reason": "Wrong."}),
        ("/v1/nodes/dec-gone/restore", {}),
        ("/v1/admin/people", {"name": "Cy", "email": "cy@example.test"}),
        ("/v1/capture", {"text": "We decided to keep receipts."}),
        ("/v1/gardener", {}),
    ]
    first = [keyed(server, path, body, path) for path, body in writes]
    assert [one.content for one in first if one.status >= 300] == []
    head = server.request("GET", "/v1/export").headers["x-substrate-head"]
    again = [keyed(server, path, body, path) for path, body in writes]
    assert [(one.status, one.json()) for one in again] == [(one.status, one.json()) for one in first]
    assert server.request("GET", "/v1/export").headers["x-substrate-head"] == head


def test_a_key_belongs_to_one_person_and_one_request_and_keeps_no_secret(server, bo):
    body = {"text": "Whose key is it?"}
    ids = {keyed(server, "/v1/questions", body, "same", token=token).json()["id"] for token in (server.token, bo)}
    assert len(ids) == 2
    assert failure(keyed(server, "/v1/questions", {"text": "Another?"}, "same")) == (422, "invalid_node")
    assert failure(keyed(server, "/v1/questions", body, "k" * 256)) == (422, "invalid_node")
    token = keyed(server, "/v1/me/tokens", {}, "mint").json()["token"]
    assert token.encode() not in database_bytes(server.home)


def test_twins_in_two_servers_apply_once(server):
    with ForkedServer(server.home, server.token) as other, ThreadPoolExecutor(8) as pool:
        for number in range(10):
            send = lambda one, n=number: keyed(one, "/v1/questions", {"text": f"Twin {n}?"}, f"twin{n}")  # noqa: E731
            replies = list(pool.map(send, [server, other] * 4))
            assert {(one.status, one.content) for one in replies} == {(201, replies[0].content)}
    assert len(asked(server, "Twin")) == 10


def test_a_lost_reply_and_a_killed_sender_lose_nothing_and_repeat_nothing(server, tmp_path):
    committed, killed = threading.Event(), threading.Event()

    def hang(request):
        passed_on(server, request)
        committed.set()
        killed.wait(60)

    with stand_in(hang) as proxy:
        terminal = Terminal(tmp_path, proxy, server.token)
        target = Target(terminal.home, proxy.url, server.token)
        script = (
            "from loreboard.client import channel, outbox, target; to = target.find_target();"
            f"outbox.deliver(to, channel.open_channel(to), {ASK!r}, dict(text='Lost 0?'))"
        )
        with subprocess.Popen([sys.executable, "-c", script], env=terminal.env) as process:
            assert committed.wait(60)
            process.kill()
        killed.set()
        proxy.answer = lambda request: passed_on(server, request) and b""
        with closing(Remote(target)) as channel:
            for number in range(1, 6):
                assert outbox.deliver(target, channel, ASK, {"text": f"Lost {number}?"}) is None
        assert not any(server.token in file.read_text() for file in terminal.home.rglob("*.json"))
        assert drained(target._replace(server=server.url)) == (0, 0, 0)
        proxy.answer = lambda request: passed_on(server, request)
        with ThreadPoolExecutor(4) as pool:
            assert sum(one.sent for one in pool.map(drained, [target] * 4)) == 6
    assert asked(server, "Lost") == [f"Lost {number}?" for number in range(6)]
    assert outbox.counts(target) == (0, 0)


def test_refused_writes_are_dead_and_logged_until_they_are_retried(server, tmp_path):
    terminal = Terminal(tmp_path, server)
    target = Target(terminal.home, server.url, server.token)
    with closing(Remote(target)) as channel, pytest.raises(NotFound):
        outbox.deliver(target, channel, "POST /v1/nodes/{id}/retract", {"id": "dec-none", "reason": "No."})
    assert outbox.counts(target) == (0, 0)
    for text in ("Damaged?", "Revoked?"):
        outbox.spool(target, ASK, {"text": text})
    outbox.spool(target, "POST /v1/nodes", {"nodes": [node("dec-half"), "bad"]})
    min((terminal.home / "outbox").glob("*.json")).write_text("{")
    assert drained(target._replace(token="revoked")) == (0, 0, 3)
    assert (terminal.home / "journal" / "remote.log").read_text().count("401 unauthorized") == 2
    assert terminal.json("outbox", "retry", status=1) == {"sent": 1, "waiting": 0, "dead": 2}
    assert asked(server, "Revoked") == ["Revoked?"]
    assert [one["fields"] for one in terminal.json("outbox")["writes"]] == [{}, {"nodes": ["bad"]}]


def test_a_pause_is_kept_across_processes_and_only_ours_can_be_skipped(tmp_path):
    with stand_in(lambda _: reply(503, b"busy")) as mock:
        terminal = Terminal(tmp_path, mock, "t")
        target = Target(terminal.home, mock.url, "t")
        outbox.spool(target, ASK, {"text": "Later?"})
        assert drained(target, seconds=1) == (0, 1, 0)
        mock.answer = lambda _: reply(429, b"", Retry_After=600)
        assert drained(target, eager=True) == (0, 1, 0)
        assert terminal.json("outbox", "drain", status=1)["waiting"] == 1
    assert len(mock.seen) == 2
    assert len({one.headers["Idempotency-Key"] for one in mock.seen}) == 1


def test_json_may_be_asked_for_before_the_subcommand(tmp_path):
    assert json.loads(Terminal(tmp_path).run("outbox", "--json", "list").stdout) == {"writes": []}
