import json
import re

import pytest
from mcp.shared.exceptions import MCPError

from tests.support import call_tool, node, put, read, schema, with_mcp, write_graph
from tests.support.commands import loreboard
from tests.support.servers import ThreadServer


def listed(server, **options):
    return with_mcp(server, lambda client: client.list_tools(), **options).tools


def text_of(result):
    return result.content[0].text


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_old_and_new_clients_connect_with_or_without_the_slash(server, path, mode, version):
    async def use(client):
        assert client.protocol_version == version
        assert "ORIENT" in client.instructions
        assert len(client.instructions.encode()) < 2000
        return await client.call_tool("get_node", {"id": "person-admin"})

    assert with_mcp(server, use, path=path, mode=mode).structured_content["id"] == "person-admin"
    assert server.request("POST", path, {}).status not in range(300, 400)


def test_the_tool_list_suits_every_host(server):
    tools = listed(server)
    assert {"query_graph", "get_node", "put_node", "add_edge", "set_status", "propose_correction"} <= {
        tool.name for tool in tools
    }
    for tool in tools:
        assert re.fullmatch(r"[a-z0-9_]+", tool.name)
        assert len(f"mcp__loreboard__{tool.name}") <= 64
        assert tool.input_schema["type"] == "object"
        assert not re.search(r"\$ref|anyOf|oneOf|allOf", json.dumps(tool.input_schema))
        assert all("items" in field for field in tool.input_schema["properties"].values() if field["type"] == "array")


def test_the_edge_vocabulary_is_live_and_fits_a_description(home, tmp_path):
    def edge_schema(name):
        return schema(f"schema-{name}", f'{{"edge_type": "{name}", "description": "tells of {name} at length"}}')

    def descriptions():
        return [tool.description for tool in listed(server) if tool.name in ("put_node", "add_edge")]

    with ThreadServer(home) as server:
        assert all("blocks (inverse blocked-by): the target waits for this" in text for text in descriptions())
        for count in (1, 60, 300):
            loreboard(home, "import", write_graph(tmp_path, *(edge_schema(f"link-{n}") for n in range(count))))
            for text in descriptions():
                assert len(text.encode()) <= 2000
                assert {1: "tells of link-0", 60: "link-59", 300: "lists them all"}[count] in text


def test_twins_return_identical_payloads(server):
    put(server, node("dec-twin", title="Twin engines"), node("task-twin", "mentions dec-twin"))
    twins = [
        ("get_node", {"id": "dec-twin"}, lambda: read(server, "dec-twin")),
        (
            "query_graph",
            {"query": "twin engines"},
            lambda: server.post("/v1/digest", {"query": "twin engines"}),
        ),
        ("query_graph", {"root_id": "dec-twin"}, lambda: server.post("/v1/digest", {"root": "dec-twin"})),
        ("get_node", {"id": "dec-none"}, lambda: server.request("GET", "/v1/nodes/dec-none").json()),
        (
            "put_node",
            {"node": node("dec-twin"), "if_exists": "skip"},
            lambda: put(server, {"node": node("dec-twin"), "if_exists": "skip"})[0],
        ),
        (
            "add_edge",
            {"id": "task-twin", "type": "mentions", "to": "dec-twin"},
            lambda: server.post("/v1/nodes/task-twin/edges", {"type": "mentions", "to": "dec-twin"}),
        ),
    ]
    for name, arguments, twin in twins:
        assert json.dumps(call_tool(server, name, arguments).structured_content) == json.dumps(twin())


def test_a_model_can_write_read_and_update_from_either_half(server):
    async def use(client):
        await client.call_tool("put_node", {"node": node("task-mcp", body="The body.")})
        got = await client.call_tool("get_node", {"id": "task-mcp"})
        raw, revision = got.structured_content["raw"], got.structured_content["revision"]
        assert raw in text_of(got)
        assert revision in text_of(got)
        changed = await client.call_tool("set_status", {"id": "task-mcp", "status": "active"})
        stale = await client.call_tool("put_node", {"node": raw, "if_exists": "update", "revision": revision})
        assert stale.is_error
        assert changed.structured_content["revision"] in text_of(stale)

    with_mcp(server, use)
    assert read(server, "task-mcp")["frontmatter"]["authored_via"] == "mcp"


def test_a_rejected_write_lists_every_error_in_its_text(server):
    result = call_tool(server, "put_node", {"node": node("Bad", type="task", title=None, date="soon")})
    details = result.structured_content["error"]["details"]
    assert result.is_error
    assert len(details) == 4
    assert all(detail in text_of(result) for detail in details)


def test_arguments_sent_as_json_text_are_read_by_their_declared_type(server):
    arguments = {"target": "project:x", "pin": '["person-admin"]', "guidance": "[1]", "title": None}
    stored = read(server, call_tool(server, "propose_correction", arguments).structured_content["id"])
    assert (stored["frontmatter"]["pin"], stored["frontmatter"]["summary"]) == (["person-admin"], "[1]")
    assert not call_tool(server, "query_graph", {"query": "[1]", "min_sim": "0.5"}).is_error
    assert "pin: " in text_of(call_tool(server, "propose_correction", {**arguments, "pin": "{oops"}))
    assert "id: Field required" in text_of(call_tool(server, "get_node", {}))


def test_an_unknown_tool_and_a_foreign_origin_are_refused(server):
    async def use(client):
        with pytest.raises(MCPError, match="no tool 'nothing'"):
            await client.call_tool("nothing", {})

    with_mcp(server, use)
    assert server.request("POST", "/mcp", {}, headers={"Origin": "https://elsewhere.example"}).status == 403


@pytest.mark.parametrize("half", ["\\ud83d", "\\uD83D"])
def test_half_an_emoji_is_repaired_as_it_is_over_rest(server, half):
    text = f"Decision: cut {half}, whole \\ud83d\\ude00, spelt \\\\ud83d"
    params = f'{{"name": "capture", "arguments": {{"text": "{text}"}}}}'
    message = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
    [made] = server.request("POST", "/mcp", message.encode()).json()["result"]["structuredContent"]["ids"]
    assert read(server, made)["raw"].endswith("cut \ufffd, whole 😀, spelt \\ud83d\n")
    assert server.post("/v1/capture", f'{{"text": "{text}"}}'.encode())["ids"] == [made]
