import signal
import socket
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from benchmarks.board_client import BoardClient
from benchmarks.harness import COMMAND, Server
from tests.support import failure, node, put, read
from tests.support.monitoring import children, entries, eventually, has_ended, samples, serve, total
from tests.support.sources import source_card

pytestmark = pytest.mark.slow

HUNG_MODEL = {"model_api": "command", "model_command": "sleep 300"}
SUM = {"id": "sum", "card_data": {"n": 1}, "compute": [{"bindTo": "m", "expr": "card_data.n + 1"}]}


@contextmanager
def write_lock(home):
    with closing(sqlite3.connect(home / "loreboard.db", timeout=20)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def begun(server, operation):
    eventually(lambda: operation in server.get("/v1/status")["metrics"])


def refuses_connections(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def messages(capfd):
    return [line["message"] for line in entries(capfd.readouterr().err)]


def test_a_stopping_server_turns_unready_then_finishes_its_writes_and_saves_what_it_held(home):
    with serve(home, drain_seconds=2) as server, ThreadPoolExecutor() as threads:
        BoardClient(server).upsert(SUM)
        workers = children(server, "worker")
        put(server, node("dec-a"))
        with write_lock(home):
            read(server, "dec-a")
            writing = threads.submit(server.request, "POST", "/v1/nodes/dec-a/status", {"status": "rejected"})
            begun(server, "set_status")
            server.process.terminate()
            eventually(lambda: server.request("GET", "/healthz").status == 503)
            assert server.request("GET", "/v1/me").status == 200
            eventually(lambda: refuses_connections(server))
        assert writing.result().status == 200
        assert server.process.wait(60) == 0
    assert workers
    assert all(map(has_ended, workers))
    assert list((home / "cache").iterdir())
    with closing(sqlite3.connect(home / "loreboard.db")) as database:
        assert database.execute("SELECT DISTINCT node_id FROM activity").fetchall() == [("dec-a",)]
        assert b'"m":2' in database.execute("SELECT state FROM card_states").fetchone()[0]
        assert database.execute("SELECT max(last_used) FROM tokens").fetchone()[0]
        assert b"rejected" in database.execute("SELECT content FROM changes ORDER BY id DESC").fetchone()[0]


def test_a_stalled_reader_and_a_hung_model_or_source_are_given_up_before_the_deadline(home, capfd):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as threads, socket.socket() as stalled:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with serve(home, allow_hosts=address, **HUNG_MODEL) as server:
            board, large = BoardClient(server), BoardClient(server)
            large.upsert(*({"id": f"card-{n}", "card_data": {"text": "x" * 3_000_000}} for n in range(3)))
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stalled.connect(("127.0.0.1", server.port))
            head = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n\r\n"
            stalled.sendall(f"GET {large.path}/sse?clientId=stalled HTTP/1.1\r\n{head}".encode())
            eventually(lambda: total(samples(server), "loreboard_streams"))

            card = source_card(urls={"url": f"http://{address}/"})
            board.upsert(card)
            trial = {"candidate_card_content": card, "source_idx": 0, "mock_projections": {}}
            trying = threads.submit(board.try_tool, "preflight.run-single-source-in-candidate-card", **trial)
            capturing = threads.submit(server.request, "POST", "/v1/capture", {"text": "We decided."})
            [model] = eventually(lambda: children(server, "sleep"))
            begun(server, "preflight_run_single_source_in_candidate_card")
            with board.events() as events:
                server.process.terminate()
                while events.frame():
                    pass
            assert failure(capturing.result()) == (503, "stopping")
            assert trying.result().json()["code"] == "stopping"
            assert server.process.wait(60) == 0
    assert has_ended(model)
    # uvicorn logs an error if it has to cancel a request.
    assert [line for line in entries(capfd.readouterr().err) if line["level"] == "error"] == []


def test_a_second_signal_stops_at_once_and_still_ends_child_programs(home, capfd):
    with serve(home, drain_seconds=200, **HUNG_MODEL) as server, ThreadPoolExecutor() as threads:
        capturing = threads.submit(server.request, "POST", "/v1/capture", {"text": "We decided."})
        [model] = eventually(lambda: children(server, "sleep"))
        eventually(lambda: server.process.terminate() or server.process.poll())
        with pytest.raises(ConnectionError):
            capturing.result()
    assert server.process.returncode == 128 + signal.SIGTERM
    eventually(lambda: has_ended(model))
    assert messages(capfd)[-1] == "Stopped at once by a second signal"


def test_a_write_that_cannot_finish_is_answered_and_does_not_outlast_the_deadline(home, capfd, monkeypatch):
    shorter = "from loreboard.cli.server import shutdown as s; s.REQUEST_SECONDS, s.STOP_SECONDS = 0.5, 3"
    program = f"{shorter}; from {COMMAND[-1]}.__main__ import main; main()"
    monkeypatch.setattr("benchmarks.harness.COMMAND", [sys.executable, "-c", program])
    with serve(home, kind=Server) as server, ThreadPoolExecutor() as threads, write_lock(home):
        writing = threads.submit(server.request, "POST", "/v1/nodes", {"nodes": [node("dec-a")]})
        begun(server, "put_nodes")
        server.process.terminate()
        assert failure(writing.result()) == (503, "stopping")
        assert server.process.wait(40) == 1
    assert messages(capfd)[-1] == "Stopped at the deadline, with work unfinished"
