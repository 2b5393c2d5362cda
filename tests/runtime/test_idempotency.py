import pytest

from loreboard.model.node import Actor
from loreboard.runtime.core import Core
from loreboard.services.auth.identity import enrol
from loreboard.services.dispatch import operations, perform
from loreboard.settings import Settings
from tests.support import node
from tests.support.crashes import crashing_after_commit

OPERATIONS = {operation.name: operation for operation in operations()}
FILE = {"name": "dec-in.md", "text": node("dec-in")}
ADA = Actor("person-ada", "Ada", "", "rest")


@pytest.fixture
def core(home):
    with Core(Settings(home=home)) as core:
        enrol(core, "person-ada", admin=True)
        enrol(core, "person-bo", name="Bo")
        nodes = [node("task-first", priority="p1"), node("task-second"), node("dec-old")]
        nodes += [node("dec-new", "supersedes dec-old"), node("spec-stale", "derived-from dec-old")]
        perform(core, ADA, OPERATIONS["put_nodes"], {"nodes": nodes})
        yield core


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("claim_next", {}, '"id":"task-first"'),
        ("claim", {"id": "task-second"}, '"status":"claimed"'),
        ("add_person", {"name": "Cy", "email": "cy@example.test"}, '"id":"person-cy"'),
        ("offboard_person", {"id": "person-bo"}, '"tokens_revoked":1'),
        ("gardener", {}, '"filed":["find-'),
        ("keep_write", {"id": "dec-new"}, '"id":"dec-new"'),
        (
            "import_files",
            {"source": "0" * 40, "files": [FILE]},
            '"outcome":"created"',
        ),
    ],
)
def test_a_retry_after_a_crash_just_past_the_commit_gets_the_first_result(core, monkeypatch, name, fields, expected):
    keyed = {**fields, "idempotency_key": "one"}
    with crashing_after_commit(core):
        perform(core, ADA, OPERATIONS[name], keyed)
    # The retry must be answered from the record, so it has nothing to write.
    core.cache.catch_up()
    with monkeypatch.context() as patch:
        patch.setattr(core.database, "writing", None)
        assert expected in perform(core, ADA, OPERATIONS[name], keyed).model_dump_json()


def test_only_captures_and_replies_that_hold_a_secret_are_not_stored():
    writes = [one for one in operations() if one.writes and " /v1/" in one.route]
    unstored = {one.name for one in writes if not one.stores_reply}
    assert unstored == {"post_capture", "mint_token", "mint_own_token", "share_lens", "redact"}
