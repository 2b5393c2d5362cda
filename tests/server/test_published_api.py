"""Every route, tool and error code of the published API answers for real."""

import os
import re
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.support import SHARED, activate, failure, new_member, node, put, with_mcp
from tests.support.servers import ThreadServer

STEPS = '```json\n{"steps": [{"id": "build", "capability": "ci"}, {"id": "test", "capability": "ci"}]}\n```'
# In an order in which each can succeed.
ROUTES = {
    "GET /v1/status": None,
    "GET /v1/me": None,
    "GET /v1/briefing/{project}": None,
    "POST /v1/digest": {"query": "cache"},
    "POST /v1/nodes": {"nodes": [node("task-a"), node("task-b")]},
    "GET /v1/nodes/{id}": None,
    "POST /v1/nodes/{id}/edges": {"type": "blocks", "to": "task-b"},
    "POST /v1/nodes/{id}/status": {"status": "active"},
    "POST /v1/nodes/{id}/commits": {"repo": "shop", "sha": "9f1c2ab"},
    "GET /v1/commits/{sha}": None,
    "POST /v1/capture": {"text": "We decided to cache prices for ten minutes."},
    "POST /v1/distill/report": {"facts": 0},
    "POST /v1/corrections": {"target": "global", "guidance": "Be brief."},
    "GET /v1/queue": None,
    "POST /v1/questions": {"text": "Why?"},
    "POST /v1/gardener": {},
    "GET /v1/lens/{id}/render": None,
    "GET /v1/export": None,
    "GET /v1/admin/tokens": None,
    "POST /v1/admin/tokens": {"person": "person-admin"},
    "DELETE /v1/admin/tokens/{hash-prefix}": None,
    "POST /v1/workflows/{id}/run": {},
    "GET /v1/work": None,
    "POST /v1/runs/{id}/steps/{sid}/claim": {},
    "POST /v1/runs/{id}/steps/{sid}/complete": {"lease": 1, "status": "succeeded"},
    "GET /v1/runs/{id}": None,
}
TOOLS = {
    "put_node": {"node": node("task-tool")},
    "query_graph": {"query": "cache"},
    "get_node": {"id": "task-tool"},
    "add_edge": {"id": "task-tool", "type": "assigned", "to": "person-admin"},
    "set_status": {"id": "task-tool", "status": "open"},
    "propose_correction": {"target": "task-tool", "guidance": "Be brief."},
    "capture": {"text": "We still need to add an index on orders."},
    "my_queue": {},
    "ask_question": {"text": "How?"},
    "run_workflow": {"workflow_id": "wf-a"},
    "render_lens": {"lens_id": "lens-a"},
}
ERRORS = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "conflict": 409,
    "transition_denied": 409,
    "lease_expired": 409,
    "outcome_conflict": 409,
    "not_ready": 409,
    "invalid_node": 422,
    "too_large": 413,
    "ingestion_unavailable": 503,
    "internal": 500,
    "rate_limited": 429,
    "unimplemented": 501,
}


@pytest.fixture(scope="module")
def furnished(server, bo):
    activate(server, bo, node("wf-a", body=STEPS))
    put(server, node("lens-a", body='## query\n\n```json\n{"select": {"type": "task"}}\n```'))
    return server


def test_every_route_succeeds(furnished):
    names = {"project": "shop", "sha": "9f1c2ab", "sid": "build"}
    ids = {"nodes": "task-a", "lens": "lens-a", "workflows": "wf-a"}
    for route, body in ROUTES.items():
        method, path = route.split()
        reply = furnished.request(method, path.format(id=ids.get(path.split("/")[2]), **names), body)
        assert reply.status in (200, 201), (route, reply.content)
        if method == "POST":
            names.setdefault("hash-prefix", None)
            names["hash-prefix"] = reply.json().get("hash_prefix", names["hash-prefix"])
            ids["runs"] = reply.json().get("run_id", ids.get("runs"))


def test_every_tool_succeeds(furnished):
    async def use(client):
        assert TOOLS.keys() <= {tool.name for tool in (await client.list_tools()).tools}
        return {name: await client.call_tool(name, arguments) for name, arguments in TOOLS.items()}

    for name, result in with_mcp(furnished, use).items():
        assert (name, result.is_error) == (name, False)
        assert result.structured_content
        assert result.content[0].text


@pytest.mark.sqlite_only
def test_every_error_code_is_sent_with_its_status(home):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = {
            "MODEL_API": "openai",
            "MODEL_NAME": "none",
            "MODEL_URL": f"http://127.0.0.1:{deaf.getsockname()[1]}/v1",
        }
        with ThreadServer(
            home, env=os.environ | {f"LOREBOARD_{name}": value for name, value in model.items()}
        ) as server:
            seen = dict(reversed(failure(reply)) for reply in provoke(server))
    assert seen == ERRORS


def provoke(server):
    member = new_member(server, "bo")
    put(server, node("task-a"), node("wf-idle", body=STEPS))
    activate(server, member, node("wf-one", body=STEPS.replace('{"steps"', '{"concurrency": 1, "steps"')))
    steps = f"/v1/runs/{server.post('/v1/workflows/wf-one/run', {})['run_id']}/steps"
    lease = server.post(f"{steps}/build/claim", {})["lease"]["generation"]
    yield server.request("POST", f"{steps}/build/complete", {"lease": lease + 1, "status": "succeeded"})
    server.post(f"{steps}/build/complete", {"lease": lease, "status": "succeeded"})
    yield server.request("POST", f"{steps}/build/complete", {"lease": lease, "status": "failed"})
    yield server.request("POST", "/v1/workflows/wf-one/run", {})
    yield server.request("POST", "/v1/workflows/wf-idle/run", {})
    yield server.request("GET", "/v1/me", token="")
    yield server.request("GET", "/v1/admin/tokens", token=member)
    yield server.request("GET", "/v1/nodes/task-none")
    yield server.request("POST", "/v1/nodes/task-a/status", {"status": "done"})
    yield server.request("POST", "/v1/digest", {})
    yield server.request("POST", "/v1/digest", b" " * 2**21)
    yield server.request("POST", "/v1/capture", {"text": "We decided to keep it."})
    yield server.request("POST", "/v1/merge", {})
    yield [server.request("GET", "/v1/me", token=f"guess-{number}") for number in range(50)][-1]
    with closing(sqlite3.connect(server.home / "loreboard.db")) as database:
        database.execute("CREATE TRIGGER fail BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'broken'); END")
    yield server.request("POST", "/v1/nodes/task-a/status", {"status": "open"})


def test_the_lists_above_are_those_of_the_published_document():
    document = next(SHARED.parent.glob("contract/*graph-api.txt"), None)
    if document is None:
        pytest.skip("needs the published API document beside the outside data")
    text = document.read_text(encoding="utf-8")
    assert set(re.findall(r"^\+\| `([A-Z]+ /v1/[^`?]+)", text, re.MULTILINE)) == ROUTES.keys()
    assert set(re.findall(r"^\+### `(\w+)`", text, re.MULTILINE)) == TOOLS.keys()
    codes = text.partition("Codes and their HTTP statuses")[2].partition("Hooks never")[0]
    assert set(re.findall(r"`(\w+)`", codes)) == ERRORS.keys()
