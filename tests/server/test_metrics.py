import os
import signal
import subprocess
import sys

from benchmarks.board_client import BoardClient
from tests.support import ROOT, call_tool, node, put
from tests.support.fake_server import reply, stand_in
from tests.support.monitoring import children, eventually, has_ended, samples, serve, total
from tests.support.sources import source_card

PAGE = ROOT / "docs/operating/deploying.md"


def test_requests_are_counted_by_operation_door_and_outcome_and_callers_add_no_labels(server):
    reader = server.post("/v1/admin/tokens", {"person": "person-admin", "read_only": True})["token"]
    assert server.request("GET", "/metrics", token="").status == 401
    put(server, node("dec-a"))
    call_tool(server, "get_node", {"id": "dec-a"})
    server.request("GET", "/v1/nodes/dec-a", token="")
    server.request("GET", "/")

    def misuse(word):
        for path in (f"/v1/nodes/{word}", f"/{word}", f"/api/boards/{word}/board-status"):
            server.request("GET", path)
        server.request("POST", f"/api/boards/{word}/mcp", {"tool": word})
        return samples(server, reader)

    misuse("one")
    before, found = misuse("two"), misuse("three")
    assert [one.labels for one in found] == [one.labels for one in before]
    counts = {
        ("get_node", "rest", "not_found"): 3,
        ("get_node", "rest", "unauthorized"): 1,
        ("get_node", "mcp", "ok"): 1,
        ("unknown", "none", "not_found"): 3,
        ("/", "web", "ok"): 1,
    }
    for (operation, door, outcome), count in counts.items():
        assert total(found, "loreboard_requests_total", operation=operation, door=door, outcome=outcome) == count
    assert total(found, "loreboard_request_duration_seconds_count", operation="get_node", door="rest") == 4
    assert total(found, "loreboard_nodes") == server.get("/v1/status")["node_count"]
    assert total(found, "loreboard_log_position") >= 2
    assert total(found, "loreboard_leader") == 1
    assert total(found, "process_resident_memory_bytes") > 10**7
    names = {one.name.removesuffix("_bucket").removesuffix("_sum").removesuffix("_count") for one in found}
    assert [name for name in names if name.startswith("loreboard") and f"`{name}`" not in PAGE.read_text()] == []


def test_streams_and_the_failures_of_sources_models_and_workers_are_counted(home):
    with (
        stand_in(lambda _: reply(404, {})) as source,
        serve(home, allow_hosts=source.url[7:], model_api="command", model_command="false") as server,
    ):

        def now(name):
            return total(samples(server), f"loreboard_{name}")

        boards, board = now("boards"), BoardClient(server)
        with board.events():
            assert (now("streams"), now("boards")) == (1, boards + 1)
        eventually(lambda: now("streams") == 0)

        board.upsert({"id": "sum", "card_data": {"n": 1}, "compute": [{"bindTo": "m", "expr": "card_data.n + 1"}]})
        workers = children(server, "jsonata_worker")
        for worker in workers:
            os.kill(worker, signal.SIGKILL)
        eventually(lambda: all(map(has_ended, workers)))
        board.patch("sum", n=2)
        assert now("sandbox_restarts_total") >= 1

        board.upsert(source_card(urls={"url": source.url}))
        eventually(lambda: now("fetch_failures_total"))
        server.request("POST", "/v1/capture", {"text": "We decided."})
        assert now("model_failures_total") == 1


def test_hooks_and_local_commands_do_not_load_the_metrics_library():
    code = "import sys, loreboard.client.local, loreboard.client.hooks.run, loreboard.cli.main; print(*sys.modules)"
    assert b"prometheus" not in subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
