"""Each folder in homes/ holds a database as a released format wrote it. Never regenerate one."""

import json
import shutil
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from loreboard.store import rewriting
from loreboard.store.db.database import Database
from loreboard.store.tables import metadata
from tests.support import ROOT, node, read, set_status, try_put
from tests.support.servers import ThreadServer

HOMES = sorted((ROOT / "tests" / "homes").iterdir())


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
def test_a_stored_home_opens_whole(stored, tmp_path):
    expected = json.loads((stored / "expected.json").read_bytes())
    tokens = {name: f"spor_pat_{secret}" for name, secret in expected["tokens"].items()}
    shutil.copy(stored / "loreboard.db", tmp_path)
    with ThreadServer(tmp_path, tokens["admin"]) as server:
        ids = [title["id"] for title in server.get("/v1/status?titles=1")["titles"]]
        assert {node_id: read(server, node_id)["revision"] for node_id in ids} == expected["revisions"]
        # The mirror is rebuilt from the log, so an equal head means an equal history.
        assert server.request("GET", "/v1/export").headers["x-substrate-head"] == expected["head"]
        statuses = {name: server.request("GET", "/v1/admin/tokens", token=tokens[name]).status for name in tokens}
        assert statuses.items() >= {"admin": 200, "member": 403, "revoked": 401, "expired": 401}.items()
        if "read_only" in tokens:
            assert server.get("/v1/me", token=tokens["read_only"])["read_only"]
        assert server.post("/v1/digest", {"query": "缓存"})["text"].endswith("> Times are in UTC.")
        for method, path, body, reply in expected.get("replies", []):
            assert reply.items() <= server.request(method, path, body).json().items()
        assert try_put(server, node("dec-broken"))["code"] == "conflict"
        assert set_status(server, "schema-goal", "active", tokens["member"]).status == 409
        assert try_put(server, node("risk-new"))["ok"]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_migrations_make_the_tables_that_the_code_uses(kind, tmp_path, request):
    assert len(rewriting.tables()) > 20
    place = tmp_path / "new.db" if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    with closing(Database(place)) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
