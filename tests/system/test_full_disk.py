import resource

import pytest

from benchmarks.board_client import BoardClient
from benchmarks.harness import Server
from tests.support import call_tool, exported_and_mirrored, failure, node, put, read

pytestmark = pytest.mark.slow


def test_without_room_writers_are_told_so_and_reads_go_on_until_there_is_room_again(home):
    with Server(home) as server:
        put(server, node("dec-a", title="Seats are held"))
        board, write = BoardClient(server), {"nodes": [node("dec-b")]}
        board.upsert({"id": "card"})
        # Unlike a small file system, this needs no privileges.
        usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, usual[1]))

        assert failure(server.request("POST", "/v1/nodes", write)) == (507, "storage_full")
        assert "disk is full" in call_tool(server, "put_node", {"node": node("dec-b")}).content[0].text
        assert board.request("PATCH", "/cards/card", {"card_data": {"n": 1}}).json()["code"] == "storage_full"
        assert read(server, "dec-a")["raw"]
        assert server.post("/v1/digest", {"query": "are seats held"})["node_ids"] == ["dec-a"]
        for path in ("/v1/queue", f"{board.path}/board-status", "/healthz", "/metrics"):
            assert server.request("GET", path).status == 200

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
        assert server.post("/v1/nodes", write)["results"][0]["status"] == "created"
        board.patch("card", n=1)
        assert "nodes/dec-b.md" in exported_and_mirrored(server)
