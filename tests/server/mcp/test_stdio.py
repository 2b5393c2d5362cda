"""`loreboard mcp`, through the SDK's stdio client."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types import Implementation

from benchmarks.ports import free_port
from loreboard.client import onboarding
from loreboard.client.doctor.probes import INITIALIZE
from loreboard.client.target import load_login, save_login
from loreboard.model.tool_sets import ALL, DAILY
from loreboard.server.mcp import protocol
from tests.support import forked, mcp_client, node, put, read
from tests.support.hooks import repository
from tests.support.servers import ThreadServer
from tests.support.terminal import Terminal

DECISION = "We decided to keep sessions in Redis, because it survives a restart of the web servers."


@asynccontextmanager
async def host(terminal, mode="legacy", name="test", options=(), **env):
    program, *arguments = forked.command("mcp", *options)
    command = StdioServerParameters(command=program, args=arguments, env=terminal.env | env, cwd=terminal.cwd)
    with (terminal.user / "stderr").open("a") as errors:
        async with Client(
            stdio_client(command, errors), mode=mode, client_info=Implementation(name=name, version="1")
        ) as client:
            yield client


async def described(client):
    return [
        (tool.name, tool.description, [*tool.input_schema["properties"]]) for tool in (await client.list_tools()).tools
    ]


async def called(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


def test_local_hosts_and_a_server_share_one_home_and_its_boards(tmp_path):
    terminal = Terminal(tmp_path)
    card = {"id": "sum", "card_data": {"a": 20}, "compute": [{"bindTo": "twice", "expr": "card_data.a * 2 + 1001"}]}

    async def session():
        unset = {"LOREBOARD_SERVER": "$LOREBOARD_SERVER", "SPOR_SERVER": ""}
        async with host(terminal) as one, host(terminal, "auto", **unset) as two:
            assert one.instructions == protocol.instructions(ALL)
            assert "<script" in (await two.read_resource(protocol.WIDGET_URI)).contents[0].text
            assert (await two.get_prompt("onboard")).messages[0].content.text == onboarding.TEXT
            await two.list_tools()
            [made] = (await called(one, "capture", text=DECISION))["ids"]
            assert (await called(two, "get_node", id=made))["frontmatter"]["project"] == "shop"
            await called(one, "put_node", node=node("dec-exact"))
            assert (await called(two, "get_node", id="dec-exact"))["frontmatter"]["authored_via"] == "mcp"

            await called(one, "manage_upsert_card", card_id="sum", candidate_card_content=card)
            assert "1041" in str(await called(one, "inspect_card_definition_and_runtime", card_id="sum"))
            await called(two, "manage_patch_card", card_id="sum", patch={"card_data": {"a": 3000}})
            async with asyncio.timeout(30):
                while "7001" not in str(await called(two, "inspect_card_definition_and_runtime", card_id="sum")):
                    await asyncio.sleep(0.05)

            token = terminal.run("token", "mint", "--person", "person-ops", "--admin").stdout.strip()
            with ThreadServer(terminal.home, token) as server:
                put(server, node("dec-served"))
                await called(two, "get_node", id="dec-served")
                async with mcp_client(server) as direct:
                    assert await described(direct) == await described(one)

    asyncio.run(session())
    assert (terminal.user / "stderr").read_text() == ""


@pytest.mark.parametrize("is_remote", [False, True])
def test_tools_see_the_folders_project_unless_asked_for_all(tmp_path, server, is_remote):
    terminal = Terminal(tmp_path, server if is_remote else None)
    stamps = {"task-ours": "shop", "task-anyones": None, "task-theirs": "infra"}

    async def session():
        async with host(terminal) as client:
            for node_id, stamp in stamps.items():
                text = node(node_id, title="Upgrade the Valkey cluster", status="open", project=stamp)
                await called(client, "put_node", node=text)
            schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            for name, fields in {"my_queue": {}, "recent_changes": {}, "query_graph": {"query": "Valkey"}}.items():
                assert schemas[name]["properties"]["scope"]["default"] == "project"
                near = str(await called(client, name, **fields))
                assert [node_id in near for node_id in stamps] == [True, True, False]
                assert "task-theirs" in str(await called(client, name, scope="all", **fields))

    asyncio.run(session())


def test_it_prints_only_protocol_and_ends_with_its_input(tmp_path):
    terminal = Terminal(tmp_path)
    assert terminal.run("mcp").stdout == ""
    lines = terminal.run("mcp", stdin=f"{json.dumps(INITIALIZE)}\nnot JSON\n").stdout.splitlines()
    assert "loreboard" in [json.loads(line).get("result", {}).get("serverInfo", {}).get("name") for line in lines]


def test_remote_calls_are_forwarded_and_a_refused_token_says_what_to_do(tmp_path, server):
    terminal = Terminal(tmp_path, server)

    async def session():
        async with host(terminal, "auto") as client, mcp_client(server) as direct:
            assert await described(direct) == await described(client)
            assert (await client.get_prompt("onboard")).messages == (await direct.get_prompt("onboard")).messages
            [made] = (await called(client, "capture", text=DECISION))["ids"]
            assert read(server, made)["frontmatter"]["project"] == "shop"
            missing = await client.call_tool("get_node", {"id": "dec-none"})
            assert missing.structured_content["error"]["code"] == "not_found"
        async with host(terminal, LOREBOARD_TOKEN="spor_pat_wrong") as client:
            refused = await client.call_tool("capture", {"text": DECISION})
            assert refused.is_error
            assert f"loreboard login {server.url}" in refused.content[0].text

    asyncio.run(session())


def test_writes_made_while_the_server_is_down_arrive_when_it_is_back(tmp_path):
    terminal, home = Terminal(tmp_path), tmp_path / "served"
    token = terminal.run("token", "mint", "--person", "person-ops", "--admin", "--home", home).stdout.strip()
    port = free_port()

    async def session():
        async with host(terminal, LOREBOARD_SERVER=f"http://127.0.0.1:{port}", LOREBOARD_TOKEN=token) as client:
            assert "capture" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("my_queue", {})).content[0].text.startswith("unreachable: ")
            assert "text" in (await client.call_tool("capture", {})).content[0].text
            for name, arguments in [
                ("capture", {"text": DECISION}),
                ("put_node", {"node": node("dec-late")}),
                ("add_edge", {"id": "dec-late", "type": "relates-to", "to": "person-ops"}),
                ("comment", {"id": "dec-late", "text": "Said offline."}),
                ("ask_question", {"text": "Who owns the Redis cluster?"}),
                ("put_node", {"node": node("task-late")}),
                ("done", {"id": "task-late", "reason": "Done offline."}),
            ]:
                assert (await called(client, name, **arguments))["status"] == "spooled"
            with ThreadServer(home, token, options=["--port", str(port)]) as server:
                assert "person-ops" in str((await called(client, "get_node", id="dec-late"))["frontmatter"]["edges"])
                assert server.get("/v1/nodes/dec-late")["comments"][0]["text"] == "Said offline."
                assert read(server, "task-late")["frontmatter"]["status"] == "done"
                assert server.get("/v1/status")["projects"] == {"shop": 2}

    asyncio.run(session())


def test_a_saved_login_is_renewed_whenever_its_token_expires_under_a_running_host(tmp_path, server):
    terminal = Terminal(tmp_path)
    with subprocess.Popen(["loreboard", "login", server.url], env=terminal.env, stderr=subprocess.PIPE) as process:
        code = re.search(r"code (\S+)\.", process.stderr.readline().decode())[1]
        assert server.request("POST", "/oauth/device", {"user_code": code, "token": server.token}).status == 200

    async def session():
        async with host(terminal) as client:
            for name in ("dec-renewed", "dec-renewed-again"):
                expired = load_login(terminal.home)._replace(token=f"spor_oat_{name}")
                save_login(terminal.home, expired)
                await called(client, "put_node", node=node(name))
                assert read(server, name)["frontmatter"]["authored_via"] == "mcp"
                assert load_login(terminal.home).refresh_token not in ("", expired.refresh_token)

    asyncio.run(session())


def test_half_an_emoji_is_repaired(tmp_path, server):
    terminal = Terminal(tmp_path, server)
    params = {"name": "put_node", "arguments": {"node": node("dec-cut", title="Cut \ud83d")}}
    call = {"jsonrpc": "2.0", "id": "cut", "method": "tools/call", "params": params}
    messages = [INITIALIZE, {"jsonrpc": "2.0", "method": "notifications/initialized"}, call]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["loreboard", "mcp"], env=terminal.env, cwd=terminal.cwd, **pipes) as process:
        print(*map(json.dumps, messages), sep="\n", file=process.stdin, flush=True)
        assert all("result" in json.loads(process.stdout.readline()) for _ in range(2))
    assert read(server, "dec-cut")["frontmatter"]["title"] == "Cut \ufffd"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "mode"), [("codex-mcp-client", "legacy"), ("cursor-vscode", "auto")])
def test_a_host_that_asks_is_not_told_the_rules_that_it_has_loaded(tmp_path, name, mode):
    terminal = Terminal(tmp_path)
    (repository(terminal.cwd) / "AGENTS.md").write_text("Never log a ferry fare.")
    (terminal.cwd / "GEMINI.md").write_text("Never round a ferry fare.")
    loaded, other = (one["id"] for one in terminal.json("import", ".", "--kind", "rules")["results"])

    async def session():
        async with host(terminal, mode, name) as client:
            assert (await called(client, "query_graph", query="round and log a ferry fare"))["node_ids"] == [other]
            assert loaded in (await called(client, "query_graph", root_id=other))["node_ids"]

    asyncio.run(session())


@pytest.mark.slow
@pytest.mark.parametrize("is_remote", [False, True])
def test_the_daily_set_fits_8_kb_and_claims_under_the_process_session(tmp_path, is_remote):
    async def session(terminal):
        async with host(terminal, options=("--tools", "daily")) as client:
            tools = [one.model_dump_json(by_alias=True, exclude_none=True) for one in (await client.list_tools()).tools]
            assert {json.loads(one)["name"] for one in tools} == DAILY
            assert len(",".join(tools).encode()) <= 8000
            assert "put_node" not in client.instructions
            await called(client, "capture", text="TODO: splice the hawser", project="infra")
            assert (await called(client, "search", q="hawser"))["hits"] == []
            assert (await called(client, "claim_next"))["status"] == "empty"
            assert (await called(client, "claim_next", scope="all"))["lease"]["session"].startswith("mcp-")

    # A server of its own, since it takes whatever is in the queue.
    with ThreadServer(tmp_path / "served") as server:
        asyncio.run(session(Terminal(tmp_path, server if is_remote else None)))
