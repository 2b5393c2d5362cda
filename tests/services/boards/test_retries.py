"""A board's writes, sent twice with one idempotency key."""

import pytest

from loreboard.model.api.boards import BoardOperation
from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth.identity import enrol
from loreboard.services.dispatch import operations, perform
from loreboard.settings import Settings
from tests.support.crashes import crashing_after_commit

OPERATIONS = {operation.name: operation for operation in operations()}
ADA = Actor("person-ada", "Ada", "", "rest")
FILE = {"file_name": "a.txt", "text": "a"}
WRITES = [
    ("manage_patch_card", {"patch": {"edit": {"path": "card_data.v", "append": 1}}}),
    ("manage_upsert_card", {"candidate_card_content": {"id": "c"}, "revision": 2}),
    ("manage_restore_card", {"version": 1}),
    ("manage_deprecate", {}),
    ("manage_remove_card", {}),
    ("manage_place_card", {"columns": 3}),
    ("retrigger_card", {}),
    ("card_action", {"action_type": "action", "payload": {"buttonId": "go"}}),
    ("post_chat", {"text": "Hi", "done": True}),
    ("add_chat_entry", {"text": "Hi", "files": [FILE], "done": True}),
    ("stage_ai_response_and_any_attachments", {"text": "Hi"}),
    ("stage_ai_failure", {"failure": "No"}),
    ("chat_processing_done", {}),
    ("manage_upload_card_file", FILE),
    ("add_chat_attachment", FILE),
    ("post_card_file", {"file_name": "a.txt", "content": b"\xff"}),
    ("manage_remove_card_file", {"stored_name": "001-a.txt"}),
    ("create_board", {"id": "new"}),
    ("update_board", {"label": "New"}),
]


@pytest.mark.parametrize(("name", "fields"), WRITES)
@pytest.mark.slow
def test_a_retry_after_a_crash_just_past_the_commit_writes_nothing(home, monkeypatch, name, fields):
    with Core(Settings(home=home)) as core:
        enrol(core, "person-ada", admin=True)
        perform(core, ADA, OPERATIONS["manage_upsert_card"], {"card_id": "c", "candidate_card_content": {"id": "c"}})
        perform(core, ADA, OPERATIONS["manage_upload_card_file"], {"card_id": "c", **FILE})
        keyed = {"card_id": "c", **fields, "idempotency_key": "one"}
        with crashing_after_commit(core):
            perform(core, ADA, OPERATIONS[name], keyed)
        with monkeypatch.context() as patch:
            patch.setattr(core.database, "writing", None)
            assert isinstance(perform(core, ADA, OPERATIONS[name], keyed).data, dict)


def test_every_board_write_that_a_client_can_send_stores_its_reply():
    writes = [one for one in operations() if isinstance(one, BoardOperation) and one.writes]
    unstored = {one.name for one in writes if (one.route or one.board_tool) and not one.stores_reply}
    assert {name for name in unstored if not name.startswith("preflight")} == set()


def test_routes_and_tools_take_the_key_as_a_header(server):
    api = "/api/boards/default"
    upsert = {"card_id": "retried", "candidate_card_content": {"id": "retried"}}
    probe = {"actionType": "chat-send", "payload": {"text": "__probe__echo__probe__Hi__probe__echo__probe__"}}
    for number, (method, path, body) in enumerate(
        [
            ("POST", f"{api}/mcp", {"tool": "manage.upsert-card", "args": upsert}),
            ("PATCH", f"{api}/cards/retried", {"edit": {"path": "card_data.v", "append": 1}}),
            ("POST", f"{api}/cards/retried/files", {"any": "bytes"}),
            ("POST", f"{api}/cards/retried/actions", probe),
            ("POST", "/api/boards", {"id": "retried"}),
        ]
    ):
        headers = {"Idempotency-Key": f"retried-{number}", "X-File-Name": "a.json"}
        first, second = (server.request(method, path, body, headers=headers) for _ in range(2))
        assert (first.status, second.json()) == (200, first.json())
    data = server.get(f"{api}/cards/retried")["card_data"]
    assert (data["v"], len(data["files"])) == ([1], 1)
    said = server.get(f"{api}/cards/retried/chats?all-turns=true")["messages"]
    assert [one["role"] for one in said].count("user") == 1
