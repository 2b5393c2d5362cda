import pytest

from benchmarks.board_client import BoardClient


@pytest.mark.parametrize("route", ["/cards/plan/chats/subscribe-sse", "/watch-channel/log/subscribe-sse"])
def test_a_teammate_can_neither_subscribe_nor_end_my_stream(server, bo, route):
    board = BoardClient(server)
    board.upsert({"id": "plan"})
    with board.events("same") as mine:
        assert board.request("POST", route, {"clientId": "same"}, token=bo).status == 404
        with board.events("same", bo) as theirs:
            assert board.request("POST", route, {"clientId": "same"}, token=bo).status == 200
            board.patch("plan", n=1)
            assert mine.until(kind="card_refreshed") == theirs.until(kind="card_refreshed")
